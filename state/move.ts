// The primitives of every change to a run. Each acts on a Move's draft, so that the whole change is a pure function.
import { isDraft, original } from "immer";
import type { Decision, DecisionCause, DecisionKind, Verb } from "./decision.ts";
import type { Happening } from "./events.ts";
import type { Evidence } from "./evidence.ts";
import { Refusal } from "./refusal.ts";
import type { FeatureStage, NodeState, Run, TaskId, Ticket, TicketStage, Work } from "./run.ts";
import { featureMayHop, ticketMayHop } from "./stages.ts";
import { splitTask, taskId } from "./task.ts";

export interface Move {
  run: Run;
  now: number;
  /** The highest decision number in the room, so that ids never repeat across features. */
  lastDecision: number;
  /** Takes secrets out of a text. */
  mask?: { text(text: string): string; named(text: string): string };
  /** What to log once the change is stored. */
  events: { task: TaskId; happening: Happening }[];
}

export const newWork = (): Work => ({
  nodes: {},
  rounds: 0,
  usage: { steps: 0, tokens: 0, usd: 0, ms: 0 },
  evidence: [],
  replies: [],
});

export function ticketOf(run: Run, id: string): Ticket {
  // Searching the draft itself would wrap every ticket on the way in a proxy.
  const plain = (isDraft(run.tickets) && original(run.tickets)) || run.tickets;
  const ticket = run.tickets[plain.findIndex((other) => other.id === id)];
  if (ticket) return ticket;
  const ids = plain.map((other) => other.id);
  const known =
    ids.length === 0 ? "it has none yet" : ids.length > 8 ? `${ids[0]} to ${ids.at(-1)} exist` : ids.join(", ");
  throw new Refusal(`${run.id} has no ticket "${id}" (${known}).`);
}

/** Undefined for a feature's own task. */
export function ticketNamed(run: Run, task: TaskId): Ticket | undefined {
  const { ticket } = splitTask(task);
  return ticket === undefined ? undefined : ticketOf(run, ticket);
}

export function workOf(run: Run, task: TaskId): Work {
  return ticketNamed(run, task) ?? run;
}

export function nodeOf(work: Work, id: string): NodeState {
  if (!Object.hasOwn(work.nodes, id)) work.nodes[id] = { done: false, iterations: 0 };
  return work.nodes[id] as NodeState;
}

/** Adds to what the controller has yet to tell a role. */
export function addFeedback(node: NodeState, text: string): void {
  node.feedback = [node.feedback, text].filter(Boolean).join("\n\n");
}

export function log(move: Move, task: TaskId, happening: Happening): void {
  move.events.push({ task, happening });
}

export function warn(move: Move, task: TaskId, message: string): void {
  if (move.run.warnings.includes(message)) return;
  move.run.warnings = [...move.run.warnings.slice(-49), message];
  log(move, task, { type: "warning", payload: { message } });
}

export function record(work: Work, evidence: Evidence): void {
  work.evidence = [...work.evidence.filter((other) => other.gate !== evidence.gate), evidence];
}

export function hopFeature(move: Move, to: FeatureStage, reason?: string): void {
  const { run } = move;
  const from = run.stage;
  if (from === to) return;
  if (!featureMayHop(run, to)) throw new Refusal(`${run.id} is at ${from}, and cannot go from there to ${to}.`);
  run.stage = to;
  run.blockedFrom = to === "blocked" ? from : undefined;
  run.reason = to === "blocked" ? reason : undefined;
  log(move, run.id, { type: "stage", payload: { from, to, reason } });
  if (to === "accepted" || to === "blocked") log(move, run.id, { type: "task.end", payload: { outcome: to, reason } });
}

/** A ticket's decisions are about the stage it is in, so they are withdrawn when it leaves. */
export function hopTicket(move: Move, ticket: Ticket, to: TicketStage, reason?: string): void {
  const task = taskId(move.run.id, ticket.id);
  const from = ticket.stage;
  if (from === to) return;
  if (!ticketMayHop(from, to)) throw new Refusal(`${task} is ${from}, and cannot go from there to ${to}.`);
  withdraw(move, (decision) => decision.task === task);
  ticket.stage = to;
  ticket.reason = to === "blocked" || to === "dropped" ? reason : undefined;
  log(move, task, { type: "stage", payload: { from, to, reason } });
  if (to === "implementing" && (from === "ready" || from === "blocked")) {
    const payload = { title: ticket.title, resumed: from === "blocked", variant: ticket.variant };
    log(move, task, { type: "task.start", payload });
  }
  if (to === "accepted" || to === "blocked" || to === "dropped") {
    log(move, task, { type: "task.end", payload: { outcome: to, reason } });
  }
}

const KINDS: Record<Exclude<DecisionCause, DecisionKind>, DecisionKind> = {
  "ticket-work": "acceptance",
  "feature-work": "acceptance",
  "extension-prompt": "question",
  "human-ticket": "question",
  "dropped-blocker": "blocked",
  "failing-base": "blocked",
  "merge-held": "blocked",
  "feature-budget": "budget",
  drift: "blocked",
};

export type Question = Omit<Decision, "id" | "kind" | "at">;

/** These hold only the person's own tickets, and are raised anew whenever their text differs. */
const COMPARED: DecisionCause[] = ["tickets", "dropped-blocker", "human-ticket"];

/** A decision's text reaches desktop notifications and CI logs. */
function masked({ mask }: Move, question: Question): Question {
  const { cause, title, body } = question;
  if (!mask || COMPARED.includes(cause)) return question;
  // What only looks like a key could hide a part of a command from the person who is to allow it.
  const inBody = cause === "command" || cause === "interrupted-command" ? "named" : "text";
  return { ...question, title: mask.text(title), ...(body && { body: mask[inBody](body) }) };
}

export function raise(move: Move, question: Question): string {
  move.lastDecision += 1;
  move.run.lastDecision = move.lastDecision;
  const { cause, title, task } = question;
  const kind = (KINDS as Record<string, DecisionKind>)[cause] ?? (cause as DecisionKind);
  const id = `d${move.lastDecision}`;
  move.run.decisions.push({ id, kind, ...masked(move, question), at: move.now });
  log(move, task, { type: "decision.raised", payload: { id, kind, cause, title } });
  return id;
}

export function close(
  move: Move,
  { id, kind, cause, task, at, subject }: Decision,
  how: { verb: Verb | "withdrawn"; by: "person" | "auto" | "controller"; text?: string },
): void {
  const { run } = move;
  run.decisions = run.decisions.filter((other) => other.id !== id);
  if (cause === "spec" || cause === "tickets") run.lastLook = { ...run.lastLook, [cause]: subject };
  log(move, task, { type: "decision.closed", payload: { id, kind, cause, ...how, ms: move.now - at } });
}

export function withdraw(move: Move, which: (decision: Decision) => boolean): void {
  for (const decision of move.run.decisions.filter(which))
    close(move, decision, { verb: "withdrawn", by: "controller" });
}
