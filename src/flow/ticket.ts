// A ticket's life from its start to its proposal. Each step looks at stored state and git, and does what is missing.
import type { Evidence } from "../../state/evidence.ts";
import { hopTicket, record } from "../../state/move.ts";
import { Refusal } from "../../state/refusal.ts";
import { isAtWork } from "../../state/stages.ts";
import { propose, sendBack, voidEvidence } from "../../state/ticket-moves.ts";
import { noticeEdits } from "./approvals.ts";
import { recordTree } from "./checkpoints.ts";
import { allOrFirstFailure, implement, reviewSetback, reviewTicket } from "./pipeline.ts";
import { recover } from "./recovery.ts";
import type { Task } from "./task.ts";
import { verify } from "./verification.ts";
import { watchFor } from "./watch.ts";

export async function workOnTicket(task: Task): Promise<void> {
  const { id, branch } = task.ticket;
  await task.enter({ name: id, branch });
  await recover(task);
  while (isAtWork(task.ticket)) {
    task.signal.throwIfAborted();
    const { stage } = task.ticket;
    if (stage === "implementing") {
      await setUp(task);
      await implement(task);
    } else if (stage === "verifying") await verify(task);
    else await reviewProposal(task);
  }
}

/** Runs the setup commands, unless the worktree has had them for these manifests. */
async function setUp(task: Task): Promise<void> {
  const { feature, journal, worktree, signal } = task;
  const watch = watchFor(feature, [task.id], "setup", signal);
  let ran = false;
  function onCommand(command: string) {
    ran = true;
    journal.add({ kind: "call", id: "setup", undo: true });
    return watch.onCommand(command);
  }
  const result = await task.services.checks
    .setUp(worktree, journal.tree ?? task.base, { ...watch, onCommand })
    .finally(() => ran && recordTree(task));
  if (!ran) return;
  signal.throwIfAborted();
  feature.setLive(task.id, { activity: undefined });
  task.log({ type: "setup", payload: { ok: result.ok, ms: result.ms } });
  // Once a writer has been at the manifests, the failure may be its to mend, and the verify gate will tell it.
  if (result.ok || journal.checkpoints.length > 0) return;
  throw new Refusal(`Setup failed. Mend it, or set setup in .pi/piroom.yaml, then try again.\n\n${result.output}`);
}

async function reviewProposal(task: Task): Promise<void> {
  const { rules } = task.services;
  const tree = task.ticket.proposal?.tree ?? "";
  const reviewers = rules.nodes(task.ticket).filter((node) => node.review);
  const verdicts = await allOrFirstFailure(reviewers.map((node) => reviewTicket(task, node, tree)));
  // With --auto-accept, this is the last chance to see that a person has changed what was asked for.
  const [present] = await Promise.all([task.worktree.snapshot(), noticeEdits(task.feature)]);
  const edited = present !== tree;
  await task.updateTicket((move, ticket) => {
    if (edited) return voidEvidence(move, ticket);
    record(ticket, verdicts.reduce(together));
    const refused = verdicts.filter((verdict) => !verdict.ok);
    if (refused.length > 0) sendBack(move, ticket, rules, reviewSetback(refused));
    else if (ticket.replies.length > 0) hopTicket(move, ticket, "implementing", "a person has more to say");
    else propose(move, ticket, tree);
  });
  if (edited) await recover(task);
}

function together(one: Evidence, other: Evidence): Evidence {
  const findings = [...(one.findings ?? []), ...(other.findings ?? [])];
  return { ...other, ok: one.ok && other.ok, summary: `${one.summary}; ${other.summary}`, findings };
}
