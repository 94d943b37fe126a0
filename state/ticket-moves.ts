// The moves of a ticket's life.

import type { Evidence, Gate } from "./evidence.ts";
import { addFeedback, hopFeature, hopTicket, log, type Move, nodeOf, raise, record, ticketOf } from "./move.ts";
import { closesPipeline, leadWriter, type PipelineNode, upstream } from "./pipeline.ts";
import type { Run, Ticket, Work } from "./run.ts";
import { taskId } from "./task.ts";

/** What a ticket's moves need from the settings. */
export interface Rules {
  rounds: number;
  nodes(ticket: Pick<Ticket, "id" | "pipeline">): PipelineNode[];
}

export interface Setback {
  cause: Gate | "conflict" | "commit";
  /** One line, for a person. */
  reason: string;
  /** All of it, for the writer. */
  feedback: string;
}

export function startTicket(move: Move, ticket: Ticket): void {
  const { run } = move;
  if (run.stage === "ready") hopFeature(move, "implementing");
  ticket.branch = `piroom/${run.id}/${ticket.id}`;
  // A ticket that was dropped and taken up again keeps its work, and the base of that work.
  ticket.base ??= run.head;
  ticket.baseAt ??= move.now;
  hopTicket(move, ticket, "implementing");
}

/** Gives the lead writer more to do. Every role after it then runs again. */
export function tellWriter(ticket: Ticket, rules: Rules, feedback: string): void {
  const nodes = rules.nodes(ticket);
  const lead = leadWriter(nodes);
  const state = nodeOf(ticket, lead.id);
  addFeedback(state, feedback);
  state.done = false;
  for (const node of nodes) {
    if (!upstream(nodes, node).has(lead.id) || closesPipeline(nodes, node) || !ticket.nodes[node.id]) continue;
    const later = nodeOf(ticket, node.id);
    if (later.done && !node.review)
      later.feedback = "The change was reworked since you last looked. Do your part again.";
    later.done = false;
  }
  ticket.acceptedBy = undefined;
}

/** Uses a round: the ticket goes back to its writer or, with none left, to a person. */
export function sendBack(move: Move, ticket: Ticket, rules: Rules, setback: Setback): void {
  ticket.rounds += 1;
  tellWriter(ticket, rules, setback.feedback);
  log(move, taskId(move.run.id, ticket.id), {
    type: "rework",
    payload: { round: ticket.rounds, cause: setback.cause },
  });
  if (ticket.rounds < rules.rounds) {
    hopTicket(move, ticket, "implementing", setback.reason);
    return;
  }
  const conflict = setback.cause === "conflict" || setback.cause === "merge" || Boolean(ticket.conflicts?.length);
  const reason = `${setback.reason} (round ${ticket.rounds} of ${rules.rounds})`;
  blockTicket(move, ticket, reason, { conflict, detail: setback.feedback });
}

export function blockTicket(
  move: Move,
  ticket: Ticket,
  reason: string,
  more?: { conflict?: boolean; detail?: string },
) {
  hopTicket(move, ticket, "blocked", reason);
  raise(move, {
    cause: more?.conflict ? "conflict" : "blocked",
    task: taskId(move.run.id, ticket.id),
    title: `${ticket.title} is blocked: ${reason.split("\n")[0]}`,
    body: more?.detail ?? reason,
    approve: "try again",
    reject: "drop the ticket",
    open: true,
  });
}

/** A person's word sends the ticket back with a fresh allowance. What they changed in the worktree stays. */
export function reopen(move: Move, ticket: Ticket, rules: Rules, feedback?: string): void {
  ticket.rounds = 0;
  ticket.paused = undefined;
  ticket.nudged = undefined;
  ticket.restore ??= { keep: true };
  for (const node of Object.values(ticket.nodes)) node.iterations = 0;
  forgetVerdicts(ticket);
  if (feedback) tellWriter(ticket, rules, feedback);
  hopTicket(move, ticket, "implementing");
}

