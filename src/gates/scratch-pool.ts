// The scratch worktrees in which trees are judged. They are used again, so that setup seldom has to run.

import { availableParallelism } from "node:os";
import { dirname } from "node:path";
import type { Settings } from "../../state/settings.ts";
import type { Env } from "../workspace/places.ts";
import type { Processes } from "../workspace/processes.ts";
import type { Repository } from "../workspace/repository.ts";
import type { Shell } from "../workspace/shell.ts";
import { namesIn } from "../workspace/small-files.ts";
import { type Project, stackEnv } from "../workspace/stacks.ts";
import type { Worktree } from "../workspace/worktree.ts";
import { type Ran, type Run, runIn, type Watch } from "./run-command.ts";
import { Setup } from "./setup.ts";

export interface Context {
  settings: Settings;
  project: Project;
  env: Env;
}

export interface Scratch {
  path: string;
  /**
   * Makes the files exactly `tree`, plus what setup makes, and ends whatever earlier commands left running.
   * Gives the setup command that failed, if one did.
   */
  prepare(tree: string): Promise<Ran | undefined>;
  run: Run;
}

/** No feature can have this name. */
const SCRATCH_FEATURE = "_checks";

/** Most test runners use several cores themselves. Two at the least, so that red and verify run side by side. */
const capOf = ({ settings }: Context) =>
  settings.verifications ?? Math.min(8, Math.max(2, Math.floor(availableParallelism() / 2)));

export function shellIn(
  processes: Processes,
  repo: Repository,
  cwd: string,
  { settings, project, env }: Context,
): Shell {
  return processes.shell({ cwd, env: stackEnv(project, cwd, env), settings, repo, owner: "checks" });
}

export class ScratchPool {
  private readonly taken = new Set<number>();
  private readonly queue = new Set<{ cap: number; give(place: number): void }>();

  constructor(
    private readonly repo: Repository,
    private readonly processes: Processes,
  ) {}

  /** Waits for a place under the cap, first come first served. `base` becomes the parent of the scratch HEAD. */
  async use<Result>(
    { context, base, watch }: { context: Context; base: string; watch: Watch },
    job: (scratch: Scratch) => Promise<Result>,
  ): Promise<Result> {
    const { repo, processes } = this;
    const place = await this.take(capOf(context), watch);
    const site = { feature: SCRATCH_FEATURE, name: String(place) };
    let shell: Shell | undefined;
    try {
      const path = repo.worktreePath(site.feature, site.name);
      const run: Run = (command) => {
        shell ??= shellIn(processes, repo, path, context);
        return runIn(shell, path, context.settings.timeouts.verify, watch)(command);
      };
      const prepare = async (tree: string) => {
        await shell?.close();
        shell = undefined;
        watch.signal.throwIfAborted();
        // A check such as `git diff --exit-code` must find the tree committed.
        const commit = await repo.commitTree(tree, [base], "A tree under check");
        const worktree = await repo.worktree({ ...site, at: commit });
        const setup = await this.fill(worktree, { commit, tree }, context.project);
        return setup?.run(run, watch, tree === (await repo.treeOf(base)));
      };
      return await job({ path, prepare, run });
    } finally {
      await Promise.resolve(shell?.close()).finally(() => this.free(place));
    }
  }

  isFull(context: Context): boolean {
    return this.queue.size > 0 || this.taken.size >= capOf(context);
  }

  /** Removes the worktrees that are not in use, and says how many. */
  async clean(): Promise<number> {
    const pathOf = (place: number) => this.repo.worktreePath(SCRATCH_FEATURE, String(place));
    const idle = namesIn(dirname(pathOf(1)))
      .map(Number)
      .filter((place) => place > 0 && !this.taken.has(place));
    for (const place of idle) this.taken.add(place);
    await Promise.all(idle.map((place) => this.repo.removeWorktree(pathOf(place)).finally(() => this.free(place))));
    return idle.length;
  }

  private free(place: number): void {
    this.taken.delete(place);
    this.serve();
  }

  /** Gives the setup, if it has to run. */
  private async fill(worktree: Worktree, to: { commit: string; tree: string }, project: Project) {
    if (!worktree.created) await worktree.reset({ base: to.commit, discard: true });
    const setup = new Setup(this.repo, project, worktree, to.tree);
    const needed = setup.isStale || (await setup.isNeeded());
    // What another tree installed or built could make this one pass.
    if (!worktree.created) await worktree.sweep(needed ? project.caches : [...project.caches, ...setup.made]);
    if (!needed) return undefined;
    await worktree.leaveOut(project.outputs);
    return setup;
  }

  private take(cap: number, { signal, onWait }: Watch): Promise<number> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = () => {
        this.queue.delete(waiter);
        reject(signal.reason);
      };
      const give = (place: number) => {
        signal.removeEventListener("abort", leave);
        resolve(place);
      };
      const waiter = { cap, give };
      signal.addEventListener("abort", leave);
      this.queue.add(waiter);
      this.serve();
      if (this.queue.has(waiter)) onWait?.();
    });
  }

  /** Gives out the lowest free place, which is the likeliest to be set up already. */
  private serve(): void {
    for (const waiter of this.queue) {
      if (this.taken.size >= waiter.cap) return;
      let place = 1;
      while (this.taken.has(place)) place++;
      this.taken.add(place);
      this.queue.delete(waiter);
      waiter.give(place);
    }
  }
}
