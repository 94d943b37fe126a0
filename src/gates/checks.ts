// The gates that run a project's own commands: setup, verify, merge and red.

import type { Judgement } from "../../state/evidence.ts";
import { remember } from "../../state/recent.ts";
import type { FileChange, TicketFields } from "../../state/run.ts";
import { forgetInstall } from "../workspace/kept-install.ts";
import type { Processes } from "../workspace/processes.ts";
import type { Repository } from "../workspace/repository.ts";
import { requireVerify } from "../workspace/stacks.ts";
import type { Worktree } from "../workspace/worktree.ts";
import { planRed, type RedOutcome, redIn } from "./red.ts";
import { howItFailed, runIn, type Watch } from "./run-command.ts";
import { type Context, type Scratch, ScratchPool, shellIn } from "./scratch-pool.ts";
import { Setup } from "./setup.ts";
import { SharedJob } from "./shared-job.ts";
import { verifyIn } from "./verify.ts";

interface RedRequest {
  base: string;
  tree: string;
  changes: FileChange[];
  ticket: Pick<TicketFields, "verify" | "noTests">;
  /** The base's own checks are known to fail, so a failure counts only for a command that passes there. */
  baseFails?: boolean;
  watch: Watch;
}

const MOST_REMEMBERED = 1000;

/** Each method throws its signal's reason when it is stopped. */
export class Checks {
  private readonly pool: ScratchPool;
  private readonly jobs = new Map<string, SharedJob<RedOutcome>>();
  private readonly unfinished = new Set<SharedJob<RedOutcome>>();
  /** Stops the checks that nobody has asked for yet. */
  private giveWay = new AbortController();
  private readonly passed = new Map<string, RedOutcome>();

  constructor(private readonly services: { repo: Repository; processes: Processes; context(): Context }) {
    this.pool = new ScratchPool(services.repo, services.processes);
  }

  /**
   * Readies a ticket's worktree, whose files are `tree`. Runs nothing unless its manifests differ from last time.
   * `trusted` says that the worktree is new, and holds only accepted work.
   */
  async setUp(
    worktree: Worktree,
    tree: string,
    watch: Watch,
    trusted = false,
  ): Promise<{ ok: boolean; output: string; ms: number }> {
    const { repo, processes } = this.services;
    const context = this.context();
    const started = Date.now();
    await worktree.leaveOut(context.project.outputs);
    const setup = new Setup(repo, context.project, worktree, tree);
    if (!(await setup.isNeeded())) return { ok: true, output: "", ms: 0 };
    const shell = shellIn(processes, repo, worktree.path, context);
    const failed = await setup
      .run(runIn(shell, worktree.path, context.settings.timeouts.verify, watch), watch, trusted)
      .finally(() => shell.close());
    const output = failed ? `${howItFailed(failed)}\n${failed.output}` : "";
    return { ok: !failed, output, ms: Date.now() - started };
  }

  /** Whether the setup that a worktree has had would serve for `tree`. A stale one built something from other sources. */
  async setupFor(worktree: Worktree, tree: string): Promise<"done" | "needed" | "stale"> {
    const setup = new Setup(this.services.repo, this.context().project, worktree, tree);
    if (setup.isStale) return "stale";
    return (await setup.isNeeded()) ? "needed" : "done";
  }

  /** Runs the project's verify commands, and `extra`, on exactly `tree`. */
  async verify(o: {
    gate: "verify" | "merge";
    tree: string;
    base: string;
    extra: string[];
    watch: Watch;
  }): Promise<Judgement> {
    const { gate, tree } = o;
    const context = this.context();
    requireVerify(context.project);
    const commands = [...new Set([...context.project.verify, ...o.extra])];
    const key = ["verify", tree, commands.toSorted()];
    const outcome = await this.once(key, { ...o, context }, (scratch) => verifyIn(scratch, tree, commands));
    return { ...outcome, gate, tree, at: Date.now() };
  }

  /**
   * Verifies a tree before it is asked for, in a free place only, which it gives up as soon as another check waits.
   * Says whether it got to the end, and never throws.
   */
  async verifyAhead(o: { tree: string; base: string; extra: string[] }, signal: AbortSignal): Promise<boolean> {
    if (this.pool.isFull(this.context())) return false;
    const watch = { signal: AbortSignal.any([signal, this.giveWay.signal]) };
    await this.verify({ ...o, gate: "merge", watch }).catch(() => {});
    return !watch.signal.aborted;
  }

  async red(request: RedRequest): Promise<Judgement & { unprovable?: boolean }> {
    const { repo } = this.services;
    const context = this.context();
    const trial = await planRed(repo, context.project, request);
    const base = { tree: await repo.treeOf(request.base), fails: request.baseFails === true };
    // Rework that leaves the tests alone gives the same trial, and so needs no second run.
    const outcome =
      "candidates" in trial
        ? await this.once(["red", trial, base], { ...request, context }, (scratch) => redIn(scratch, trial, base))
        : trial;
    return { ...outcome, gate: "red", tree: request.tree, at: Date.now() };
  }

  /** Removes the kept install, and the scratch worktrees that are not in use. Says how many of those there were. */
  async clean(): Promise<number> {
    await forgetInstall(this.services.repo);
    return this.pool.clean();
  }

  /** Stops what runs. The scratch worktrees stay, for the next room. */
  async close(): Promise<void> {
    for (const job of this.unfinished) job.stop();
    await Promise.allSettled([...this.unfinished].map((job) => job.result));
  }

  /** Settings may be read again while a check runs; it keeps those that it began with. */
  private context(): Context {
    const { settings, project, env } = this.services.context();
    return { settings, project, env };
  }

  /** Gives what has passed before, or joins the same work in flight, or starts it. */
  private async once(
    what: unknown[],
    { context, base, watch }: { context: Context; base: string; watch: Watch },
    work: (scratch: Scratch) => Promise<RedOutcome>,
  ): Promise<RedOutcome> {
    watch.signal.throwIfAborted();
    const key = JSON.stringify([what, context.project.setup]);
    const known = this.passed.get(key);
    if (known) return known;
    const running = this.jobs.get(key);
    if (running && !running.stopped) return running.join(watch);

    const job: SharedJob<RedOutcome> = new SharedJob(async (shared) => {
      const onWait = () => {
        shared.onWait?.();
        this.giveWay.abort();
        this.giveWay = new AbortController();
      };
      try {
        const outcome = await this.pool.use({ context, base, watch: { ...shared, onWait } }, work);
        if (outcome.ok) remember(this.passed, key, outcome, MOST_REMEMBERED);
        return outcome;
      } finally {
        this.unfinished.delete(job);
        if (this.jobs.get(key) === job) this.jobs.delete(key);
      }
    });
    this.jobs.set(key, job);
    this.unfinished.add(job);
    return job.join(watch);
  }
}