/** A person's word may change what a reviewer would say of the very same tree. */
function forgetVerdicts({ nodes }: Work): void {
  for (const node of Object.values(nodes))
    if (node.tree) Object.assign(node, { tree: undefined, verdict: undefined, session: undefined });
}

export function specEvidence(run: Run, tree: string, at: number): Evidence {
  const summary = { none: "there is no spec", approved: "approved", draft: "edited since it was approved" }[
    run.specStatus
  ];
  return { gate: "spec", ok: run.specStatus !== "draft", tree, at, summary };
}

export function propose(move: Move, ticket: Ticket, tree: string): void {
  record(ticket, specEvidence(move.run, tree, move.now));
  hopTicket(move, ticket, "proposed");
  const outside = ticket.evidence.some((evidence) => evidence.gate === "scope" && !evidence.ok);
  raise(move, {
    cause: "ticket-work",
    task: taskId(move.run.id, ticket.id),
    title: `Accept ${ticket.title}?`,
    body: doubts(ticket).join("\n") || undefined,
    approve: outside ? "widen its scope and accept" : "accept",
    reject: "request changes",
    needsReason: true,
    subject: tree,
  });
}

const TICKET_GATES: Gate[] = ["spec", "scope", "red", "verify", "review"];

/** Why a proposal needs a person. With no doubts, `--auto-accept` takes it. */
export function doubts(ticket: Ticket): string[] {
  const gates = TICKET_GATES.flatMap((gate) => {
    const evidence = ticket.evidence.find((other) => other.gate === gate && other.tree === ticket.proposal?.tree);
    return evidence?.ok ? [] : [`${gate}: ${evidence?.summary ?? "not judged"}`];
  });
  return [...gates, ...(ticket.risks ?? []).map((risk) => `high risk (${risk.kind}): ${risk.path}`)];
}

export function acceptTicket(move: Move, ticket: Ticket, by: "person" | "auto"): void {
  const scope = ticket.evidence.find((evidence) => evidence.gate === "scope" && !evidence.ok);
  if (scope) {
    ticket.widened = [...(ticket.widened ?? []), ...(scope.paths ?? [])];
    record(ticket, { ...scope, ok: true, summary: `widened by a person to ${scope.paths?.join(", ")}` });
  }
  ticket.acceptedBy = by;
  hopTicket(move, ticket, "merging");
}

/** Notes the present proposal, so that the next one can show what changed since. */
export function noteProposalSeen(ticket: Ticket): void {
  if (ticket.proposal && ticket.base) ticket.lastSeen = { commit: ticket.proposal.commit, base: ticket.base };
}

/** The worktree no longer holds the tree that was judged, so the gates must run again. */
export function voidEvidence(move: Move, ticket: Ticket): void {
  noteProposalSeen(ticket);
  ticket.evidence = [];
  ticket.acceptedBy = undefined;
  ticket.restore = { keep: true };
  hopTicket(move, ticket, "verifying", "its worktree or branch was edited after the gates ran");
}

/** The integration branch stands where `run.moving` said it would. */
export function finishBranchMove(move: Move): void {
  const { run } = move;
  if (!run.moving) return;
  const { to, tickets, evidence, revert } = run.moving;
  run.head = to;
  run.moving = undefined;
  if (revert) reopenFeature(move);
  for (const { id, commit } of tickets) {
    const ticket = ticketOf(run, id);
    if (revert) {
      Object.assign(ticket, { commit: undefined, acceptedBy: undefined });
      hopTicket(move, ticket, "dropped", `reverted by ${commit.slice(0, 8)}`);
    } else {
      Object.assign(ticket, { commit, conflicts: undefined, paused: undefined });
      if (evidence) record(ticket, evidence);
      hopTicket(move, ticket, "accepted");
    }
  }
}

/** The integration branch or the plan is to change, so what was judged of the whole no longer counts. */
export function reopenFeature(move: Move): void {
  const { run } = move;
  if (run.stage !== "reviewing" && run.stage !== "accepted") return;
  run.evidence = [];
  forgetVerdicts(run);
  run.acceptedBy = undefined;
  run.landed = undefined;
  hopFeature(move, "implementing");
}
