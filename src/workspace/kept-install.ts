// One untouched copy of what an install made, so that the next worktree can copy it and need not install.
// It lies beside the worktrees, where no sandboxed command can write.
import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { inTurn } from "./in-turn.ts";
import { isPlainFolder } from "./included-files.ts";
import { launch } from "./launcher.ts";
import type { Repository } from "./repository.ts";
import { namesIn, readIfThere, replaceFile } from "./small-files.ts";
import { erase } from "./worktree-making.ts";

/** A setup that ended well. */
export interface Install {
  tree: string;
  commands: string[];
  /** The untracked files and folders that it made. */
  made: string[];
}

export interface KeptInstall extends Install {
  /** Each copy has a folder of its own, in which the paths of `made` are numbered. */
  folder: string;
}

const RECORD = "kept.json";
/** Both share blocks where the file system can. */
const COPY = process.platform === "darwin" ? ["cp", "-a", "-c"] : ["cp", "-a"];

/** No feature can have this name. */
const homeOf = (repo: Repository) => join(repo.worktreesFolder, "_installed");
const run = (repo: Repository, argv: string[]) => launch(argv, { cwd: "/", env: repo.env });
const within = (dir: string, path: string) => join(dir, path.replace(/\/$/, ""));

export function keptInstall(repo: Repository): KeptInstall | undefined {
  const text = readIfThere(join(homeOf(repo), RECORD));
  return text?.endsWith("}") ? JSON.parse(text) : undefined;
}

/** A virtualenv, or one of pnpm's scripts, names the worktree that it was made in, and a copy would run that one's code. */
async function canMove(repo: Repository, paths: string[]): Promise<boolean> {
  const [texts, links] = await Promise.all([
    run(repo, ["grep", "-rqsF", "-e", repo.worktreesFolder, ...paths]),
    run(repo, ["find", ...paths, "-type", "l", "-lname", "/*"]),
  ]);
  return texts.exit === 1 && links.exit === 0 && links.stdout === "";
}

/** Keeps what `install` made in `dir`, in place of the last copy, if it would work in another folder. */
export function keepInstall(repo: Repository, dir: string, install: Install): Promise<void> {
  const home = homeOf(repo);
  return inTurn(home, async () => {
    const paths = install.made.map((path) => within(dir, path));
    if (!(await canMove(repo, paths))) return;
    await eraseAll(repo);
    const folder = join(home, randomUUID());
    mkdirSync(folder, { recursive: true });
    for (const [n, path] of paths.entries()) {
      if ((await run(repo, [...COPY, path, join(folder, String(n))])).exit !== 0) return eraseAll(repo);
    }
    replaceFile(join(home, RECORD), JSON.stringify({ ...install, folder } satisfies KeptInstall));
  });
}

/** Says whether `dir` now has it. Each path arrives whole or not at all, since an installer trusts what it finds. */
export async function copyInstall(repo: Repository, { folder, made }: KeptInstall, dir: string): Promise<boolean> {
  const targets = made.map((path) => within(dir, path));
  if (!targets.every((path) => isPlainFolder(dirname(path)))) return false;
  const draft = join(homeOf(repo), randomUUID());
  try {
    const { exit } = await run(repo, [...COPY, folder, draft]);
    // It may have been replaced or cleaned away meanwhile.
    if (exit !== 0 || keptInstall(repo)?.folder !== folder) return false;
    for (const [n, path] of targets.entries()) {
      mkdirSync(dirname(path), { recursive: true });
      renameSync(join(draft, String(n)), path);
    }
    return true;
  } finally {
    await erase(repo.git, draft);
  }
}

export function forgetInstall(repo: Repository): Promise<void> {
  return inTurn(homeOf(repo), () => eraseAll(repo));
}

/** The record goes first. A copy that is under way may lose its draft, and then says that it failed. */
async function eraseAll(repo: Repository): Promise<void> {
  const home = homeOf(repo);
  rmSync(join(home, RECORD), { force: true });
  await Promise.allSettled(namesIn(home).map((name) => erase(repo.git, join(home, name))));
}
