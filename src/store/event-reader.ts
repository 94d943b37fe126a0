// Reads a feature's log back, oldest first, across its rotated files. Light to import, and safe beside a live room.

import { closeSync, fstatSync, openSync, read, readSync } from "node:fs";
import { join } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { promisify } from "node:util";
import type { RoomEvent } from "../../state/events.ts";
import { codeOf } from "../../state/refusal.ts";
import type { TaskId } from "../../state/run.ts";
import { namesIn } from "../workspace/small-files.ts";

export const LOG_FILE = "events.jsonl";

export interface EventFilter {
  /** That task alone: a feature's id means its planning. */
  task?: TaskId;
  /** From this time on. */
  since?: number;
  types?: readonly RoomEvent["type"][];
}

/** Undefined for a line that a crash tore, or that is no event. */
export function parseEvent(line: string): RoomEvent | undefined {
  try {
    const event = JSON.parse(line);
    const stamped = Number.isFinite(event.ts) && typeof event.task_id === "string" && typeof event.type === "string";
    return stamped && (event.payload || event.type.startsWith("custom.")) ? event : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Opens every file of the log, newest first. Rotation only ever moves a file to a higher number, so in this order
 * one that happens meanwhile can show a file twice but cannot hide one.
 */
function openFiles(dir: string): { fd: number; size: number; mtimeMs: number }[] {
  const numbers = namesIn(dir).map((name) => /^events\.jsonl\.(\d{1,3})$/.exec(name)?.[1]);
  const last = Math.max(0, ...numbers.map((number) => Number(number ?? 0))) + 1;
  const files = new Map<number, { fd: number; size: number; mtimeMs: number }>();
  for (let number = 0; number <= last; number++) {
    try {
      const fd = openSync(join(dir, number === 0 ? LOG_FILE : `${LOG_FILE}.${number}`), "r");
      const { ino, size, mtimeMs } = fstatSync(fd);
      if (files.has(ino)) closeSync(fd);
      else files.set(ino, { fd, size, mtimeMs });
    } catch (error) {
      if (codeOf(error) === "ENOENT") continue;
      for (const { fd } of files.values()) closeSync(fd);
      throw error;
    }
  }
  return [...files.values()];
}

/** The events in about the last `bytes` of the log. */
export function readTail(dir: string, bytes: number): RoomEvent[] {
  const files = openFiles(dir);
  try {
    let left = bytes;
    const texts = files.map(({ fd, size }) => {
      const buffer = Buffer.alloc(Math.min(size, left));
      left -= readSync(fd, buffer, 0, buffer.length, size - buffer.length);
      return buffer.toString();
    });
    return texts.reverse().flatMap((text) => text.split("\n").flatMap((line) => parseEvent(line) ?? []));
  } finally {
    for (const { fd } of files) closeSync(fd);
  }
}

/** The log as it stood at the first read, in batches. `lines[i]` is `events[i]` as stored. */
export async function* readLog(
  dir: string,
  { task, since = 0, types }: EventFilter = {},
): AsyncGenerator<{ events: RoomEvent[]; lines: string[] }> {
  // Looking for the text first spares most of the parsing.
  const taskText = task === undefined ? "" : JSON.stringify(task);
  const typeText = types && new RegExp(`"(?:${types.join("|")})"`);
  const files = openFiles(dir).reverse();
  try {
    for (const { fd, size, mtimeMs } of files) {
      // Some file systems keep times only to the second or two.
      if (size === 0 || mtimeMs + 2000 < since) continue;
      for await (const batch of linesOf(fd, size)) {
        const events: RoomEvent[] = [];
        const lines: string[] = [];
        for (const line of batch) {
          if (!line.includes(taskText) || typeText?.test(line) === false) continue;
          const event = parseEvent(line);
          if (!event || event.ts < since || (task !== undefined && event.task_id !== task)) continue;
          if (types && !types.includes(event.type)) continue;
          events.push(event);
          lines.push(line);
        }
        if (events.length > 0) yield { events, lines };
      }
    }
  } finally {
    for (const { fd } of files) closeSync(fd);
  }
}

export async function* readEvents(dir: string, filter?: EventFilter): AsyncGenerator<RoomEvent[]> {
  for await (const { events } of readLog(dir, filter)) yield events;
}

/** Lines by the batch: a promise for each line, as `readline` gives them, costs more than parsing it. */
async function* linesOf(fd: number, size: number): AsyncGenerator<string[]> {
  const decoder = new StringDecoder();
  const buffer = Buffer.allocUnsafe(64 * 1024);
  let rest = "";
  for (let at = 0; at < size; ) {
    const { bytesRead } = await promisify(read)(fd, buffer, 0, Math.min(buffer.length, size - at), at);
    if (bytesRead === 0) break;
    at += bytesRead;
    const lines = decoder.write(buffer.subarray(0, bytesRead)).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield lines;
  }
  yield [rest];
}
