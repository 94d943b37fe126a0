// Makes and sets up the worktrees of the tickets that start next, so that a start costs neither a checkout nor an
// install. A spare is only a cache: the run knows nothing of it, and one that does not fit its ticket is made anew.
import { existsSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { isApproved, mayGoOn, upcoming } from "../../state/schedule.ts";
import { isSettled } from "../../state/stages.ts";
import { SETTLE_MS } from "../workspace/indexes.ts";
import type { Worktree } from "../workspace/worktree.ts";
import type { Feature } from "./feature.ts";
import type { Task } from "./task.ts";

const MOST_SPARES = 8;
/** Whatever has just started gets the machine first. */
const DELAY_MS = 250;

export class SpareWorktrees {
  /** By ticket: those made by this room. */
  private readonly made = new Set<string>();
  /** Setup fails, or builds from the sources, so each ticket would have to run it again. */
  private futile = false;
  private lookedForStrays = false;
  private round: { stopper: AbortController; ended: Promise<void> } | undefined;
  private making: { id: string; done: Promise<unknown> } | undefined;

  constructor(
    private readonly feature: Feature,
    private readonly isActive: () => boolean,
  ) {}

  /** Call it whenever the run has changed. */
  steer(): void {
    const mayWork = this.mayWork();
    if (!mayWork) this.round?.stopper.abort();
    if (!mayWork || this.round) return;
    const stopper = new AbortController();
    const ended = this.catchUp(stopper.signal)
      // Whatever fails here fails for the ticket too, which says so.
      .catch(() => {
        this.futile ||= !stopper.signal.aborted;
      })
      .finally(() => {
        this.round = undefined;
      });
    this.round = { stopper, ended };
  }

  /** Brings the ticket's spare, if it has one that is of use, to the ticket's base and branch. */
  async handOver(task: Task): Promise<void> {
    const { id } = task.ticket;
    if (this.making?.id === id) await this.awaitMaking(task);
    this.made.delete(id);
    // After a failure it is a spare still, which the ticket then replaces.
    await this.fit(task).catch(() => {});
    task.signal.throwIfAborted();
  }

  private async fit(task: Task): Promise<void> {
    const { id, branch } = task.ticket;
    const { repo, checks } = task.services;
    if (!branch || task.journal.tree !== undefined || !repo.isSpare(this.pathOf(id))) return;
    const [worktree, tree, tip] = await Promise.all([
      repo.worktree({ feature: this.feature.id, name: id, at: task.base, spare: true }),
      repo.treeOf(task.base),
      repo.resolve(`refs/heads/${branch}`),
    ]);
    const setup = await checks.setupFor(worktree, tree);
    this.futile ||= setup === "stale";
    if (setup === "done" && (tip ?? task.base) === task.base) await worktree.giveTo(branch, task.base);
  }

  /** Removes them all, and says how many there were. */
  async clear(): Promise<number> {
    await this.close();
    const { repo } = this.feature.services;
    const paths = repo.spares(this.feature.id);
    this.made.clear();
    for (const path of paths) await repo.removeSpare(path);
    return paths.length;
  }

  /** The spares stay, for the next room. */
  async close(): Promise<void> {
    this.round?.stopper.abort();
    await this.round?.ended;
  }

  private mayWork(): boolean {
    const { run } = this.feature;
    return this.isActive() && isApproved(run) && mayGoOn(run, run.id, run);
  }

  private pathOf(id: string): string {
    return this.feature.services.repo.worktreePath(this.feature.id, id);
  }

  private async awaitMaking(task: Task): Promise<void> {
    const stop = () => this.round?.stopper.abort();
    task.signal.throwIfAborted();
    task.signal.addEventListener("abort", stop);
    this.feature.setLive(task.id, { activity: { kind: "held", label: "waits for its setup", since: Date.now() } });
    await this.making?.done.catch(() => {});
    this.feature.setLive(task.id, { activity: undefined });
    task.signal.removeEventListener("abort", stop);
  }

  /** One at a time, until there are as many as jobs. */
  private async catchUp(signal: AbortSignal): Promise<void> {
    await pause(DELAY_MS, undefined, { signal });
    const unsettled: Worktree[] = [];
    for (;;) {
      await this.removeStrays();
      signal.throwIfAborted();
      const id = this.next();
      if (id !== undefined) unsettled.push(await this.add(id, signal));
      else if (unsettled.length > 0) await this.settle(unsettled.splice(0), signal);
      else return;
    }
  }

  private async add(id: string, signal: AbortSignal): Promise<Worktree> {
    const done = this.make(id, signal);
    this.made.add(id);
    this.making = { id, done };
    try {
      return await done;
    } catch (error) {
      this.made.delete(id);
      throw error;
    } finally {
      this.making = undefined;
    }
  }

  /** A snapshot that comes late enough lets git trust the files' times, so that the hand-over reads none of them. */
  private async settle(worktrees: Worktree[], signal: AbortSignal): Promise<void> {
    await pause(SETTLE_MS, undefined, { signal });
    const { repo } = this.feature.services;
    // Its ticket may take or replace it at any moment.
    for (const worktree of worktrees) if (repo.isSpare(worktree.path)) await worktree.snapshot().catch(() => {});
  }

  private next(): string | undefined {
    const { run, services } = this.feature;
    if (this.futile || this.made.size >= Math.min(run.jobs ?? services.settings.jobs, MOST_SPARES)) return undefined;
    const isFree = (path: string) => !existsSync(path) || services.repo.isSpare(path);
    return upcoming(run).find(({ id, base }) => !base && !this.made.has(id) && isFree(this.pathOf(id)))?.id;
  }

  private async make(id: string, signal: AbortSignal): Promise<Worktree> {
    const { repo, checks } = this.feature.services;
    const at = this.feature.run.head;
    const worktree = await repo.worktree({ feature: this.feature.id, name: id, at, spare: true });
    if (!worktree.created) await worktree.reset({ base: at });
    const { ok } = await checks.setUp(worktree, await repo.treeOf(at), { signal }, worktree.created);
    this.futile ||= !ok;
    return worktree;
  }

  /** Those of tickets that will never start, also if an earlier room made them. */
  private async removeStrays(): Promise<void> {
    const { run, services } = this.feature;
    const open = new Set(run.tickets.flatMap((ticket) => (isSettled(ticket) ? [] : ticket.id)));
    const gone = [...this.made].filter((id) => !open.has(id));
    if (this.lookedForStrays && gone.length === 0) return;
    this.lookedForStrays = true;
    for (const id of gone) this.made.delete(id);
    const spares = services.repo.spares(run.id);
    const kept = new Set(spares.length > 0 ? [...open].map((id) => this.pathOf(id)) : []);
    for (const path of spares) if (!kept.has(path)) await services.repo.removeSpare(path);
  }
}
