// A scratch git repository with a home of its own, removed when the test ends.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFinished } from "vitest";

/** Text by path; `null` deletes. Text that starts with `#!` is made executable. */
type Files = Record<string, string | null>;

const GIT_CONFIG = "[user]\n\tname = Test\n\temail = test@example.com\n[maintenance]\n\tauto = false\n";

/** An empty folder, removed when the test ends. Call it inside a test or `beforeEach`. */
export function scratchFolder() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "piroom-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

export function writeFiles(dir: string, files: Files) {
  for (const [name, text] of Object.entries(files)) {
    const path = resolve(dir, name);
    if (text === null) {
      rmSync(path, { recursive: true, force: true });
      continue;
    }
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
}

/** A repository whose one commit holds `files`; with no files, it has no commit. Outside a test, give it a `dir`. */
export function makeRepository(
  files: Files = { "README.md": "A project.\n" },
  { name = "shop", branch = "main", dir = scratchFolder() } = {},
) {
  const root = join(dir, name);
  const home = join(dir, "home");
  const env: Record<string, string | undefined> = {
    PATH: process.env.PATH,
    TMPDIR: process.env.TMPDIR,
    LANG: "C.UTF-8",
    HOME: home,
    XDG_DATA_HOME: join(home, "data"),
    PI_CODING_AGENT_DIR: join(home, "agent"),
    GIT_CONFIG_NOSYSTEM: "1",
  };
  writeFiles(home, { ".gitconfig": GIT_CONFIG });
  mkdirSync(root, { recursive: true });

  const gitIn = (cwd: string, ...args: string[]) =>
    execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  const git = (...args: string[]) => gitIn(root, ...args);
  const write = (changes: Files) => writeFiles(root, changes);
  const read = (path: string) => readFileSync(resolve(root, path), "utf8");
  /** Writes, commits everything, and gives the commit. */
  const commit = (changes: Files, message = "Change") => {
    write(changes);
    git("add", "-A");
    git("commit", "-q", "--allow-empty", "-m", message);
    return git("rev-parse", "HEAD");
  };

  git("init", "-q", "--template=", "-b", branch);
  if (Object.keys(files).length > 0) commit(files, "Start");
  return { dir, root, home, env, git, gitIn, write, read, commit };
}

export type ScratchRepository = ReturnType<typeof makeRepository>;
