// A ticket as piroom writes it, and the section in which piroom records what became of it.

import { endingOf } from "../../state/evidence.ts";
import type { Ticket, TicketFields } from "../../state/run.ts";
import { codeSpan } from "../../state/text.ts";
import { newDraft } from "./draft.ts";
import { fieldLines } from "./fields.ts";
import { isTicketName } from "./file-names.ts";
import { findFields } from "./find-fields.ts";
import { splitFrontMatter } from "./front-matter.ts";
import { NOT_A_FIELD } from "./labels.ts";
import { linesOf, trimLines } from "./markdown.ts";
import { slugOf } from "./ticket-id.ts";
import { RUNNER } from "./vocabulary.ts";

const EVIDENCE_START = "<!-- piroom:evidence (rewritten by piroom; write above this line) -->";
const EVIDENCE_END = "<!-- /piroom:evidence -->";

export function ticketFileName(ticket: TicketFields): string {
  const stem = [ticket.id, slugOf(ticket.title)].filter(Boolean).join("-");
  return isTicketName(`${stem}.md`) ? `${stem}.md` : `${stem}-ticket.md`;
}

/** Values are written bare where that cannot be misread. */
const barePath = (path: string) => (/^[\w.*/@-]*[/.][\w.*/@-]*[\w*/]$/.test(path) ? path : codeSpan(path));
const bareCommand = (command: string) =>
  RUNNER.test(command) && /^[\w ./=-]*[\w/]$/.test(command) ? command : codeSpan(command);

const ownsLine = (paths: readonly string[]) =>
  paths.length > 0 ? [`**Owns:** ${paths.map(barePath).join(", ")}`] : [];

export function ticketForm(ticket: TicketFields & { body: string }): string {
  const fields = [
    `**Blocked by:** ${ticket.blockers.join(", ") || "None"}`,
    ...ownsLine(ticket.ownership),
    ...ticket.verify.map((command) => `**Verify:** ${bareCommand(command)}`),
    ...(ticket.noTests ? ["**Tests:** none"] : []),
    ...(ticket.model ? [`**Model:** \`${ticket.model}\``] : []),
    ...(ticket.pipeline ? [`**Pipeline:** \`${ticket.pipeline}\``] : []),
    `**Status:** ${ticket.status === "open" ? "ready-for-agent" : ticket.status}`,
  ];
  return `${[`# ${ticket.id} — ${ticket.title}`, fields.join("\n"), inertBody(ticket)].join("\n\n").trimEnd()}\n`;
}

/** A body may hold lines such as `Dependencies: lodash` that were no fields where it came from. */
function inertBody({ id, title, body }: TicketFields & { body: string }): string {
  // A mark closes any comment that was left open, and so may bring more lines to light.
  for (let text = trimLines(withoutEvidence(body)); ; ) {
    const lines = linesOf(text, id);
    const marked = new Set(fieldLines(newDraft({ file: id, line: 1 }, id, title), lines));
    if (marked.size === 0) return text;
    text = lines.map((line) => (marked.has(line) ? line.raw + NOT_A_FIELD : line.raw)).join("\n");
  }
}

/** The file with another `Owns`, and all else as its author left it. */
export function withOwnership(text: string, file: string, paths: readonly string[]): string {
  const { markdown, firstLine } = splitFrontMatter(text);
  const lines = linesOf(markdown, file, firstLine);
  const fields = findFields(file, lines);
  const former = new Set(fields.flatMap((field) => (field.name === "owns" && field.prominent ? field.lines : [])));
  const blockers = fields.find(
    (field) => field.name === "blockers" && field.entries.length === 1 && field.lines.length === 1 && !field.label.item,
  );
  const anchor = blockers?.label ?? lines.find((line) => line.heading === 1);
  const own = blockers ? ownsLine(paths) : ["", ...ownsLine(paths), ""];
  const kept = lines.flatMap((line) => (former.has(line) ? [] : line === anchor ? [line.raw, ...own] : [line.raw]));
  return text.slice(0, text.length - markdown.length) + (anchor ? kept : [...own, ...kept]).join("\n");
}

export function withoutEvidence(text: string): string {
  const start = text.indexOf(EVIDENCE_START);
  const end = start < 0 ? -1 : text.indexOf(EVIDENCE_END, start);
  if (end < 0) return text;
  return `${text.slice(0, start).trimEnd()}\n${text.slice(end + EVIDENCE_END.length)}`.trimEnd();
}

export function withEvidence(text: string, ticket: Ticket): string {
  // Models wrote some of this, and must not be able to end the section.
  const line = (said: string) => `- ${said.replace(/\s+/g, " ").replaceAll("<!--", "&lt;!--")}`;
  const by =
    ticket.acceptedBy === "auto" ? ", automatically: no person looked" : ticket.acceptedBy ? ", by a person" : "";
  const facts = [
    line(`Stage: ${ticket.stage}${by}${ticket.reason ? ` (${ticket.reason})` : ""}`),
    ...(ticket.commit ? [line(`Commit: ${ticket.commit}`)] : []),
    ...(ticket.files?.length ? [line(`Files: ${ticket.files.map((file) => file.path).join(", ")}`)] : []),
    ...ticket.evidence.flatMap((evidence) => [
      line(
        `${evidence.gate} ${evidence.ok ? "passed" : "failed"} on tree ${evidence.tree.slice(0, 12)}: ${evidence.summary}`,
      ),
      ...(evidence.commands ?? []).map((ran) => `  ${line(`${codeSpan(ran.command)}: ${endingOf(ran)}`)}`),
      ...(evidence.findings ?? []).map(({ severity, text: said }) => `  ${line(`${severity}: ${said}`)}`),
    ]),
  ];
  return `${withoutEvidence(text).trimEnd()}\n\n${EVIDENCE_START}\n## Evidence\n\n${facts.join("\n")}\n${EVIDENCE_END}\n`;
}
