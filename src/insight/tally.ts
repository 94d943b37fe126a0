// The running counts behind one task's, model's or feature's figures. Their size does not grow with the events.
import { addTokens, totalTokens } from "../../state/amounts.ts";
import {
  callFailed,
  type EventOf,
  INTERRUPTED,
  noTokens,
  type RoomEvent,
  stepMs,
  type Tokens,
} from "../../state/events.ts";
import type { Figures, TimeKind, ToolFigures } from "../../state/telemetry.ts";

const SERIES_STEPS = 60;
const RETRIED_STEPS = 20;
/** A model can make up any number of tool names. */
const TOOL_NAMES = 64;

const share = (part: number, whole: number) => (whole > 0 ? part / whole : 0);

export class Tally {
  readonly time: Record<TimeKind, number> = { model: 0, queue: 0, tools: 0, gates: 0, person: 0 };
  private readonly counts = {
    steps: 0,
    usd: 0,
    queueMs: 0,
    retries: 0,
    contextPeak: 0,
    compactions: 0,
    checks: 0,
    failedChecks: 0,
    reworks: 0,
    errors: 0,
  };
  private readonly tokens = noTokens();
  /** How many steps took each time, to three digits. */
  private readonly stepTimes = new Map<number, number>();
  private readonly recent: EventOf<"step.end">["payload"][] = [];
  private readonly tools = new Map<string, Omit<ToolFigures, "failureRate">>();
  private readonly retried: Figures["retriesByStep"] = [];
  private readonly changed = new Set<string>();
  private readonly conflicted = new Set<string>();

  add(event: RoomEvent): void {
    const { counts } = this;
    switch (event.type) {
      case "step.end":
        this.addStep(event.payload);
        break;
      case "tool.result":
      case "tool.timeout":
        this.addCall(event);
        break;
      case "retry":
        if (!event.payload.held) this.addRetry(event);
        break;
      case "compaction":
        counts.compactions++;
        counts.contextPeak = Math.max(counts.contextPeak, event.payload.tokensBefore);
        this.spend(event.payload.tokens ?? noTokens(), event.payload.usd ?? 0);
        break;
      case "file.change":
        this.changed.add(event.payload.path);
        break;
      case "file.conflict":
        for (const path of event.payload.paths) this.conflicted.add(path);
        break;
      case "gate":
        for (const { exit } of event.payload.commands ?? []) {
          counts.checks++;
          // The red gate's commands are meant to fail.
          if (exit !== 0 && event.payload.gate !== "red") counts.failedChecks++;
        }
        break;
      case "rework":
        counts.reworks++;
        break;
      case "error":
        counts.errors++;
        break;
    }
  }

  figures(stepsLeft: number | undefined): Figures {
    const { counts, tokens, recent, changed, conflicted } = this;
    const tools = [...this.tools.values()].map((tool) => ({ ...tool, failureRate: share(tool.failures, tool.calls) }));
    const ofTools = (field: "calls" | "failures") => tools.reduce((sum, tool) => sum + tool[field], 0);
    const context = recent.findLast((step) => step.context.tokens > 0)?.context;
    return {
      ...counts,
      requests: counts.steps + counts.retries + counts.compactions,
      stepMs: { p50: this.percentile(0.5), p95: this.percentile(0.95) },
      tokens: { ...tokens },
      totalTokens: totalTokens(tokens),
      cacheHit: share(tokens.cacheRead, totalTokens(tokens) - tokens.output),
      time: { ...this.time },
      tools: tools.sort((a, b) => b.calls - a.calls),
      toolFailureRate: share(ofTools("failures"), ofTools("calls")),
      retriesByStep: this.retried.map((step) => ({ ...step })),
      context: { tokens: context?.tokens ?? 0, window: context?.window ?? 0, stepsLeft },
      changedFiles: changed.size,
      conflictedFiles: conflicted.size,
      conflictRate: share(conflicted.size, changed.size + [...conflicted].filter((path) => !changed.has(path)).length),
      series: {
        stepMs: recent.map(stepMs),
        tokens: recent.map((step) => totalTokens(step.tokens)),
        context: recent.map((step) => step.context.tokens),
        usd: recent.map((step) => step.usd),
      },
    };
  }

  private addStep(step: EventOf<"step.end">["payload"]): void {
    const { counts } = this;
    counts.steps++;
    if (step.stop === INTERRUPTED) return;
    counts.queueMs += step.queueMs;
    counts.contextPeak = Math.max(counts.contextPeak, step.context.tokens);
    this.spend(step.tokens, step.usd);
    const exact = stepMs(step);
    const unit = exact < 1000 ? 1 : 10 ** (Math.floor(Math.log10(exact)) - 2);
    const ms = Math.round(exact / unit) * unit;
    this.stepTimes.set(ms, (this.stepTimes.get(ms) ?? 0) + 1);
    if (this.recent.push(step) > SERIES_STEPS) this.recent.shift();
  }

  private spend(tokens: Tokens, usd: number): void {
    addTokens(this.tokens, tokens);
    this.counts.usd += usd;
  }

  private addCall(event: EventOf<"tool.result" | "tool.timeout">): void {
    const named = event.payload.tool;
    const name = this.tools.has(named) || this.tools.size < TOOL_NAMES ? named : "(others)";
    const tool = this.tools.get(name) ?? { tool: name, calls: 0, failures: 0, timeouts: 0, ms: 0 };
    this.tools.set(name, tool);
    tool.calls++;
    tool.ms += event.payload.ms;
    if (event.type === "tool.timeout") tool.timeouts++;
    if (callFailed(event)) tool.failures++;
  }

  private addRetry({ task_id: task, step }: RoomEvent): void {
    this.counts.retries++;
    const known = this.retried.find((other) => other.task === task && other.step === step);
    if (known) known.retries++;
    else if (this.retried.push({ task, step, retries: 1 }) > RETRIED_STEPS) this.retried.shift();
  }

  /** By nearest rank: a time that some step really took. */
  private percentile(part: number): number {
    const times = [...this.stepTimes].sort((a, b) => a[0] - b[0]);
    let rank = Math.ceil(times.reduce((sum, [, steps]) => sum + steps, 0) * part);
    for (const [ms, steps] of times) {
      rank -= steps;
      if (rank <= 0) return ms;
    }
    return 0;
  }
}
