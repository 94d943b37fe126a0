// Finds the repository that a folder belongs to, without starting git.

import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import { dataDir, type Env } from "./places.ts";

export interface Location {
  /** The top of the checkout, or of the linked worktree, that holds the folder. */
  root: string;
  /** Git's folder that all worktrees share. */
  commonDir: string;
}

export function locate(dir: string): Location {
  if (!existsSync(dir)) throw new Refusal(`${resolve(dir)}: there is no such folder.`);
  const start = realpathSync.native(dir);
  for (let root = start; ; root = dirname(root)) {
    const gitDir = gitDirOf(root);
    if (gitDir) return { root, commonDir: commonDirOf(gitDir) };
    if (root === dirname(root)) break;
  }
  throw new Refusal(
    `${start} is not in a git repository. Go to your project, name it with -C, or run \`git init\` and make a first commit.`,
  );
}

/** The git folder of the checkout whose top is `root`, if it is one. */
export function gitDirOf(root: string): string | undefined {
  const dotGit = join(root, ".git");
  if (!existsSync(dotGit)) return undefined;
  if (statSync(dotGit).isDirectory()) return existsSync(join(dotGit, "HEAD")) ? dotGit : undefined;
  const target = /^gitdir: (.+)/.exec(readFileSync(dotGit, "utf8"))?.[1];
  if (target && existsSync(resolve(root, target, "HEAD"))) return resolve(root, target);
  throw new Refusal(
    `${dotGit} does not lead to a git repository. If the repository has moved, run \`git worktree repair\` in it.`,
  );
}

function commonDirOf(gitDir: string): string {
  const pointer = join(gitDir, "commondir");
  return realpathSync.native(existsSync(pointer) ? resolve(gitDir, readFileSync(pointer, "utf8").trimEnd()) : gitDir);
}

/** The user's checkout, also from inside one of piroom's worktrees: an agent can edit what is in those. */
export function checkoutOf(dir: string, env: Env): Location {
  const found = locate(dir);
  return found.root.startsWith(`${realDataDir(env)}/`) ? locate(dirname(found.commonDir)) : found;
}

function realDataDir(env: Env): string {
  return existsSync(dataDir(env)) ? realpathSync(dataDir(env)) : dataDir(env);
}
