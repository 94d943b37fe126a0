// A task's trace as text, a piece at a time, so that a log of any size needs the same memory.

import type { RoomEvent } from "../../state/events.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Run, TaskId } from "../../state/run.ts";
import { splitTask, taskId } from "../../state/task.ts";
import { shorten } from "../../state/text.ts";
import { EventSpans, OTLP_CLOSING, OTLP_OPENING } from "../store/event-spans.ts";
import { oneLine } from "../terminal/sanitize.ts";
import { readConducts } from "./conduct.ts";
import { eventLine } from "./event-lines.ts";
import { scoreTicket } from "./score.ts";
import { latestWindow, readWindow, type TraceWindow, windowFrom } from "./trace-window.ts";
import { type StageRecord, Trajectory } from "./trajectory.ts";

const FORMATS = ["timeline", "jsonl", "otlp", "trajectory"];
const OUTPUT_LINES = 3;

export interface TraceOptions {
  task: TaskId;
  fromCheckpoint?: number;
  toEnd?: boolean;
  format: string;
}

type Batches = ReturnType<typeof readWindow>;

/** `dir` is the run's folder. */
export async function* traceText(dir: string, run: Run, options: TraceOptions): AsyncGenerator<string> {
  const { task, format, fromCheckpoint, toEnd } = options;
  if (!FORMATS.includes(format)) throw new Refusal(`There is no format "${format}" (${FORMATS.join(", ")} exist).`);
  let window: TraceWindow = {};
  if (fromCheckpoint !== undefined) window = await windowFrom(dir, task, fromCheckpoint);
  else if (format === "timeline") window = await latestWindow(dir, task);
  if (toEnd) window.to = undefined;
  const batches = readWindow(dir, task, window);
  if (format === "timeline") yield* timeline(batches, task, window);
  else if (format === "otlp") yield* otlp(batches, dir);
  else if (format === "trajectory") yield* trajectory(batches, dir, run);
  else for await (const { lines } of batches) yield `${lines.join("\n")}\n`;
}

async function* timeline(batches: Batches, task: TaskId, { from, to }: TraceWindow): AsyncGenerator<string> {
  const wholeFeature = splitTask(task).ticket === undefined;
  let start: number | undefined;
  for await (const { events } of batches) {
    let text = "";
    for (const event of events) {
      if (start === undefined) {
        start = event.ts;
        // A task's first event comes before its first step.
        const oldest = event.step > 0 ? "the oldest event that the log still holds" : "the start";
        const ends = `from ${from ? `checkpoint ${from.payload.number}` : oldest} to ${to ? `checkpoint ${to.payload.number}` : "the end"}`;
        text += `${oneLine(task)} · ${ends} · ${new Date(start).toISOString()}\n`;
      }
      const lead = `${clock(event.ts - start)} ${wholeFeature ? `${oneLine(event.task_id)} ` : ""}${indentOf(event)}`;
      // Changes are found while the model answers the next request, so they stand under a later step.
      const when = event.type === "file.change" ? ` (step ${event.step})` : "";
      text += `${lead}${eventLine(event)}${when}\n`;
      for (const line of failedOutput(event)) text += `${" ".repeat(lead.length + 2)}│ ${line}\n`;
    }
    yield text;
  }
  if (start === undefined)
    yield `The log holds no events of ${oneLine(task)}: it has had none, or they were rotated out.\n`;
}

function clock(ms: number): string {
  const tenths = Math.max(0, Math.floor(ms / 100));
  const seconds = Math.floor(tenths / 10);
  return `${String(Math.floor(seconds / 60)).padStart(3)}:${String(seconds % 60).padStart(2, "0")}.${tenths % 10}`;
}

function indentOf({ type }: RoomEvent): string {
  switch (type) {
    case "checkpoint":
      return "◆ ";
    case "tool.result":
    case "tool.timeout":
      return "      ";
    case "tool.call":
    case "file.change":
    case "queue.wait":
    case "retry":
    case "step.end":
      return "    ";
    default:
      return "  ";
  }
}

function failedOutput(event: RoomEvent): string[] {
  if (event.type !== "tool.result" || event.payload.ok !== false) return [];
  const lines = event.payload.output.split("\n").filter((line) => line.trim() !== "");
  const whole = event.blobs?.output ? [`all of it: ${event.blobs.output}`] : [];
  return [...lines.slice(-OUTPUT_LINES), ...whole].map((line) => oneLine(shorten(line, 200)));
}

async function* otlp(batches: Batches, dir: string): AsyncGenerator<string> {
  const spans = new EventSpans(dir);
  let comma = "";
  const listed = (some: string[]) => {
    if (some.length === 0) return "";
    const text = comma + some.join(",");
    comma = ",";
    return text;
  };
  yield OTLP_OPENING;
  for await (const { events } of batches) {
    const some: string[] = [];
    for (const event of events) some.push(...spans.add(event));
    yield listed(some);
  }
  yield `${listed(spans.finish())}${OTLP_CLOSING}\n`;
}

async function* trajectory(batches: Batches, dir: string, run: Run): AsyncGenerator<string> {
  const conducts = await readConducts(dir);
  const scores = new Map(
    run.tickets.map((ticket) => {
      const task = taskId(run.id, ticket.id);
      return [task, scoreTicket(run, ticket, conducts.of(task))];
    }),
  );
  const stages = new Trajectory((task) => scores.get(task));
  const line = (record: StageRecord | undefined) => (record ? `${JSON.stringify(record)}\n` : "");
  for await (const { events } of batches) yield events.map((event) => line(stages.add(event))).join("");
  yield stages.finish().map(line).join("");
}
