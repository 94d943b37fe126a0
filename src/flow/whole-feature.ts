// The gates that judge a feature as a whole: its base before the first ticket, and the result after the last.

import { openBranch, proposeFeature } from "../../state/feature-moves.ts";
import { raise, record } from "../../state/move.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Run } from "../../state/run.ts";
import type { Packet } from "../../state/view.ts";
import { featureReviewPacket } from "../plans/packets.ts";
import { requireVerify } from "../workspace/stacks.ts";
import { noticeEdits } from "./approvals.ts";
import type { Feature } from "./feature.ts";
import { FEATURE_REVIEWER } from "./model-choice.ts";
import { packetSource, withOutput } from "./packets.ts";
import { review } from "./review.ts";
import type { Task } from "./task.ts";
import { FEATURE_WORKTREE } from "./task.ts";
import { runGate } from "./watch.ts";

/** The checks of every merged ticket. */
export const allChecks = (run: Run) => [
  ...new Set(run.tickets.flatMap((ticket) => (ticket.commit ? ticket.verify : []))),
];

async function verifyCommit(task: Task, name: string, head: string) {
  const { feature, signal } = task;
  const { repo, checks, project } = task.services;
  requireVerify(project);
  const tree = await repo.treeOf(head);
  return runGate(feature, [task.id], { name, signal }, (watch) =>
    checks.verify({ gate: "verify", tree, base: head, extra: allChecks(feature.run), watch }),
  );
}

export const docsMessage = (feature: string) =>
  `Record the terms and decisions of ${feature}\n\nPiroom-Task: ${feature}`;

/** The base, with the terms and ADRs that planning wrote. */
async function firstCommit({ feature, services: { repo } }: Task): Promise<string> {
  const { docs, head, id } = feature.run;
  if (!docs || (await repo.isAncestor(head, docs))) return docs ?? head;
  const { tree, conflicts } = await repo.merge(head, docs);
  if (conflicts.length === 0) return repo.commitTree(tree, [head], docsMessage(id));
  throw new Refusal(
    `${conflicts.join(", ")} changed on the base and in planning (commit ${docs}). Merge that commit into the base.`,
  );
}

/** Checks that fail before any ticket has begun are one decision, not a failure of every ticket. */
export async function checkBase(task: Task): Promise<void> {
  const commit = await firstCommit(task);
  const result = await verifyCommit(task, "base", commit);
  await task.update((move) => {
    const { run } = move;
    if (result.ok) openBranch(move, "passed", commit);
    else {
      raise(move, {
        cause: "failing-base",
        task: run.id,
        title: `The checks already fail on ${run.base.branch}: ${result.summary}`,
        body: `Mend them, commit, and run \`piroom run ${run.id}\`. If you go on instead, each ticket must still make them pass.\n\n${task.services.mask.text(result.output ?? "")}`,
        approve: "go on all the same",
        reject: "stop until they are mended",
        subject: commit,
      });
    }
  });
}

export async function lastReviewPacket(feature: Feature): Promise<Packet> {
  const { base, head, evidence } = feature.run;
  const [source, patch] = await Promise.all([
    packetSource(feature, feature.id, FEATURE_REVIEWER),
    feature.services.repo.patch(base.commit, head),
  ]);
  return featureReviewPacket({
    ...source,
    patch,
    evidence: withOutput(
      feature,
      evidence.filter(({ gate }) => gate === "verify"),
    ),
  });
}

export async function judgeFeature(task: Task): Promise<void> {
  const { feature } = task;
  const { head, base } = feature.run;
  const [green] = await Promise.all([verifyCommit(task, "verify", head), showHead(task)]);
  await task.update((_, run) => {
    run.evidence = [green.evidence];
  });
  const changed = head !== base.commit;
  const verdict =
    green.ok && changed && (await review(task, FEATURE_REVIEWER, green.tree, () => lastReviewPacket(feature)));
  await noticeEdits(feature);
  await task.update((move) => {
    if (move.run.head !== head || move.run.stage !== "reviewing") return;
    if (verdict) record(move.run, verdict);
    proposeFeature(move, green.tree);
  });
}

async function showHead(task: Task): Promise<void> {
  const worktree = await task.enter({ name: FEATURE_WORKTREE });
  if (!worktree.created) await worktree.reset({ base: task.feature.run.head });
}
