// Where piroom keeps things.
import { chmodSync, existsSync, lstatSync, mkdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Refusal } from "../../state/refusal.ts";

/** The client's environment. */
export type Env = Record<string, string | undefined>;

/** All that piroom stores inside git's common folder. */
export function storeDir(commonDir: string): string {
  return join(commonDir, "piroom");
}

export function runsDir(commonDir: string): string {
  return join(storeDir(commonDir), "runs");
}

export function homeDir(env: Env): string {
  return env.HOME || homedir();
}

/** A path as a person writes it in a setting: `~` is their home, and a relative one starts at `from`. */
export function expandPath(path: string, env: Env, from = "."): string {
  return path === "~" || path.startsWith("~/") ? join(homeDir(env), path.slice(1)) : resolve(from, path);
}

/** An XDG folder. The specification says to ignore a relative one. */
export function xdgDir(env: Env, name: string, inHome: string): string {
  const dir = env[name];
  return dir && isAbsolute(dir) ? dir : join(homeDir(env), inHome);
}

/** Holds the worktrees of every repository. */
export function dataDir(env: Env): string {
  return join(xdgDir(env, "XDG_DATA_HOME", ".local/share"), "piroom");
}

export function piAgentDir(env: Env): string {
  return expandPath(env.PI_CODING_AGENT_DIR || "~/.pi/agent", env);
}

/** Made if need be. It is short enough for a socket's path, is the same in every login, and only its owner can enter. */
export function socketsDir(): string {
  const uid = process.getuid?.();
  const dir = `/tmp/piroom-${uid}`;
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const found = lstatSync(dir);
  if (!found.isDirectory() || found.uid !== uid) {
    throw new Refusal(`${dir} is not a folder of yours, so the room's socket would not be private there. Remove it.`);
  }
  if (found.mode & 0o077) chmodSync(dir, 0o700);
  return dir;
}

/** The folder that piroom is installed in, whether this runs from its source or from a bundle. */
export function packageRoot(): string {
  let dir = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(dir, "package.json")) && dir !== dirname(dir)) dir = dirname(dir);
  return dir;
}

/** Whether `path` is `folder` or lies in it. Both are absolute and normal; links are not followed. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/** As `isWithin`, by where both really are. They must exist. */
export function isReallyWithin(folder: string, path: string): boolean {
  return isWithin(realpathSync.native(folder), realpathSync.native(path));
}
