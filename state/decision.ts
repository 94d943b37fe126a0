// Anything that waits for a person.

export type DecisionKind =
  | "question"
  | "spec"
  | "tickets"
  | "acceptance"
  | "scope"
  | "command"
  | "conflict"
  | "interrupted-command"
  | "changed-worktree"
  | "budget"
  | "trust"
  | "blocked";

/** Why a decision was raised. Several causes share a kind, and each has its own outcomes. */
export type DecisionCause =
  | Exclude<DecisionKind, "acceptance">
  | "ticket-work"
  | "feature-work"
  | "extension-prompt"
  | "human-ticket"
  | "dropped-blocker"
  | "failing-base"
  | "merge-held"
  | "feature-budget"
  | "drift";

/** A decision is never edited: when what it showed changes, it is withdrawn and another id takes its place. */
export interface Decision {
  id: string;
  kind: DecisionKind;
  cause: DecisionCause;
  task: string;
  title: string;
  at: number;
  /** Plain text: the evidence behind a question, the command, the reason for a block. */
  body?: string;
  /** What `approve` and `reject` would do, in a few words. Absent where that verb does not apply. */
  approve?: string;
  reject?: string;
  /** `reject` needs a message. */
  needsReason?: boolean;
  /** What `answer` takes. */
  options?: string[];
  /** `answer` takes any text, too. */
  open?: boolean;
  /** The answer that `approve` gives to a question. */
  recommended?: string;
  /** What exactly is being decided: a tree, a digest, a path or a command. */
  subject?: string;
}

export type Verb = "approve" | "reject" | "answer";

/** A person's word to a session, kept until the session has it. */
export interface Reply {
  /** The decision it settles, or the id of a steering message. */
  id: string;
  cause: DecisionCause | "say";
  verb: Verb;
  /** What was asked. */
  about: string;
  text: string;
}

/** Every decision that waits, oldest first. */
export function waitingIn(runs: readonly { decisions: Decision[] }[]): Decision[] {
  return runs.flatMap((run) => run.decisions).sort((a, b) => a.at - b.at);
}
