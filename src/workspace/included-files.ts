// The untracked files, such as `.env`, that `.worktreeinclude` has copied into every worktree.
import { constants, existsSync, lstatSync, mkdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { fields, type Git } from "./git.ts";
import { looksSecret } from "./shell-env.ts";
import { readIfThere } from "./small-files.ts";

/** Searched only when a pattern names them: they are huge, and a dependency's `.env` is not the user's. */
const DEPENDENCIES = ["node_modules", ".venv", "venv", "vendor", "target", "build", "dist", ".gradle", ".next"];

/** The files in the user's checkout that its `.worktreeinclude` lists, in the syntax of `.gitignore`. */
export async function listIncluded(git: Git): Promise<string[]> {
  const patterns = (readIfThere(join(git.root, ".worktreeinclude")) ?? "")
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith("#"));
  if (patterns.length === 0) return [];
  const untracked = async (...args: string[]) =>
    fields(await git.run(["ls-files", "-z", "--others", ...args], { asUser: true }));
  const skipped = DEPENDENCIES.filter((name) => !patterns.some((pattern) => pattern.split("/").includes(name)));
  const places = (await untracked("--directory")).filter(
    (path) => !(path.endsWith("/") && skipped.includes(basename(path))),
  );
  if (places.length === 0) return [];
  const listed = await untracked(
    "--ignored",
    ...patterns.map((pattern) => `--exclude=${pattern}`),
    "--",
    ...(places.length > 1000 ? [] : places),
  );
  return listed.filter((path) => statSync(join(git.root, path), { throwIfNoEntry: false })?.isFile());
}

/** Copies those that the worktree lacks, or that the user has changed since. */
export async function copyIncluded(root: string, worktree: string, paths: string[]): Promise<void> {
  for (const path of paths) {
    const [from, to] = [join(root, path), join(worktree, path)];
    const source = statSync(from, { throwIfNoEntry: false });
    if (!source || !isPlainFolder(dirname(to))) continue;
    const copy = lstatSync(to, { throwIfNoEntry: false });
    if (copy && (!copy.isFile() || (copy.mtimeMs >= source.mtimeMs && (copy.size > 0 || source.size === 0)))) continue;
    mkdirSync(dirname(to), { recursive: true });
    rmSync(to, { force: true });
    await copyFile(from, to, constants.COPYFILE_FICLONE);
  }
}

/** Whether `dir` is, or can be made, a folder with no link on the way that could lead out of the worktree. */
export function isPlainFolder(dir: string): boolean {
  if (existsSync(dir)) return realpathSync.native(dir) === dir && statSync(dir).isDirectory();
  return isPlainFolder(dirname(dir)) && !lstatSync(dir, { throwIfNoEntry: false });
}

const PASSWORD_IN_URL = /:\/\/[^/@\s]*:([^/@\s]+)@/;
/** The mask passes over anything shorter. */
const SHORTEST_SECRET = 6;
const SWITCH = /^(true|false|yes|no|on|off|[01])$/i;
const RANDOM_RUN = /(?=\w*\d)(?=\w*[a-z])\w{16}/i;

/** The values in the `.env` files among `paths` that are named, or look, like credentials. */
export function secretsIn(dirs: string[], paths: string[]): string[] {
  const values = paths
    .filter((path) => /^\.env|\.env$|^\.dev\.vars/.test(basename(path)))
    .flatMap((path) => dirs.map((dir) => readIfThere(join(dir, path)) ?? ""))
    .flatMap((text) => Object.entries(parseEnv(`${text.trimStart()}\n`)))
    .flatMap(([name, value = ""]) => {
      const password = PASSWORD_IN_URL.exec(value)?.[1];
      if (password) return [value, password];
      if (!value || !(looksSecret(name) || RANDOM_RUN.test(value))) return [];
      // Alone, so short a value is ordinary text. Beside its name, as `cat .env` and `env` print it, it is not.
      const named = ["", '"', "'"].map((quote) => `${name}=${quote}${value}`);
      return value.length < SHORTEST_SECRET && !SWITCH.test(value) ? named : [value];
    });
  return [...new Set(values)];
}
