// The moves of a feature as a whole: its plan, its approvals and its blocks.
import { formatCount } from "./amounts.ts";
import { hopFeature, hopTicket, type Move, newWork, nodeOf, raise, record, ticketOf, warn, withdraw } from "./move.ts";
import { Refusal } from "./refusal.ts";
import { RUN_FORMAT, type Run, type Ticket, type TicketFields } from "./run.ts";
import { isMoving } from "./schedule.ts";
import { isPlanning, isSettled, isUnstarted } from "./stages.ts";
import { taskId } from "./task.ts";
import { type Rules, reopen, reopenFeature, specEvidence, tellWriter } from "./ticket-moves.ts";

export const PLANNER = "planner";

export type StoredTicket = TicketFields & Pick<Ticket, "file" | "digest">;

/** A feature's name goes into branch names and paths. */
export function checkFeatureName(name: string): void {
  if (/^[\p{L}\p{N}](?:[\p{L}\p{M}\p{N}_-]|\.(?!\.|lock$|$)){0,59}$/u.test(name)) return;
  throw new Refusal(`"${name}" cannot name a feature. Use up to 60 letters, digits, - and _, as in gift-cards.`);
}

export function newRun(id: string, base: Run["base"], stage: "researching" | "ticket-review", now: number): Run {
  return {
    version: RUN_FORMAT,
    id,
    createdAt: now,
    stage,
    specStatus: "none",
    ticketsApproved: false,
    base,
    branch: `piroom/${id}/integration`,
    head: base.commit,
    ...newWork(),
    decisions: [],
    lastDecision: 0,
    warnings: [],
    tickets: [],
  };
}

const FIRST_STAGE = { done: "accepted", wontfix: "dropped" } as const;

/** Takes the files' tickets as they now stand. One that has started changes only at approval, in `approveTickets`. */
export function adoptTickets(move: Move, stored: readonly StoredTicket[]): void {
  const { run } = move;
  const held = new Map(run.tickets.map((ticket) => [ticket.id, ticket]));
  const listed = stored.map((fields): Ticket => {
    const ticket = held.get(fields.id);
    held.delete(fields.id);
    if (ticket && (ticket.digest === fields.digest || ticket.base)) return Object.assign(ticket, { file: fields.file });
    const stage = fields.status === "done" || fields.status === "wontfix" ? FIRST_STAGE[fields.status] : "waiting";
    return { ...fields, ...newWork(), stage };
  });
  run.tickets = [...listed, ...[...held.values()].filter((ticket) => ticket.base)];
  if (run.tickets.some((ticket) => !isSettled(ticket))) reopenFeature(move);
}

/** Asks for approval of the spec or the tickets whose text has the digest `subject`, in place of any earlier request. */
export function askApproval(move: Move, cause: "spec" | "tickets", subject: string, body?: string): void {
  const { run } = move;
  withdraw(move, (decision) => decision.cause === cause);
  if (cause === "tickets") run.ticketsApproved = false;
  else run.specStatus = "draft";
  if (!run.landed) reopenFeature(move);
  const drafting = isPlanning(run.stage);
  const withSpec = cause === "tickets" && drafting && run.specStatus === "draft" ? "the spec and " : "";
  const what = cause === "spec" ? "the spec" : `${withSpec}${formatCount(run.tickets.length, "ticket")}`;
  raise(move, {
    cause,
    task: run.id,
    title: drafting ? `Approve ${what} of ${run.id}?` : `The ${cause} of ${run.id} changed. Approve again?`,
    body,
    approve: "approve",
    ...(drafting && { reject: "send back", needsReason: true }),
    subject,
  });
}

export function approveSpec(move: Move): void {
  const { run } = move;
  run.specStatus = "approved";
  for (const ticket of run.tickets) {
    const stale = ticket.evidence.find((evidence) => evidence.gate === "spec" && !evidence.ok);
    if (stale) record(ticket, specEvidence(run, stale.tree, move.now));
  }
  if (run.stage === "spec-review") nextPlanningStage(move, "ticket-review");
}

