// Which tasks get a pane, and how the panes share the space.
import type { Size } from "../../src/terminal/device.ts";
import type { Run, TaskId } from "../../state/run.ts";
import { isLive } from "../../state/stages.ts";
import { taskId } from "../../state/task.ts";
import type { RoomView } from "../../state/view.ts";

const SMALLEST: Size = { width: 38, height: 7 };
/** Columns to a row, in a pane that looks right. */
const SHAPE = 4;

/** The tasks that are at work or need the person, in an order that holds still. */
export function panesOf(view: RoomView, run: Run): TaskId[] {
  const asking = new Set(run.decisions.map(({ task }) => task));
  const tickets = run.tickets
    .filter((ticket) => isLive(ticket) || (asking.size > 0 && asking.has(taskId(run.id, ticket.id))))
    .map((ticket) => taskId(run.id, ticket.id));
  const own = run.stage !== "implementing" && run.stage !== "blocked";
  return own || asking.has(run.id) || view.live[run.id]?.activity ? [run.id, ...tickets] : tickets;
}

export interface Tile extends Size {
  x: number;
  y: number;
}

const most = ({ width, height }: Size) => ({
  columns: Math.max(1, Math.floor(width / SMALLEST.width)),
  rows: Math.max(1, Math.floor(height / SMALLEST.height)),
});

export const panesPerPage = (area: Size) => most(area).columns * most(area).rows;

/** Where the `index`th of `parts` equal shares of `length` begins. */
const edge = (length: number, parts: number, index: number) => Math.floor((length * index) / parts);

/** Covers `area` with `count` tiles, row by row. Those of a last row that is not full are wider. */
export function tile(count: number, area: Size): Tile[][] {
  const fewest = Math.ceil(count / most(area).rows);
  const score = (columns: number) => Math.min(area.width / columns / SHAPE, area.height / Math.ceil(count / columns));
  let columns = fewest;
  for (let more = fewest + 1; more <= Math.min(count, most(area).columns); more++) {
    if (score(more) > score(columns)) columns = more;
  }
  const rows = Math.ceil(count / columns);
  return Array.from({ length: rows }, (_, row) => {
    const across = Math.min(columns, count - row * columns);
    const y = edge(area.height, rows, row);
    return Array.from({ length: across }, (_, column) => {
      const x = edge(area.width, across, column);
      return { x, y, width: edge(area.width, across, column + 1) - x, height: edge(area.height, rows, row + 1) - y };
    });
  });
}
