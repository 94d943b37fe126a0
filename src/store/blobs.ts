// A run's blobs/: texts named by their content. Like the log that refers to them, the oldest go when there are too many.
import { existsSync, readFileSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "./digest.ts";
import { makeSubfolder } from "./subfolder.ts";

export const blobRef = (text: string) => `blobs/${digest(text)}.txt`;

/** A gate's output is evidence that the run itself refers to, so it is never removed. */
export const evidenceRef = (text: string) => `blobs/gate_${digest(text)}.txt`;

/** Undefined when there is no such blob, as when the disk was full. */
export function readBlob(dir: string, ref: string): string | undefined {
  const path = join(dir, ref);
  return /^blobs\/\w+\.txt$/.test(ref) && existsSync(path) ? readFileSync(path, "utf8") : undefined;
}

export class Blobs {
  /** What earlier rooms left is unknown, so the first blob has them counted. */
  private bytesSinceCount = Number.POSITIVE_INFINITY;
  private trimming = Promise.resolve();

  constructor(
    /** The run folder. */
    private readonly dir: string,
    private readonly limitBytes: () => number,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  write(ref: string, text: string): void {
    const path = join(this.dir, ref);
    if (existsSync(path)) {
      utimesSync(path, new Date(), new Date());
      return;
    }
    makeSubfolder(join(this.dir, "blobs"));
    // A blob that exists is never written again, so it must never exist in part.
    const partial = join(this.dir, "blobs", "partial");
    writeFileSync(partial, text, { mode: 0o600 });
    renameSync(partial, path);
    this.bytesSinceCount += Buffer.byteLength(text);
    if (this.bytesSinceCount < this.limitBytes() / 10) return;
    this.bytesSinceCount = 0;
    this.trimming = this.trimming.then(() => this.trim()).catch(this.onFailure);
  }

  close(): Promise<void> {
    return this.trimming;
  }

  /** Leaves a tenth of the limit free, for what comes before the next count. */
  private async trim(): Promise<void> {
    const folder = join(this.dir, "blobs");
    const blobs = [];
    for (const name of await readdir(folder)) {
      if (!/^[\da-f]+\.txt$/.test(name)) continue;
      const { size, mtimeMs } = await stat(join(folder, name));
      blobs.push({ name, size, mtimeMs });
    }
    let room = this.limitBytes() * 0.9;
    for (const { name, size } of blobs.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
      room -= size;
      if (room < 0) await rm(join(folder, name), { force: true });
    }
  }
}
