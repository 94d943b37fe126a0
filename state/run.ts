// What is stored of a feature in its run.json.
import type { Decision, Reply } from "./decision.ts";
import type { Evidence, Risk } from "./evidence.ts";

export const RUN_FORMAT = 1;

/** A feature's planning (`cart`) or one of its tickets (`cart/03`). */
export type TaskId = string;

export const FEATURE_STAGES = [
  "researching",
  "grilling",
  "spec-review",
  "ticket-review",
  "ready",
  "implementing",
  "reviewing",
  "accepted",
  "blocked",
] as const;
export type FeatureStage = (typeof FEATURE_STAGES)[number];

export type TicketStage =
  | "waiting"
  | "ready"
  | "implementing"
  | "verifying"
  | "reviewing"
  | "proposed"
  | "merging"
  | "accepted"
  | "blocked"
  | "dropped";

/** What a ticket's status line means to piroom. */
export type TicketStatus = "open" | "done" | "wontfix" | "ready-for-human" | "needs-info";

/** The fields of a ticket as its author wrote them. Its text stays in the run folder's `issues/`. */
export interface TicketFields {
  id: string;
  title: string;
  blockers: string[];
  ownership: string[];
  /** Commands added to the repository's own. */
  verify: string[];
  /** `Tests: none`: the red gate is waived. */
  noTests: boolean;
  status: TicketStatus;
  model?: string;
  pipeline?: string;
}

export interface Usage {
  steps: number;
  tokens: number;
  usd: number;
  /** Time at work; waiting for a person is not counted. */
  ms: number;
}

export interface SessionRef {
  id: string;
  /** The file's name within the run folder's `sessions/`, so that a moved repository keeps it. */
  file: string;
  /** Where to go on from, when that is not the file's end. */
  leaf?: string;
  model: string;
}

/** One role's progress on a task. */
export interface NodeState {
  done: boolean;
  iterations: number;
  session?: SessionRef;
  /** What the controller has yet to tell this role. */
  feedback?: string;
  /** What it was told since it last finished, which a fresh session must hear again. */
  heard?: string;
  /** The last thing the role said. */
  summary?: string;
  /** For a reviewer: the tree that its session is about, and its verdict on it. */
  tree?: string;
  verdict?: Evidence;
}

/** What a feature's planning and a ticket have in common. */
export interface Work {
  worktree?: string;
  /** The session that a person steers: the lead writer's, or the planner's. */
  sessionId?: string;
  nodes: Record<string, NodeState>;
  /** Rework rounds used of the present allowance, whatever their cause. */
  rounds: number;
  usage: Usage;
  /** Usage at the last raise of the budget; limits count from here. */
  budgetFrom?: Usage;
  /** The latest result of each gate. */
  evidence: Evidence[];
  /** Decided, or said by a person, and not yet delivered to the session. */
  replies: Reply[];
  paused?: boolean;
  /** A person has the session open in Pi itself. */
  takenOver?: boolean;
  /** A person's choice of model, over the ticket's and the settings'. */
  modelChoice?: string;
  /** Why the task is blocked. */
  reason?: string;
  acceptedBy?: "person" | "auto";
  rating?: number;
  /** It was told once that it is going in circles. */
  nudged?: boolean;
  /** Commands that a person allowed, each for one run. */
  granted?: string[];
  /** Interrupted commands that a person said not to run again. */
  barred?: string[];
  /** What the worktree must be set to before work goes on. */
  restore?: { content: string; checkpoint?: number } | { keep: true };
}

export interface Ticket extends TicketFields, Work {
  stage: TicketStage;
  /** Its file, within the run folder. */
  file: string;
  /** Of the file's approved content. */
  digest: string;
  branch?: string;
  /** The integration commit that its work sits on. */
  base?: string;
  /** When `base` was chosen: tickets merged since are ones it has not met. */
  baseAt?: number;
  /** Its work as one commit on `base`, and that commit's tree: what the gates judged. */
  proposal?: { commit: string; tree: string };
  /** The proposal that a person last saw, to show what changed since. */
  lastSeen?: { commit: string; base: string };
  /** Its commit on the integration branch. */
  commit?: string;
  files?: FileChange[];
  risks?: Risk[];
  /** Paths outside `ownership` that a person allowed. */
  widened?: string[];
  /** Gates that have asked the writer once, and now leave the matter to a person. */
  asked?: ("scope" | "red")[];
  /** Files left with conflict markers for the writer to resolve. */
  conflicts?: string[];
  /** Conflicts that git could not mark, as in a binary or deleted file. One side's work is gone from each. */
  unmarked?: string[];
  /** The tuning variant it ran with. */
  variant?: string;
}

export interface FileChange {
  path: string;
  /** The former path of a renamed file. */
  from?: string;
  status: "added" | "modified" | "deleted" | "renamed";
  added: number;
  removed: number;
  binary?: boolean;
  submodule?: boolean;
}

/** Each path that a change touches: a rename touches two. */
export function pathsOf(changes: readonly FileChange[]): string[] {
  return [...new Set(changes.flatMap(({ path, from }) => (from ? [from, path] : [path])))];
}

/** A move of the integration branch, stored before it is made so that a crash cannot repeat or lose it. */
export interface BranchMove {
  from: string;
  to: string;
  tickets: { id: string; commit: string }[];
  evidence?: Evidence;
  /** The commits take those tickets back out. */
  revert?: boolean;
}

export interface Run extends Work {
  version: typeof RUN_FORMAT;
  id: string;
  createdAt: number;
  stage: FeatureStage;
  /** The stage that a blocked feature returns to. */
  blockedFrom?: FeatureStage;
  specStatus: "none" | "draft" | "approved";
  /** Of spec.md as last shown or approved. */
  specDigest?: string;
  ticketsApproved: boolean;
  /** What the person asked for; absent from an import. */
  request?: string;
  /** Where an import came from, with a digest of each file read. */
  source?: { path: string; digests: Record<string, string> };
  base: { branch: string; commit: string };
  /** The user's checkout that it began in. A repository may have several. */
  checkout?: string;
  branch: string;
  /** The integration branch's commit. */
  head: string;
  moving?: BranchMove;
  /** How the repository's own checks fared on the base. */
  baseCheck?: "passed" | "waived";
  /** The commit whose checks were known to fail: a failure on it proves nothing about a test. */
  failingBase?: string;
  /** A commit of the terms and ADRs that planning wrote, which goes onto the branch before any ticket. */
  docs?: string;
  /** The feature's whole usage at the last raise of its budget. */
  featureBudgetFrom?: Usage;
  /** Digests of the spec and the tickets as a person last saw them. */
  lastLook?: { spec?: string; tickets?: string };
  /** Planning is done in a Pi outside the room, which hands its artifacts in. */
  outside?: boolean;
  /** The model named when the feature was run, over the settings'. */
  model?: string;
  jobs?: number;
  autoAccept?: boolean;
  /** A scout is proposing ownership. */
  scouting?: boolean;
  /** The person has said "enough" to questions. */
  enough?: boolean;
  tickets: Ticket[];
  /** Those that still wait. */
  decisions: Decision[];
  /** The highest decision number this feature has used. */
  lastDecision: number;
  warnings: string[];
  landed?: { commit: string; at: number; url?: string };
}
