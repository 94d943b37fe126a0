// What a person's word on a decision does to a run.

import { featureUsage } from "./budget.ts";
import type { Decision, DecisionCause, Verb } from "./decision.ts";
import {
  acceptFeature,
  adoptTickets,
  approveSpec,
  approveTickets,
  blockFeature,
  openBranch,
  PLANNER,
  type StoredTicket,
  unblockFeature,
} from "./feature-moves.ts";
import { close, hopTicket, type Move, nodeOf, ticketOf, workOf } from "./move.ts";
import { Refusal } from "./refusal.ts";
import type { Ticket, Work } from "./run.ts";
import { splitTask } from "./task.ts";
import { acceptTicket, noteProposalSeen, type Rules, reopen } from "./ticket-moves.ts";

export interface Word {
  verb: Verb;
  text: string;
  /** The run folder's tickets, for a decision that approves or adds to them. */
  stored?: readonly StoredTicket[];
}

interface Deciding extends Word {
  move: Move;
  rules: Rules;
  decision: Decision;
  work: Work;
  /** Only for decisions about a ticket. */
  ticket(): Ticket;
}

/** Checks that the word fits the decision, and gives it as it will be applied. */
export function checkWord(decision: Decision, verb: Verb, typed: string): Word {
  const { id, options, open } = decision;
  const text = typed.trim();
  const ways = [
    decision.approve && `approve ${id} (${decision.approve})`,
    decision.reject && `reject ${id} (${decision.reject})`,
    (options || open) && `answer ${id} ${open ? "TEXT" : options?.join("|")}`,
  ];
  const wrong = (why: string) => new Refusal(`${why} It takes: ${ways.filter(Boolean).join(", ")}.`);
  if (verb !== "answer") {
    if (!decision[verb]) throw wrong(`${id} cannot be ${verb === "approve" ? "approved" : "rejected"}.`);
    if (verb === "reject" && decision.needsReason && !text)
      throw new Refusal(`Say what should change: reject ${id} -m TEXT.`);
    return { verb, text: verb === "approve" && !text ? (decision.recommended ?? "") : text };
  }
  const option = options?.find((other) => other.toLowerCase() === text.toLowerCase());
  if (!option && !(open && text)) throw wrong(`"${text}" is no answer to ${id}.`);
  return { verb, text: option ?? text };
}

export function decide(move: Move, rules: Rules, id: string, word: Word): void {
  const decision = move.run.decisions.find((other) => other.id === id);
  if (!decision) throw new Refusal(`${id} was just decided or withdrawn. \`piroom inbox\` lists what still waits.`);
  close(move, decision, { verb: word.verb, by: "person", text: word.text || undefined });
  const ticket = () => ticketOf(move.run, splitTask(decision.task).ticket ?? "");
  OUTCOMES[decision.cause]({ ...word, move, rules, decision, work: workOf(move.run, decision.task), ticket });
}

function reply({ decision, work, verb, text }: Deciding): void {
  work.replies.push({ id: decision.id, cause: decision.cause, verb, about: decision.subject ?? decision.title, text });
}

function redraft({ move, text }: Deciding): void {
  move.run.rounds = 0;
  nodeOf(move.run, PLANNER).feedback =
    `A person sent this back:\n\n${text}\n\nEdit the files that you handed in to meet that, then stop.`;
}

function retryOrDrop({ move, rules, decision, verb, text, ticket }: Deciding): void {
  if (decision.task === move.run.id) unblockFeature(move, text);
  else if (verb === "reject") hopTicket(move, ticket(), "dropped", text || ticket().reason);
  else reopen(move, ticket(), rules, text);
}

const OUTCOMES: Record<DecisionCause, (deciding: Deciding) => void> = {
  question: reply,
  "extension-prompt": reply,
  scope(deciding) {
    const ticket = deciding.ticket();
    if (deciding.verb === "approve") ticket.widened = [...(ticket.widened ?? []), deciding.decision.subject ?? ""];
    reply(deciding);
  },
  command(deciding) {
    const { work, verb, decision } = deciding;
    if (verb === "approve") work.granted = [...(work.granted ?? []), decision.subject ?? ""];
    reply(deciding);
  },
  "interrupted-command"(deciding) {
    const { work, verb, decision } = deciding;
    const { subject = "" } = decision;
    // This word replaces any earlier one on the command, and a command that needs leave to run now has it.
    const [to, from] = verb === "approve" ? (["granted", "barred"] as const) : (["barred", "granted"] as const);
    work[to] = [...new Set([...(work[to] ?? []), subject])];
    work[from] = work[from]?.filter((command) => command !== subject);
    reply(deciding);
  },
  "changed-worktree"(deciding) {
    const { move, verb, decision, work, ticket } = deciding;
    work.restore = verb === "approve" ? { keep: true } : { content: decision.subject ?? "" };
    const stage = decision.task === move.run.id ? "implementing" : ticket().stage;
    if (deciding.text || (verb === "approve" && stage === "implementing")) reply(deciding);
    if (verb === "approve" && stage === "reviewing") hopTicket(move, ticket(), "verifying");
  },
  spec: (deciding) => (deciding.verb === "approve" ? approveSpec(deciding.move) : redraft(deciding)),
  tickets(deciding) {
    if (deciding.verb === "approve") approveTickets(deciding.move, deciding.rules, deciding.stored ?? []);
    else redraft(deciding);
  },
  "ticket-work"({ move, rules, verb, text, ticket }) {
    noteProposalSeen(ticket());
    if (verb === "approve") acceptTicket(move, ticket(), "person");
    else reopen(move, ticket(), rules, `A person read your change and asks for this:\n\n${text}`);
  },
  "feature-work"({ move, verb, stored }) {
    if (verb === "approve") acceptFeature(move, "person");
    else if (stored) adoptTickets(move, stored);
  },
  blocked: retryOrDrop,
  conflict: retryOrDrop,
  "human-ticket"({ move, text, ticket }) {
    if (text === "agent") ticket().status = "open";
    else if (text === "drop") hopTicket(move, ticket(), "dropped", "dropped by a person");
    else {
      Object.assign(ticket(), { status: "done", acceptedBy: "person" });
      hopTicket(move, ticket(), "accepted");
    }
  },
  "dropped-blocker"({ move, verb, ticket }) {
    if (verb === "reject") hopTicket(move, ticket(), "dropped", "its blocker was dropped");
    else ticket().blockers = ticket().blockers.filter((id) => ticketOf(move.run, id).stage !== "dropped");
  },
  "failing-base"({ move, verb, decision }) {
    if (verb === "approve") openBranch(move, "waived", decision.subject ?? move.run.head);
    else blockFeature(move, `The checks fail on ${move.run.base.branch}. Mend them and commit, then try again.`);
  },
  budget({ work, verb }) {
    if (verb === "approve") work.budgetFrom = { ...work.usage };
    else work.paused = true;
  },
  "feature-budget"({ move, verb }) {
    if (verb === "approve") move.run.featureBudgetFrom = featureUsage(move.run);
    else move.run.paused = true;
  },
  drift(deciding) {
    deciding.work.nudged = undefined;
    if (deciding.verb === "reject") deciding.work.paused = true;
    else if (deciding.text) reply(deciding);
  },
  // Closing these is all it takes: the answer on trust is kept outside the repository, and a held merge is tried again.
  trust() {},
  "merge-held"() {},
};