export function approveTickets(move: Move, rules: Rules, stored: readonly StoredTicket[]): void {
  const { run } = move;
  run.ticketsApproved = true;
  if (run.stage === "ticket-review") {
    if (run.specStatus === "draft") run.specStatus = "approved";
    hopFeature(move, "ready");
  }
  const files = new Map(stored.map((fields) => [fields.id, fields]));
  for (const { id, digest, base, stage } of [...run.tickets]) {
    const fields = files.get(id);
    if (!base || fields?.digest === digest) continue;
    const ticket = ticketOf(run, id);
    Object.assign(ticket, fields ? { model: undefined, pipeline: undefined, ...fields } : { digest: "" });
    const merged = stage === "accepted" || isMoving(run, id);
    if (merged) {
      const task = taskId(run.id, id);
      warn(move, task, `${task} was merged before its file changed, and stays as it is. Add a ticket, or revert it.`);
    }
    if (merged || stage === "dropped") continue;
    const changed = "A person changed this ticket. Make the work match it as it now stands.";
    if (!fields || fields.status === "wontfix") hopTicket(move, ticket, "dropped", "taken out of the plan");
    else if (isUnstarted(ticket)) tellWriter(ticket, rules, changed);
    else reopen(move, ticket, rules, changed);
    // Fresh sessions start from a packet with the new text.
    for (const node of Object.values(ticket.nodes)) node.session = undefined;
  }
}

/** The base has been checked, so the integration branch is made, at `commit`. */
export function openBranch({ run }: Move, baseCheck: "passed" | "waived", commit: string): void {
  run.baseCheck = baseCheck;
  run.failingBase = baseCheck === "waived" ? commit : undefined;
  run.moving = { from: run.head, to: commit, tickets: [] };
}

export function nextPlanningStage(move: Move, stage: "grilling" | "spec-review" | "ticket-review"): void {
  hopFeature(move, stage);
  move.run.rounds = 0;
  Object.assign(nodeOf(move.run, PLANNER), { done: true, feedback: undefined });
}

export function blockFeature(move: Move, reason: string): void {
  const { run } = move;
  if (run.stage === "blocked" || run.stage === "accepted") return;
  hopFeature(move, "blocked", reason);
  raise(move, {
    cause: "blocked",
    task: run.id,
    title: `${run.id} is blocked: ${reason.split("\n")[0]}`,
    body: reason,
    approve: "try again",
    open: true,
  });
}

/** Returns a blocked feature to the stage that failed, which is the earliest whose result is missing. */
export function unblockFeature(move: Move, note?: string): void {
  const { run } = move;
  withdraw(move, ({ task, cause }) => task === run.id && (cause === "blocked" || cause === "failing-base"));
  Object.assign(run, { rounds: 0, paused: undefined, nudged: undefined });
  for (const node of Object.values(run.nodes)) node.iterations = 0;
  if (run.stage === "blocked") hopFeature(move, run.blockedFrom ?? "researching");
  if (note && isPlanning(run.stage)) nodeOf(run, PLANNER).feedback = note;
}

export function proposeFeature(move: Move, tree: string): void {
  const { run } = move;
  record(run, specEvidence(run, tree, move.now));
  const failed = run.evidence.filter((evidence) => !evidence.ok);
  raise(move, {
    cause: "feature-work",
    task: run.id,
    title: `Accept the feature ${run.id}?`,
    body: failed.map(({ gate, summary }) => `${gate}: ${summary}`).join("\n") || undefined,
    // A person may overrule a reviewer, but nobody accepts a tree whose checks fail.
    approve: failed.some((evidence) => evidence.gate === "verify") ? undefined : "accept",
    reject: "add a ticket for changes",
    needsReason: true,
    subject: tree,
  });
}

export function acceptFeature(move: Move, by: "person" | "auto"): void {
  move.run.acceptedBy = by;
  hopFeature(move, "accepted");
}
