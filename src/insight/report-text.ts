// Reports as plain text, safe to print in a terminal.
import { formatCount } from "../../state/amounts.ts";
import { oneLine } from "../terminal/sanitize.ts";
import type { FailureGroup } from "./failures.ts";
import type { Report, TicketReport } from "./read-report.ts";
import { evidenceLines, figureTables, scoreLines, standing, summaryRows, timelineLines } from "./report-parts.ts";

const paragraphs = (blocks: string[][]) =>
  `${blocks.flatMap((b) => (b.length > 0 ? b.join("\n") : [])).join("\n\n")}\n`;

const indented = ({ line, details }: { line: string; details: string[] }) => [
  `  ${line}`,
  ...details.map((detail) => `      ${detail}`),
];

export function reportText(report: Report, columns = 100): string {
  const { telemetry, landed } = report;
  const [ticket] = report.task === telemetry.feature ? [] : report.tickets;
  const heading = ticket
    ? `${report.task} · ${standing(ticket)} · its feature is ${report.stage}`
    : `${report.task} · ${standing(report)} · ${report.branch}`;
  return paragraphs([
    [heading, report.reason ?? "", landed ? `landed as ${landed.url ?? landed.commit}` : "", ...report.warnings]
      .filter(Boolean)
      .map(oneLine),
    summaryRows(telemetry).map(([label, value]) => label.padEnd(9) + oneLine(value)),
    timelineLines(telemetry, columns),
    ...figureTables(telemetry).map(aligned),
    ...report.tickets.map(ticketLines),
    report.evidence.length > 0
      ? ["The whole feature", ...report.evidence.flatMap((evidence) => indented(evidenceLines(evidence, oneLine)))]
      : [],
  ]);
}

function ticketLines(ticket: TicketReport): string[] {
  const variant = ticket.variant === undefined ? "" : ` · variant ${ticket.variant}`;
  return [
    oneLine(`${ticket.id} ${ticket.title} · ${standing(ticket)}${variant}`),
    ...(ticket.reason ? [`  ${oneLine(ticket.reason)}`] : []),
    ...ticket.evidence.flatMap((evidence) => indented(evidenceLines(evidence, oneLine))),
    ...ticket.risks.map(({ kind, path }) => `  ⚑ ${oneLine(`${kind}: ${path}`)}`),
    ...(ticket.score ? indented(scoreLines(ticket.score)) : []),
  ];
}

/** Names to the left, figures to the right. */
function aligned(table: string[][]): string[] {
  const rows = table.map((row) => row.map(oneLine));
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number) => cell[column === 0 ? "padEnd" : "padStart"](widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join("  "));
}

export function failuresText(groups: readonly FailureGroup[]): string {
  if (groups.length === 0) return "No failures are on record.\n";
  return paragraphs(
    groups.map(({ cause, count, tasks, examples }) => [
      `${count}× ${cause} (${formatCount(tasks.length, "task")})`,
      ...examples.map(({ task, step, text }) => `    ${oneLine(task)}${step ? ` step ${step}` : ""}: ${text}`),
    ]),
  );
}
