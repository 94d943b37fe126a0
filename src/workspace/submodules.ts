// Gives a worktree the files of its submodules, from the user's own clones, and notices when they are edited.
// They arrive as plain files: that needs no network, and writes nothing to the shared configuration.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import { fields, type Git } from "./git.ts";
import { isPlainFolder } from "./included-files.ts";
import { gitDirOf } from "./locate.ts";
import { fileNameFor, namesIn } from "./small-files.ts";
import { SUBMODULE_MODE } from "./trees.ts";
import type { Site } from "./worktree-link.ts";

/** Commits by path. */
export type Submodules = Record<string, string>;

function submodulesIn(listing: string, under = ""): Submodules {
  const entry = new RegExp(`(?:^|\0)${SUBMODULE_MODE} (?:commit )?(\\w+)(?: \\d)?\t([^\0]+)`, "g");
  return Object.fromEntries([...listing.matchAll(entry)].map(([, id = "", path]) => [under + path, id]));
}

const LIST_STAGED = ["ls-files", "-z", "--stage"];

/** With `-d`, git lists folders and submodules, and none of the files. */
export async function submodulesOf(git: Git, tree: string): Promise<Submodules> {
  return submodulesIn(await git.run(["ls-tree", "-r", "-d", "-z", "--full-tree", "--end-of-options", tree]));
}

/** How to run git on the worktree's copy of a submodule; undefined if the user has not checked that one out. */
function access(git: Git, site: Site, path: string) {
  const gitDir = gitDirOf(join(git.root, path));
  const index = join(site.gitDir, `piroom-submodule-${fileNameFor(path)}`);
  return gitDir ? { in: { path: join(site.path, path), gitDir }, index } : undefined;
}

/** Empties each submodule's folder. Save its edits first. */
export function clearSubmodules(site: Site, paths: string[]): void {
  for (const path of paths) {
    if (isPlainFolder(join(site.path, path))) rmSync(join(site.path, path), { recursive: true, force: true });
  }
}

/** Fills the submodules whose folders are empty, and those within them. */
export async function fillSubmodules(git: Git, site: Site, submodules: Submodules): Promise<void> {
  for (const [path, commit] of Object.entries(submodules)) {
    const dir = join(site.path, path);
    if (!isPlainFolder(dir) || namesIn(dir).length > 0) continue;
    mkdirSync(dir, { recursive: true });
    const o = access(git, site, path);
    if (!o) continue;
    if ((await git.attempt(["cat-file", "-e", commit], o)).exit !== 0) {
      throw new Refusal(
        `The submodule ${path} is needed at ${commit.slice(0, 12)}, which your clone of it lacks. Run \`git submodule update --init --recursive\`, then try again.`,
      );
    }
    rmSync(o.index, { force: true });
    await git.run(["read-tree", "--reset", "-u", commit], o);
    await fillSubmodules(git, site, submodulesIn(await git.run(LIST_STAGED, o), `${path}/`));
  }
}

/** Those of `paths` whose files are not as piroom left them. */
export async function editedSubmodules(git: Git, site: Site, paths: string[]): Promise<string[]> {
  const edited: string[] = [];
  for (const path of paths) if (await isEdited(git, site, path)) edited.push(path);
  return edited;
}

async function isEdited(git: Git, site: Site, path: string): Promise<boolean> {
  if (namesIn(join(site.path, path)).length === 0) return false;
  const o = access(git, site, path);
  if (!o || !existsSync(o.index) || existsSync(join(o.in.path, ".git"))) return true;
  const changed = await git.run(["ls-files", "-z", "--modified", "--others", "--exclude-standard"], o);
  if (fields(changed).length > 0) return true;
  const inner = Object.keys(submodulesIn(await git.run(LIST_STAGED, o), `${path}/`));
  return (await editedSubmodules(git, site, inner)).length > 0;
}
