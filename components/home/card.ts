// What a pane shows under its session when the next move is the person's.

import type { Size } from "../../src/terminal/device.ts";
import { joinFitting, wrap } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { attention, good, muted, strong } from "../../src/terminal/style.ts";
import type { Decision } from "../../state/decision.ts";
import type { Found } from "../../state/doing.ts";
import type { Action, Keymap } from "../bindings.ts";
import { changeSize, pathText } from "../documents/diff.ts";
import { decisionParts } from "../documents/dossier.ts";
import { findingLine, gateLine, gateTrack, inGateOrder } from "../documents/evidence.ts";
import { HINT_GAP, hint } from "../frame/hint.ts";
import { decisionOf } from "../tasks.ts";

/** A card says enough to decide these. Any other is opened first. */
export const decidedOnCard = ({ kind }: Decision) => kind === "acceptance" || kind === "question";

function keyRow(keymap: Keymap | undefined, keys: [Action, string | undefined][], width: number): string[] {
  if (!keymap) return [];
  const hints = keys.map(([action, label]) => (label ? hint(keymap.main(action), label) : ""));
  return [joinFitting(hints, HINT_GAP, width)];
}

function acceptanceRows({ ticket, work }: Found, doubts: string[], { width, height }: Size): string[] {
  const files = ticket?.files ?? [];
  const named = files.slice(0, 30).map((file) => `${pathText(file.path)} ${changeSize(file)}`);
  const findings = work.evidence.flatMap((gate) => gate.findings ?? []).map(findingLine);
  const gates = ticket && height < 14 ? [gateTrack(ticket)] : inGateOrder(work.evidence).map(gateLine);
  const more = files.length > named.length ? [muted(`and ${files.length - named.length} more`)] : [];
  return [
    ...gates,
    ...doubts.map(attention),
    ...findings,
    ...(files.length > 0 ? wrap([...named, ...more].join("   "), width) : []),
  ];
}

/** Without a `keymap`, it names no keys. Answers are numbered only in a pane that is `alone`, where digits choose them. */
export function cardRows(found: Found, { width, height }: Size, pane: { keymap?: Keymap; alone: boolean }): string[] {
  const { keymap } = pane;
  const decision = decisionOf(found);
  const { run, ticket } = found;
  if (!decision) {
    if (ticket || run.stage !== "accepted") return [];
    if (run.landed) return wrap(good(`✓ ${oneLine(run.landed.url ?? `Landed on ${run.base.branch}.`)}`), width, 2);
    const keys = keyRow(
      keymap,
      [
        ["land", `land on ${run.base.branch}`],
        ["pull-request", "open a pull request"],
        ["diff", "diff"],
      ],
      width,
    );
    return [good(strong(`✓ ${oneLine(run.id)} is accepted`)), ...keys];
  }
  const { approve, reject, open, kind } = decision;
  const direct: [Action, string | undefined][] = [
    ["approve", approve],
    ["answer", open ? "answer" : undefined],
    ["reject", reject],
  ];
  const keys = keyRow(
    keymap,
    decidedOnCard(decision) ? [...direct, ["open", "look closer"]] : [["open", "look and decide"]],
    width,
  );
  const wordsOf = (said: Decision) =>
    decisionParts(said, pane.alone && decidedOnCard(decision))
      .slice(0, height)
      .flatMap((part) => part.rows(width));
  const title = wrap(attention(strong(`⚑ ${oneLine(decision.title)}`)), width, 2);
  const room = height - keys.length;
  const words = wordsOf(decision);
  // In a small pane, a question's answers matter more than its evidence.
  const kept = kind === "question" && title.length + words.length > room ? wordsOf({ ...decision, body: "" }) : words;
  const rows = [...title, ...(kind === "acceptance" ? acceptanceRows(found, kept, { width, height }) : kept)];
  return [
    ...(rows.length > room ? [...rows.slice(0, Math.max(1, room - 1)), muted("…")].slice(0, room) : rows),
    ...keys,
  ];
}
