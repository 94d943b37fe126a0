// Keeps a feature's integration branch and its stored run in step.

import { warn } from "../../state/move.ts";
import { Refusal } from "../../state/refusal.ts";
import type { BranchMove } from "../../state/run.ts";
import { finishBranchMove, reopenFeature } from "../../state/ticket-moves.ts";
import type { Feature } from "./feature.ts";

/** Stores the move, and then makes it. */
export async function moveBranch(feature: Feature, moving: BranchMove): Promise<void> {
  await feature.update(({ run }) => {
    run.moving = moving;
  });
  await syncBranch(feature);
}

/** Makes the integration branch and the run agree: finishes a stored move, or takes in commits that a person added. */
export async function syncBranch(feature: Feature): Promise<void> {
  const { repo } = feature.services;
  const { branch, head, moving } = feature.run;
  const tip = await repo.resolve(`refs/heads/${branch}`);
  if (moving && (tip === moving.to || (tip ?? head) === moving.from)) {
    if (tip !== moving.to) await repo.moveBranch(branch, moving.to, tip);
    await feature.update(finishBranchMove);
  } else if (tip === undefined) {
    await repo.moveBranch(branch, head, undefined);
  } else if (tip !== head) {
    if (!(await repo.isAncestor(head, tip))) {
      throw new Refusal(
        `${branch} was moved away from the accepted work. Put it back with: git branch -f ${branch} ${head}`,
      );
    }
    const done = moving && (await repo.isAncestor(moving.to, tip));
    await feature.update((move) => {
      if (done) finishBranchMove(move);
      Object.assign(move.run, { head: tip, moving: undefined });
      warn(
        move,
        feature.id,
        `${branch} has commits that piroom did not make, up to ${tip.slice(0, 8)}; they are kept.`,
      );
      reopenFeature(move);
    });
  }
}
