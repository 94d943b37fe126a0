// Knows which steps and tool calls have begun and not ended, so that those a crash cut short can be ended.

import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type EventOf, INTERRUPTED, noTokens, type RoomEvent } from "../../state/events.ts";
import { readIfThere } from "../workspace/small-files.ts";
import { parseEvent, readTail } from "./event-reader.ts";
import { LONGEST_LINE } from "./file-sink.ts";

/** What is open is noted in a file of its own this often, so that recovery reads only the log's tail. */
const NOTE_EVERY_BYTES = 256 * 1024;
const NOTE_FILE = "events.open";

/** The same for the event that begins a step or a tool call and the one that ends it. */
export function pairKey(event: RoomEvent): string | undefined {
  switch (event.type) {
    case "step.begin":
    case "step.end":
      return `${event.task_id}\n${event.payload.node}\n${event.step}`;
    case "tool.call":
    case "tool.result":
    case "tool.timeout":
      return `${event.task_id}\n${event.payload.node}\n\n${event.payload.id}`;
    default:
      return undefined;
  }
}

export class EventPairs {
  private readonly open = new Map<string, EventOf<"step.begin" | "tool.call">>();
  /** How far the log on disk has run past its note is unknown, so the first event notes afresh. */
  private bytesSinceNote = NOTE_EVERY_BYTES;

  constructor(private readonly dir: string) {}

  /** The ends that the log on disk lacks, dated at its last sign of life; a tool's comes before its step's. */
  missingEnds(): RoomEvent[] {
    const noted = readIfThere(join(this.dir, NOTE_FILE))?.split("\n") ?? [];
    const tail = readTail(this.dir, NOTE_EVERY_BYTES + LONGEST_LINE);
    if (tail.length === 0) return [];
    // The tail begins before the note was made, and so has the last word on all that it mentions.
    for (const event of [...noted.flatMap((line) => parseEvent(line) ?? []), ...tail]) this.follow(event);
    const lastTs = tail.at(-1)?.ts ?? 0;
    return [...this.open.values()]
      .sort((a, b) => Number(a.type === "step.begin") - Number(b.type === "step.begin"))
      .map((begin) => endOf(begin, Math.max(lastTs, begin.ts)));
  }

  /** Call with each event once it is in the log. */
  add(event: RoomEvent, bytes: number): void {
    this.follow(event);
    this.bytesSinceNote += bytes;
    if (this.bytesSinceNote < NOTE_EVERY_BYTES) return;
    const path = join(this.dir, NOTE_FILE);
    const lines = [...this.open.values()].map((begin) => `${JSON.stringify(begin)}\n`);
    writeFileSync(`${path}.partial`, lines.join(""), { mode: 0o600 });
    renameSync(`${path}.partial`, path);
    this.bytesSinceNote = 0;
  }

  private follow(event: RoomEvent): void {
    const key = pairKey(event);
    if (key === undefined) return;
    if (event.type === "step.begin" || event.type === "tool.call") this.open.set(key, event);
    else this.open.delete(key);
  }
}

function endOf(begin: EventOf<"step.begin" | "tool.call">, ts: number): RoomEvent {
  const stamp = { ts, task_id: begin.task_id, step: begin.step };
  const ms = ts - begin.ts;
  if (begin.type === "tool.call") {
    const { node, id, tool } = begin.payload;
    const output = "Interrupted: the room stopped before this call ended.";
    return { ...stamp, type: "tool.result", payload: { node, id, tool, ok: false, stopped: true, ms, output } };
  }
  const unknown = { modelMs: 0, queueMs: 0, tokens: noTokens(), usd: 0, context: { tokens: 0, window: 0 } };
  return { ...stamp, type: "step.end", payload: { ...begin.payload, ms, stop: INTERRUPTED, ...unknown } };
}
