// Writes a run to run.json and to its copy, so that a crash at any moment leaves the old state or the new.

import { randomBytes } from "node:crypto";
import { constants, readdirSync, rmSync, statSync } from "node:fs";
import { rename } from "node:fs/promises";
import { join } from "node:path";
import type { Adapter } from "lowdb";
import { deltaOf } from "../../state/delta.ts";
import type { Run, Ticket } from "../../state/run.ts";
import { writeSynced } from "./private-file.ts";
import { changesFile, type RunFile } from "./run-changes.ts";
import { RUN_COPY, RUN_FILE } from "./runs.ts";

/** Up to here, writing it whole costs little more than adding a line. */
const LARGE_RUN_BYTES = 256 * 1024;

const ticketLines = new WeakMap<Ticket, Buffer>();

/** A ticket a line. An unchanged ticket is the same object, so only what changed is serialised again. */
function serialise({ tickets, ...rest }: RunFile): Buffer {
  const lines = tickets.map((ticket, index) => {
    const line = ticketLines.get(ticket) ?? Buffer.from(`,\n${JSON.stringify(ticket)}`);
    ticketLines.set(ticket, line);
    return index === 0 ? line.subarray(1) : line;
  });
  return Buffer.concat([
    Buffer.from(`${JSON.stringify(rest).slice(0, -1)},"tickets":[`),
    ...lines,
    Buffer.from("\n]}\n"),
  ]);
}

/** Changes with any write to the file, and survives a rename. */
function stampOf(path: string): string | undefined {
  const found = statSync(path, { throwIfNoEntry: false });
  return found && `${found.ino} ${found.size} ${found.mtimeMs}`;
}

/** lowdb's own file adapter never syncs, so a power cut could leave an empty file. */
export class SyncedFiles implements Adapter<Run> {
  private readonly main: string;
  private readonly files: string[];
  private ours: string | undefined;
  /** The files' logs: the run that they lead to, and how many more bytes they take before it is written whole. */
  private log: { id: string; run: Run; room: number } | undefined;
  /** From now on, the run is written whole. */
  closing = false;

  constructor(
    private readonly dir: string,
    private readonly first: Run,
    private readonly onForeign: () => void,
  ) {
    this.main = join(dir, RUN_FILE);
    this.files = [this.main, join(dir, RUN_COPY)];
    this.ours = stampOf(this.main);
  }

  get hasLog(): boolean {
    return this.log !== undefined;
  }

  async read(): Promise<Run> {
    return this.first;
  }

  async write(run: Run): Promise<void> {
    const { log } = this;
    // After a failure the logs may end in anything, so the next write is a whole one.
    this.log = undefined;
    if (!log || log.room < 0 || !this.mayLog(run) || stampOf(this.main) !== this.ours) return this.writeWhole(run);
    const delta = deltaOf(log.run, run);
    const line = Buffer.from(delta ? `${JSON.stringify(delta)}\n` : "");
    // Not made if it is gone: its earlier lines would be missing.
    const append = constants.O_WRONLY | constants.O_APPEND;
    const results = await Promise.allSettled(
      this.files.map((file) => writeSynced(changesFile(file, log.id), append, line)),
    );
    if (results.some(({ status }) => status === "rejected")) return this.writeWhole(run);
    this.log = { id: log.id, run, room: log.room - line.length };
  }

  private mayLog(run: Run): boolean {
    return !this.closing && run.stage !== "accepted";
  }

  private async writeWhole(run: Run): Promise<void> {
    const { dir, main, files } = this;
    const plain = serialise(run);
    const id = plain.length > LARGE_RUN_BYTES && this.mayLog(run) ? randomBytes(4).toString("hex") : undefined;
    const bytes = id ? serialise({ ...run, changes: id }) : plain;
    const logs = id ? files.map((file) => changesFile(file, id)) : [];
    await Promise.all([
      ...files.map((file) => writeSynced(`${file}.tmp`, "w", bytes)),
      ...logs.map((file) => writeSynced(file, "w")),
    ]);
    if (id) await writeSynced(dir, "r");
    if (stampOf(main) !== this.ours) this.onForeign();
    const stamp = stampOf(`${main}.tmp`);
    for (const file of files) {
      await rename(`${file}.tmp`, file);
      this.ours = stamp;
    }
    await writeSynced(dir, "r");
    if (id) this.log = { id, run, room: bytes.length / 2 };
    for (const path of readdirSync(dir).map((name) => join(dir, name))) {
      if (path.endsWith(".changes") && !logs.includes(path)) rmSync(path, { force: true });
    }
  }
}
