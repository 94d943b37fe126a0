// Runs each tool call under the caller's guard and a time limit, and reports it.

import { resolve } from "node:path";
import type { ToolDefinition } from "@mariozechner/pi-coding-agent";
import { formatDuration } from "../../state/amounts.ts";
import { messageOf } from "../../state/refusal.ts";
import type { Settings } from "../../state/settings.ts";
import { shorten } from "../../state/text.ts";
import type { Ledger } from "../models/discipline.ts";
import { isBuildCommand } from "../workspace/stacks.ts";
import { onAbort, untilAborted } from "./abort.ts";
import { Countdown } from "./countdown.ts";
import { textOf } from "./replies.ts";
import type { Reporter } from "./reporter.ts";
import type { SessionSpec, Step, ToolCall } from "./session.ts";
import { diffable, diffOf, summarise, withinWorktree } from "./tool-summary.ts";

/** Of a call's output in the transcript: what streams while it runs, and what stays. */
const LIVE_CHARS = 256_000;
const KEPT_CHARS = 8000;

type Result = Awaited<ReturnType<ToolDefinition["execute"]>> & { isError?: boolean };

/** piroom's own tools may wait for a person, so have no time limit. */
export type Timing = "timed" | "untimed";

interface Running {
  call: ToolCall;
  entry: string;
  summary: string;
  start: number;
  streamed: number;
  timedOut?: boolean;
  diff?: string;
}

/** The reply whose calls are running. */
export interface Batch {
  /** Its reason is what the model is told. */
  signal: AbortSignal;
  /** Why none of the calls may run. */
  refusal?: string;
  lastCall?: string;
}

export class ToolCalls {
  batch: Batch = { signal: AbortSignal.abort("No step is in progress.") };
  readonly #running = new Map<string, Running>();
  readonly #countdowns = new Set<Countdown>();
  #done: Step["calls"] = [];

  constructor(
    private readonly spec: SessionSpec,
    private readonly reporter: Reporter,
    private readonly timeouts: () => Settings["timeouts"],
    private readonly ledger: Ledger | undefined,
  ) {}

  /** Pi reports `began` and `ended` for every call, also for one that never reaches its tool. */
  began(id: string, tool: string, given: unknown): void {
    const input = typeof given === "object" && given ? (given as ToolCall["input"]) : {};
    const summary = summarise(tool, input, this.spec.cwd);
    const running = {
      call: { id, tool, input },
      entry: this.reporter.newId(),
      summary,
      start: performance.now(),
      streamed: 0,
    };
    this.#running.set(id, running);
    this.reporter.emit({ type: "tool.call", payload: { node: this.spec.node, id, tool, input } });
    this.reporter.put({ id: running.entry, kind: "tool", tool, summary, status: "running", text: "" });
    this.reporter.doing({
      kind: "command",
      label: tool === "bash" ? summary : `${tool} ${summary}`,
      since: Date.now(),
    });
  }

  output(id: string, text: string): void {
    const running = this.#running.get(id);
    if (!running || running.streamed >= LIVE_CHARS) return;
    running.streamed += text.length;
    const rest = running.streamed >= LIVE_CHARS ? "\n… the end of this output follows when the command is done\n" : "";
    this.spec.show({ op: "append", id: running.entry, text: text.slice(0, LIVE_CHARS) + rest });
  }

  ended(id: string, ok: boolean, output: string): void {
    const running = this.#running.get(id);
    if (!running) return;
    this.#running.delete(id);
    const { call, entry, summary, diff } = running;
    const ms = Math.round(performance.now() - running.start);
    const which = { node: this.spec.node, id, tool: call.tool, ms };
    this.#done.push({ tool: call.tool, input: call.input, ok });
    const stopped = (!ok && this.batch.signal.aborted) || undefined;
    if (running.timedOut) this.reporter.emit({ type: "tool.timeout", payload: which });
    else this.reporter.emit({ type: "tool.result", payload: { ...which, ok, stopped, output } });
    const endMatters = call.tool === "bash" && output.length > KEPT_CHARS;
    const text = endMatters ? `…${output.slice(-KEPT_CHARS)}` : shorten(output, KEPT_CHARS);
    this.reporter.put({
      id: entry,
      kind: "tool",
      tool: call.tool,
      summary,
      status: ok ? "ok" : "failed",
      text,
      diff,
      ms,
    });
  }

