// The user's repository, as the rest of piroom sees it. Nothing here changes their files, index, HEAD or stash.
import { dirname, join, relative } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import type { FileChange } from "../../state/run.ts";
import { fields, Git } from "./git.ts";
import { listIncluded, secretsIn } from "./included-files.ts";
import { locate } from "./locate.ts";
import type { Env } from "./places.ts";
import * as refs from "./refs.ts";
import { linkRuns } from "./runs-link.ts";
import type { Sight } from "./sight.ts";
import { namesIn } from "./small-files.ts";
import * as trees from "./trees.ts";
import { Worktree } from "./worktree.ts";
import { siteAt } from "./worktree-link.ts";
import type { Wanted } from "./worktree-making.ts";
import { isSpare } from "./worktree-notes.ts";
import { claimWorktreesFolder } from "./worktrees-folder.ts";

export class Repository {
  readonly root: string;
  readonly commonDir: string;

  /** For this floor only; others use `open`. */
  constructor(
    readonly git: Git,
    /** What a replay's commands may not read. */
    readonly sight?: Sight,
  ) {
    this.root = git.root;
    this.commonDir = git.commonDir;
  }

  /** Writes nothing, and runs nothing from the repository. */
  static async open(dir: string, env: Env): Promise<Repository> {
    const git = new Git(locate(dir), env);
    await git.check();
    return new Repository(git);
  }

  get env(): Env {
    return this.git.env;
  }

  set env(env: Env) {
    this.git.env = env;
  }

