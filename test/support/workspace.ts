// A scratch repository opened as piroom opens it, with a ticket's worktree and shells at hand.
import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Processes } from "../../src/workspace/processes.ts";
import { Repository } from "../../src/workspace/repository.ts";
import { settingsSchema } from "../../state/settings.ts";
import { makeRepository, writeFiles } from "./repository.ts";

export const BRANCH = "piroom/cart/01";
export const SAVED = "refs/piroom/saved/cart/01";
export const PATIENT = { timeoutMs: 50_000 };

export const filesOf = async (repo, treeish) =>
  (await repo.git.line(["ls-tree", "-r", "-z", "--name-only", treeish])).split("\0").filter(Boolean);

export async function openWorkspace(files = { "a.txt": "one\n" }, options = {}) {
  const user = makeRepository(files, options);
  const repo = await Repository.open(user.root, user.env);
  const processes = new Processes(join(user.dir, "ledger"));
  onTestFinished(() => processes.endAll());

  const shellIn = (cwd, settings = { sandbox: { enabled: false } }) =>
    processes.shell({ cwd, env: repo.env, settings: settingsSchema.parse(settings), repo, owner: "cart/01" });

  /** Opens ticket 01's worktree at the checkout's HEAD. */
  async function ticket(settings?) {
    const base = user.git("rev-parse", "HEAD");
    const worktree = await repo.worktree({ feature: "cart", name: "01", branch: BRANCH, at: base });
    const shell = shellIn(worktree.path, settings);
    return {
      base,
      worktree,
      shell,
      path: worktree.path,
      write: (changes) => writeFiles(worktree.path, changes),
      read: (path) => readFileSync(join(worktree.path, path), "utf8"),
      git: (...args) => user.gitIn(worktree.path, ...args),
      commit: (message = "Add the cart") => worktree.commit({ base, message, shell }),
      snapshotFiles: async () => filesOf(repo, await worktree.snapshot()),
    };
  }

  /** All that is the user's: HEAD, index, stash and files. */
  const checkoutState = () => ({
    head: user.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
    index: [statSync(join(repo.commonDir, "index")).mtimeMs, readFileSync(join(repo.commonDir, "index"), "hex")],
    stash: user.git("stash", "list"),
    status: user.git("--no-optional-locks", "status", "--porcelain", "-uall"),
    diff: user.git("diff-index", "-p", "HEAD"),
  });

  return { user, repo, processes, shellIn, ticket, checkoutState };
}

let sleepers = 0;

/** A long `sleep` that can be told from every other process, also from outside a sandbox. */
export function sleeper() {
  const command = `sleep 900.${process.pid}0${++sleepers}`;
  const running = () =>
    execFileSync("ps", ["ax", "-o", "command="], { encoding: "utf8" })
      .split("\n")
      .filter((line) => line.trim() === command).length;
  return { command, running };
}
