// All that is needed to decide one decision, as one document.
import { expandTabs } from "../../src/terminal/lines.ts";
import { markdownBlocks } from "../../src/terminal/markdown.ts";
import { oneLine, reveal, sanitize } from "../../src/terminal/sanitize.ts";
import { accent, attention, good, muted, strong } from "../../src/terminal/style.ts";
import type { Decision } from "../../state/decision.ts";
import { findTicket } from "../../state/doing.ts";
import type { Run } from "../../state/run.ts";
import type { Dossier, Schedule } from "../../state/view.ts";
import { annotate, diffParts, pathText } from "./diff.ts";
import { evidenceParts, findingLine, outputParts } from "./evidence.ts";
import { GAP, heading, type Part, prose, section, verbatim } from "./part.ts";

const SHOWS_COMMAND: Decision["kind"][] = ["command", "interrupted-command"];

/** The decision's own words: its body and the answers on offer. */
export function decisionParts(decision: Decision, numbered = true): Part[] {
  const { body, subject, options = [], recommended } = decision;
  const exact = SHOWS_COMMAND.includes(decision.kind);
  const lines = body ? (exact ? reveal(body) : sanitize(body)).trimEnd().split("\n") : [];
  const command = exact && subject && !body?.includes(subject) ? verbatim(reveal(`$ ${subject}`), 0, () => accent) : [];
  const answers = options.map((option, index) => {
    const mark = option === recommended ? good("  recommended") : "";
    return { ...prose(`${accent(numbered ? String(index + 1) : "•")} ${oneLine(option)}${mark}`, 2), option };
  });
  const other =
    recommended && !options.includes(recommended) ? [`${good("Recommended:")} ${oneLine(recommended)}`] : [];
  const choices = [...answers, ...other.map((line) => prose(line, 2))];
  const said = [...command, ...lines.map((line) => prose(expandTabs(line)))];
  return [...said, ...(said.length > 0 && choices.length > 0 ? [GAP] : []), ...choices];
}

function scheduleParts(schedule: Schedule, run: Run): Part[] {
  const critical = new Set(schedule.criticalPath.length > 1 ? schedule.criticalPath : []);
  const graph = schedule.waves.flatMap((wave, number) =>
    wave.map((id, index) => {
      const ticket = findTicket(run, id);
      const link = wave.length === 1 ? "─" : index === 0 ? "╭" : index === wave.length - 1 ? "╰" : "├";
      const lead = muted(`${(index === 0 ? String(number + 1) : "").padStart(2)} ${link}`);
      const after = ticket?.blockers.length ? `  after ${ticket.blockers.join(", ")}` : "";
      const owns = ticket?.ownership.length ? `owns ${ticket.ownership.join(", ")}` : "declares no ownership";
      const name = `${critical.has(id) ? accent("◆") : " "} ${strong(oneLine(id))} ${oneLine(ticket?.title ?? "")}`;
      return prose(`${lead} ${name}  ${muted(oneLine(after ? `${after} · ${owns}` : owns))}`, 7);
    }),
  );
  const warnings = [
    ...schedule.overlaps.map(
      ({ tickets, paths }) => `${tickets.join(" and ")} take turns: both own ${paths.join(", ")}`,
    ),
    ...schedule.risky.map(({ ticket, kinds }) => `${ticket} is high-risk: ${kinds.join(", ")}`),
    ...run.warnings,
  ];
  const commands = (name: string, list: string[]) =>
    list.map((command) => prose(`${muted(name.padEnd(7))}$ ${pathText(command)}`, 9));
  const own = run.tickets.flatMap((ticket) => commands(`${oneLine(ticket.id)} `, ticket.verify));
  const legend = muted(`a group may run together${critical.size > 0 ? "; ◆ critical path" : ""}`);
  return [
    ...section("Order", graph, { note: legend }),
    ...section(
      "Look out for",
      warnings.map((warning) => prose(`${attention("!")} ${oneLine(warning)}`, 2)),
    ),
    ...section("Commands that will run", [
      ...commands("setup", schedule.setup),
      ...commands("verify", schedule.verify),
      ...own.filter((part) => !schedule.verify.some((command) => part.text.endsWith(`$ ${command}`))),
    ]),
  ];
}

export const remark = (line: string): Part => prose(`      ${attention("╰")} ${line}`, 8);

export function dossierParts(decision: Decision, dossier: Dossier, run: Run): Part[] {
  const { evidence, schedule, sinceLastLook, documents, diff } = dossier;
  const findings = evidence
    .flatMap((gate) => gate.findings ?? [])
    .map((finding) => ({ at: finding, part: remark(findingLine({ ...finding, file: undefined })) }));
  const since = diffParts(sinceLastLook ?? "")
    .map(({ text, rows }) => ({ text, rows }))
    .slice(1);
  const texts = documents.flatMap(({ title, text, file }) => section(oneLine(title), markdownBlocks(text), { file }));
  const changes = diff ? annotate(diffParts(diff.patch, diff.files), findings) : [];
  return [
    { ...prose(strong(oneLine(decision.title))), section: { name: "Decision" } },
    ...decisionParts(decision),
    ...section("Gates", evidenceParts(evidence)),
    ...(since.length > 0 ? [GAP, heading("Changed since you last looked"), ...since] : []),
    ...(schedule ? scheduleParts(schedule, run) : []),
    ...changes,
    ...texts,
    ...evidence.flatMap(({ gate, ok, output }) =>
      ok && output ? section(`Output of ${gate}`, outputParts(output)) : [],
    ),
  ];
}
