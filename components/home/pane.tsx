// One task, live: what it is doing, the end of its session, and what it needs from the person.

import { memo } from "react";
import { widthOf } from "../../src/terminal/cells.ts";
import { clip, joinFitting, wrap } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent, muted, selected, strong } from "../../src/terminal/style.ts";
import { formatUsd } from "../../state/amounts.ts";
import type { Found, Mood } from "../../state/doing.ts";
import { isPlanning } from "../../state/stages.ts";
import type { Live } from "../../state/view.ts";
import type { Keymap } from "../bindings.ts";
import { gateTrack } from "../documents/evidence.ts";
import type { Transcript } from "../documents/transcripts.ts";
import { inner, Panel } from "../frame/panel.tsx";
import { clipDoing, contextOf, MOODS, modelOf, nameOf } from "../tasks.ts";
import { cardRows } from "./card.ts";

export function paneFacts(found: Found, live: Live | undefined, width: number): string {
  const { run, ticket, work } = found;
  const facts = [
    live?.node && live.node !== "writer" ? live.node : "",
    work.rounds > 0 && ticket?.stage === "implementing" ? `round ${work.rounds + 1}` : "",
    work.usage.steps > 0 ? `step ${work.usage.steps}` : "",
    contextOf(live),
    work.usage.steps > 0 ? formatUsd(work.usage.usd) : "",
    modelOf(found, live),
  ].map((fact) => oneLine(fact ?? ""));
  const branch = oneLine((ticket ? ticket.branch : isPlanning(run.stage) ? "" : run.branch) ?? "");
  // A narrow pane has room for what changes; the branch is in the sidebar too.
  return muted(joinFitting(width >= 56 ? [branch, ...facts] : [...facts, branch], " · ", width));
}

interface Props extends Readonly<Found> {
  readonly width: number;
  readonly height: number;
  /** The digit that selects it. */
  readonly number: number | undefined;
  readonly alone: boolean;
  readonly focused: boolean;
  readonly mood: Mood;
  readonly doing: string;
  readonly live: Live | undefined;
  readonly transcript: Transcript;
  /** The transcript's, which changes in place. */
  readonly version: number;
  /** Absent where no key would act on this pane. */
  readonly keymap: Keymap | undefined;
}

export const Pane = memo(function Pane(props: Props) {
  const { ticket, work, live, mood, focused, transcript } = props;
  const { width, height } = inner(props);
  const card = cardRows(props, { width, height }, props);
  const gated = ticket && ["verifying", "reviewing", "merging"].includes(ticket.stage);
  const track = gated ? gateTrack(ticket, mood === "working" ? (live ?? {}) : undefined) : "";
  const facts = [paneFacts(props, live, width), track].filter(Boolean);
  const head = facts.slice(0, height - card.length);
  const rule =
    card.length > 0 && !transcript.empty && height - head.length - card.length >= 3 ? [muted("─".repeat(width))] : [];
  const room = card.length > 0 && rule.length === 0 ? 0 : height - head.length - card.length - rule.length;
  const doing = oneLine(props.doing);
  const idle = card.length > 0 ? [] : wrap(muted(`No session yet: ${doing}.`), width);
  const session = transcript.empty ? idle : room > 0 ? transcript.tail.window(width, room) : [];
  const gap = Array<string>(rule.length > 0 ? room - session.length : 0).fill("");

  const number = props.number === undefined ? "" : `${muted(`[${props.number}]`)} `;
  // A narrow pane gives its top border to the name, and its bottom border to what it is doing.
  const narrow = width < 44;
  const note = narrow ? "" : clipDoing(doing, Math.max(Math.floor(width * 0.45), width - widthOf(nameOf(props)) - 8));
  const where = width >= 60 ? muted(oneLine(work.worktree ?? "")) : "";
  const name = clip(nameOf(props), width - widthOf(number + note) - 3 - (focused ? 2 : 0));
  const urgent = mood === "asks" || mood === "blocked";
  return (
    <Panel
      width={props.width}
      height={props.height}
      title={number + (focused ? selected(strong(` ${name} `)) : strong(name))}
      note={MOODS[mood].style(note)}
      foot={narrow ? MOODS[mood].style(clipDoing(doing, width - 1)) : where}
      border={urgent ? MOODS[mood].style : focused ? accent : muted}
      lines={[...head, ...session, ...gap, ...rule, ...card]}
    />
  );
});
