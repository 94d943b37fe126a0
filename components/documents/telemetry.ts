// A feature's figures as a document: totals, charts, the timeline, and tables by task, model and tool.
import { widthOf } from "../../src/terminal/cells.ts";
import { alignRight, exactly, spread } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent, attention, bad, calm, good, muted, special, strong } from "../../src/terminal/style.ts";
import { formatCount, formatDuration, formatShare, formatTokens, formatUsd } from "../../state/amounts.ts";
import { splitTask } from "../../state/task.ts";
import { type Figures, fitLane, type Telemetry, TIME_KINDS, type TimeKind } from "../../state/telemetry.ts";
import { bar, columnChart, sparkline } from "../frame/charts.ts";
import { drawn, GAP, type Part, prose, section } from "./part.ts";

// Each kind has a shape of its own, so the timeline reads without colour too.
const CELLS: Record<TimeKind, string> = {
  model: accent("█"),
  queue: special("░"),
  tools: calm("▓"),
  gates: good("▄"),
  person: attention("▒"),
};
const KIND_NAMES: Record<TimeKind, string> = {
  model: "model",
  queue: "queue",
  tools: "tools",
  gates: "gates",
  person: "you",
};

const laneName = (task: string) => oneLine(splitTask(task).ticket ?? "feature");

function totalParts(total: Figures): Part[] {
  const line = (name: string, ...values: string[]) => prose(muted(name.padEnd(8)) + values.join(muted(" · ")), 8);
  const count = formatCount;
  return [
    line(
      "cost",
      strong(formatUsd(total.usd)),
      `${formatTokens(total.totalTokens)} tokens`,
      `cache hits ${formatShare(total.cacheHit)}`,
    ),
    line(
      "steps",
      `${total.steps}`,
      `p50 ${formatDuration(total.stepMs.p50)}`,
      `p95 ${formatDuration(total.stepMs.p95)}`,
    ),
    line(
      "model",
      count(total.requests, "request"),
      count(total.retries, "retry", "retries"),
      `queue wait ${formatDuration(total.queueMs)}`,
    ),
    line("context", `peak ${formatTokens(total.contextPeak)}`, count(total.compactions, "compaction")),
    line(
      "files",
      `${total.changedFiles} changed`,
      `${total.conflictedFiles} in conflict (${formatShare(total.conflictRate)})`,
    ),
    line(
      "checks",
      `${total.checks} run`,
      `${total.failedChecks} failed`,
      count(total.reworks, "rework"),
      count(total.errors, "error"),
    ),
  ];
}

function chartPart({ series }: Figures): Part {
  const charts: [string, number[], (value: number) => string][] = [
    ["step time", series.stepMs, formatDuration],
    ["tokens", series.tokens, formatTokens],
    ["context", series.context, formatTokens],
  ];
  return drawn((width) => {
    const each = Math.min(60, Math.floor((width - 4) / charts.length));
    const columns = charts.map(([name, values, format]) => {
      const shown = values.slice(-each);
      const repeated = shown.flatMap((value) =>
        Array<number>(Math.min(3, Math.floor(each / shown.length))).fill(value),
      );
      return [...columnChart(repeated, each, 4).map(accent), `${name} ${muted(`max ${format(Math.max(...shown))}`)}`];
    });
    return (columns[0] ?? []).map((_, row) => columns.map((rows) => exactly(rows[row] ?? "", each)).join("  "));
  });
}

function timelineParts({ timeline, total }: Telemetry): Part[] {
  if (timeline.lanes.length === 0) return [];
  const label = 1 + Math.min(16, Math.max(...timeline.lanes.map(({ task }) => widthOf(laneName(task)))));
  const lanes = timeline.lanes.map(({ task, cells }) =>
    drawn((width) => {
      const lane = fitLane(cells, width - label).map((kind) => (kind ? CELLS[kind] : muted("·")));
      return [exactly(laneName(task), label) + lane.join("")];
    }, task),
  );
  const span = formatDuration(timeline.to - timeline.from);
  const legend = TIME_KINDS.map(
    (kind) => `${CELLS[kind]} ${KIND_NAMES[kind]} ${muted(formatDuration(total.time[kind]))}`,
  );
  return [...lanes, drawn((width) => [muted(spread(`${" ".repeat(label)}0`, span, width))]), prose(legend.join("  "))];
}

type Column<Row> = [title: string, width: number, cell: (row: Row) => string];

