// Turns a worktree's files into a tree and back, through indexes that only piroom uses.
import { randomUUID } from "node:crypto";
import { existsSync, linkSync, renameSync, rmSync, statSync } from "node:fs";
import { copyFile, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { type Git, type GitOptions, records } from "./git.ts";
import { gitFailure } from "./git-failure.ts";
import { namesIn } from "./small-files.ts";
import { indexInfo } from "./trees.ts";
import type { Site } from "./worktree-link.ts";
import { notesOf } from "./worktree-notes.ts";

/**
 * `piroom-base` holds the base. Each snapshot starts from a copy of it, so it has git's record of unchanged files, yet
 * owes nothing to earlier snapshots: a file that has been ignored since is left out.
 * `piroom-placed` holds what piroom last wrote there, and `index` is the one that the agent's git sees.
 */
type Kept = "piroom-base" | "piroom-placed" | "index";

/** Git reads again any file that was written in the same second as its index. */
export const SETTLE_MS = 1100;

const DRAFT = "piroom-draft-";
const NESTED = /^warning: adding embedded git repository: (.+)$|^error: '(.+)\/' does not have a commit checked out$/gm;
const VANISHED = /unable to stat|No such file or directory|short read|file changed as we read/;
const DAMAGED = /index file (corrupt|smaller)|bad (index|signature)|invalid object/;

/** Where there is one, it stands in for the user's `core.excludesFile`. */
export function excludesFile(site: Site): string {
  return join(site.gitDir, "piroom-excludes");
}

/** An index that lasts for one job. */
export class Draft {
  readonly index: string;

  private constructor(
    private readonly git: Git,
    private readonly site: Site,
  ) {
    this.index = join(site.gitDir, DRAFT + randomUUID());
  }

  /** The kept indexes are only caches: if a power cut or a prune has damaged one, `job` runs again without them. */
  static async use<T>(git: Git, site: Site, job: (draft: Draft) => Promise<T>): Promise<T> {
    const draft = new Draft(git, site);
    try {
      return await job(draft);
    } catch (error) {
      if (!DAMAGED.test(String(error))) throw error;
      for (const name of ["piroom-base", "piroom-placed"]) rmSync(join(site.gitDir, name), { force: true });
      rmSync(draft.index, { force: true });
      return await job(draft);
    } finally {
      rmSync(draft.index, { force: true });
    }
  }

  /** Removes the drafts that a crash left. */
  static sweep(site: Site): void {
    for (const name of namesIn(site.gitDir).filter((name) => name.startsWith(DRAFT))) {
      rmSync(join(site.gitDir, name), { force: true });
    }
  }

  run(args: string[], input?: string): Promise<string> {
    return this.git.run(args, { ...this.options, input });
  }

  private get options(): GitOptions {
    const excludes = excludesFile(this.site);
    return {
      in: this.site,
      index: this.index,
      setting: existsSync(excludes) ? `core.excludesFile=${excludes}` : undefined,
    };
  }

  /** Starts as a copy of a kept index or, if that is gone, as `treeish`. */
  async startFrom(kept: Kept, treeish: string): Promise<void> {
    const source = join(this.site.gitDir, kept);
    if (existsSync(source)) await shareIndex(source, this.index);
    else await this.hold(treeish);
  }

  async keepAs(...names: Kept[]): Promise<void> {
    for (const name of names) {
      const next = `${this.index}.copy`;
      // An agent may write into its own.
      await (name === "index" ? copyIndex : shareIndex)(this.index, next);
      renameSync(next, join(this.site.gitDir, name));
      // Renaming a file onto another of its own names leaves both.
      rmSync(next, { force: true });
    }
  }

  /** Holds `treeish`, leaving the files alone. */
  async hold(treeish: string): Promise<void> {
    await this.run(["read-tree", "--reset", "-i", "--end-of-options", treeish]);
  }

  /** Makes the files `treeish`, removing those that this index holds and `treeish` does not. */
  async place(treeish: string): Promise<void> {
    await this.run(["read-tree", "--reset", "-u", "--end-of-options", treeish]);
  }

  /** Takes in every file that is not ignored, apart from `without`, and gives the tree. */
  async capture(without: string[]): Promise<string> {
    await this.add([], without);
    return (await this.run(["write-tree"])).trim();
  }

  /** Takes in only the names of the new files, which is enough for `place` to remove them. */
  takeNewNames(without: string[]): Promise<void> {
    return this.add(["--intent-to-add"], without);
  }

  private async add(flags: string[], without: string[]): Promise<void> {
    const args = ["add", "--all", "--ignore-errors", ...flags];
    // Git would look into a repository that an agent made in a submodule's place, and obey its configuration.
    for (const path of Object.keys(notesOf(this.site).submodules)) {
      if (!existsSync(join(this.site.path, path, ".git"))) continue;
      await this.git.attempt(["update-index", "--assume-unchanged", "--", path], this.options);
    }
    const opened = new Set<string>();
    for (let retries = 0; ; ) {
      const { exit, stderr } = await this.git.attempt(args, this.options);
      const nested = [...stderr.matchAll(NESTED)].map((match) => match[1] ?? match[2] ?? "");
      if (nested.some((path) => !opened.has(path))) {
        for (const path of nested) opened.add(path);
        await this.openUp(nested);
      } else if (exit === 0 && nested.length === 0) break;
      // A build that is still running may remove a file between git listing it and reading it.
      else if (!VANISHED.test(stderr) || ++retries > 3) throw gitFailure(args, stderr);
    }
    if (without.length > 0) await this.run(["update-index", "--force-remove", "-z", "--stdin"], records(without));
  }

  /**
   * Makes the next capture take these repositories' files, where git would record only a commit that nobody else has.
   * Git goes into any folder that has a file in the index, and then drops that file, since it is not there.
   */
  async openUp(repositories: string[]): Promise<void> {
    const id = (await this.run(["hash-object", "--stdin"], "")).trim();
    const stand = repositories.map((path) => ({ mode: "100644", id, path: `${path}/${DRAFT}` }));
    await this.run(["update-index", "-z", "--index-info"], indexInfo(stand));
  }
}

/** Git replaces an index and never writes into one, so a hard link serves where the file system has them. */
async function shareIndex(from: string, to: string): Promise<void> {
  rmSync(to, { force: true });
  try {
    linkSync(from, to);
  } catch {
    await copyIndex(from, to);
  }
}

/** Git reads again every file that is not older than its index, so a copy must not look newer than the original. */
async function copyIndex(from: string, to: string): Promise<void> {
  const [{ mtimeMs }] = await Promise.all([stat(from), copyFile(from, to)]);
  const second = Math.floor(mtimeMs / 1000);
  await utimes(to, second, second);
}

/** Once the second in which the files were written has passed, lets git trust their times. Says whether it has. */
export async function settle(git: Git, site: Site, base: string): Promise<boolean> {
  const written = statSync(join(site.gitDir, "piroom-base"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Date.now() - written < SETTLE_MS) return false;
  await Draft.use(git, site, async (draft) => {
    await draft.startFrom("piroom-base", base);
    await draft.run(["update-index", "-q", "--ignore-submodules", "--refresh"]);
    await draft.keepAs("piroom-base");
    // A spare's files are its base.
    if (notesOf(site).spare) await draft.keepAs("piroom-placed");
  });
  return true;
}
