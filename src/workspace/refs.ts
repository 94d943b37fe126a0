// Branches and piroom's private refs, and who has a branch checked out.
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import { type Git, records } from "./git.ts";
import { inTurn } from "./in-turn.ts";
import { namesIn, readIfThere } from "./small-files.ts";
import { commitTree, FULL_ID } from "./trees.ts";

/** The name of a piroom worktree's folder under git's `worktrees`. */
export const OWN_WORKTREE = /^piroom-[0-9a-f]{12}$/;

export class BranchInUse extends Refusal {
  constructor(branch: string, holder: Holder) {
    super(
      holder.busy
        ? `${branch} is in the middle of a ${holder.busy} in ${holder.path}, so piroom will not move it. Finish or abort that first.`
        : `${branch} is checked out in ${holder.path}, so piroom will not move it. Switch to another branch there, or run \`git switch --detach\`.`,
    );
  }
}

export interface Checkout {
  path: string;
  gitDir: string;
}

interface Holder extends Checkout {
  busy?: "rebase" | "bisect";
}

export function usesReftable(git: Git): boolean {
  return existsSync(join(git.commonDir, "reftable"));
}

/** Every checkout that is not piroom's. Read from git's files: `git worktree list` would open all of piroom's too. */
export function usersCheckouts(git: Git): Checkout[] {
  const linked = namesIn(join(git.commonDir, "worktrees"))
    .filter((name) => !OWN_WORKTREE.test(name))
    .flatMap((name) => {
      const gitDir = join(git.commonDir, "worktrees", name);
      const dotGit = readIfThere(join(gitDir, "gitdir"));
      return dotGit ? [{ path: dirname(resolve(gitDir, dotGit)), gitDir }] : [];
    });
  if (/^\s*bare\s*=\s*true/m.test(readIfThere(join(git.commonDir, "config")) ?? "")) return linked;
  const path = basename(git.commonDir) === ".git" ? dirname(git.commonDir) : git.root;
  return [{ path, gitDir: git.commonDir }, ...linked];
}

export async function holderOf(git: Git, branch: string): Promise<Holder | undefined> {
  const ref = `refs/heads/${branch}`;
  for (const checkout of usersCheckouts(git)) {
    const says = (file: string) => readIfThere(join(checkout.gitDir, file));
    if (says("rebase-merge/head-name") === ref || says("rebase-apply/head-name") === ref) {
      return { ...checkout, busy: "rebase" };
    }
    if (says("BISECT_START") === branch) return { ...checkout, busy: "bisect" };
    const head = usesReftable(git)
      ? `ref: ${await git.lineIfAny(["symbolic-ref", "-q", "HEAD"], { env: { GIT_DIR: checkout.gitDir } })}`
      : says("HEAD");
    if (head === `ref: ${ref}`) return checkout;
  }
  return undefined;
}

export async function requireFree(git: Git, branch: string): Promise<void> {
  const holder = await holderOf(git, branch);
  if (holder) throw new BranchInUse(branch, holder);
}

export function resolveRef(git: Git, ref: string): Promise<string | undefined> {
  // `--verify` alone passes any full id, whether or not the object exists.
  const name = FULL_ID.test(ref) ? `${ref}^{object}` : ref;
  return git.lineIfAny(["rev-parse", "-q", "--verify", "--end-of-options", name]);
}

export async function refsUnder(git: Git, prefix: string): Promise<string[]> {
  const folder = prefix.slice(0, prefix.lastIndexOf("/") + 1);
  const refs = await git.run(["for-each-ref", "--format=%(refname)", folder]);
  return refs.split("\n").filter((ref) => ref.startsWith(prefix));
}

/** With `from`, only if the ref is there now; `""` means that it does not exist. */
function updateRef(git: Git, ref: string, to: string, from?: string): Promise<string> {
  const args = ["update-ref", "--no-deref", "-m", "piroom", "--", ref, to, ...(from === undefined ? [] : [from])];
  return inTurn(join(git.commonDir, ref), () => git.run(args));
}

/** Moves the branch only from `from`, and makes it when that is undefined. A move that was already made is no fault. */
export async function moveBranch(git: Git, branch: string, to: string, from: string | undefined): Promise<void> {
  const ref = `refs/heads/${branch}`;
  try {
    await requireFree(git, branch);
    await updateRef(git, ref, to, from ?? "");
  } catch (error) {
    const now = await resolveRef(git, ref);
    if (now === to) return;
    if (now === from || error instanceof Refusal) throw error;
    const at = (commit?: string) => (commit ? `at ${commit.slice(0, 12)}` : "absent");
    const mend = from ? `git branch -f ${branch} ${from.slice(0, 12)}` : `git branch -m ${branch} NEW-NAME`;
    throw new Refusal(
      `${branch} should be ${at(from)} but is ${at(now)}: something other than piroom changed it. Keep what you need of it, then run \`${mend}\`.`,
    );
  }
}

/** Takes a name with or without `refs/piroom/`. */
export function privateRef(name: string): string {
  return name.startsWith("refs/piroom/") ? name : `refs/piroom/${name}`;
}

export async function keep(git: Git, name: string, commit: string): Promise<void> {
  await updateRef(git, privateRef(name), commit);
}

export async function deleteRefs(git: Git, refs: string[]): Promise<void> {
  if (refs.length === 0) return;
  const input = records(refs.flatMap((ref) => [`delete ${ref}`, ""]));
  // Every deletion takes the one lock on packed-refs.
  await inTurn(join(git.commonDir, "packed-refs"), () =>
    git.run(["update-ref", "--no-deref", "-z", "--stdin"], { input }),
  );
}

/** Adds a commit to `refs/piroom/saved/<name>`, whose log holds all that was ever set aside there. Gives that ref. */
export function setAside(git: Git, name: string, o: { tree: string; commits: string[]; why: string }): Promise<string> {
  const ref = privateRef(`saved/${name}`);
  return inTurn(`saving ${git.commonDir} ${ref}`, async () => {
    const earlier = await resolveRef(git, ref);
    const parents = new Set(earlier ? [earlier, ...o.commits] : o.commits);
    await keep(git, ref, await commitTree(git, o.tree, [...parents], `Saved ${o.why}`));
    return ref;
  });
}

export async function deleteBranch(git: Git, branch: string): Promise<void> {
  const ref = `refs/heads/${branch}`;
  const tip = await resolveRef(git, ref);
  if (!tip) return;
  await requireFree(git, branch);
  // Only refs that outlast a clean-up count: piroom's other private refs are dropped with their feature.
  const lasting = ["refs/heads", "refs/remotes", "refs/tags"];
  const holders = await git.line(["for-each-ref", "--count=2", "--format=%(refname)", "--contains", tip, ...lasting]);
  if (holders === ref) {
    const why = `before deleting ${branch}`;
    await setAside(git, branch.replace(/^piroom\//, ""), { tree: `${tip}^{tree}`, commits: [tip], why });
  }
  await deleteRefs(git, [ref]);
}
