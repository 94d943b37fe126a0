// A feature's evidence as Markdown, for its pull request and its report.

import { formatCount, formatDuration, formatTokens, formatUsd } from "../../state/amounts.ts";
import { featureUsage } from "../../state/budget.ts";
import type { Evidence } from "../../state/evidence.ts";
import type { Run } from "../../state/run.ts";
import { listSome, shorten } from "../../state/text.ts";
import { Mask } from "../store/mask.ts";
import { inline } from "./markdown-text.ts";
import { type TicketReport, ticketReport } from "./read-report.ts";
import { evidenceLines, scoreLines, standing } from "./report-parts.ts";

/** GitHub refuses a pull request whose text is over 65,536 characters. */
const PULL_REQUEST_LIMIT = 60_000;
const FILES_LISTED = 20;

const quote = (text: string) => inline(shorten(text, 2000));

const bullets = ({ line, details }: { line: string; details: string[] }) => [
  `- ${line}`,
  ...details.map((detail) => `  - ${detail}`),
];

export function ticketSection(ticket: TicketReport): string {
  const { files } = ticket;
  const listed = files.map((file) => `${quote(file.path)} +${file.added} −${file.removed}`);

  return [
    `### ${inline(`${ticket.id} ${ticket.title}`)}\n`,
    `- ${standing(ticket)}${ticket.commit ? `, as ${inline(ticket.commit.slice(0, 10))}` : ""}`,
    ...(ticket.reason ? [`- reason: ${quote(ticket.reason)}`] : []),
    ...(files.length > 0 ? [`- files: ${listSome(listed, FILES_LISTED)}`] : []),
    ...ticket.risks.map(({ kind, path }) => `- high risk (${quote(kind)}): ${quote(path)}`),
    ...ticket.evidence.flatMap((evidence) => bullets(evidenceLines(evidence, quote))),
    ...(ticket.score ? bullets(scoreLines(ticket.score)) : []),
  ].join("\n");
}

export function featureSections(evidence: readonly Evidence[]): string[] {
  const lines = evidence.flatMap((item) => bullets(evidenceLines(item, quote)));
  return lines.length > 0 ? [["### The whole feature\n", ...lines].join("\n")] : [];
}

/** The text of a pull request. */
export function evidenceMarkdown(run: Run, mask = new Mask()): string {
  const { steps, tokens, usd, ms } = featureUsage(run);
  const spent = `${formatCount(steps, "step")}, ${formatTokens(tokens)} tokens, ${formatUsd(usd)}, ${formatDuration(ms)}`;
  const sections = [
    ...featureSections(mask.data(run.evidence)),
    ...run.tickets.map((ticket) => ticketSection(mask.data(ticketReport(ticket)))),
  ];
  let text = `## Evidence\n\nFeature ${inline(run.id)} is ${standing(run)}. It took ${spent}.\n`;
  for (const section of sections) {
    if (text.length + section.length > PULL_REQUEST_LIMIT) {
      return `${text}\nThe rest is too long for this page: \`piroom report --markdown\` prints all of it.\n`;
    }
    text += `\n${section}\n`;
  }
  return text;
}
