// Reports as Markdown.
import { formatCount } from "../../state/amounts.ts";
import { featureSections, ticketSection } from "./evidence-markdown.ts";
import type { FailureGroup } from "./failures.ts";
import { inline, table } from "./markdown-text.ts";
import type { Report } from "./read-report.ts";
import { figureTables, standing, summaryRows, timelineLines } from "./report-parts.ts";

const blocks = (parts: string[]) => `${parts.filter(Boolean).join("\n\n")}\n`;

export function reportMarkdown(report: Report): string {
  const { telemetry } = report;
  // Of these values only the retries hold a name from outside.
  const summary = summaryRows(telemetry).map(
    ([name, value]) => `- ${name}: ${name === "Retries" ? inline(value) : value}`,
  );
  const lanes = timelineLines(telemetry, 88).map((line) => `    ${line}`);
  return blocks([
    `# ${inline(report.task)}`,
    `The feature is ${standing(report)}. Its branch is ${inline(report.branch)}.`,
    report.reason ? `Reason: ${inline(report.reason)}` : "",
    ...report.warnings,
    "## Cost and time",
    summary.join("\n"),
    ...figureTables(telemetry).map(table),
    lanes.length > 0 ? `## Timeline\n\n${lanes.join("\n")}` : "",
    "## Evidence",
    ...featureSections(report.evidence),
    ...report.tickets.map(ticketSection),
  ]);
}

export function failuresMarkdown(groups: readonly FailureGroup[]): string {
  const sections = groups.flatMap(({ cause, count, tasks, examples }) => [
    `## ${count}× ${inline(cause)} (${formatCount(tasks.length, "task")})`,
    examples
      .map(({ task, step, text }) => `- in ${inline(task)}${step ? `, step ${step}` : ""}: ${inline(text)}`)
      .join("\n"),
  ]);
  return blocks(["# Failures", ...(groups.length > 0 ? sections : ["None are on record."])]);
}