  async currentBase(): Promise<{ branch: string; commit: string }> {
    const [head, commit] = await Promise.all([
      this.git.lineIfAny(["symbolic-ref", "-q", "HEAD"]),
      this.resolve("HEAD"),
    ]);
    if (!commit) {
      throw new Refusal(
        `${this.root} has no commits, and tickets start from one. Run \`git add -A && git commit -m "Start"\`.`,
      );
    }
    if (!head) {
      throw new Refusal(
        `${this.root} is not on a branch (its HEAD is detached), so the work would have nowhere to land. Run \`git switch BRANCH\`, or \`git switch -c NEW-BRANCH\`.`,
      );
    }
    return { branch: head.replace(/^refs\/heads\//, ""), commit };
  }

  /** The changed and untracked paths in the user's checkout, but for the files `except`; a folder that is all untracked counts as one. */
  async uncommitted(except: readonly string[] = []): Promise<string[]> {
    const status = async (...more: string[]) => {
      const listed = await this.git.run(["status", "--porcelain", "-z", "--no-renames", ...more], { asUser: true });
      return fields(listed).map((line) => line.slice(3));
    };
    const files = except.map((file) => relative(this.root, file));
    const all = await status("-unormal");
    const mixed = all.filter((path) => path.endsWith("/") && files.some((file) => file.startsWith(path)));
    const inside = mixed.length > 0 ? await status("-uall", "--", ...mixed) : [];
    const passed = new Set([...files, ...mixed]);
    return [...all, ...inside].filter((path) => !passed.has(path));
  }

  /** The credentials in the `.env` files that worktrees get a copy of. */
  async secrets(): Promise<string[]> {
    return secretsIn([this.root], await listIncluded(this.git));
  }

  /** Makes the ignored `.pi/workflow/runs` link, or mends it. */
  async linkRuns(): Promise<void> {
    linkRuns(this);
  }

  resolve(ref: string): Promise<string | undefined> {
    return refs.resolveRef(this.git, ref);
  }

  treeOf(commit: string): Promise<string> {
    return trees.treeOf(this.git, commit);
  }

  isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return trees.isAncestor(this.git, ancestor, commit);
  }

  /** The names of the branches that start with `prefix`. */
  async branches(prefix: string): Promise<string[]> {
    return (await refs.refsUnder(this.git, `refs/heads/${prefix}`)).map((ref) => ref.slice("refs/heads/".length));
  }

  /** Moves it only from `from`, or makes it. Throws `BranchInUse` if the user has it checked out. */
  moveBranch(branch: string, to: string, from: string | undefined): Promise<void> {
    return refs.moveBranch(this.git, branch, to, from);
  }

  /** Commits that no other branch has stay under `refs/piroom/saved/`. */
  deleteBranch(branch: string): Promise<void> {
    return refs.deleteBranch(this.git, branch);
  }

  /** Points `refs/piroom/<ref>` at the commit. The prefix may be given or left out. */
  keep(ref: string, commit: string): Promise<void> {
    return refs.keep(this.git, ref, commit);
  }

  /** Deletes the refs in the folder `refs/piroom/<prefix>`: `cart` never takes `cart-2` with it. */
  async dropRefs(prefix: string): Promise<void> {
    await refs.deleteRefs(this.git, await refs.refsUnder(this.git, refs.privateRef(prefix).replace(/\/?$/, "/")));
  }

  /** Unsigned, and with no hooks. */
  commitTree(tree: string, parents: string[], message: string): Promise<string> {
    return trees.commitTree(this.git, tree, parents, message);
  }

  /** With conflicts, the tree holds their markers. To revert a commit, merge its parent with the commit as `base`. */
  merge(ours: string, theirs: string, base?: string): Promise<{ tree: string; conflicts: string[] }> {
    return trees.merge(this.git, ours, theirs, base);
  }

  /** A commit with the message of `original`. */
  async copyCommit(original: string, tree: string, parent: string): Promise<string> {
    return this.commitTree(tree, [parent], (await trees.readCommit(this.git, original)).message.trimEnd());
  }

  /** Copies the commits after `base`, up to `head`, onto `onto`. It moves no ref, and stops at a conflict. */
  rebase(base: string, head: string, onto: string): Promise<{ commit: string; tree: string; conflicts: string[] }> {
    return trees.rebase(this.git, base, head, onto);
  }

  changes(from: string, to: string): Promise<FileChange[]> {
    return trees.changes(this.git, from, to);
  }

  patch(from: string, to: string, paths?: string[]): Promise<string> {
    return trees.patch(this.git, from, to, paths);
  }

  readFile(treeish: string, path: string): Promise<string | undefined> {
    return trees.readFile(this.git, treeish, path);
  }

  /** Paths that are not there are left out. */
  blobIds(treeish: string, paths: string[]): Promise<Record<string, string>> {
    return trees.blobIds(this.git, treeish, paths);
  }

  /** The tree of `base` with those paths as they are in `from`, or removed where `from` lacks them. */
  overlay(base: string, from: string, paths: string[]): Promise<string> {
    return trees.overlay(this.git, base, from, paths);
  }

  /** Holds all of this repository's worktrees; made on first use. */
  get worktreesFolder(): string {
    return claimWorktreesFolder(this.git);
  }

  worktreePath(feature: string, name: string): string {
    return join(this.worktreesFolder, folderName(feature), folderName(name));
  }

  /** Opens it, makes it, or repairs it. Without `branch` it is detached. */
  async worktree(o: { feature: string; name: string } & Wanted): Promise<Worktree> {
    return Worktree.open(this.git, siteAt(this.git, this.worktreePath(o.feature, o.name)), o);
  }

  /** Whether it was made ahead, for a ticket that has not taken it yet. */
  isSpare(path: string): boolean {
    return isSpare(siteAt(this.git, path));
  }

  /** The paths of a feature's spares. */
  spares(feature: string): string[] {
    const folder = dirname(this.worktreePath(feature, ""));
    return namesIn(folder)
      .map((name) => join(folder, name))
      .filter((path) => this.isSpare(path));
  }

  /** Does nothing if its ticket has taken it meanwhile. */
  removeSpare(path: string): Promise<void> {
    return Worktree.remove(this.git, siteAt(this.git, path), { onlySpare: true });
  }

  /** First saves, under `refs/piroom/saved/`, whatever only the worktree holds. */
  async removeWorktree(path: string): Promise<void> {
    // A copy of a repository has the original's paths in its stored runs.
    if (dirname(dirname(path)) === this.worktreesFolder) await Worktree.remove(this.git, siteAt(this.git, path));
  }
}

/** One part of both a path and a ref; different names never give the same one. */
function folderName(name: string): string {
  return name.replace(/[^\w-]/g, (character) => `+${character.charCodeAt(0).toString(16)}+`) || "+";
}
