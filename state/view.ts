// What the room shows to its clients, and what they may ask of it.

import type { Command, Outcomes, Query } from "./commands.ts";
import type { RoomEvent } from "./events.ts";
import type { Gate, ShownEvidence } from "./evidence.ts";
import type { FileChange, Run, TaskId } from "./run.ts";
import type { Telemetry } from "./telemetry.ts";
import type { Entry, EntryChange } from "./transcript.ts";

/** What a task is doing this moment. */
export type Activity = { since: number } & (
  | { kind: "model" }
  | { kind: "queue"; position: number }
  | { kind: "retry"; until: number; reason: string }
  /** A tool, a setup command or a gate's command, with a label such as `npm test`. */
  | { kind: "command"; label: string }
  | { kind: "compacting" }
  /** Held up by something other than a person; `label` says what. */
  | { kind: "held"; label: string }
);

/** What is known of a running task and never stored. */
export interface Live {
  activity?: Activity;
  node?: string;
  /** Which of the gates now being run have passed or failed. Their evidence is stored once all have ended. */
  gates?: Partial<Record<Gate, boolean>>;
  model?: string;
  context?: { tokens: number; window: number; stepsLeft?: number };
}

/** A local model server and its queue. */
export interface ServerView {
  provider: string;
  slots: number;
  holders: { task: TaskId; since: number; state: "streaming" | "holding" }[];
  /** Another process has the lock. */
  heldBy?: number;
  waiting: { task: TaskId; since: number }[];
  tokensPerSecond?: number;
  /** The share of prompt tokens that came from the server's cache. */
  cacheHit?: number;
}

export interface RoomView {
  pid: number;
  /** The user's checkout. */
  root: string;
  sandbox: "bubblewrap" | "sandbox-exec" | "none";
  /** The model is the demo's script, and the screen must say so. */
  scripted: boolean;
  jobs: number;
  /** The project's own units of ownership, such as its modules. */
  units?: string[];
  rounds: number;
  /** What stands in the way of any work, with its mend: no model, a bad settings file, a damaged run. */
  problems: string[];
  runs: Record<string, Run>;
  /** Features that this room was asked to run. Any other with work in motion was interrupted. */
  active: string[];
  /** Features where something can move without a person. */
  busy: string[];
  live: Record<TaskId, Live>;
  servers: ServerView[];
}

export interface Packet {
  text: string;
  tokens: number;
  limit: number;
  sections: { name: string; tokens: number; cut: boolean }[];
}

export interface Checkpoint {
  number: number;
  /** The checkpoint that it builds on: the one before it, unless a person went back. */
  follows?: number;
  at: number;
  step: number;
  why: string;
  node: string;
  commit: string;
  tree: string;
  base: string;
  summary: string;
}

export interface Diff {
  files: FileChange[];
  /** As `git diff` prints it. */
  patch: string;
}

/** What a person needs to approve tickets. */
export interface Schedule {
  /** Tickets that can run together, in order. */
  waves: string[][];
  criticalPath: string[];
  overlaps: { tickets: [string, string]; paths: string[] }[];
  risky: { ticket: string; kinds: string[] }[];
  setup: string[];
  verify: string[];
}

/** All that is needed to decide one decision, beyond the decision itself. */
export interface Dossier {
  /** Markdown: the spec, the tickets. `file` is where `$EDITOR` can change it. */
  documents: { title: string; text: string; file?: string }[];
  schedule?: Schedule;
  diff?: Diff;
  /** A patch of what changed since the person last looked. */
  sinceLastLook?: string;
  evidence: ShownEvidence[];
}

export interface Answers {
  /** All of a task's entries. */
  transcript: Entry[];
  dossier: Dossier;
  diff: Diff;
  packet: Packet;
  checkpoints: Checkpoint[];
  ticket: { text: string; file: string };
  telemetry: Telemetry;
  /** What happened since a screen was last attached, a line each. */
  recap: { ts: number; task: TaskId; text: string }[];
}

export interface Update {
  /** A new object when anything in it changed; parts that did not change keep their identity. */
  view: RoomView;
  /** The last entries of each task, which replace what the client holds: on attaching, and after falling behind. */
  tails?: Record<TaskId, Entry[]>;
  entries: { task: TaskId; change: EntryChange }[];
  events: RoomEvent[];
}

/** A client's end of the socket. A refused request rejects with a `Refusal`. */
export interface RoomLink {
  readonly readOnly: boolean;
  send<C extends Command>(command: C): Promise<Outcomes[C["type"]]>;
  ask<Q extends Query>(query: Q): Promise<Answers[Q["type"]]>;
  /** Calls `listener` with the whole view, then at most 20 times a second. `events` stays empty unless asked for. */
  follow(wants: { entries?: boolean; events?: boolean }, listener: (update: Update) => void): Promise<void>;
  /** Resolves when the room has gone. */
  readonly closed: Promise<void>;
  close(): void;
}
