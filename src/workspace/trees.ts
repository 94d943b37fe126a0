// Reads, compares, merges and commits trees, with no worktree and no lock.
import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { FileChange } from "../../state/run.ts";
import { fields, type Git, records } from "./git.ts";
import { gitFailure } from "./git-failure.ts";
import { type Env, storeDir } from "./places.ts";

export const SUBMODULE_MODE = "160000";

/** Above this many paths, filtering a whole listing is quicker than git's matching, and fits any command line. */
const MANY_PATHS = 200;

const DIFF = ["diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];

export const FULL_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** What an object's id leads to never changes. */
const peeled = new Map<string, string>();
const MAX_PEELED = 5000;

type Peeled = "tree" | "commit";
const peelKey = (git: Git, name: string, type: Peeled) => `${git.commonDir} ${name} ${type}`;

function notePeeled(git: Git, name: string, type: Peeled, id: string): void {
  if (peeled.size >= MAX_PEELED) peeled.clear();
  if (FULL_ID.test(name) && FULL_ID.test(id)) peeled.set(peelKey(git, name, type), id);
}

async function peel(git: Git, name: string, type: Peeled): Promise<string> {
  const id =
    peeled.get(peelKey(git, name, type)) ??
    (await git.line(["rev-parse", "--verify", "--end-of-options", `${name}^{${type}}`]));
  notePeeled(git, name, type, id);
  return id;
}

export function treeOf(git: Git, treeish: string): Promise<string> {
  return peel(git, treeish, "tree");
}

export function commitOf(git: Git, name: string): Promise<string> {
  return peel(git, name, "commit");
}

export async function isAncestor(git: Git, ancestor: string, commit: string): Promise<boolean> {
  return (await git.lineIfAny(["merge-base", "--is-ancestor", "--end-of-options", ancestor, commit])) !== undefined;
}

/** Stands in for whichever of name and address the user has not given git. */
export async function identity(git: Git): Promise<Env> {
  const [name, email] = await Promise.all([git.config("user.name"), git.config("user.email")]);
  return Object.fromEntries(
    ["GIT_AUTHOR", "GIT_COMMITTER"].flatMap((who) => [
      [`${who}_NAME`, git.env[`${who}_NAME`] || name || "piroom"],
      [`${who}_EMAIL`, git.env[`${who}_EMAIL`] || email || git.env.EMAIL || "piroom@localhost"],
    ]),
  );
}

/** A message as git stores it. */
export function storedMessage(message: string): string {
  return `${message.replaceAll("\0", "").trimEnd()}\n`;
}

export async function commitTree(git: Git, tree: string, parents: string[], message: string): Promise<string> {
  const args = ["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), "--", tree];
  const input = storedMessage(message);
  const { exit, stdout, stderr } = await git.attempt(args, { input });
  if (exit !== 0 && !/identity unknown|empty ident/.test(stderr)) throw gitFailure(args, stderr);
  const commit = exit === 0 ? stdout.trim() : await git.line(args, { input, env: await identity(git) });
  notePeeled(git, commit, "commit", commit);
  notePeeled(git, commit, "tree", tree);
  notePeeled(git, tree, "tree", tree);
  return commit;
}

export async function readCommit(git: Git, commit: string) {
  const format = "--format=%T%x00%P%x00%an%x00%ae%x00%ad%x00%B%x00";
  const args = ["rev-list", "-1", "--no-commit-header", "--encoding=UTF-8", "--date=raw", format, commit, "--"];
  const [tree = "", parents = "", name, email, date, message = ""] = fields(await git.run(args));
  return { tree, parents: parents.split(" ").filter(Boolean), author: { name, email, date }, message };
}

export async function merge(git: Git, ours: string, theirs: string, base?: string) {
  let sides = [ours, theirs];
  if (base) {
    // Git before 2.40 takes no merge base, so give both sides a history that has only that one.
    const root = await commitTree(git, `${base}^{tree}`, [], "base");
    sides = await Promise.all(sides.map((side) => commitTree(git, `${side}^{tree}`, [root], "side")));
  }
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--", ...sides];
  const { exit, stdout, stderr } = await git.attempt(args);
  const [tree, ...conflicts] = fields(stdout);
  // Exit 1 is a conflict, but also a name that is no commit. A conflict with no file to name must not pass as clean.
  if (!tree || exit > 1) throw gitFailure(args, stderr);
  return { tree, conflicts: exit === 1 && conflicts.length === 0 ? ["."] : conflicts };
}

const STATUS: Record<string, FileChange["status"]> = { A: "added", D: "deleted", R: "renamed" };

export async function changes(git: Git, from: string, to: string): Promise<FileChange[]> {
  const output = fields(await git.run([...DIFF, "-z", "--raw", "--numstat", "--end-of-options", from, to, "--"]));
  let at = 0;
  const next = () => output[at++] ?? "";
  const files: FileChange[] = [];
  while (output[at]?.startsWith(":")) {
    const [oldMode, newMode, , , letter = ""] = next().slice(1).split(" ");
    const status = STATUS[letter.charAt(0)] ?? "modified";
    const renamed = status === "renamed" && { from: next() };
    const submodule = (oldMode === SUBMODULE_MODE || newMode === SUBMODULE_MODE) && { submodule: true };
    files.push({ path: next(), ...renamed, status, added: 0, removed: 0, ...submodule });
  }
  for (const file of files) {
    const [added, removed] = next().split("\t");
    if (file.from) at += 2;
    Object.assign(file, added === "-" ? { binary: true } : { added: Number(added), removed: Number(removed) });
  }
  return files;
}

export async function patch(git: Git, from: string, to: string, paths?: string[]): Promise<string> {
  const diff = (some: string[]) => git.run([...DIFF, "-p", "--no-color", "--end-of-options", from, to, "--", ...some]);
  if (!paths) return diff([]);
  let text = "";
  for (let at = 0; at < paths.length; at += MANY_PATHS) text += await diff(paths.slice(at, at + MANY_PATHS));
  return text;
}

export interface Entry {
  mode: string;
  id: string;
  path: string;
}

/** The files at or under `paths`. */
async function entries(git: Git, treeish: string, paths: string[]): Promise<Entry[]> {
  if (paths.length === 0) return [];
  const few = paths.length <= MANY_PATHS;
  const listing = await git.run(["ls-tree", "-r", "-z", "--end-of-options", treeish, ...(few ? paths : [])]);
  const all = fields(listing).map((line) => {
    const tab = line.indexOf("\t");
    const [mode = "", , id = ""] = line.slice(0, tab).split(" ");
    return { mode, id, path: line.slice(tab + 1) };
  });
  const wanted = new Set(paths);
  const isWanted = (path: string): boolean =>
    wanted.has(path) || (path.includes("/") && isWanted(path.slice(0, path.lastIndexOf("/"))));
  return few ? all : all.filter(({ path }) => isWanted(path));
}

export async function blobIds(git: Git, treeish: string, paths: string[]): Promise<Record<string, string>> {
  return Object.fromEntries((await entries(git, treeish, paths)).map(({ path, id }) => [path, id]));
}

/** The gates of one ticket read the same few scripts and manifests again and again. */
const lastRead = new Map<string, string | undefined>();
const READS_KEPT = 32;
const LONGEST_READ_KEPT = 64 * 1024;

export async function readFile(git: Git, treeish: string, path: string): Promise<string | undefined> {
  const key = `${git.commonDir} ${treeish}:${path}`;
  if (lastRead.has(key)) return lastRead.get(key);
  const text = await readBlob(git, treeish, path);
  if (lastRead.size >= READS_KEPT) lastRead.clear();
  if (FULL_ID.test(treeish) && (text?.length ?? 0) <= LONGEST_READ_KEPT) lastRead.set(key, text);
  return text;
}

async function readBlob(git: Git, treeish: string, path: string): Promise<string | undefined> {
  const answer = await git.run(["cat-file", "--batch=%(objecttype)", "-z"], { input: records([`${treeish}:${path}`]) });
  if (answer.startsWith("blob\n")) return answer.slice("blob\n".length, -1);
  // Git says "missing" of a bad tree too, which is a fault and not an absent file.
  await treeOf(git, treeish);
  return undefined;
}

/** Input for `update-index -z --index-info`; mode 0 removes. */
export function indexInfo(list: Entry[]): string {
  return records(list.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
}

export async function overlay(git: Git, base: string, from: string, paths: string[]): Promise<string> {
  mkdirSync(storeDir(git.commonDir), { recursive: true });
  const index = join(storeDir(git.commonDir), `overlay-${randomUUID()}`);
  try {
    const [old, wanted] = await Promise.all([entries(git, base, paths), entries(git, from, paths)]);
    await git.run(["read-tree", "--end-of-options", base], { index });
    const input = indexInfo([...old.map((entry) => ({ ...entry, mode: "0" })), ...wanted]);
    await git.run(["update-index", "-z", "--index-info"], { index, input });
    return await git.line(["write-tree"], { index });
  } finally {
    rmSync(index, { force: true });
  }
}

export async function rebase(git: Git, base: string, head: string, onto: string) {
  const listed = await git.run(["rev-list", "--reverse", "--first-parent", head, `^${base}`, "--"]);
  let [commit, tree] = [onto, await treeOf(git, onto)];
  for (const original of listed.split("\n").filter(Boolean)) {
    const { parents, message } = await readCommit(git, original);
    const merged = await merge(git, commit, original, parents[0]);
    if (merged.conflicts.length > 0) return { commit, ...merged };
    if (merged.tree === tree) continue;
    tree = merged.tree;
    commit = await commitTree(git, tree, [commit], message.trimEnd());
  }
  return { commit, tree, conflicts: [] };
}
