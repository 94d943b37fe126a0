// Stands between a model and its tools: what may run, what waits for a person, and what the journal must know.
import { owns } from "../../state/ownership.ts";
import type { FileChange } from "../../state/run.ts";
import { isLive } from "../../state/stages.ts";
import { judgeCall } from "../agent/guard.ts";
import { Places } from "../agent/guard-places.ts";
import type { ToolCall } from "../agent/session.ts";
import { Checkpoints } from "./checkpoints.ts";
import { replyText } from "./replies.ts";
import type { Task } from "./task.ts";

/** Gives the reason that a role may not write a path. */
export type WriteRule = (path: string) => string | undefined;

export class Guarding {
  readonly checkpoints: Checkpoints;
  private readonly places: Places;
  /** Calls of this step that ran to their end. */
  private ended: string[] = [];
  private readonly writes = new Map<string, string[]>();
  private readonly running = new Set<string>();
  /** Paths outside the ticket's ownership, and whether the writer has been told of each. */
  private readonly strays = new Map<string, boolean>();

  constructor(
    private readonly task: Task,
    private readonly node: string,
    /** piroom's own tools, which change no file and may wait for a person. */
    private readonly ownTools: readonly string[],
    /** Strikes from the run what the session has been told. */
    private readonly strikeTold: () => Promise<void>,
    private readonly writeRule?: WriteRule,
  ) {
    const notice = (changes: FileChange[]) => this.noticeStrays(changes.map((change) => change.path));
    this.checkpoints = new Checkpoints(task, node, notice);
    const { repo, env } = task.services;
    this.places = new Places({ worktree: task.worktree.path, checkout: repo.root, commonDir: repo.commonDir, env });
  }

  async beforeTool(call: ToolCall, signal: AbortSignal): Promise<string | undefined> {
    // Calls run in order, so the results of those before this one are in the session's file.
    this.settle();
    if (this.ownTools.includes(call.tool)) return undefined;
    const { task } = this;
    task.requireWorktree();
    const judged = await judgeCall(call, this.places);
    if (judged.verdict === "refuse") return judged.reason;
    const command = call.tool === "bash" ? String(call.input.command) : undefined;
    const barred = command !== undefined && task.work.barred?.includes(command);
    const reason = judged.verdict === "ask" ? judged.reason : barred && "A person said not to run it again.";
    const writes = judged.verdict === "allow" ? judged.writes : [];
    const subject = command ?? JSON.stringify(call.input);
    const refusal = reason ? await this.askToRun(subject, reason, signal) : undefined;
    const objection = refusal ?? (await this.mayWrite(writes, signal));
    if (objection) return objection;
    call.writes = writes;
    if (judged.verdict === "ask" || !judged.readOnly) {
      await this.checkpoints.snapshotTaken();
      signal.throwIfAborted();
      task.requireWorktree();
      const known = command === undefined && writes.length > 0;
      task.journal.add({ kind: "call", id: call.id, node: this.node, command, writes: known ? writes : undefined });
      // A person's word is spent after the journal has the call, and before it runs: no crash can lose it or use it twice.
      if (!known) await Promise.all([this.strikeTold(), this.spendGrant(subject)]);
      this.writes.set(call.id, writes);
    }
    this.running.add(call.id);
    task.pending.tools += 1;
    return undefined;
  }

  async afterTool(call: ToolCall, { ok }: { ok: boolean }): Promise<string | undefined> {
    const { task } = this;
    if (this.running.delete(call.id)) task.pending.tools -= 1;
    if (task.awaitsPerson) task.services.audience.changed();
    const writes = this.writes.get(call.id);
    this.writes.delete(call.id);
    // A command that a stop killed stays in flight: nobody knows how far it got.
    if (writes && (ok || !task.signal.aborted)) this.ended.push(call.id);
    if (writes && ok && call.tool !== "bash") this.noticeStrays(writes);
    const untold = [...this.strays].filter(([, told]) => !told).map(([path]) => path);
    if (untold.length === 0) return undefined;
    for (const path of untold) this.strays.set(path, true);
    return `Outside what this ticket owns (${task.ticket.ownership.join(", ")}): ${untold.slice(0, 20).join(", ")}. Undo that, unless the ticket cannot be done without it; then say why when you finish.`;
  }

  /** The results so far are in the session's file. */
  settle(): void {
    const ids = this.ended.filter((id) => this.task.journal.inFlight.has(id));
    if (ids.length > 0) this.task.journal.add({ kind: "ended", ids });
    this.ended = [];
  }

  private async askToRun(command: string, reason: string, signal: AbortSignal): Promise<string | undefined> {
    const { task } = this;
    if (task.work.granted?.includes(command)) return undefined;
    const title = `${task.id} asks to run a command`;
    const question = { title, body: `${command}\n\n${reason}`, approve: "run it once", reject: "refuse" };
    const reply = await task.ask({ cause: "command", ...question, subject: command }, signal);
    if (reply?.verb === "approve") return undefined;
    return reply ? replyText(reply) : "The command was not allowed.";
  }

  private async spendGrant(command: string): Promise<void> {
    if (!this.task.work.granted?.includes(command)) return;
    await this.task.update((_, work) => {
      work.granted = work.granted?.filter((other) => other !== command);
    });
  }

  private async mayWrite(paths: string[], signal: AbortSignal): Promise<string | undefined> {
    const { task } = this;
    for (const path of paths) {
      const broken = this.writeRule?.(path);
      if (broken) return broken;
      if (task.ticketId === undefined || this.isOwn(path)) continue;
      const { units } = task.services.project;
      const owner = task.feature.run.tickets.find((other) => isLive(other) && owns(other.ownership, path, units));
      if (!owner) continue;
      const title = `${task.id} wants to change ${path}, which ticket ${owner.id} owns`;
      const reply = await task.ask(
        { cause: "scope", title, approve: "allow it", reject: "refuse", subject: path },
        signal,
      );
      if (reply?.verb !== "approve") return reply ? replyText(reply) : `Another ticket owns ${path}.`;
    }
    return undefined;
  }

  private isOwn(path: string): boolean {
    const { ownership, widened = [], conflicts = [] } = this.task.ticket;
    return (
      widened.includes(path) || conflicts.includes(path) || owns(ownership, path, this.task.services.project.units)
    );
  }

  private noticeStrays(paths: string[]): void {
    if (this.task.ticketId === undefined || this.task.ticket.ownership.length === 0) return;
    for (const path of paths) if (!this.strays.has(path) && !this.isOwn(path)) this.strays.set(path, false);
  }
}
