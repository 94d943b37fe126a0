// Applies a change to a run, and then all that follows from it with no one's help.

import { produce } from "immer";
import { acceptFeature } from "./feature-moves.ts";
import { close, hopFeature, hopTicket, type Move, raise, ticketOf, withdraw } from "./move.ts";
import type { Run, Ticket } from "./run.ts";
import { isApproved } from "./schedule.ts";
import { isLive, isPlanning, isSettled, isUnstarted, STUCK, stageUnderWay } from "./stages.ts";
import { splitTask, taskId } from "./task.ts";
import { acceptTicket, doubts } from "./ticket-moves.ts";

/** The next run, and what to log. `run` itself is left as it was, also when `change` throws. */
export function applyMove(
  run: Run,
  at: Pick<Move, "now" | "lastDecision" | "mask">,
  change: (move: Move) => void,
): Move {
  const move: Move = { run, ...at, events: [] };
  const steps: ((move: Move, before: Run) => void)[] = [change, settleTickets, autoAccept, settleFeature];
  for (const step of steps) {
    // Each step reads the plain run and writes to a draft, since reading through a draft is slow.
    const before = move.run;
    move.run = produce(before, (draft) => {
      move.run = draft;
      step(move, before);
    });
  }
  return move;
}

function settleTickets(move: Move, run: Run): void {
  if (isPlanning(stageUnderWay(run))) return;
  const stages = new Map(run.tickets.map((ticket) => [ticket.id, ticket.stage]));
  const asked = new Map(run.decisions.map((decision) => [decision.task, decision]));
  for (const ticket of run.tickets) {
    if (!isUnstarted(ticket)) continue;
    const task = taskId(run.id, ticket.id);
    const dropped = ticket.blockers.filter((id) => stages.get(id) === "dropped");
    const free = ticket.status === "open" && ticket.blockers.every((id) => stages.get(id) === "accepted");
    const stage = free ? "ready" : "waiting";
    if (ticket.stage !== stage) hopTicket(move, ticketOf(move.run, ticket.id), stage);
    const question = dropped.length > 0 ? droppedBlocker(ticket, dropped) : forPerson(ticket);
    const pending = ticket.stage === stage ? asked.get(task) : undefined;
    if (pending?.title === question?.title) continue;
    if (pending) withdraw(move, ({ id }) => id === pending.id);
    if (question) raise(move, { task, ...question });
  }
}

function droppedBlocker(ticket: Ticket, dropped: string[]) {
  return {
    cause: "dropped-blocker" as const,
    title: `${ticket.title} waits for ${dropped.join(", ")}, which was dropped`,
    approve: "remove the edge and go on",
    reject: "drop this ticket too",
  };
}

function forPerson(ticket: Ticket) {
  if (ticket.status !== "ready-for-human" && ticket.status !== "needs-info") return undefined;
  return {
    cause: "human-ticket" as const,
    title: `${ticket.title} is marked ${ticket.status}`,
    body: "No agent starts it. Mark it done, give it to an agent, or drop it.",
    options: ["done", "agent", "drop"],
  };
}

function autoAccept(move: Move, run: Run): void {
  if (!run.autoAccept || !isApproved(run)) return;
  for (const decision of run.decisions) {
    const id = splitTask(decision.task).ticket;
    if (decision.cause === "ticket-work" && id !== undefined && doubts(ticketOf(run, id)).length === 0) {
      close(move, decision, { verb: "approve", by: "auto" });
      acceptTicket(move, ticketOf(move.run, id), "auto");
    } else if (decision.cause === "feature-work" && run.stage === "reviewing" && run.evidence.every(({ ok }) => ok)) {
      close(move, decision, { verb: "approve", by: "auto" });
      acceptFeature(move, "auto");
    }
  }
}

function settleFeature(move: Move, run: Run): void {
  if (run.stage !== "reviewing") withdraw(move, ({ cause }) => cause === "feature-work");
  if (run.stage !== "ready" && run.stage !== "implementing" && run.reason !== STUCK) return;
  if (run.tickets.every(isSettled) && isApproved(run) && !run.moving) {
    hopFeature(move, "implementing");
    if (run.baseCheck) hopFeature(move, "reviewing");
    return;
  }
  const moving = run.tickets.some((ticket) => isLive(ticket) || ticket.stage === "ready");
  const stuck = !moving && run.tickets.some((ticket) => ticket.stage === "blocked");
  if (stuck) hopFeature(move, "blocked", STUCK);
  else if (run.stage === "blocked") hopFeature(move, "implementing");
}
