// The figures that folds over events give, for the screen and for reports. Rates are shares from 0 to 1.
import type { Tokens } from "./events.ts";
import type { TaskId } from "./run.ts";

export const TIME_KINDS = ["model", "queue", "tools", "gates", "person"] as const;
export type TimeKind = (typeof TIME_KINDS)[number];

export interface ToolFigures {
  tool: string;
  /** Calls that have ended. */
  calls: number;
  /** Timeouts included. */
  failures: number;
  timeouts: number;
  failureRate: number;
  ms: number;
}

/** What is counted alike for a task, a model and a feature. */
export interface Figures {
  steps: number;
  /** Steps, retries and compactions: each is a request to the model's server. */
  requests: number;
  stepMs: { p50: number; p95: number };
  tokens: Tokens;
  totalTokens: number;
  /** The share of prompt tokens that came from the server's cache. */
  cacheHit: number;
  usd: number;
  /** What all requests waited for a model's slot. */
  queueMs: number;
  /** Milliseconds by kind. A task's moment counts once; tasks run together, so a feature's sum may pass the clock's. */
  time: Record<TimeKind, number>;
  /** Most called first. */
  tools: ToolFigures[];
  toolFailureRate: number;
  retries: number;
  /** The 20 latest steps that needed retries. */
  retriesByStep: { task: TaskId; step: number; retries: number }[];
  /** Of the latest step. `stepsLeft` is absent while the context does not grow. */
  context: { tokens: number; window: number; stepsLeft?: number };
  contextPeak: number;
  compactions: number;
  changedFiles: number;
  /** Files that met another ticket's work, by overlap or in a merge. */
  conflictedFiles: number;
  /** Conflicted files, of all that were changed or conflicted. */
  conflictRate: number;
  /** Commands that gates ran. */
  checks: number;
  failedChecks: number;
  reworks: number;
  errors: number;
  /** One value for each of the latest 60 steps, oldest first: for sparklines and charts. */
  series: { stepMs: number[]; tokens: number[]; context: number[]; usd: number[] };
}

/** Where the time went. Cell `i` of every lane begins at `from + i * cellMs`; there are at most 240. */
export interface Timeline {
  from: number;
  to: number;
  cellMs: number;
  /** A cell holds the kind that took most of it, or null when the task was idle. */
  lanes: { task: TaskId; cells: (TimeKind | null)[] }[];
}

export interface Telemetry {
  feature: string;
  total: Figures;
  tasks: Record<TaskId, Figures>;
  models: Record<string, Figures>;
  timeline: Timeline;
}

/** A lane at exactly `width` cells: each shows the commonest kind among those it covers. */
export function fitLane(cells: readonly (TimeKind | null)[], width: number): (TimeKind | null)[] {
  return Array.from({ length: width }, (_, column) => {
    const first = Math.floor((column * cells.length) / width);
    const covered = cells.slice(first, Math.max(first + 1, Math.floor(((column + 1) * cells.length) / width)));
    const counts = TIME_KINDS.map((kind) => covered.filter((cell) => cell === kind).length);
    const most = Math.max(...counts);
    return most === 0 ? null : (TIME_KINDS[counts.indexOf(most)] ?? null);
  });
}
