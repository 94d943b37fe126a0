// The left column: features, tickets, the selected task's facts, and the model queues.

import { Box } from "ink";
import { memo } from "react";
import type { Size } from "../../src/terminal/device.ts";
import { clip, clipStart, joinFitting } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { muted, strong } from "../../src/terminal/style.ts";
import { findTask, type Standing, standing } from "../../state/doing.ts";
import type { Run, TaskId } from "../../state/run.ts";
import type { RoomView } from "../../state/view.ts";
import { needsYou } from "../frame/header.tsx";
import { listRows, listTop } from "../frame/list.ts";
import { inner, Panel } from "../frame/panel.tsx";
import { clipDoing, factsOf, featuresOf, MOODS, markOf, nameOf } from "../tasks.ts";
import { ModelQueue, queueHeight } from "./model-queue.tsx";
import { linesOf, standingRow, TicketList } from "./ticket-list.tsx";

const TICKET_ROWS = 6;

/** The boxes' heights. The tickets get what the others leave, and the others give way to their first few. */
function heightsOf(view: RoomView, height: number) {
  const roomy = height >= 36;
  let spare = height - TICKET_ROWS - 2;
  const take = (rows: number) => {
    if (rows > spare) return 0;
    spare -= rows;
    return rows;
  };
  const count = Object.keys(view.runs).length;
  const queues = view.servers.map((server) => take(queueHeight(server, roomy ? 6 : 2)));
  const features = count > 1 ? take(2 + Math.min(count, roomy ? 6 : 2)) : 0;
  const facts = take(roomy ? 11 : 8) || take(5);
  return { features, tickets: spare + TICKET_ROWS + 2, facts, queues };
}

/** The task that a click on this row of the sidebar means. */
export function taskAt(view: RoomView, run: Run, selected: TaskId, height: number, y: number): TaskId | undefined {
  const heights = heightsOf(view, height);
  const inList = (tasks: TaskId[], chosen: TaskId, row: number, rows: number) =>
    row >= 0 && row < rows ? tasks[listTop(tasks.length, tasks.indexOf(chosen), rows) + row] : undefined;
  const features = featuresOf(view).map(({ id }) => id);
  const tickets = linesOf(run).map(({ task }) => task);
  return (
    inList(features, run.id, y - 1, heights.features - 2) ??
    inList(tickets, selected, y - heights.features - 1, heights.tickets - 2)
  );
}

interface Props extends Readonly<Size> {
  readonly view: RoomView;
  readonly run: Run;
  readonly selected: TaskId;
  readonly now: number;
}

function Features({ width, height, view, run, now }: Props) {
  const runs = featuresOf(view);
  const room = inner({ width, height });
  const row = ({ id, decisions }: Run) => {
    const state: Standing =
      decisions.length > 0 ? { mood: "asks", text: needsYou(decisions.length) } : standing(view, id, now);
    return standingRow(`${markOf(state.mood)} `, oneLine(id), state, room.width);
  };
  const lines = listRows(runs, runs.indexOf(run), room, row);
  const note = runs.length > room.height ? muted(`${runs.indexOf(run) + 1} of ${runs.length}`) : "";
  return <Panel width={width} height={height} title={strong("Features")} note={note} lines={lines} />;
}

function Facts({ width, height, view, selected, now }: Props) {
  const found = findTask(view, selected);
  if (!found) return null;
  const room = inner({ width, height }).width;
  const { mood, text } = standing(view, selected, now);
  const facts = factsOf(found, view.live[selected]).map(([name, value]) => {
    const cut = name === "worktree" || name === "branch" || name === "model" ? clipStart : clip;
    const shown = name === "used" ? joinFitting(value.split(" · "), " · ", room - 9) : cut(value, room - 9);
    return muted(name.padEnd(9)) + shown;
  });
  const lines = [MOODS[mood].style(clipDoing(oneLine(text), room)), ...facts];
  return <Panel width={width} height={height} title={strong(nameOf(found))} lines={lines} />;
}

export const Sidebar = memo(function Sidebar(props: Props) {
  const { width, view, run, now } = props;
  const heights = heightsOf(view, props.height);
  return (
    <Box flexDirection="column" width={width} flexShrink={0}>
      {heights.features > 0 && <Features {...props} height={heights.features} />}
      <TicketList {...props} height={heights.tickets} />
      {heights.facts > 0 && <Facts {...props} height={heights.facts} />}
      {view.servers.map((server, index) => (
        <ModelQueue
          key={server.provider}
          width={width}
          height={heights.queues[index] ?? 0}
          server={server}
          feature={run.id}
          now={now}
        />
      ))}
    </Box>
  );
});
