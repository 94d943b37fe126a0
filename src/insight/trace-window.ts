// Reads the part of a log that lies between checkpoints.
import type { EventOf, RoomEvent } from "../../state/events.ts";
import { Refusal } from "../../state/refusal.ts";
import type { TaskId } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import { readEvents, readLog } from "../store/event-reader.ts";

type Checkpoint = EventOf<"checkpoint">;

/** Both ends are included, and an absent one is the log's own. */
export interface TraceWindow {
  from?: Checkpoint;
  to?: Checkpoint;
}

/** A feature's trace holds its planning and all its tickets. */
const filterFor = (task: TaskId) => (splitTask(task).ticket === undefined ? {} : { task });

/** From the third-last checkpoint on, where the cause of a failure usually lies; all of it when there are fewer. */
export async function latestWindow(dir: string, task: TaskId): Promise<TraceWindow> {
  let last: RoomEvent[] = [];
  for await (const events of readEvents(dir, { ...filterFor(task), types: ["checkpoint"] })) {
    last = [...last, ...events].slice(-3);
  }
  const from = last.at(-3);
  return from?.type === "checkpoint" ? { from } : {};
}

/** From one of a task's checkpoints to its next. 0 is the task's start. */
export async function windowFrom(dir: string, task: TaskId, number: number): Promise<TraceWindow> {
  let window: TraceWindow = {};
  let known: [first: number, last: number] | undefined;
  for await (const events of readEvents(dir, { task, types: ["checkpoint"] })) {
    for (const event of events) {
      if (event.type !== "checkpoint") continue;
      known = [known?.[0] ?? event.payload.number, event.payload.number];
      if (event.payload.number === number) window = { from: event };
      else if (window.from || number === 0) window.to ??= event;
    }
  }
  if (window.from || number === 0) return window;
  const hint = known ? `it has ${known[0]} to ${known[1]}` : "it has none; leave out --from-checkpoint";
  throw new Refusal(`There is no checkpoint ${number} in the log of ${task} (${hint}).`);
}

export async function* readWindow(dir: string, task: TaskId, { from, to }: TraceWindow): ReturnType<typeof readLog> {
  const indexOf = (events: RoomEvent[], { ts, task_id, payload }: Checkpoint) =>
    events.findIndex(
      (e) => e.type === "checkpoint" && e.ts === ts && e.task_id === task_id && e.payload.number === payload.number,
    );
  let awaited = from;
  for await (const { events, lines } of readLog(dir, filterFor(task))) {
    const first = awaited ? indexOf(events, awaited) : 0;
    if (first < 0) continue;
    awaited = undefined;
    const end = (to ? indexOf(events, to) + 1 : 0) || undefined;
    yield { events: events.slice(first, end), lines: lines.slice(first, end) };
    if (end !== undefined) return;
  }
}
