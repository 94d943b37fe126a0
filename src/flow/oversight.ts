// Watches one session's events: counts what it uses, and acts when it drifts or runs out of budget.
import { formatCount, formatDuration, totalTokens } from "../../state/amounts.ts";
import { addUsage, askForBudget, budgetReached } from "../../state/budget.ts";
import { type Happening, type RoomEvent, stepMs } from "../../state/events.ts";
import { raise } from "../../state/move.ts";
import type { Live } from "../../state/view.ts";
import { Watchdog } from "../insight/watchdog.ts";
import type { Task } from "./task.ts";

type Drift = Extract<Happening, { type: "drift.detected" }>["payload"];

/** For between steps: stops a task whose budget is used up, and asks a person. */
export function enforceBudget(task: Task): void {
  const reached = budgetReached(task.feature.run, task.id, task.services.settings.budget);
  if (!reached || task.signal.aborted) return;
  task.note((move) => askForBudget(move, task.id, reached));
  task.stop();
}

export class Oversight {
  private readonly watchdog = new Watchdog();
  private silence: NodeJS.Timeout | undefined;
  /** `task.waitedMs` as the step began. */
  private waitedBefore = 0;
  private backedOffMs = 0;

  constructor(
    private readonly task: Task,
    private readonly node: string,
  ) {}

  /** Listens until the returned function is called. */
  begin(): () => void {
    const listener = (event: RoomEvent) => {
      const node = (event.payload as { node?: string } | undefined)?.node;
      if (event.task_id === this.task.id && (node ?? this.node) === this.node) this.see(event);
    };
    this.task.feature.on("event", listener);
    return () => {
      this.task.feature.off("event", listener);
      this.live({});
    };
  }

  live(live: Live): void {
    const { task, node } = this;
    clearTimeout(this.silence);
    const limit = task.services.settings.timeouts.silence;
    const silent = () => {
      task.log({
        type: "drift.detected",
        payload: { node, kind: "silent", detail: `no output from the model for ${formatDuration(limit)}` },
      });
    };
    const awaitsModel = live.activity?.kind === "model" || live.activity?.kind === "compacting";
    this.silence = awaitsModel ? setTimeout(silent, limit) : undefined;
    const context = live.context && { context: { ...live.context, stepsLeft: this.watchdog.stepsLeft() } };
    task.feature.setLive(task.id, { activity: undefined, ...live, ...context });
  }

  heard(): void {
    this.silence?.refresh();
  }

  /** Adds what the session cannot know to one of its events: how long its step waited for a person. */
  complete(happening: Happening): Happening {
    if (happening.type === "step.begin") [this.waitedBefore, this.backedOffMs] = [this.task.waitedMs, 0];
    if (happening.type === "retry") this.backedOffMs += happening.payload.delayMs;
    if (happening.type !== "step.end") return happening;
    const { payload } = happening;
    // Another role of the task may have been the one to ask.
    const personMs = Math.min(this.task.waitedMs - this.waitedBefore, payload.ms - payload.modelMs - payload.queueMs);
    return personMs > 0 ? { ...happening, payload: { ...payload, personMs } } : happening;
  }

  private see(event: RoomEvent): void {
    const { task } = this;
    if (event.type === "step.end" || event.type === "compaction") {
      const { tokens, usd = 0 } = event.payload;
      const ms = event.type === "step.end" ? stepMs(event.payload) - event.payload.queueMs - this.backedOffMs : 0;
      const used = {
        steps: Number(event.type === "step.end"),
        tokens: tokens ? totalTokens(tokens) : 0,
        usd,
        ms: Math.max(0, ms),
      };
      task.note((_, work) => addUsage(work.usage, used));
    }
    if (event.type === "context.warning") {
      task.feature.notice(
        task.id,
        "warn",
        `The context will be full in about ${formatCount(event.payload.stepsLeft, "step")}.`,
      );
    }
    if (event.type === "drift.detected") this.drifted(event.payload);
    // Logged after the event that caused it has reached everyone.
    for (const warning of this.watchdog.add(event)) queueMicrotask(() => task.log(warning));
  }

  private drifted({ kind, detail }: Drift): void {
    const { task } = this;
    if (task.signal.aborted) return;
    if (task.work.nudged) {
      const title = `${task.id} is not getting anywhere`;
      const question = { title, body: detail, approve: "let it go on", reject: "leave it paused", open: true };
      task.note((move) => raise(move, { cause: "drift", task: task.id, ...question }));
      return;
    }
    task.note((_, work) => {
      work.nudged = true;
    });
    const nudge = `You are not getting anywhere: ${detail}. Find the cause before you act again, and try another way.`;
    task.feature.notice(task.id, "warn", `Nudged: ${detail}`);
    void task.sessions.get(this.node)?.steer(nudge, kind === "silent");
  }
}
