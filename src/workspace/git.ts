// Runs git so that neither the user's configuration nor their environment changes what a command means.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import { gitFailure, lockInTheWay } from "./git-failure.ts";
import { type Finished, launch } from "./launcher.ts";
import type { Location } from "./locate.ts";
import { type Env, storeDir } from "./places.ts";

/** The first with `merge-tree --write-tree`, which merges with no worktree. */
const OLDEST = { major: 2, minor: 38 };

const OVERRIDES = [
  // Hooks run only inside the sandbox (hooks.ts), and nothing is left running in the background.
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "submodule.recurse=false",
  // Every file is there, and every change to one is seen.
  "core.sparseCheckout=false",
  "core.ignoreStat=false",
  "core.checkStat=default",
  "core.trustctime=true",
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "index.sparse=false",
  "core.safecrlf=false",
  // Stored state names objects and refs, so they must reach the disk before it does.
  "core.fsync=objects,reference",
  "core.fsyncMethod=batch",
  "core.filesRefLockTimeout=300",
  "reftable.lockTimeout=5000",
  "core.quotePath=false",
  "diff.suppressBlankEmpty=false",
  "i18n.commitEncoding=UTF-8",
].flatMap((setting) => ["-c", setting]);

/** Set by git for its hooks and aliases, or by a person for one repository: they would point a command elsewhere. */
const REDIRECTS =
  /^GIT_(DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|NAMESPACE|PREFIX|CONFIG|GRAFT_FILE|SHALLOW_FILE|ATTR_SOURCE|EXTERNAL_DIFF|DIFF_OPTS|\w+_PATHSPECS|TRACE\w*)$/;

export function withoutGitRedirects(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REDIRECTS.test(name)));
}

export interface GitOptions {
  /** The files to work on, with the git folder that goes with them. By default, the user's checkout. */
  in?: { path: string; gitDir: string };
  /** By default there is none, so the user's is neither read nor locked. */
  index?: string;
  input?: string;
  /** One more `key=value`. */
  setting?: string;
  env?: Env;
  /** Leaves the user's configuration and index in force. Only for commands that read, and for landing. */
  asUser?: boolean;
}

/** The fields of `-z` output. */
export function fields(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

/** The input of a `-z --stdin` command. */
export function records(lines: string[]): string {
  return lines.map((line) => `${line}\0`).join("");
}

export class Git {
  readonly root: string;
  readonly commonDir: string;

  constructor(
    location: Location,
    public env: Env,
  ) {
    this.root = location.root;
    this.commonDir = location.commonDir;
  }

  /** Refuses a git that is missing or too old, and a repository that git itself refuses. */
  async check(): Promise<void> {
    const [version, opened] = await Promise.all([
      this.attempt(["version"], { asUser: true }),
      this.attempt(["rev-parse", "--git-dir"], { asUser: true }),
    ]);
    const needed = `piroom needs git ${OLDEST.major}.${OLDEST.minor} or later`;
    if (version.exit === 127) throw new Refusal(`${needed}, and there is no git on the PATH. Install it.`);
    if (opened.exit !== 0) throw new Refusal(`Git cannot open ${this.root}:\n${opened.stderr.trim()}`);
    const [found, major, minor] = /(\d+)\.(\d+)\S*/.exec(version.stdout) ?? [];
    if ((Number(major) - OLDEST.major || Number(minor) - OLDEST.minor) < 0) {
      throw new Refusal(`${needed}, and this is git ${found}. Install a newer one: https://git-scm.com/downloads`);
    }
  }

  /** For a command whose exit code is an answer. */
  async attempt(args: string[], o: GitOptions = {}): Promise<Finished> {
    const env = {
      ...withoutGitRedirects(this.env),
      GIT_DIR: o.in?.gitDir,
      GIT_WORK_TREE: o.in?.path,
      GIT_INDEX_FILE: o.asUser ? undefined : (o.index ?? join(storeDir(this.commonDir), "no-index")),
      GIT_LITERAL_PATHSPECS: "1",
      GIT_OPTIONAL_LOCKS: "0",
      GIT_TERMINAL_PROMPT: "0",
      // Failures are recognised by git's own words.
      LANGUAGE: "en",
      ...o.env,
    };
    const argv = [
      "git",
      ...(o.asUser ? ["-c", "core.fsmonitor=false"] : OVERRIDES),
      ...(o.setting ? ["-c", o.setting] : []),
      ...args,
    ];
    const start = () => launch(argv, { cwd: o.in?.path ?? this.root, env, input: o.input });
    // A ref and the HEAD that points to it each have a lock.
    for (let cleared = 0; ; cleared++) {
      const finished = await start();
      const lock = finished.exit === 0 ? undefined : lockInTheWay(finished.stderr);
      if (!lock || !OWN_LOCK.test(lock) || cleared === 2) return finished;
      rmSync(lock, { force: true });
    }
  }

  /** What the command printed. Any exit code but 0 throws, naming the cause. */
  async run(args: string[], o?: GitOptions): Promise<string> {
    const finished = await this.attempt(args, o);
    if (finished.exit !== 0) throw gitFailure(args, finished.stderr);
    return finished.stdout;
  }

  /** The one line that the command printed. */
  async line(args: string[], o?: GitOptions): Promise<string> {
    return (await this.run(args, o)).replace(/\n$/, "");
  }

  /** As `line`, for a command that says "no" by exiting 1. */
  async lineIfAny(args: string[], o?: GitOptions): Promise<string | undefined> {
    const finished = await this.attempt(args, o);
    if (finished.exit > 1) throw gitFailure(args, finished.stderr);
    return finished.exit === 0 ? finished.stdout.replace(/\n$/, "") : undefined;
  }

  /** The value that the user's own git would use. */
  config(key: string, type?: "bool"): Promise<string | undefined> {
    return this.lineIfAny(["config", ...(type ? [`--type=${type}`] : []), "--get", key], { asUser: true });
  }
}

/** Only piroom writes these, one at a time, so a lock that git has waited for in vain was left by a crash. */
const OWN_LOCK = /\/(refs\/(heads\/)?piroom\/|worktrees\/piroom-[0-9a-f]{12}\/)/;
