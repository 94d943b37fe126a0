// Removes what is merged and no longer in use. Nothing goes unless its content is reachable from a ref.
import { formatCount } from "../../state/amounts.ts";
import { ticketOf, warn, workOf } from "../../state/move.ts";
import { messageOf } from "../../state/refusal.ts";
import type { TaskId } from "../../state/run.ts";
import { taskId } from "../../state/task.ts";
import { writeEvidence } from "../plans/run-folder.ts";
import { Journal } from "../store/journal.ts";
import { checkpointRefs } from "./checkpoints.ts";
import type { Feature } from "./feature.ts";
import { keepLeftOut } from "./left-out.ts";

/**
 * A merged ticket's file gets its evidence, and its worktree goes at once, so that a long run's disk stays bounded.
 * Its branch stays until `clean`.
 */
export async function tidyUp(feature: Feature): Promise<void> {
  for (const ticket of feature.run.tickets) {
    const { id, commit, worktree } = ticket;
    if (!commit || !worktree) continue;
    const task = taskId(feature.id, id);
    const unwritten = await writeEvidence(feature.dir, ticketOf(feature.run, id)).then(() => undefined, messageOf);
    const message = `The evidence of ${task} could not be written to its file: ${unwritten}`;
    if (unwritten) await feature.update((move) => warn(move, task, message));
    const removal = keepLeftOut(feature, ticket).then(() => feature.services.repo.removeWorktree(worktree));
    await forgetWorktree(feature, task, worktree, removal);
  }
}

/** The last review read the feature here. If it is reopened, the worktree is made again. */
export function tidyUpFeature(feature: Feature): Promise<void> {
  const { id, worktree = "" } = feature.run;
  return forgetWorktree(feature, id, worktree, feature.services.repo.removeWorktree(worktree));
}

/** Once `removal` has ended, the task has no worktree. One that had to stay is named in a warning. */
async function forgetWorktree(feature: Feature, task: TaskId, worktree: string, removal: Promise<void>): Promise<void> {
  const failure = await removal.then(() => undefined, messageOf);
  feature.transcripts.delete(task);
  await feature.update((move) => {
    workOf(move.run, task).worktree = undefined;
    if (failure) warn(move, task, `The worktree of ${task} was left at ${worktree}: ${failure}`);
  });
}

/** Gives a line on what was removed, and one for each thing that had to stay. */
export async function clean(feature: Feature, inUse: boolean): Promise<string[]> {
  const { repo } = feature.services;
  await tidyUp(feature);
  const { run } = feature;
  const lines: string[] = [];
  let branches = 0;
  async function removeBranch(branch: string, merged: string | undefined) {
    const tip = await repo.resolve(`refs/heads/${branch}`);
    if (!tip) return;
    if (tip !== merged) return void lines.push(`Kept ${branch}: it has commits that were not merged.`);
    try {
      await repo.deleteBranch(branch);
      branches += 1;
    } catch (error) {
      lines.push(`Kept ${branch}: ${messageOf(error)}`);
    }
  }

  for (const { commit, branch, proposal } of run.tickets)
    if (commit && branch) await removeBranch(branch, proposal?.commit);
  const base = await repo.resolve(`refs/heads/${run.base.branch}`);
  const landed =
    base && !inUse && run.stage === "accepted" && (await repo.isAncestor(run.landed?.commit ?? run.head, base));
  if (landed) {
    if (run.worktree) await repo.removeWorktree(run.worktree);
    await feature.update((move) => {
      move.run.worktree = undefined;
    });
    await removeBranch(run.branch, run.head);
    // A dropped ticket's checkpoints stay: its work never landed.
    for (const task of [run.id, ...run.tickets.flatMap(({ id, commit }) => (commit ? taskId(run.id, id) : []))]) {
      const journal = new Journal(feature.dir, task);
      if (journal.checkpoints.length > 0) await repo.dropRefs(checkpointRefs(task));
      journal.remove();
    }
  }
  return branches > 0
    ? [`${run.id}: removed ${formatCount(branches, "merged branch", "merged branches")}.`, ...lines]
    : lines;
}
