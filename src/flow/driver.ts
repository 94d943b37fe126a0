// Sets a feature's work going whenever its state allows, and stops what its state no longer allows.

import { type FSWatcher, watch } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import pLimit from "p-limit";
import { blockFeature } from "../../state/feature-moves.ts";
import { raise, ticketOf, withdraw } from "../../state/move.ts";
import { ModelUnusable, messageOf } from "../../state/refusal.ts";
import type { TaskId, Ticket } from "../../state/run.ts";
import { branchMustMove, featureHasWork, mayGoOn, mergeable, nextStarts } from "../../state/schedule.ts";
import { isAtWork, isPlanning } from "../../state/stages.ts";
import { taskId } from "../../state/task.ts";
import { blockTicket, startTicket } from "../../state/ticket-moves.ts";
import { noticeEdits } from "./approvals.ts";
import { tidyUp, tidyUpFeature } from "./clean.ts";
import { Fault } from "./conversation.ts";
import type { Feature } from "./feature.ts";
import { syncBranch } from "./integration-branch.ts";
import { MergeAhead } from "./merge-ahead.ts";
import { mergeAccepted } from "./merge-queue.ts";
import { plan } from "./planning.ts";
import { scout } from "./scout.ts";
import { SpareWorktrees } from "./spare-worktrees.ts";
import { Task } from "./task.ts";
import { workOnTicket } from "./ticket.ts";
import { chooseVariant, learntBandit } from "./variants.ts";
import { checkBase, judgeFeature } from "./whole-feature.ts";

const WORKTREE_DELETED = "Its worktree was deleted while in use. Try again, and piroom brings it back.";

const HEAD_START_MS = 200;

export class Driver {
  /** A stored run goes on only when asked. */
  active = false;
  readonly running = new Map<TaskId, Task>();
  /** Work done ahead of need. Nobody waits for it, so it does not make the feature busy. */
  readonly spares: SpareWorktrees;
  private readonly mergeAhead: MergeAhead;
  /** What must stay as it is for each running task to go on. */
  private readonly premises = new Map<TaskId, string>();
  private readonly endings = new Map<TaskId, Promise<void>>();
  /** The task of each command that needs one stopped. Two commands may hold the same. */
  private readonly held: TaskId[] = [];
  private readonly chores = new Map<string, Promise<void>>();
  private readonly branchTurn = pLimit(1);
  private readonly closing = new AbortController();
  private headWatcher: FSWatcher | undefined;

  constructor(readonly feature: Feature) {
    this.spares = new SpareWorktrees(feature, () => this.active);
    this.mergeAhead = new MergeAhead(feature, () => this.active);
    feature.on("moved", () => this.halt());
    feature.on("stored", () => this.drive());
    feature.on("unsaved", (error) => this.giveUp(error));
  }

  /** Something can move without a person. */
  get busy(): boolean {
    const { feature } = this;
    const saving = this.active && feature.run !== feature.store.stored;
    return (
      saving || this.chores.size + this.held.length > 0 || [...this.running.values()].some((task) => !task.awaitsPerson)
    );
  }

  activate(): void {
    this.active = !this.closing.signal.aborted;
    this.feature.services.report(this.feature.id, undefined);
    this.drive();
  }

  /** Runs `work` with the task stopped, and lets nothing start it meanwhile. */
  async whileStopped<Result>(task: TaskId, work: () => Promise<Result>): Promise<Result> {
    this.held.push(task);
    try {
      this.running.get(task)?.stop();
      await this.endings.get(task);
      return await work();
    } finally {
      this.held.splice(this.held.indexOf(task), 1);
      this.drive();
    }
  }

