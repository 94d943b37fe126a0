// What the rest of piroom knows of a Pi session: how to ask for one, and what it can do.

import type { FaultClass, Happening } from "../../state/events.ts";
import type { SessionRef, TaskId } from "../../state/run.ts";
import type { ThinkingLevel } from "../../state/setting-values.ts";
import type { EntryChange } from "../../state/transcript.ts";
import type { Live } from "../../state/view.ts";
import type { Shell } from "../workspace/shell.ts";
import type { Tool } from "./tool.ts";

export interface ToolCall {
  id: string;
  tool: string;
  /** What `beforeTool` changes here is what the tool gets. */
  input: Record<string, unknown>;
  /** Files that it changes, for a local model's ledger. `beforeTool` may set this where it knows more. */
  writes?: string[];
}

export interface Step {
  number: number;
  /** With the `leaf` at which this step ended. */
  ref: SessionRef;
  calls: { tool: string; input: Record<string, unknown>; ok: boolean }[];
  /** The last few messages, shortened. */
  recent: string[];
}

/** What one of the user's Pi extensions asks a person. */
export interface ExtensionPrompt {
  title: string;
  body?: string;
  options?: string[];
  /** Any text will do for an answer. */
  open?: boolean;
}

export interface SessionSpec {
  task: TaskId;
  /** The role at work. */
  node: string;
  /** Where the tools work. */
  cwd: string;
  /** The user's checkout: the only place that a project's Pi settings, skills and extensions are read from. */
  checkout: string;
  sessionsDir: string;
  resume?: SessionRef;
  /** PROVIDER/ID; by default, Pi's own default. */
  model?: string;
  thinking?: ThinkingLevel;
  /** `read`: no bash, edit or write, and no extension's tools. */
  access: "write" | "read";
  /** Goes into the system prompt, so keep it the same across a feature's sessions. */
  instructions: string;
  tools: Tool[];
  shell: Shell;
  /** Whether the repository's own extensions may load. */
  trusted: boolean;
  /** In a local server's queue; higher goes first. */
  priority(): number;
  /** The number of the step that is about to begin. */
  nextStep(): number;
  /** Text that must survive compaction: the packet. */
  anchor(): Promise<string>;
  /** Whether a command is a recognised check whose exit status counts. */
  isCheck(command: string): boolean;
  /** A string refuses the call. It may wait for a person until `signal` aborts: the timeout starts afterwards. */
  beforeTool(call: ToolCall, signal: AbortSignal): Promise<string | undefined>;
  /** For each call that `beforeTool` let through, however it ended. A string is added to the result. */
  afterTool(call: ToolCall, result: { ok: boolean }): Promise<string | undefined>;
  /** For each whole reply, after its tools; not for a request that failed. */
  afterStep(step: Step): void;
  /** Resolves to the answer, or to nothing when the person declines. */
  ask(prompt: ExtensionPrompt, signal: AbortSignal): Promise<string | undefined>;
  emit(happening: Happening, step: number): void;
  show(change: EntryChange): void;
  /** The model has sent something, which may be a part of a call or of a summary, and so never be shown. */
  heard?(): void;
  /** The session's whole present state, each time that any of it changes. */
  live(live: Live): void;
}

export type Outcome =
  | { kind: "finished"; text: string }
  /** The prompt's signal was aborted. */
  | { kind: "stopped" }
  /** The context is full and compaction could not help: roll over to a fresh session. */
  | { kind: "overflow" }
  /** `message` holds the mend. */
  | { kind: "fault"; class: FaultClass; message: string };

/** Shows the model's text, thinking and tools; the caller shows what it tells the model. */
export interface Session {
  ref(): SessionRef;
  /** False when `resume` was missing, broken or too large for the model, and the session started fresh. */
  readonly resumed: boolean;
  /** Whether its last reply has calls that a crash left with no result. */
  wasCutShort(): boolean;
  /** The ids of the calls whose real result is in its file. */
  answeredCalls(): Set<string>;
  /** Runs until the model stops calling tools. Never rejects. */
  prompt(text: string, signal: AbortSignal): Promise<Outcome>;
  /** `now` interrupts the reply or tool in progress. True once the model has the text; false if the prompt ended first. */
  steer(text: string, now: boolean): Promise<boolean>;
  /** Frees a model slot that is being held for this session. */
  waitingForPerson(): void;
  close(): Promise<void>;
}
