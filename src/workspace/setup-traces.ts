// What running setup leaves behind in a worktree: a record that it ran, and tracked files to be put back.
import { join } from "node:path";
import { records } from "./git.ts";
import { inTurn } from "./in-turn.ts";
import { Draft } from "./indexes.ts";
import type { Repository } from "./repository.ts";
import type { Worktree } from "./worktree.ts";
import { siteAt } from "./worktree-link.ts";

/** It is in git's folder for the worktree, so it goes when the worktree is removed or made anew. */
export function setupRecordFile(repo: Repository, worktree: Worktree): string {
  return join(siteAt(repo.git, worktree.path).gitDir, "piroom-setup.json");
}

/** Writes those files as they are in `tree`. HEAD and the index stay as they are. */
export function restoreFiles(repo: Repository, worktree: Worktree, tree: string, paths: string[]): Promise<void> {
  return inTurn(worktree.path, () =>
    Draft.use(repo.git, siteAt(repo.git, worktree.path), async (draft) => {
      await draft.hold(tree);
      await draft.run(["checkout-index", "--force", "-z", "--stdin"], records(paths));
    }),
  );
}
