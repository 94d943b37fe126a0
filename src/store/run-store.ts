// One feature's run.json: changed in memory at once, and shown only when it is safely on disk.
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { Low } from "lowdb";
import { messageOf, Refusal } from "../../state/refusal.ts";
import type { Run } from "../../state/run.ts";
import { Lull } from "./lull.ts";
import { SyncedFiles } from "./run-files.ts";
import { RUN_FILE } from "./runs.ts";

function mendFor(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === "ENOSPC" || code === "EDQUOT") return "the disk is full. Free some space, then resume";
  if (code === "ENOENT") return "its folder is gone. If the repository has moved, resume in its new place";
  return `${messageOf(error)}. Mend that, then resume`;
}

export interface Pace {
  /** Nobody waits for it, so the write begins after a lull, or with the next change that cannot wait. */
  unhurried?: boolean;
}

export class RunStore {
  /** What is on disk. */
  stored: Run;
  private readonly files: SyncedFiles;
  private readonly db: Low<Run>;
  private readonly lull = new Lull();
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
    this.files = new SyncedFiles(dir, run, onForeign);
    this.db = new Low(this.files, run);
  }

  /** With every change so far, stored or not. */
  get latest(): Run {
    return this.db.data;
  }

  /** Resolves once `run` is on disk. Changes that arrive during a write share the next one. */
  save(run: Run, { unhurried }: Pace = {}): Promise<void> {
    this.db.data = run;
    if (!unhurried) this.lull.end();
    this.next ??= Promise.all([this.writing, unhurried && this.lull.wait()]).then(async () => {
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

  /** Resolves when no write is under way, and run.json holds the whole run if it can. */
  async close(): Promise<void> {
    this.lull.end();
    await this.writing.catch(() => {});
    this.files.closing = true;
    if (this.files.hasLog) await this.save(this.latest).catch(() => {});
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
