// Gates and findings, at length and in one line.

import { oneLine, sanitize } from "../../src/terminal/sanitize.ts";
import { accent, attention, bad, good, muted, strong } from "../../src/terminal/style.ts";
import { formatDuration } from "../../state/amounts.ts";
import type { ShownEvidence } from "../../state/evidence.ts";
import { type CommandRecord, type Evidence, endingOf, type Finding, GATES, type Gate } from "../../state/evidence.ts";
import type { Ticket } from "../../state/run.ts";
import type { Live } from "../../state/view.ts";
import { pathText } from "./diff.ts";
import { type Part, prose, verbatim } from "./part.ts";

const verdictMark = (ok: boolean) => (ok ? good("✓") : bad("✗"));

export const inGateOrder = <E extends Evidence>(evidence: readonly E[]) =>
  evidence.toSorted((a, b) => GATES.indexOf(a.gate) - GATES.indexOf(b.gate));

export const gateLine = ({ ok, gate, summary }: Evidence) =>
  `${verdictMark(ok)} ${strong(gate.padEnd(6))} ${oneLine(summary)}`;

export function findingLine({ severity, text, file, line }: Finding): string {
  const place = file ? muted(` ${pathText(file)}${line ? `:${line}` : ""}`) : "";
  return `${severity === "blocking" ? bad("● blocking") : attention("○ note")}${place} ${oneLine(text)}`;
}

function commandLine(record: CommandRecord): string {
  const { command, ms, flaky } = record;
  return `${muted(`$ ${oneLine(command)} · ${endingOf(record)} · ${formatDuration(ms)}`)}${flaky ? attention(" flaky") : ""}`;
}

const INDENT = " ".repeat(9);

/** The output of a gate that passed is left for `outputParts`. */
export function evidenceParts(evidence: readonly ShownEvidence[]): Part[] {
  return inGateOrder(evidence).flatMap((gate) => [
    prose(gateLine(gate), INDENT.length),
    ...[
      ...(gate.commands ?? []).map(commandLine),
      ...(gate.paths ?? []).map(pathText),
      ...(gate.findings ?? []).map(findingLine),
    ].map((line) => prose(INDENT + line, INDENT.length + 2)),
    ...(gate.output && !gate.ok ? verbatim(sanitize(gate.output), INDENT.length) : []),
  ]);
}

export const outputParts = (output: string) => verbatim(sanitize(output), 2, () => muted);

const TICKET_GATES: Gate[] = ["scope", "red", "verify", "review"];

/** How far the present proposal has come. Evidence about an earlier tree counts for nothing. */
export function gateTrack(ticket: Ticket, working?: Live): string {
  const { stage, evidence, proposal } = ticket;
  const gates: Gate[] = stage === "merging" ? [...TICKET_GATES, "merge"] : TICKET_GATES;
  const passed = (gate: Gate) =>
    stage === "verifying"
      ? working?.gates?.[gate]
      : evidence.find((stored) => stored.gate === gate && stored.tree === proposal?.tree)?.ok;
  const next = working && gates.find((gate) => passed(gate) === undefined);
  // The red and verify gates run side by side, and the review is a stage of its own.
  const running: (Gate | undefined)[] =
    next === "red" ? [next, "verify"] : next === "review" && stage === "verifying" ? [] : [next];
  const marks = gates.map((gate) => {
    const ok = passed(gate);
    if (ok !== undefined) return `${verdictMark(ok)} ${gate}`;
    return running.includes(gate) ? accent(`◐ ${gate}`) : muted(`· ${gate}`);
  });
  return marks.join("  ");
}
