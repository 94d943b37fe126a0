// One of piroom's worktrees. Its files are the truth, whatever an agent has done to its HEAD or index.
// Every operation can be cut short at any moment and run again.

import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fields, type Git } from "./git.ts";
import { nameFullDisk } from "./git-failure.ts";
import { ignoreLine } from "./git-syntax.ts";
import { endHookRun, findHooks, runHooks } from "./hooks.ts";
import { inTurn } from "./in-turn.ts";
import { secretsIn } from "./included-files.ts";
import { Draft, settle } from "./indexes.ts";
import { moveBranch, requireFree, resolveRef, setAside } from "./refs.ts";
import type { Shell } from "./shell.ts";
import { clearSubmodules } from "./submodules.ts";
import { blobIds, changes, commitOf, commitTree, readCommit, storedMessage, treeOf } from "./trees.ts";
import { clearLocks, link, pointHead, type Site } from "./worktree-link.ts";
import { ensureWorktree, erase, include, leaveOut, place, type Wanted } from "./worktree-making.ts";
import { isSpare, note, notesIfAny, notesOf } from "./worktree-notes.ts";
import { commitsOf, saveWork, submodulesEditedIn } from "./worktree-saving.ts";

/** A failure here is the writer's to mend. One that is the user's, such as a full disk, is thrown as a `Refusal`. */
export type Committed =
  | { ok: true; commit: string; tree: string }
  | { ok: false; cause: "hook" | "message" | "submodule"; message: string; output: string };

interface CommitOptions {
  base: string;
  message: string;
  /** For the hooks. */
  shell: Shell;
  signal?: AbortSignal;
}

export class Worktree {
  readonly path: string;

  private constructor(
    private readonly git: Git,
    private readonly site: Site,
    /** It was made just now, so it holds no uncommitted work and no dependencies. */
    readonly created: boolean,
  ) {
    this.path = site.path;
  }

  /** A spare that was not given to its ticket may be half set up, so it is made anew. */
  static async open(git: Git, site: Site, o: Wanted): Promise<Worktree> {
    if (!o.spare && isSpare(site)) await Worktree.remove(git, site, { onlySpare: true });
    return alone(site, async () => new Worktree(git, site, await ensureWorktree(git, site, o)));
  }

  /** Removes it, once all that is not ignored can be reached from a ref. */
  static remove(git: Git, site: Site, { onlySpare = false } = {}): Promise<void> {
    return alone(site, async () => {
      if (onlySpare && !isSpare(site)) return;
      const doomed = `${site.path}.removing`;
      await erase(git, doomed);
      if (existsSync(site.path)) {
        const notes = notesIfAny(site);
        if (!notes?.unfinished) {
          await ensureWorktree(git, site, { branch: notes?.branch, at: notes?.commit ?? "HEAD" });
          await saveWork(git, site, "before the worktree was removed");
        }
        // Files that are half deleted must never look like work.
        renameSync(site.path, doomed);
      }
      rmSync(site.gitDir, { recursive: true, force: true });
      await erase(git, doomed);
    });
  }

  /** The files as a tree: untracked ones too, but neither ignored nor included ones. HEAD and index stay as they are. */
  snapshot(): Promise<string> {
    return this.withDraft((draft) => this.capture(draft));
  }

  /** Makes all the work one commit on `base`, through the user's commit hooks. */
  commit(o: CommitOptions): Promise<Committed> {
    const { git, site } = this;
    return this.withDraft(async (draft) => {
      const branch = await this.branchToMove();
      const [staged, hooks, base] = await Promise.all([this.capture(draft), findHooks(git), commitOf(git, o.base)]);
      const [submodule] = await submodulesEditedIn(git, site);
      if (submodule) return this.refuseSubmodule(submodule);

      let work = { tree: staged, message: o.message };
      if (hooks.names.length > 0 && staged !== (await treeOf(git, base))) {
        const given = { hooks, head: { branch, commit: base }, index: draft.index, tree: staged };
        const result = await runHooks(git, site, { ...o, ...given });
        const tree = await this.capture(draft);
        await endHookRun(git, site, tree);
        o.signal?.throwIfAborted();
        if (!result.ok) {
          const files = (await changes(git, staged, tree)).map(({ path }) => path);
          const rewrote = files.length > 0 ? `, and rewrote ${files.slice(0, 10).join(", ")}` : "";
          const message = `${result.what}${rewrote}. The work is still in the worktree.`;
          return {
            ok: false,
            cause: result.hook === "commit-msg" ? "message" : "hook",
            message,
            output: result.output,
          };
        }
        work = { tree, message: result.message };
      }

      const { tree } = work;
      const { tip, foreign } = await commitsOf(git, site);
      if (foreign.length > 0) await setAside(git, site.name, { tree, commits: foreign, why: "before a squash" });
      const commit = await this.commitOnce(tip, base, work);
      await this.moveTo(commit, tip);
      await draft.keepAs("index", "piroom-placed");
      note(site, { commit, tree });
      return { ok: true, commit, tree };
    });
  }