/** The columns in groups, each of which fits `width`. */
function bandsOf<Row>(columns: Column<Row>[], width: number): Column<Row>[][] {
  const bands: Column<Row>[][] = [];
  let left = 0;
  for (const column of columns) {
    if (column[1] + 2 > left) {
      // A column with no title only draws another.
      if (column[0] === "") continue;
      bands.push([]);
      left = width;
    }
    bands.at(-1)?.push(column);
    left -= column[1] + 2;
  }
  return bands;
}

/** Columns that do not fit go on in a table below. */
function table<Row>(rows: [name: string, row: Row][], columns: Column<Row>[]): Part[] {
  if (rows.length === 0) return [];
  const first = Math.min(28, Math.max(7, ...rows.map(([name]) => widthOf(name))));
  const lines: [name: string, row?: Row][] = [[""], ...rows];
  const draw = ([name, row]: (typeof lines)[number], band: Column<Row>[] = []) => {
    const cells = band.map(([title, width, cell]) => alignRight(row ? cell(row) : muted(title), width));
    return [exactly(name, first), ...cells].join("  ");
  };
  return lines.map((line, index) =>
    drawn((width) => {
      const [band, ...rest] = bandsOf(columns, width - first);
      const below = index < rows.length ? [] : rest.flatMap((more) => ["", ...lines.map((each) => draw(each, more))]);
      return [draw(line, band), ...below];
    }, line[0]),
  );
}

const some = (count: number, text = String(count)) => (count > 0 ? attention(text) : muted("0"));

const FIGURES: Column<Figures>[] = [
  ["steps", 5, (row) => String(row.steps)],
  ["p50", 7, (row) => formatDuration(row.stepMs.p50)],
  ["p95", 7, (row) => formatDuration(row.stepMs.p95)],
  ["tokens", 6, (row) => formatTokens(row.totalTokens)],
  ["cost", 7, (row) => formatUsd(row.usd)],
  ["cache", 5, (row) => formatShare(row.cacheHit)],
  ["ctx", 4, ({ context }) => (context.window > 0 ? formatShare(context.tokens / context.window) : "")],
  ["full in", 9, ({ context }) => (context.stepsLeft === undefined ? "" : formatCount(context.stepsLeft, "step"))],
  ["growth", 8, (row) => accent(sparkline(row.series.context, 8))],
  ["tool errors", 11, (row) => some(row.toolFailureRate, formatShare(row.toolFailureRate))],
  ["requests", 8, (row) => String(row.requests)],
  ["retries", 7, (row) => some(row.retries)],
  ["queue", 7, (row) => formatDuration(row.queueMs)],
  ["files", 5, (row) => String(row.changedFiles)],
  ["conflicts", 9, (row) => some(row.conflictedFiles, formatShare(row.conflictRate))],
  ["checks", 6, (row) => String(row.checks)],
  ["ctx peak", 8, (row) => formatTokens(row.contextPeak)],
  ["compactions", 11, (row) => some(row.compactions)],
];

export function telemetryParts(telemetry: Telemetry): Part[] {
  const { total, tasks, models } = telemetry;
  if (total.steps === 0) return [prose(muted("No step has ended yet. Figures appear here as the work goes on."))];
  const named = (figures: Record<string, Figures>, name: (key: string) => string) =>
    Object.entries(figures)
      .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
      .map(([key, row]): [string, Figures] => [name(key), row]);
  const tools = table(
    total.tools.map((row) => [oneLine(row.tool), row]),
    [
      ["calls", 5, (row) => String(row.calls)],
      ["time", 7, (row) => formatDuration(row.ms)],
      ["timeouts", 8, (row) => some(row.timeouts)],
      ["failed", 6, (row) => some(row.failures, formatShare(row.failureRate))],
      ["", 20, (row) => exactly(bad(bar(row.failureRate, 20)), 20)],
    ],
  );
  const retries = total.retriesByStep.map(({ task, step, retries }) =>
    prose(`${oneLine(task)} step ${step}: ${formatCount(retries, "retry", "retries")}`),
  );
  return [
    ...section("Totals", [...totalParts(total), GAP, chartPart(total)]),
    ...section("Where the time went", timelineParts(telemetry)),
    ...section("By task", table(named(tasks, laneName), FIGURES)),
    ...section("By model", table(named(models, oneLine), FIGURES)),
    ...section("By tool", tools),
    ...section("Retries", retries),
  ];
}
