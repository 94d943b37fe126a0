// Makes a worktree, fills it, and repairs one that a crash, a move or an agent has damaged.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "./git.ts";
import { endHookRun } from "./hooks.ts";
import { copyIncluded, listIncluded } from "./included-files.ts";
import { Draft, excludesFile } from "./indexes.ts";
import { launch } from "./launcher.ts";
import { expandPath, xdgDir } from "./places.ts";
import { moveBranch, resolveRef } from "./refs.ts";
import { readIfThere, replaceFile } from "./small-files.ts";
import { fillSubmodules, submodulesOf } from "./submodules.ts";
import { blobIds, commitOf, treeOf } from "./trees.ts";
import { isRegistered, link, register, type Site } from "./worktree-link.ts";
import { note, notesIfAny, notesOf } from "./worktree-notes.ts";

export interface Wanted {
  branch?: string;
  at: string;
  spare?: boolean;
}

/** Says whether the files are newly written. A branch that exists stays where it is; a new one starts at `at`. */
export async function ensureWorktree(git: Git, site: Site, o: Wanted): Promise<boolean> {
  const notes = notesIfAny(site);
  const fresh = !existsSync(site.path) || notes?.unfinished === true;
  if (fresh || !notes || !isRegistered(site)) await make(git, site, o, fresh);
  Draft.sweep(site);
  link(site);
  if (o.branch) note(site, { branch: o.branch, unused: undefined });
  await Promise.all([include(git, site), leaveOut(git, site, []), endHookRun(git, site)]);
  return fresh || notes?.unused === true;
}

/** Unless `fresh`, the files are there and only git's record of them is lost. */
async function make(git: Git, site: Site, { branch, at, spare }: Wanted, fresh: boolean) {
  const tip = branch && (await resolveRef(git, `refs/heads/${branch}`));
  const commit = tip || (await commitOf(git, at));
  const [tree] = await Promise.all([treeOf(git, commit), branch && !tip && moveBranch(git, branch, commit, undefined)]);
  if (fresh) await erase(git, site.path);
  await register(git, site, { branch, commit });
  note(site, {
    branch,
    commit,
    tree,
    base: commit,
    included: [],
    leftOut: [],
    submodules: {},
    unfinished: fresh,
    spare: spare && fresh,
  });
  mkdirSync(site.path, { recursive: true });
  link(site);
  await Draft.use(git, site, async (draft) => {
    if (fresh) return place(git, site, draft, { base: commit, tree });
    await draft.hold(commit);
    await draft.keepAs("index");
    note(site, { submodules: await submodulesOf(git, tree) });
  });
}

/** Makes the files `tree`. `draft` holds the files as they are now. */
export async function place(git: Git, site: Site, draft: Draft, { base, tree }: { base: string; tree: string }) {
  const [baseTree, submodules] = await Promise.all([treeOf(git, base), submodulesOf(git, tree), draft.place(tree)]);
  await fillSubmodules(git, site, submodules);
  await draft.keepAs("piroom-placed");
  if (baseTree !== tree) await draft.hold(base);
  await draft.keepAs("piroom-base", "index");
  note(site, { base, commit: base, tree, submodules, unfinished: false, settled: false });
}

export async function include(git: Git, site: Site): Promise<void> {
  const notes = notesOf(site);
  const all = [...new Set([...notes.included, ...(await listIncluded(git))])];
  const tracked = await blobIds(git, notes.base, all);
  const included = all.filter((path) => !Object.hasOwn(tracked, path));
  // Noted before they are copied, so that no snapshot can ever hold one.
  note(site, { included });
  await copyIncluded(git.root, site.path, included);
}

/** Git takes only one excludes file, so this worktree's starts with the user's. */
export async function leaveOut(git: Git, site: Site, patterns: string[]): Promise<void> {
  const leftOut = [...new Set([...notesOf(site).leftOut, ...patterns])];
  if (leftOut.length === 0) return;
  note(site, { leftOut });
  const usual = join(xdgDir(git.env, "XDG_CONFIG_HOME", ".config"), "git", "ignore");
  const users = expandPath((await git.config("core.excludesFile")) ?? usual, git.env, git.root);
  replaceFile(excludesFile(site), [readIfThere(users) ?? "", ...leftOut].join("\n"));
}

/** Off the event loop, and also where a build has left read-only folders. */
export async function erase(git: Git, dir: string): Promise<void> {
  if (!existsSync(dir)) return;
  const script = 'rm -rf "$0" 2>/dev/null || { chmod -R u+rwX "$0"; rm -rf "$0"; }';
  const { exit, stderr } = await launch(["sh", "-c", script, dir], { cwd: "/", env: git.env });
  if (exit !== 0) throw new Error(`${dir} could not be removed: ${stderr.trim().slice(0, 500)}`);
}