  /**
   * Puts HEAD and the branch at `base`, and makes the files `content`; ignored ones stay. What was there is first kept
   * under the ref `saved`, unless `discard` says that it is only what a check left in a scratch worktree.
   */
  reset(o: { base: string; content?: string; discard?: boolean }): Promise<{ saved?: string }> {
    const { git, site } = this;
    return this.withDraft(async (draft) => {
      const branch = await this.branchToMove();
      const [base, tree] = await Promise.all([commitOf(git, o.base), treeOf(git, o.content ?? o.base)]);
      const saved = o.discard ? undefined : await saveWork(git, site, "before a reset", base);
      await this.moveTo(base, branch && (await resolveRef(git, `refs/heads/${branch}`)));

      const { commit, submodules, included } = notesOf(site);
      const paths = Object.keys(submodules);
      const [wanted, edited] = await Promise.all([blobIds(git, tree, paths), submodulesEditedIn(git, site)]);
      clearSubmodules(site, [...edited, ...paths.filter((path) => wanted[path] !== submodules[path])]);
      await draft.startFrom("piroom-placed", commit);
      const asPlaced = !branch && !o.discard && !saved;
      if (!asPlaced) await draft.takeNewNames(included);
      await place(git, site, draft, { base, tree });
      await include(git, site);
      return { saved };
    });
  }

  /** Removes the locks of an agent's git that was killed here. Call it only while none of its commands runs. */
  clearLocks(): Promise<void> {
    return alone(this.site, async () => clearLocks(this.site));
  }

  /** Makes a spare the worktree of a new branch at `base`. Until its last step it is a spare still. */
  async giveTo(branch: string, base: string): Promise<void> {
    const { git, site } = this;
    await this.reset({ base });
    await alone(site, async () => {
      await moveBranch(git, branch, base, undefined);
      await pointHead(git, site, { branch, commit: base });
      note(site, { branch, spare: undefined, unused: true });
    });
  }

  /** From now on, untracked files that match these `.gitignore` patterns count as ignored in this worktree. */
  leaveOut(patterns: string[]): Promise<void> {
    return alone(this.site, async () => {
      const known = new Set(notesOf(this.site).leftOut);
      if (!patterns.every((pattern) => known.has(pattern))) await leaveOut(this.git, this.site, patterns);
    });
  }

  /** What has appeared since it was last made, reset or committed, ignored or not. A whole folder is one `name/`. */
  untracked(): Promise<string[]> {
    return this.withDraft(async (draft) => {
      await draft.startFrom("piroom-placed", notesOf(this.site).commit);
      return fields(await draft.run(["ls-files", "-z", "--others", "--directory"]));
    });
  }

  /** Deletes what `untracked` lists, apart from included files and what matches the `.gitignore` patterns `keep`. */
  sweep(keep: string[]): Promise<void> {
    return this.withDraft(async (draft) => {
      const { branch, commit, included } = notesOf(this.site);
      if (branch) await saveWork(this.git, this.site, "before a sweep");
      const kept = [...keep, ...included.map(ignoreLine)];
      await draft.startFrom("piroom-placed", commit);
      await draft.run(["clean", "-ffdxq", ...kept.map((pattern) => `--exclude=${pattern}`)]);
    });
  }

  /** The credentials in the copied `.env` files, to be masked. */
  secrets(): string[] {
    return secretsIn([this.git.root, this.path], notesOf(this.site).included);
  }

  private withDraft<T>(job: (draft: Draft) => Promise<T>): Promise<T> {
    return alone(this.site, () => Draft.use(this.git, this.site, job));
  }

  private async capture(draft: Draft): Promise<string> {
    const { base, included, settled } = notesOf(this.site);
    if (!settled && (await settle(this.git, this.site, base))) note(this.site, { settled: true });
    await draft.startFrom("piroom-base", base);
    return draft.capture(included);
  }

  /** Throws `BranchInUse` before anything has changed. */
  private async branchToMove(): Promise<string | undefined> {
    const { branch } = notesOf(this.site);
    if (branch) await requireFree(this.git, branch);
    link(this.site);
    return branch;
  }

  private async refuseSubmodule(path: string): Promise<Committed> {
    const ref = await saveWork(this.git, this.site, `with edits to the submodule ${path}`);
    const message = `${path} is a submodule, and its files were changed. They belong to another repository, so a ticket cannot commit them. The edits are kept in ${ref}. Put the files back as they are in ${join(this.git.root, path)}, or make that change in the submodule's own repository.`;
    return { ok: false, cause: "submodule", message, output: "" };
  }

  private async commitOnce(tip: string | undefined, base: string, o: { tree: string; message: string }) {
    if (tip && tip !== base) {
      const { tree, parents, message } = await readCommit(this.git, tip);
      if (tree === o.tree && parents.join() === base && message === storedMessage(o.message)) return tip;
    }
    return commitTree(this.git, o.tree, [base], o.message);
  }

  private async moveTo(commit: string, tip: string | undefined): Promise<void> {
    const { branch } = notesOf(this.site);
    if (branch && tip !== commit) await moveBranch(this.git, branch, commit, tip);
    await pointHead(this.git, this.site, { branch, commit });
  }
}

/** One operation on a worktree at a time. */
function alone<T>(site: Site, job: () => Promise<T>): Promise<T> {
  return inTurn(site.path, job).catch(nameFullDisk);
}
