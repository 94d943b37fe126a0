// Appends lines to events.jsonl. Each reaches the kernel before `append` returns, and no file is held open.
import { appendFileSync, closeSync, fstatSync, ftruncateSync, openSync, readSync, writeSync } from "node:fs";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { createStream } from "rotating-file-stream";
import type { Observability } from "../../state/observability.ts";
import { LOG_FILE, parseEvent } from "./event-reader.ts";
import { makeSubfolder } from "./subfolder.ts";

/** Longer than any line that the log writes. */
export const LONGEST_LINE = 256 * 1024;
const BACKLOG_LIMIT = 4 * 1024 * 1024;

export function rotationOf({ sinks }: Observability) {
  const { max_size_mb = 256, keep = 10 } = sinks.find((sink) => sink.type === "file") ?? {};
  return { fileBytes: Math.ceil(max_size_mb * 1024 * 1024), keep };
}

export class FileSink {
  /** Of the newest file. Unknown at first and after a failure: then its end may be torn. */
  private size: number | undefined;
  /** Lines that the disk refused, kept for when it takes them again. */
  private readonly backlog: string[] = [];
  private backlogLength = 0;
  private rotation: Promise<void> | undefined;

  constructor(
    private readonly dir: string,
    private readonly settings: () => Observability,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  append(line: string): void {
    if (this.backlogLength < BACKLOG_LIMIT) {
      this.backlog.push(line);
      this.backlogLength += line.length;
    }
    this.flush();
  }

  async close(): Promise<void> {
    this.flush();
    await this.rotation;
  }

  private flush(): void {
    try {
      for (let line = this.backlog[0]; line !== undefined; line = this.backlog[0]) {
        this.size ??= this.mend();
        appendFileSync(join(this.dir, LOG_FILE), line, { mode: 0o600 });
        this.size += Buffer.byteLength(line);
        this.backlogLength -= line.length;
        this.backlog.shift();
        this.rotateIfFull(this.size);
      }
    } catch (error) {
      this.size = undefined;
      this.onFailure(error);
    }
  }

  /** Cuts off a last line that a crash or a full disk tore, which the next would be joined to. Gives the size. */
  private mend(): number {
    makeSubfolder(this.dir);
    const fd = openSync(join(this.dir, LOG_FILE), "a+", 0o600);
    try {
      const { size } = fstatSync(fd);
      const tail = Buffer.alloc(Math.min(size, LONGEST_LINE));
      readSync(fd, tail, 0, tail.length, size - tail.length);
      const torn = tail.subarray(tail.lastIndexOf("\n") + 1);
      if (torn.length === 0) return size;
      if (parseEvent(torn.toString())) return size + writeSync(fd, "\n");
      ftruncateSync(fd, size - torn.length);
      return size - torn.length;
    } finally {
      closeSync(fd);
    }
  }

  /**
   * The library rotates a full file as it opens it. Lines do not go through its stream, whose buffer a crash would
   * lose; those appended meanwhile land in order, before the rename or after it.
   */
  private rotateIfFull(size: number): void {
    const { fileBytes, keep } = rotationOf(this.settings());
    if (size < fileBytes || this.rotation) return;
    const stream = createStream(LOG_FILE, { path: this.dir, size: `${fileBytes}B`, rotate: keep, mode: 0o600 });
    this.rotation = finished(stream.end())
      .catch(this.onFailure)
      .finally(() => {
        this.rotation = undefined;
        this.size = undefined;
      });
  }
}
