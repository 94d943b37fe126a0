// The lines under the header: what stands in the way, what was interrupted, and what happened meanwhile.
import { clip, wrap } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { bad, muted, special, strong } from "../../src/terminal/style.ts";
import { formatCount } from "../../state/amounts.ts";
import type { TaskId } from "../../state/run.ts";
import { interrupted } from "../../state/schedule.ts";
import type { Answers, RoomView } from "../../state/view.ts";
import type { Desk } from "../desk.ts";
import { clockTime } from "../tasks.ts";
import { HINT_GAP, hint } from "./hint.ts";
import { panelRows } from "./panel.tsx";

const RECAP_LINES = 4;
const PROBLEM_LINES = 6;

let last: { view: RoomView; tasks: TaskId[] } | undefined;

export function interruptedTasks(view: RoomView): TaskId[] {
  if (last?.view.runs !== view.runs || last.view.active !== view.active) {
    last = { view, tasks: Object.values(view.runs).flatMap((run) => interrupted(run, view.active)) };
  }
  return last.tasks;
}

export const recapLine = ({ ts, task, text }: Answers["recap"][number]) =>
  `${muted(clockTime(ts))} ${strong(oneLine(task))} ${oneLine(text)}`;

export function bannerRows({ view, recap, keymap, link }: Desk, width: number): string[] {
  const problems = view.problems.flatMap((problem) => wrap(` ${bad(`✗ ${oneLine(problem)}`)}`, width - 1, 3));
  const rows = problems.slice(0, PROBLEM_LINES);
  const stopped = interruptedTasks(view);
  if (stopped.length > 0) {
    const key = link.readOnly ? "" : `  ${hint(keymap.main("resume"), "resume")}`;
    const what = `‖ ${formatCount(stopped.length, "task")} interrupted: ${oneLine(stopped.slice(0, 40).join(", "))}`;
    rows.push(clip(` ${special(clip(what, width - 14))}${key}`, width));
  }
  if (recap.shown) {
    const lines = recap.lines.slice(-RECAP_LINES).map(recapLine);
    const keys = [hint(keymap.main("recap"), `all ${recap.lines.length}`), hint(keymap.main("back"), "close")];
    const title = strong("While you were away");
    rows.push(...panelRows({ width, height: lines.length + 2, title, note: keys.join(HINT_GAP), lines }));
  }
  return rows;
}
