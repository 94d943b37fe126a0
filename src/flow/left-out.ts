// The files that a model wrote and that git ignores. No commit or checkpoint holds them.
import { cpSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { FileChange, Ticket } from "../../state/run.ts";
import { taskId } from "../../state/task.ts";
import { listSome } from "../../state/text.ts";
import { Journal } from "../store/journal.ts";
import type { Repository } from "../workspace/repository.ts";
import type { Feature } from "./feature.ts";

interface Committed {
  worktree: string;
  tree: string;
  /** How `tree` differs from its base. */
  changes: readonly FileChange[];
}

/** The files written with a file tool that are in the worktree, and not in the tree that was made of it. */
export async function leftOut(repo: Repository, { written }: Journal, { worktree, tree, changes }: Committed) {
  const changed = new Set(changes.map(({ path }) => path));
  const present = [...written].filter((path) => !changed.has(path) && existsSync(join(worktree, path)));
  const held = present.length > 0 ? await repo.blobIds(tree, present) : {};
  return present.filter((path) => !Object.hasOwn(held, path));
}

/** Copies them out of a worktree that is to go. They may be ignored for being secret, so they are put under no ref. */
export async function keepLeftOut(feature: Feature, { id, worktree, proposal, files = [] }: Ticket): Promise<void> {
  if (!worktree || !proposal) return;
  const task = taskId(feature.id, id);
  const committed = { worktree, tree: proposal.tree, changes: files };
  const paths = await leftOut(feature.services.repo, new Journal(feature.dir, task), committed);
  if (paths.length === 0) return;
  const folder = join(feature.dir, "left-out", id);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const path of paths) cpSync(join(worktree, path), join(folder, path), { recursive: true });
  feature.notice(task, "info", `What git ignores of this ticket's work is kept in ${folder}: ${listSome(paths, 5)}`);
}