  /** The calls of the step that is ending. Any still open has failed. */
  drain(): Step["calls"] {
    for (const id of [...this.#running.keys()]) this.ended(id, false, "Interrupted.");
    const done = this.#done;
    this.#done = [];
    return done;
  }

  /** Time limits stand still during `wait`. */
  awaitPerson<Answer>(wait: Promise<Answer>): Promise<Answer> {
    return [...this.#countdowns].reduce((inner, countdown) => countdown.suspendedFor(inner), wait);
  }

  supervised(tool: ToolDefinition, timing: Timing): ToolDefinition {
    const execute: ToolDefinition["execute"] = async (id, input, outer, onUpdate, context) => {
      const call: ToolCall = { id, tool: tool.name, input: input as ToolCall["input"] };
      const { batch } = this;
      const stop = new AbortController();
      const unlisten = [batch.signal, outer].map((signal) => onAbort(signal, () => stop.abort(batch.signal.reason)));
      try {
        await this.#admit(call, batch, stop.signal);
        const run = () => tool.execute(id, call.input, stop.signal, onUpdate, context);
        return await this.#conclude(call, await this.#run(call, timing, stop, run));
      } finally {
        for (const undo of unlisten) undo();
      }
    };
    return { ...tool, execute };
  }

  async #admit(call: ToolCall, batch: Batch, signal: AbortSignal): Promise<void> {
    const notRun = () => `Not run. ${messageOf(signal.reason)}`;
    if (signal.aborted) throw new Error(notRun());
    const judged = () => this.awaitPerson(this.spec.beforeTool(call, signal)).catch(messageOf);
    const refusal = batch.refusal ?? (await judged());
    if (refusal !== undefined) throw new Error(signal.aborted ? notRun() : refusal);
  }

  async #run(call: ToolCall, timing: Timing, stop: AbortController, run: () => Promise<Result>): Promise<Result> {
    const running = this.#running.get(call.id);
    const file =
      call.tool === "edit" || call.tool === "write" ? resolve(this.spec.cwd, String(call.input.path)) : undefined;
    const before = file && (await diffable(file));
    const limitMs = timing === "untimed" ? undefined : this.#limitOf(call);
    const countdown =
      limitMs &&
      new Countdown(limitMs, () => {
        if (running) running.timedOut = true;
        stop.abort(`Timed out after ${formatDuration(limitMs)}, and was ended with all that it started.`);
      });
    if (countdown) this.#countdowns.add(countdown);
    if (running) running.start = performance.now();
    try {
      if (stop.signal.aborted) throw new Error("Not run.");
      // bash is waited for: it answers once its processes are gone, and with their output so far.
      const result = await (call.tool === "bash" ? run() : untilAborted(run(), stop.signal));
      if (file) call.writes ??= [withinWorktree(file, this.spec.cwd)];
      const after = file && (await diffable(file));
      if (running && before !== undefined && after !== undefined) running.diff = diffOf(before, after);
      return result;
    } catch (error) {
      const said = stop.signal.aborted && call.tool !== "bash" ? "" : messageOf(error);
      const text = stop.signal.aborted ? `${said}\n\n${messageOf(stop.signal.reason)}`.trimStart() : said;
      return { content: [{ type: "text", text }], details: undefined, isError: true };
    } finally {
      if (countdown) {
        countdown.stop();
        this.#countdowns.delete(countdown);
      }
    }
  }

  #limitOf({ tool, input }: ToolCall): number {
    const timeouts = this.timeouts();
    if (tool !== "bash") return timeouts.tool;
    const limit = isBuildCommand(String(input.command)) ? Math.max(timeouts.build, timeouts.tool) : timeouts.tool;
    return typeof input.timeout === "number" && input.timeout > 0 ? Math.min(limit, input.timeout * 1000) : limit;
  }

  /** Adds what the caller and the ledger have to say. Pi marks a result as failed only when the tool throws. */
  async #conclude(call: ToolCall, result: Result): Promise<Result> {
    const ok = !result.isError;
    const running = this.#running.get(call.id);
    if (running) running.call = call;
    const notes = [await this.spec.afterTool(call, { ok }), this.#ledgerNote(call, ok)].filter(
      (note) => note !== undefined,
    );
    if (!ok) throw new Error([textOf(result.content), ...notes].join("\n\n"));
    return {
      ...result,
      content: [...result.content, ...notes.map((note) => ({ type: "text" as const, text: `\n${note}` }))],
    };
  }

  /** It goes into the step's last result and stays there, so every request extends the one before and the cache holds. */
  #ledgerNote(call: ToolCall, ok: boolean): string | undefined {
    const { ledger } = this;
    if (!ledger) return undefined;
    if (ok || call.tool === "bash") ledger.changed(call.writes ?? []);
    if (call.tool === "bash" && this.spec.isCheck(String(call.input.command))) ledger.checked(ok);
    return call.id === this.batch.lastCall ? (ledger.reminder() ?? ledger.note()) : undefined;
  }
}
