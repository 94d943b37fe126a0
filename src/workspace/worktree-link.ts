// Ties a folder to the repository as a linked worktree, in the layout of gitrepository-layout(5).
// `git worktree add` reads every other worktree, fails on one that is half made, and cannot be repeated after a crash.
import { existsSync, lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Git } from "./git.ts";
import { storeDir } from "./places.ts";
import { OWN_WORKTREE, usesReftable } from "./refs.ts";
import { fileNameFor, namesIn, readIfThere, replaceFile } from "./small-files.ts";

/** A worktree's files, and git's folder for it. */
export interface Site {
  /** `<feature>/<name>`. */
  name: string;
  path: string;
  gitDir: string;
}

export interface Head {
  branch?: string;
  commit: string;
}

/** What a merge, rebase, cherry-pick or bisect leaves while it is unfinished, and the locks of a killed command. */
const UNFINISHED = /^(MERGE_|CHERRY_PICK_|REVERT_|REBASE_|BISECT_|SQUASH_|AUTO_MERGE|rebase-|sequencer)|\.lock$/;

export function siteAt(git: Git, path: string): Site {
  const name = `${basename(dirname(path))}/${basename(path)}`;
  return { name, path, gitDir: join(git.commonDir, "worktrees", `piroom-${fileNameFor(name)}`) };
}

const headText = ({ branch, commit }: Head) => (branch ? `ref: refs/heads/${branch}` : commit);

/** Git sees the whole of it or nothing. */
export async function register(git: Git, site: Site, head: Head): Promise<void> {
  const draft = join(storeDir(git.commonDir), basename(site.gitDir));
  for (const old of [draft, site.gitDir]) rmSync(old, { recursive: true, force: true });
  mkdirSync(join(draft, usesReftable(git) ? "reftable" : "refs"), { recursive: true });
  writeFileSync(join(draft, "commondir"), "../..\n");
  writeFileSync(join(draft, "gitdir"), `${join(site.path, ".git")}\n`);
  writeFileSync(join(draft, "HEAD"), `${headText(usesReftable(git) ? { ...head, branch: ".invalid" } : head)}\n`);
  mkdirSync(dirname(site.gitDir), { recursive: true });
  renameSync(draft, site.gitDir);
  await pointHead(git, site, head);
}

export function isRegistered(site: Site): boolean {
  return ["commondir", "HEAD"].every((file) => readIfThere(join(site.gitDir, file)));
}

/** Makes the folder and git's record of it name each other. */
export function link(site: Pick<Site, "path" | "gitDir">): void {
  replaceFile(join(site.gitDir, "gitdir"), join(site.path, ".git"));
  pointDotGit(site.path, site.gitDir);
}

export function pointDotGit(path: string, gitDir: string): void {
  const dotGit = join(path, ".git");
  const text = `gitdir: ${gitDir}`;
  const found = lstatSync(dotGit, { throwIfNoEntry: false });
  if (found?.isFile() && readIfThere(dotGit) === text) return;
  // A repository made in its place may hold commits, so it moves next door.
  if (found?.isDirectory()) renameSync(dotGit, `${path}.git-${Date.now()}`);
  // A plain file is written in place, so that it stays read-only in a sandbox that is running.
  else if (!found?.isFile() || found.nlink > 1) rmSync(dotGit, { force: true });
  writeFileSync(dotGit, `${text}\n`);
}

/** After the repository has moved. */
export function relinkAll(git: Git, folder: string): void {
  const records = join(git.commonDir, "worktrees");
  for (const name of namesIn(records).filter((name) => OWN_WORKTREE.test(name))) {
    const gitDir = join(records, name);
    const path = dirname(resolve(gitDir, readIfThere(join(gitDir, "gitdir")) ?? ""));
    if (path.startsWith(`${folder}/`) && existsSync(path)) link({ path, gitDir });
  }
}

export function clearLocks(site: Site): void {
  for (const name of namesIn(site.gitDir).filter((name) => name.endsWith(".lock"))) {
    rmSync(join(site.gitDir, name), { force: true });
  }
}

/** Puts HEAD back, wherever it was taken, and forgets any operation that was left unfinished. */
export async function pointHead(git: Git, site: Site, head: Head): Promise<void> {
  for (const name of namesIn(site.gitDir).filter((name) => UNFINISHED.test(name))) {
    rmSync(join(site.gitDir, name), { recursive: true, force: true });
  }
  if (!usesReftable(git)) return replaceFile(join(site.gitDir, "HEAD"), headText(head));
  const args = head.branch
    ? ["symbolic-ref", "HEAD", `refs/heads/${head.branch}`]
    : ["update-ref", "--no-deref", "HEAD", head.commit];
  await git.run(args, { env: { GIT_DIR: site.gitDir } });
}
