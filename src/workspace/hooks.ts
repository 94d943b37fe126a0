// Runs the user's commit hooks on a worktree, in its sandbox.
// Hooks stage files and use the stash, which the sandbox forbids in the real repository, so they get a throwaway one
// that borrows its objects. What they did is then read from the worktree's files.

import { randomUUID } from "node:crypto";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Git } from "./git.ts";
import { configValue } from "./git-syntax.ts";
import { quote } from "./launcher.ts";
import { setAside } from "./refs.ts";
import type { Shell } from "./shell.ts";
import { isExecutable } from "./small-files.ts";
import { identity } from "./trees.ts";
import { type Head, link, pointDotGit, type Site } from "./worktree-link.ts";
import { note, notesOf } from "./worktree-notes.ts";

const TIMEOUT_MINUTES = 20;

/** In git's order, with their arguments. `post-commit` is left out: it announces a commit, and this one may be redone. */
const HOOKS = {
  "pre-commit": "",
  "prepare-commit-msg": '"$message" message',
  "commit-msg": '"$message"',
};

export interface Hooks {
  dir: string;
  names: (keyof typeof HOOKS)[];
}

export type HookResult = { ok: true; message: string } | { ok: false; hook?: string; what: string; output: string };

/** From the user's checkout, even where `core.hooksPath` is relative: an agent can edit the worktree's copy. */
export async function findHooks(git: Git): Promise<Hooks> {
  const dir = await git.line(["rev-parse", "--path-format=absolute", "--git-path", "hooks"], { asUser: true });
  return { dir, names: (Object.keys(HOOKS) as Hooks["names"]).filter((name) => isExecutable(join(dir, name))) };
}

interface HookRun {
  hooks: Hooks;
  /** What the hooks see as HEAD, and as staged. */
  head: Head;
  index: string;
  tree: string;
  message: string;
  shell: Shell;
  signal?: AbortSignal;
}

export async function runHooks(git: Git, site: Site, o: HookRun): Promise<HookResult> {
  // Of the places that a sandbox may write, only the temp folder is outside the worktree.
  const dir = mkdtempSync("/tmp/piroom-hooks-");
  const mark = `piroom-${randomUUID()}`;
  try {
    note(site, { hookRun: { dir, tree: o.tree } });
    await writeThrowaway(git, site, dir, o);
    // Setting GIT_DIR is not enough: lint-staged, for one, unsets it.
    pointDotGit(site.path, dir);
    const who = Object.entries(await identity(git)).map(([name, value]) => quote(`${name}=${value}`));
    const script = [
      `message=${quote(join(dir, "COMMIT_EDITMSG"))}`,
      `export ${quote(`GIT_INDEX_FILE=${join(dir, "index")}`)} ${who.join(" ")}`,
      ...o.hooks.names.map(
        (name) =>
          `git -c ${quote(`core.hooksPath=${o.hooks.dir}`)} hook run ${name} -- ${HOOKS[name]} || { code=$?; printf %s ${mark}${name}${mark}; exit $code; }`,
      ),
      `printf %s "${mark}$(git stripspace <"$message")${mark}"`,
    ].join("\n");
    const ran = await o.shell.run(script, { timeoutMs: TIMEOUT_MINUTES * 60_000, signal: o.signal });
    const [output = "", last] = ran.output.split(mark);
    if (ran.exit === 0 && last) return { ok: true, message: last };
    const what = ran.timedOut
      ? `A commit hook did not finish in ${TIMEOUT_MINUTES} minutes`
      : `The ${last || "commit"} hook refused the commit (exit ${ran.exit})`;
    return { ok: false, hook: last, what, output };
  } finally {
    link(site);
    rmSync(dir, { recursive: true, force: true });
  }
}

/**
 * Keeps the work as it was before the hooks ran, unless `now` shows it unchanged. A hook can lose work, as one that
 * stashes does when it is killed. Also called after a crash.
 */
export async function endHookRun(git: Git, site: Site, now?: string): Promise<void> {
  const { hookRun } = notesOf(site);
  if (!hookRun) return;
  if (now !== hookRun.tree)
    await setAside(git, site.name, { tree: hookRun.tree, commits: [], why: "before a hook ran" });
  rmSync(hookRun.dir, { recursive: true, force: true });
  note(site, { hookRun: undefined });
}

async function writeThrowaway(git: Git, site: Site, dir: string, { head, index, message }: HookRun): Promise<void> {
  const refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
  const files = {
    HEAD: head.branch ? `ref: refs/heads/${head.branch}` : head.commit,
    [`refs/heads/${head.branch ?? "piroom"}`]: head.commit,
    "packed-refs": await git.line(refs),
    "objects/info/alternates": join(git.commonDir, "objects"),
    COMMIT_EDITMSG: message.trimEnd(),
    config: [
      `[include]\npath = ${configValue(join(git.commonDir, "config"))}`,
      `[core]\nrepositoryformatversion = 1\nbare = false\nworktree = ${configValue(site.path)}`,
      "sparseCheckout = false\nfsmonitor = false\n[commit]\ngpgsign = false\n[gc]\nauto = 0",
      `[extensions]\nobjectformat = ${head.commit.length === 40 ? "sha1" : "sha256"}`,
    ].join("\n"),
  };
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content && `${content}\n`);
  }
  cpSync(index, join(dir, "index"), { preserveTimestamps: true });
  for (const name of ["shallow", "info/exclude", "info/attributes"]) {
    if (existsSync(join(git.commonDir, name)))
      cpSync(join(git.commonDir, name), join(dir, name), { dereference: true });
  }
}
