// A task while it runs: its worktree, its shell, its sessions and its journal.

import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Reply } from "../../state/decision.ts";
import type { Happening } from "../../state/events.ts";
import { type Move, type Question, raise, ticketOf, withdraw, workOf } from "../../state/move.ts";
import type { TaskId, Ticket, Work } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import type { Session } from "../agent/session.ts";
import { Journal } from "../store/journal.ts";
import type { Shell } from "../workspace/shell.ts";
import { stackEnv } from "../workspace/stacks.ts";
import type { Worktree } from "../workspace/worktree.ts";
import type { Feature } from "./feature.ts";
import type { Services } from "./services.ts";

/** The name of the worktree that a feature's own task uses. No ticket id starts with an underscore. */
export const FEATURE_WORKTREE = "_feature";

export class Task {
  readonly services: Services;
  readonly journal: Journal;
  /** Open sessions by node. A writer's stays open from round to round. */
  readonly sessions = new Map<string, Session>();
  /** The session that a person's message goes to. */
  steerable: Session | undefined;
  /** Replies that a session has, to be struck from the run when its step is safely in the session's file. */
  readonly delivered = new Set<string>();
  /** Files changed since the task began to run. */
  readonly changed = new Set<string>();
  /** Tools that run, and decisions that are awaited, this moment. */
  readonly pending = { tools: 0, decisions: new Set<string>() };
  /** All the time spent waiting for a person, which no budget counts. */
  waitedMs = 0;
  private readonly stopper = new AbortController();
  private place: { worktree: Worktree; shell: Shell } | undefined;

  constructor(
    readonly feature: Feature,
    readonly id: TaskId,
    /** The feature's other running tasks, and this one. */
    readonly running: ReadonlyMap<TaskId, Task>,
  ) {
    this.services = feature.services;
    this.journal = new Journal(feature.dir, id);
    feature.events.closeOpen();
    feature.steps.set(id, this.work.usage.steps);
  }

  get signal(): AbortSignal {
    return this.stopper.signal;
  }

  get work(): Work {
    return workOf(this.feature.run, this.id);
  }

  get ticketId(): string | undefined {
    return splitTask(this.id).ticket;
  }

  get ticket(): Ticket {
    return ticketOf(this.feature.run, this.ticketId ?? "");
  }

  /** The commit that its work sits on. */
  get base(): string {
    return (this.ticketId === undefined ? undefined : this.ticket.base) ?? this.feature.run.head;
  }

  get worktree(): Worktree {
    return this.where().worktree;
  }

  get shell(): Shell {
    return this.where().shell;
  }

  private where() {
    if (!this.place) throw new Error(`${this.id} has no worktree yet`);
    return this.place;
  }

  /** Nothing of it can move until a person decides. */
  get awaitsPerson(): boolean {
    const { tools, decisions } = this.pending;
    return tools === 0 && this.feature.run.decisions.some(({ id }) => decisions.has(id));
  }

  /** Opens the task's worktree, making it if need be. */
  async enter(place: { name: string; branch?: string }): Promise<Worktree> {
    const { repo, processes, settings, project, env, mask } = this.services;
    const gone = this.journal.tree !== undefined && !existsSync(repo.worktreePath(this.feature.id, place.name));
    if (gone) this.journal.add({ kind: "call", id: "worktree", undo: true });
    const worktree = await repo.worktree({ feature: this.feature.id, at: this.base, ...place });
    const cwd = worktree.path;
    mask.add(worktree.secrets());
    await this.place?.shell.close();
    const shell = processes.shell({ cwd, env: stackEnv(project, cwd, env), settings, repo, owner: this.id });
    this.place = { worktree, shell };
    this.note((_, work) => {
      work.worktree = cwd;
    });
    return worktree;
  }

  /** Someone has deleted the worktree while the task was in it. */
  get lostWorktree(): boolean {
    return this.place !== undefined && !existsSync(this.place.worktree.path);
  }

  /** A tool would make the folder anew, with one file in it. So the task stops: as it starts again, all come back. */
  requireWorktree(): void {
    if (this.lostWorktree) this.stop();
    this.signal.throwIfAborted();
  }

  /** Changes the run, unless the task was stopped: then a person's command has the last word. */
  async update(change: (move: Move, work: Work) => void): Promise<void> {
    this.signal.throwIfAborted();
    await this.feature.update((move) => change(move, workOf(move.run, this.id)));
  }

  updateTicket(change: (move: Move, ticket: Ticket) => void): Promise<void> {
    return this.update((move) => change(move, ticketOf(move.run, this.ticketId ?? "")));
  }

  /** For what is true whether or not the task was stopped. Nothing waits for it: a later change stores it too. */
  note(change: (move: Move, work: Work) => void): void {
    this.feature.update((move) => change(move, workOf(move.run, this.id)), { unhurried: true }).catch(() => {});
  }

  log(happening: Happening): void {
    this.feature.log(this.id, happening);
  }

  /** Raises a decision and waits for it in mid-step. If the task stops first, the decision stays for its next run. */
  async ask(question: Omit<Question, "task">, signal: AbortSignal): Promise<Reply | undefined> {
    let id = "";
    const since = Date.now();
    await this.update((move) => {
      id = raise(move, { ...question, task: this.id });
    });
    this.pending.decisions.add(id);
    for (const session of this.sessions.values()) session.waitingForPerson();
    this.services.audience.changed();
    try {
      while (this.feature.store.stored.decisions.some((decision) => decision.id === id)) {
        await once(this.feature, "stored", { signal: AbortSignal.any([signal, this.signal]) });
      }
    } catch (error) {
      if (!this.signal.aborted) this.note((move) => withdraw(move, (decision) => decision.id === id));
      throw error;
    } finally {
      this.pending.decisions.delete(id);
      this.waitedMs += Date.now() - since;
    }
    this.delivered.add(id);
    return this.work.replies.find((reply) => reply.id === id);
  }

  stop(): void {
    this.stopper.abort();
  }

  async closeSession(node: string): Promise<void> {
    const session = this.sessions.get(node);
    this.sessions.delete(node);
    await session?.close();
  }

  async close(): Promise<void> {
    // A session that fails to close must not leave the task's processes running.
    await Promise.allSettled([...this.sessions.keys()].map((node) => this.closeSession(node)));
    await this.place?.shell.close();
    this.feature.transcripts.get(this.id)?.save();
    this.feature.steps.delete(this.id);
    this.feature.setLive(this.id, undefined);
  }
}
