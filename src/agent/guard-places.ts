// Where a path really leads, and whose ground that is.

import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, isAbsolute, join, relative } from "node:path";
import { overlap } from "../../state/ownership.ts";
import { dataDir, type Env, homeDir, isWithin, piAgentDir, socketsDir, xdgDir } from "../workspace/places.ts";
import { UNKNOWN } from "../workspace/shell-words.ts";

interface Surroundings {
  worktree: string;
  checkout: string;
  commonDir: string;
  env: Env;
}

export type Ground =
  | { kind: "worktree" | "temp" | "elsewhere" | "unknown" }
  /** `name` is what a refusal calls it. */
  | { kind: "protected"; name: string };

/** The system gives up on a path after as many. */
const MOST_LINKS = 40;

function linkAt(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    // Beneath a file, or in a folder that cannot be read: there is no link to follow.
    return undefined;
  }
}

function existing(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

function asStored(path: string): string {
  const parent = dirname(path);
  return existing(path) ?? (path === parent ? path : join(asStored(parent), relative(parent, path)));
}

/**
 * Where a write to an absolute path would land. Unlike `realpath`, it follows a link whose target does not exist yet.
 * On a disk that ignores case, what exists is spelled as it is stored.
 */
export function realPath(path: string): string {
  return existing(`/${path}`) ?? followLinks(path);
}

function followLinks(path: string): string {
  const names = path.split("/").reverse();
  let reached = "/";
  let links = 0;
  for (let name = names.pop(); name !== undefined; name = names.pop()) {
    const next = join(reached, name);
    const target = links < MOST_LINKS ? linkAt(next) : undefined;
    if (target === undefined) {
      reached = next;
      continue;
    }
    links++;
    if (isAbsolute(target)) reached = "/";
    names.push(...target.split("/").reverse());
  }
  return asStored(reached);
}

export interface Spot {
  /** The real path, or as much of it as is known before a glob or an unknown value. */
  path: string;
  whole: boolean;
  ground: Ground;
}

/** The map of one worktree's surroundings, drawn once for a session. A path is placed on it as it is at that moment. */
export class Places {
  readonly worktree: string;
  readonly commonDir: string;
  readonly env: Env;
  /** Innermost first, since a checkout may be in the temp folder, and the temp folder in a home. */
  private readonly folders: [path: string, ground: Ground][];

  constructor({ worktree, checkout, commonDir, env }: Surroundings) {
    this.worktree = realPath(worktree);
    this.commonDir = commonDir;
    this.env = env;
    const guarded = (path: string, name: string): [string, Ground] => [path, { kind: "protected", name }];
    const temps = ["/tmp", "/var/tmp", "/dev", env.TMPDIR || tmpdir()].filter((path) => realPath(path) !== "/");
    const folders: [string, Ground][] = [
      [worktree, { kind: "worktree" }],
      guarded(join(worktree, ".git"), "git's own files"),
      guarded(commonDir, "the repository's .git folder"),
      guarded(checkout, "the user's checkout"),
      guarded(dataDir(env), "another task's worktree"),
      guarded(socketsDir(), "the room's socket folder"),
      guarded(piAgentDir(env), "the user's Pi settings"),
      guarded(join(homeDir(env), ".gitconfig"), "the user's git config"),
      guarded(join(xdgDir(env, "XDG_CONFIG_HOME", ".config"), "git"), "the user's git config"),
      ...temps.map((path): [string, Ground] => [path, { kind: "temp" }]),
      [homeDir(env), { kind: "elsewhere" }],
    ];
    this.folders = folders
      .map(([path, ground]): [string, Ground] => [realPath(path), ground])
      .sort(([a], [b]) => b.length - a.length);
  }

  groundOf(real: string): Ground {
    return this.folders.find(([folder]) => isWithin(folder, real))?.[1] ?? { kind: "elsewhere" };
  }

  /** Places a path from a shell command. With `itself`, a final symlink is what is meant, as it is to `rm`. */
  locate(path: string, itself = false): Spot {
    if (path.startsWith(UNKNOWN)) return { path: "", whole: false, ground: { kind: "unknown" } };
    // These lead to this process's files here, and to the command's own when it runs.
    if (/^\/(dev\/(std\w+|fd\/\d+)|proc\/self\/fd\/\d+)$/.test(path))
      return { path, whole: true, ground: { kind: "temp" } };
    const names = path.split("/");
    const vague = names.findIndex((name) => name.includes(UNKNOWN) || /[*?]/.test(name));
    const known = vague < 0 ? names : names.slice(0, vague);
    const last = vague < 0 && itself ? (known.pop() ?? "") : "";
    const real = join(realPath(known.join("/")), last);
    return { path: real, whole: vague < 0, ground: this.groundOf(real) };
  }

  /** What must not be lost and would go with a folder, or with all that a glob matches. */
  lostWith(pathOrGlob: string): string | undefined {
    for (const [folder, ground] of this.folders.toReversed()) {
      const name = ground.kind === "protected" ? ground.name : ground.kind === "worktree" ? "your worktree" : undefined;
      if (name && overlap([pathOrGlob], [folder]).length > 0) return name;
    }
    return undefined;
  }

  inWorktree(real: string): string {
    return relative(this.worktree, real);
  }
}
