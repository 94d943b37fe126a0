// What happens, as it is written to events.jsonl.
import type { DecisionCause, DecisionKind, Verb } from "./decision.ts";
import type { Evidence } from "./evidence.ts";
import type { FeatureStage, TaskId, TicketStage } from "./run.ts";

export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export type FaultClass = "model" | "tool" | "state";

/** `node` is the role at work: read-only roles of one task run together. */
export interface Payloads {
  "task.start": { title: string; resumed?: boolean; variant?: string };
  "task.end": { outcome: "accepted" | "blocked" | "dropped"; reason?: string };
  "session.start": { node: string; session: string; model: string; versions: Record<string, string> };
  "step.begin": { node: string; model: string };
  /** After the step's tools. `ms` is all of it; `modelMs` the reply alone; `queueMs` the wait for a slot. */
  "step.end": {
    node: string;
    model: string;
    ms: number;
    modelMs: number;
    queueMs: number;
    /** The part of `ms` in which a tool waited for a person. */
    personMs?: number;
    stop: string;
    tokens: Tokens;
    usd: number;
    context: { tokens: number; window: number };
  };
  "tool.call": { node: string; id: string; tool: string; input: unknown };
  /** A `stopped` call was cut short from outside, as by a pause or a crash, and is no failure of its tool. */
  "tool.result": { node: string; id: string; tool: string; ok: boolean; stopped?: true; ms: number; output: string };
  "tool.timeout": { node: string; id: string; tool: string; ms: number };
  /** `content` is the git id of what the file now holds. */
  "file.change": { path: string; status: string; added: number; removed: number; content?: string; diff?: string };
  "file.conflict": { paths: string[]; with?: TaskId; cause: "overlap" | "merge" };
  error: { class: FaultClass; message: string };
  stage: { from: FeatureStage | TicketStage; to: FeatureStage | TicketStage; reason?: string };
  gate: Evidence & { ms: number };
  setup: { ok: boolean; ms: number };
  rework: { round: number; cause: string };
  "decision.raised": { id: string; kind: DecisionKind; cause: DecisionCause; title: string };
  "decision.closed": {
    id: string;
    kind: DecisionKind;
    cause: DecisionCause;
    verb: Verb | "withdrawn";
    by: "person" | "auto" | "controller";
    text?: string;
    ms: number;
  };
  checkpoint: { number: number; tree: string; why: string };
  "queue.wait": { server: string; ms: number };
  /** `held` is a wait for another request's failure: nothing was sent that must be sent again. */
  retry: { attempt: number; delayMs: number; reason: string; held?: true };
  compaction: { node: string; tokensBefore: number; tokens?: Tokens; usd?: number };
  "context.warning": { node: string; stepsLeft: number };
  "drift.detected": { node: string; kind: "repeat" | "flip" | "silent"; detail: string };
  "budget.reached": { scope: "ticket" | "feature"; limit: string };
  "variant.chosen": { variant: string; probability: number; context: string };
  steer: { text: string; now: boolean };
  note: { from: string; to: string[]; file: string };
  rating: { value: number };
  warning: { message: string };
  landed: { commit: string; url?: string };
  /** Only these may be sampled. */
  debug: { name: string; data?: unknown };
}

/** An event before it is stamped with its time, task and step. Extensions' own types begin with `custom.`. */
export type Happening =
  | { [Type in keyof Payloads]: { type: Type; payload: Payloads[Type] } }[keyof Payloads]
  | { type: `custom.${string}`; payload: unknown };

export type RoomEvent = {
  ts: number;
  task_id: TaskId;
  step: number;
  /** Where each field that the log abridged is kept whole: a path within the run folder, by the field's name. */
  blobs?: Record<string, string>;
} & Happening;

export type EventOf<Type extends keyof Payloads> = Extract<RoomEvent, { type: Type }>;

/** The `stop` of a step that the log itself ended, because the room died during it. Its figures are unknown. */
export const INTERRUPTED = "interrupted";

export const callFailed = (event: EventOf<"tool.result" | "tool.timeout">) =>
  event.type === "tool.timeout" || !(event.payload.ok || event.payload.stopped);

export const noTokens = (): Tokens => ({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0 });

/** A step's time. A person's answer may take all night, and says nothing of the model or its tools. */
export const stepMs = ({ ms, personMs = 0 }: Payloads["step.end"]) => ms - personMs;

/** The size at which a context counts as full, and is compacted. The rest of the window is for the reply. */
export const contextLimit = (window: number) => window - Math.min(16_384, Math.floor(window / 5));
