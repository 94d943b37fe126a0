// One feature's run.json: changed in memory at once, and shown only when it is safely on disk.
import { existsSync, renameSync, statSync } from "node:fs";
import { open, rename } from "node:fs/promises";
import { join } from "node:path";
import { type Adapter, Low } from "lowdb";
import { messageOf, Refusal } from "../../state/refusal.ts";
import type { Run, Ticket } from "../../state/run.ts";
import { RUN_COPY, RUN_FILE } from "./runs.ts";

const ticketLines = new WeakMap<Ticket, Buffer>();

/** A ticket a line. An unchanged ticket is the same object, so only what changed is serialised again. */
function serialise({ tickets, ...rest }: Run): Buffer {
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

async function writeSynced(path: string, flags: string, bytes?: Buffer): Promise<void> {
  const handle = await open(path, flags, 0o600);
  try {
    if (bytes) await handle.writeFile(bytes);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Changes with any write to the file, and survives a rename. */
function stampOf(path: string): string | undefined {
  const found = statSync(path, { throwIfNoEntry: false });
  return found && `${found.ino} ${found.size} ${found.mtimeMs}`;
}

function mendFor(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === "ENOSPC" || code === "EDQUOT") return "the disk is full. Free some space, then resume";
  if (code === "ENOENT") return "its folder is gone. If the repository has moved, resume in its new place";
  return `${messageOf(error)}. Mend that, then resume`;
}

/** lowdb's own file adapter never syncs, so a power cut could leave an empty file. */
function syncedFile(dir: string, run: Run, onForeign: () => void): Adapter<Run> {
  const main = join(dir, RUN_FILE);
  const files = [main, join(dir, RUN_COPY)];
  let ours = stampOf(main);
  return {
    read: async () => run,
    async write(data) {
      const bytes = serialise(data);
      await Promise.all(files.map((file) => writeSynced(`${file}.tmp`, "w", bytes)));
      if (stampOf(main) !== ours) onForeign();
      const stamp = stampOf(`${main}.tmp`);
      for (const file of files) {
        await rename(`${file}.tmp`, file);
        ours = stamp;
      }
      await writeSynced(dir, "r");
    },
  };
}

export class RunStore {
  /** What is on disk. */
  stored: Run;
  private readonly db: Low<Run>;
  private writing: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;

  constructor(
    private readonly dir: string,
    run: Run,
    /** Hears the new name of a run.json that something else wrote to, which is never overwritten. */
    onSetAside: (aside: string) => void,
  ) {
    this.stored = run;
    const onForeign = () => {
      const aside = this.setAsideDamaged();
      if (aside) onSetAside(aside);
    };
    this.db = new Low(syncedFile(dir, run, onForeign), run);
  }

  /** With every change so far, stored or not. */
  get latest(): Run {
    return this.db.data;
  }

  /** Resolves once `run` is on disk. Changes that arrive during a write share the next one. */
  save(run: Run): Promise<void> {
    this.db.data = run;
    this.next ??= this.writing.then(async () => {
      this.next = undefined;
      const saving = this.db.data;
      try {
        await this.db.write();
        this.stored = saving;
      } catch (error) {
        // Changes made meanwhile rest on the one that failed, so they fail with it.
        this.db.data = this.stored;
        this.next = undefined;
        this.writing = Promise.resolve();
        throw new Refusal(`Could not save ${join(this.dir, RUN_FILE)}: ${mendFor(error)}. No work was lost.`);
      }
    });
    this.writing = this.next;
    return this.next;
  }

  /** Resolves when no write is under way. */
  settled(): Promise<void> {
    return this.writing.catch(() => {});
  }

  /** Moves a damaged run.json out of the way of the next write, and gives its new name. */
  setAsideDamaged(): string | undefined {
    const file = join(this.dir, RUN_FILE);
    const aside = join(this.dir, `run.damaged-${Date.now()}.json`);
    if (!existsSync(file)) return undefined;
    renameSync(file, aside);
    return aside;
  }
}
