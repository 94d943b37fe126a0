// Where each task's time went, in a fixed number of cells that widen as the feature goes on.
import type { TaskId } from "../../state/run.ts";
import { TIME_KINDS, type TimeKind, type Timeline } from "../../state/telemetry.ts";

const CELLS = 240;
const KINDS = TIME_KINDS.length;
const REMEMBERED_SPANS = 256;

interface Lane {
  /** Milliseconds, by cell and then by kind. */
  cells: Float32Array;
  /** The spans already counted, in order and apart. */
  counted: [from: number, to: number][];
}

export class TimeLanes {
  private from: number | undefined;
  private to = 0;
  private cellMs = 10;
  private readonly lanes = new Map<TaskId, Lane>();

  /** Widens the timeline to hold this moment. */
  reach(ts: number): void {
    this.from ??= ts;
    this.to = Math.max(this.to, ts);
    while (this.to - this.from >= CELLS * this.cellMs) {
      this.cellMs *= 2;
      for (const lane of this.lanes.values()) {
        const wider = new Float32Array(CELLS * KINDS);
        lane.cells.forEach((ms, index) => {
          const at = Math.floor(index / KINDS / 2) * KINDS + (index % KINDS);
          wider[at] = (wider[at] ?? 0) + ms;
        });
        lane.cells = wider;
      }
    }
  }

  /**
   * Counts what is not yet counted of a span, and gives its length. What ends first is counted first, so a tool's
   * time leaves out the person it waited for, and the review gate's leaves out the reviewer's steps.
   */
  count(task: TaskId, kind: TimeKind, from: number, to: number): number {
    if (!(to > from)) return 0;
    const lane = this.laneOf(task);
    const { counted } = lane;
    let first = counted.length;
    while ((counted[first - 1]?.[1] ?? Number.NEGATIVE_INFINITY) >= from) first--;
    const joined: [number, number] = [Math.min(from, counted[first]?.[0] ?? from), to];
    let ms = 0;
    let at = from;
    let last = first;
    for (let span = counted[last]; span && span[0] <= to; span = counted[++last]) {
      ms += this.paint(lane, kind, at, span[0]);
      at = span[1];
      joined[1] = Math.max(to, at);
    }
    counted.splice(first, last - first, joined);
    const [oldest, next] = counted;
    if (counted.length > REMEMBERED_SPANS && oldest && next) {
      next[0] = oldest[0];
      counted.shift();
    }
    return ms + this.paint(lane, kind, at, to);
  }

  /** The time from `from` to the latest event that is not counted for the task. */
  idleSince(task: TaskId, from: number): number {
    const spans = this.lanes.get(task)?.counted ?? [];
    return spans.reduce((ms, [start, end]) => ms - Math.max(0, end - Math.max(start, from)), this.to - from);
  }

  /** `waiting` has the tasks that still wait for a person, and since when. */
  timeline(waiting: ReadonlyMap<TaskId, number>): Timeline {
    const { from = 0, to, cellMs } = this;
    const length = Math.max(1, Math.ceil((to - from) / cellMs));
    for (const task of waiting.keys()) this.laneOf(task);
    const lanes = [...this.lanes].map(([task, lane]) => ({
      task,
      cells: Array.from({ length }, (_, cell): TimeKind | null => {
        const times = lane.cells.subarray(cell * KINDS, (cell + 1) * KINDS);
        const most = Math.max(...times);
        if (most > 0) return TIME_KINDS[times.indexOf(most)] ?? null;
        return from + (cell + 1) * cellMs > (waiting.get(task) ?? Number.POSITIVE_INFINITY) ? "person" : null;
      }),
    }));
    return { from, to, cellMs, lanes: lanes.sort((a, b) => a.task.localeCompare(b.task, "en", { numeric: true })) };
  }

  private laneOf(task: TaskId): Lane {
    const lane = this.lanes.get(task) ?? { cells: new Float32Array(CELLS * KINDS), counted: [] };
    this.lanes.set(task, lane);
    return lane;
  }

  private paint({ cells }: Lane, kind: TimeKind, from: number, to: number): number {
    if (to <= from) return 0;
    const start = Math.max(0, from - (this.from ?? 0));
    const end = to - (this.from ?? 0);
    for (let cell = Math.floor(start / this.cellMs); cell < CELLS && cell * this.cellMs < end; cell++) {
      const at = cell * KINDS + TIME_KINDS.indexOf(kind);
      cells[at] = (cells[at] ?? 0) + Math.min(end, (cell + 1) * this.cellMs) - Math.max(start, cell * this.cellMs);
    }
    return to - from;
  }
}
