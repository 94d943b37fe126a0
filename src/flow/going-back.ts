// Puts a task's stored state back to one of its checkpoints. Its worktree follows when it next runs.

import { hopFeature, type Move, withdraw, workOf } from "../../state/move.ts";
import { Refusal } from "../../state/refusal.ts";
import { FEATURE_STAGES, type Run, type TaskId, type Ticket } from "../../state/run.ts";
import { isPlanning, isUnstarted, stageUnderWay } from "../../state/stages.ts";
import { type Rules, reopen } from "../../state/ticket-moves.ts";
import { Journal, type StoredCheckpoint } from "../store/journal.ts";
import type { Feature } from "./feature.ts";

export function checkpointOf(feature: Feature, task: TaskId, number: number) {
  const { checkpoints } = new Journal(feature.dir, task);
  const found = checkpoints[number - 1];
  if (found) return { ...found, before: found.follows === undefined ? undefined : checkpoints[found.follows - 1] };
  throw new Refusal(
    `${task} has no checkpoint ${number} (${checkpoints.length ? `1 to ${checkpoints.length} exist` : "it has none"}).`,
  );
}

/** Without `ticket`, it is the feature's planning that would go back. */
export function requireWayBack(run: Run, ticket: Ticket | undefined, { number, stage }: StoredCheckpoint): void {
  if (ticket) {
    if (ticket.stage === "dropped" || isUnstarted(ticket))
      throw new Refusal(`${run.id}/${ticket.id} is ${ticket.stage}. Retry it first.`);
    return;
  }
  const now = stageUnderWay(run);
  if (!isPlanning(now))
    throw new Refusal(`The plan of ${run.id} is approved. To change it, edit .pi/workflow/runs/${run.id}.`);
  if (FEATURE_STAGES.indexOf(stage) > FEATURE_STAGES.indexOf(now)) {
    throw new Refusal(
      `Checkpoint ${number} is at ${stage}, and ${run.id} has since gone back to ${now}. No stage can be skipped; \`piroom diff ${run.id} --checkpoint ${number}\` shows what it held.`,
    );
  }
}

export function goBack(move: Move, rules: Rules, task: TaskId, ticket: Ticket | undefined, to: StoredCheckpoint): void {
  const { run } = move;
  const { number, commit, base, nodes, node, stage } = to;
  requireWayBack(run, ticket, to);
  const work = workOf(run, task);
  // What a command did outside the worktree does not go back with it.
  const isAboutCommand = ({ cause }: { cause: string }) => cause === "interrupted-command";
  withdraw(move, (decision) => decision.task === task && !isAboutCommand(decision));
  work.replies = work.replies.filter(isAboutCommand);
  work.nodes = { ...nodes, [node]: { iterations: 0, ...nodes[node], done: false } };
  work.restore = { content: commit, checkpoint: number };
  if (ticket) {
    if (base !== ticket.base) Object.assign(ticket, { base, baseAt: 0, conflicts: undefined });
    Object.assign(ticket, { evidence: [], acceptedBy: undefined });
    reopen(move, ticket, rules);
    return;
  }
  Object.assign(run, { rounds: 0, nudged: undefined, scouting: undefined });
  if (run.stage !== stage) hopFeature(move, "blocked", `a person went back to checkpoint ${number}`);
  hopFeature(move, stage);
}