  /** One thing at a time reads and moves the integration branch. */
  onBranch<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    return this.branchTurn(() => work(this.closing.signal));
  }

  /** Resolves when the tasks that were told to stop have. */
  async stopped(): Promise<void> {
    await Promise.all([...this.running].map(([id, task]) => task.signal.aborted && this.endings.get(id)));
  }

  async close(): Promise<void> {
    this.active = false;
    this.closing.abort();
    this.headWatcher?.close();
    this.halt();
    await Promise.all([this.spares.close(), this.mergeAhead.close()]);
    await Promise.all([this.stopped(), ...this.chores.values(), this.branchTurn(() => {})]);
    await this.feature.close();
  }

  private premise(task: Task): string {
    const { stage, head } = this.feature.run;
    if (task.ticketId === undefined) return stage === "reviewing" ? head : "";
    return isAtWork(task.ticket) ? task.ticket.digest : "not at work";
  }

  private halt(): void {
    const { run } = this.feature;
    for (const [id, task] of this.running) {
      if (!this.active || !mayGoOn(run, id, task.work) || this.premise(task) !== this.premises.get(id)) task.stop();
    }
  }

  private drive(): void {
    const { feature } = this;
    feature.services.audience.changed();
    this.spares.steer();
    this.mergeAhead.steer();
    if (!this.active) return;
    const { run } = feature;
    if (featureHasWork(run) && !this.running.has(run.id) && !this.held.includes(run.id)) {
      this.launch(run.id, (task) => this.workOnFeature(task));
    }
    if (this.starts().length > 0) this.chore("start", () => this.startTickets());
    if (mergeable(run).length > 0 || branchMustMove(run)) this.chore("merge", () => this.merge());
    if (run.tickets.some(({ commit, worktree }) => commit && worktree)) this.chore("tidy", () => this.tidy());
    if (this.hasSpentWorktree()) this.chore("tidy-feature", () => this.tidyFeature());
  }

  private hasSpentWorktree(): boolean {
    const { id, stage, worktree } = this.feature.run;
    return stage === "accepted" && worktree !== undefined && !this.running.has(id) && !this.held.includes(id);
  }

  private async tidyFeature(): Promise<void> {
    if (this.hasSpentWorktree()) await this.whileStopped(this.feature.id, () => tidyUpFeature(this.feature));
  }

  /** A ticket that the merge has freed gets the machine first. */
  private async tidy(): Promise<void> {
    if (this.starts().length > 0) await pause(HEAD_START_MS);
    await tidyUp(this.feature);
  }

  private starts(): Ticket[] {
    const { run, services } = this.feature;
    if (!run.baseCheck || !this.active) return [];
    const running = new Set([...this.running.values()].flatMap((task) => task.ticketId ?? []));
    const starts = nextStarts(run, running, run.jobs ?? services.settings.jobs, services.project.units);
    return starts.filter((ticket) => !this.held.includes(taskId(run.id, ticket.id)));
  }

  private async startTickets(): Promise<void> {
    const { feature } = this;
    const fresh = this.starts().some((ticket) => ticket.stage === "ready");
    const bandit = fresh ? await learntBandit(feature) : undefined;
    // An edit to the approved files must stop new starts, and nothing watches them: look just before one.
    if (fresh) await noticeEdits(feature);
    const starts = this.starts();
    const stored = feature.update((move) => {
      for (const { id } of starts.filter(({ stage }) => stage === "ready")) {
        const ticket = ticketOf(move.run, id);
        if (bandit) chooseVariant(move, ticket, bandit, feature.services.settings);
        startTicket(move, ticket);
      }
    });
    for (const { id } of starts) {
      this.launch(taskId(feature.id, id), async (task) => {
        await stored;
        await this.spares.handOver(task);
        await workOnTicket(task);
      });
    }
    await stored;
  }

  private async workOnFeature(task: Task): Promise<void> {
    const { run } = this.feature;
    if (run.scouting) return scout(task);
    if (isPlanning(run.stage)) return plan(task);
    if (run.stage !== "reviewing") return checkBase(task);
    await this.onBranch(() => syncBranch(this.feature));
    task.signal.throwIfAborted();
    return judgeFeature(task);
  }

  private async merge(): Promise<void> {
    const { feature } = this;
    try {
      await this.onBranch((signal) => mergeAccepted(feature, signal));
    } catch (error) {
      if (!this.active) return;
      const title = `Accepted work cannot be merged yet: ${messageOf(error).split("\n")[0]}`;
      const question = { task: feature.id, title, body: messageOf(error), approve: "try again" };
      await feature.update((move) => raise(move, { cause: "merge-held", ...question }));
      this.retryOnCheckout();
    }
  }

  /** The usual cause of a held merge is that the user has the integration branch checked out. */
  private retryOnCheckout(): void {
    const { feature } = this;
    this.headWatcher?.close();
    this.headWatcher = watch(feature.services.repo.commonDir, { persistent: false }, (_, file) => {
      if (file !== "HEAD") return;
      this.headWatcher?.close();
      this.chore("release", () => feature.update((move) => withdraw(move, ({ cause }) => cause === "merge-held")));
    });
  }

  private launch(id: TaskId, work: (task: Task) => Promise<void>): void {
    const task = new Task(this.feature, id, this.running);
    this.running.set(id, task);
    this.premises.set(id, this.premise(task));
    const ending = work(task)
      .catch((error) => this.failed(task, error))
      .finally(() => task.close())
      .catch((error) => this.giveUp(error))
      .finally(() => {
        for (const map of [this.running, this.premises, this.endings]) map.delete(id);
        this.drive();
      });
    this.endings.set(id, ending);
  }

  /** A failure blocks its task alone. */
  private async failed(task: Task, error: unknown): Promise<void> {
    if (task.signal.aborted) return;
    const message = this.feature.services.mask.text(task.lostWorktree ? WORKTREE_DELETED : messageOf(error));
    const faultClass = error instanceof Fault ? error.faultClass : error instanceof ModelUnusable ? "model" : "state";
    task.log({ type: "error", payload: { class: faultClass, message } });
    this.feature.notice(task.id, "bad", message);
    await task.update((move) => {
      if (task.ticketId !== undefined) blockTicket(move, ticketOf(move.run, task.ticketId), message);
      else if (move.run.scouting) move.run.scouting = undefined;
      else blockFeature(move, message);
    });
  }

  private chore(name: string, work: () => Promise<void>): void {
    if (this.chores.has(name)) return;
    // Begun on the next tick, so that it is on record before anything that it does leads back here.
    const done = Promise.resolve()
      .then(work)
      .catch((error) => this.giveUp(error))
      .finally(() => {
        this.chores.delete(name);
        this.drive();
      });
    this.chores.set(name, done);
  }

  /** The run cannot be stored, as on a full disk. Trying on would only spin. */
  private giveUp(error: unknown): void {
    if (!this.active) return;
    this.active = false;
    this.halt();
    this.feature.services.report(this.feature.id, `${this.feature.id} stopped: ${messageOf(error)}`);
  }
}
