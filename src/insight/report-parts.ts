// The wording and the tables that the text and the Markdown report share.

import { formatCount, formatDuration, formatShare, formatTokens, formatUsd } from "../../state/amounts.ts";
import type { Evidence } from "../../state/evidence.ts";
import { endingOf } from "../../state/evidence.ts";
import type { Work } from "../../state/run.ts";
import { type Figures, fitLane, type Telemetry, TIME_KINDS, type TimeKind } from "../../state/telemetry.ts";
import { oneLine } from "../terminal/sanitize.ts";
import { mark } from "./event-lines.ts";
import type { Score } from "./score.ts";

const GLYPHS: Record<TimeKind, string> = { model: "█", queue: "░", tools: "▒", gates: "▚", person: "·" };

export function standing(work: { stage: string } & Pick<Work, "acceptedBy">): string {
  if (work.stage !== "accepted" || !work.acceptedBy) return work.stage;
  return work.acceptedBy === "person" ? "accepted by a person" : "accepted automatically: no person looked";
}

/** `quote` makes text from outside safe for where it goes. Details are for under the line. */
export function evidenceLines(evidence: Evidence & { stale?: boolean }, quote: (text: string) => string) {
  const tree = `tree ${quote(evidence.tree.slice(0, 10))}${evidence.stale ? ", since changed" : ""}`;
  const commands = (evidence.commands ?? []).map((record) => {
    const { command, ms, flaky } = record;
    return `ran ${quote(command)}: ${endingOf(record)}, ${formatDuration(ms)}${flaky ? ", passed only when run again" : ""}`;
  });
  const findings = (evidence.findings ?? []).map(({ severity, file, line, text }) => {
    const place = file ? ` at ${quote(line === undefined ? file : `${file}:${line}`)}` : "";
    return `${severity}${place}: ${quote(text)}`;
  });
  const line = `${mark(evidence.ok)} ${evidence.gate}: ${quote(evidence.summary)}${evidence.tree ? ` (${tree})` : ""}`;
  return { line, details: [...commands, ...findings] };
}

export function scoreLines({ total, failed, terms }: Score): { line: string; details: string[] } {
  const hard = failed.length > 0 ? `hard gates not met: ${failed.join(", ")}` : "all hard gates met";
  const details = terms.map(({ name, points, detail }) => `${name} ${points > 0 ? "+" : ""}${points}: ${detail}`);
  return { line: `score ${total} of 100, ${hard}`, details };
}

export function summaryRows({ total, timeline }: Telemetry): [label: string, value: string][] {
  const { tokens, context } = total;
  const kinds = TIME_KINDS.map((kind) => `${kind} ${formatDuration(total.time[kind])}`).join(", ");
  const retried = total.retriesByStep.map(({ task, step, retries }) => `${task} step ${step} ×${retries}`).join(", ");
  const left = context.stepsLeft === undefined ? "" : `, about ${formatCount(context.stepsLeft, "step")} left`;
  return [
    ["Cost", formatUsd(total.usd)],
    [
      "Tokens",
      `${formatTokens(total.totalTokens)}: ${formatTokens(tokens.input)} in, ${formatTokens(tokens.output)} out, ` +
        `${formatTokens(tokens.cacheRead)} read from cache (${formatShare(total.cacheHit)}), ` +
        `${formatTokens(tokens.cacheWrite)} written to it`,
    ],
    ["Time", `${formatDuration(timeline.to - timeline.from)} on the clock; ${kinds}`],
    [
      "Steps",
      `${total.steps}, p50 ${formatDuration(total.stepMs.p50)}, p95 ${formatDuration(total.stepMs.p95)}; ` +
        `${formatCount(total.requests, "request")}, ${formatDuration(total.queueMs)} in the queue`,
    ],
    ["Retries", retried ? `${total.retries}: ${retried}` : "0"],
    [
      "Context",
      `peak ${formatTokens(total.contextPeak)}, last ${formatTokens(context.tokens)} of ` +
        `${formatTokens(context.window)}${left}; ${formatCount(total.compactions, "compaction")}`,
    ],
    [
      "Files",
      `${total.changedFiles} changed, ${total.conflictedFiles} in conflict (${formatShare(total.conflictRate)})`,
    ],
    ["Checks", `${total.checks} run, ${total.failedChecks} failed; ${formatCount(total.reworks, "rework round")}`],
  ];
}

/** Each table's first row is its header; one with no other rows is left out. */
export function figureTables({ total, tasks, models }: Telemetry): string[][][] {
  const header = ["steps", "p50", "p95", "tokens", "cache", "cost", "queue", "tool errors", "retries", "peak"];
  const table = (name: string, scopes: Record<string, Figures>) => [
    [name, ...header],
    ...Object.entries(scopes)
      .filter(([, figures]) => figures.steps > 0)
      .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
      .map(([scope, figures]) => [
        scope,
        String(figures.steps),
        formatDuration(figures.stepMs.p50),
        formatDuration(figures.stepMs.p95),
        formatTokens(figures.totalTokens),
        formatShare(figures.cacheHit),
        formatUsd(figures.usd),
        formatDuration(figures.queueMs),
        formatShare(figures.toolFailureRate),
        String(figures.retries),
        formatTokens(figures.contextPeak),
      ]),
  ];
  const tools = total.tools.map(({ tool, calls, failures, timeouts, failureRate, ms }) =>
    [tool, calls, failures, timeouts, formatShare(failureRate), formatDuration(ms)].map(String),
  );
  return [
    table("task", tasks),
    table("model", models),
    [["tool", "calls", "failed", "timed out", "rate", "time"], ...tools],
  ].filter((rows) => rows.length > 1);
}

/** A line for each task within `columns`, and the legend. */
export function timelineLines({ timeline }: Telemetry, columns: number): string[] {
  if (timeline.lanes.length === 0) return [];
  const names = Math.max(...timeline.lanes.map(({ task }) => task.length));
  const width = Math.max(20, columns - names - 3);
  const lanes = timeline.lanes.map(({ task, cells }) => {
    const drawn = fitLane(cells, width).map((kind) => (kind ? GLYPHS[kind] : " "));
    return `${oneLine(task).padEnd(names)} │${drawn.join("")}│`;
  });
  const legend = TIME_KINDS.map((kind) => `${GLYPHS[kind]} ${kind}`).join("  ");
  return [...lanes, `${" ".repeat(names + 2)}${legend}  (${formatDuration(timeline.to - timeline.from)} across)`];
}
