// A feature's tickets in the order of its graph: those that can run together are bracketed.
import { memo } from "react";
import { widthOf } from "../../src/terminal/cells.ts";
import { clip, spread } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent, muted, plain, strong } from "../../src/terminal/style.ts";
import { type Situation, type Standing, standing } from "../../state/doing.ts";
import { criticalPath, waves } from "../../state/graph.ts";
import type { Run, TaskId, Ticket } from "../../state/run.ts";
import { isSettled } from "../../state/stages.ts";
import { taskId } from "../../state/task.ts";
import { listRows } from "../frame/list.ts";
import { inner, Panel } from "../frame/panel.tsx";
import { clipDoing, MOODS, markOf, nameOf } from "../tasks.ts";

interface Line {
  task: TaskId;
  ticket: Ticket | undefined;
  bracket: string;
  critical: boolean;
}

const graphs = new WeakMap<Run["tickets"], Line[]>();

/** The feature's own task, then its tickets wave by wave. */
export function linesOf(run: Run): Line[] {
  const known = graphs.get(run.tickets);
  if (known?.[0]?.task === run.id) return known;
  const order = new Map(run.tickets.map((ticket, index) => [ticket.id, index]));
  const path = criticalPath(run.tickets.filter((ticket) => !isSettled(ticket)));
  const critical = new Set(path.length > 1 ? path : []);
  const tickets = waves(run.tickets).flatMap((wave) =>
    wave
      .toSorted((a, b) => (order.get(a) ?? 0) - (order.get(b) ?? 0))
      .map((id, index) => ({
        task: taskId(run.id, id),
        ticket: run.tickets[order.get(id) ?? 0],
        bracket: wave.length === 1 ? " " : index === 0 ? "╭" : index === wave.length - 1 ? "╰" : "├",
        critical: critical.has(id),
      })),
  );
  const lines = [{ task: run.id, ticket: undefined, bracket: "", critical: false }, ...tickets];
  graphs.set(run.tickets, lines);
  return lines;
}

const SHORT: Record<string, string> = {
  approval: "unapproved",
  "a decision": "waits for you",
  "a free job": "no free job",
  "the checks": "base check",
};

/** A name and what it is doing, each cut fairly when both do not fit. */
export function standingRow(lead: string, name: string, { mood, text }: Standing, width: number, badge = ""): string {
  const room = width - widthOf(lead + badge);
  const said = oneLine(text)
    .replace(/^waits for (\S*\d.*)/, (_, ids: string) => `waits ${ids.replaceAll(",", "")}`)
    .replace(/^waits for (approval|a decision|a free job|the checks).*/, (_, what: string) => SHORT[what] ?? "")
    .replace(/^blocked: .*/, "blocked");
  const left = room - widthOf(name) - 1;
  // Why a ticket waits is said nowhere else. The others have a pane for that, or nothing more to say than their mark.
  const least = mood === "waiting" || mood === "ready" || room >= 30 ? Math.ceil(room / 2) : 0;
  const note = widthOf(said) <= left || least > 0 ? clipDoing(said, Math.max(left, least)) : "";
  const quiet = mood === "done" || mood === "dropped" ? muted : plain;
  const urgent = mood === "asks" || mood === "blocked" || mood === "stopped";
  const named = lead + quiet(clip(name, room - (note ? widthOf(note) + 1 : 0))) + badge;
  return spread(named, (urgent ? MOODS[mood].style : muted)(note), width);
}

interface Props {
  readonly width: number;
  readonly height: number;
  readonly view: Situation;
  readonly run: Run;
  readonly selected: TaskId;
  readonly now: number;
}

export const TicketList = memo(function TicketList({ width, height, view, run, selected, now }: Props) {
  const lines = linesOf(run);
  const room = inner({ width, height });
  const index = lines.findIndex(({ task }) => task === selected);
  const row = ({ task, ticket, bracket, critical }: Line) => {
    const state = standing(view, task, now);
    const lead = `${markOf(state.mood)} ${ticket ? `${muted(bracket)} ` : ""}`;
    const name = nameOf({ run, ticket });
    return standingRow(lead, ticket ? name : strong(name), state, room.width, critical ? accent(" ◆") : "");
  };
  const note = lines.length > room.height ? muted(`${index} of ${lines.length - 1}`) : "";
  const foot = lines.some(({ critical }) => critical) ? muted("◆ critical path") : "";
  const rows = listRows(lines, index, room, row);
  return <Panel width={width} height={height} title={strong("Tickets")} note={note} foot={foot} lines={rows} />;
});
