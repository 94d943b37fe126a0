// A task's transcript: its end in memory for the panes, and all of it on disk for scrolling back.
import type { TaskId } from "../../state/run.ts";
import type { Entry, EntryChange } from "../../state/transcript.ts";
import { taskFile } from "./journal.ts";
import { appendRecords, readRecords } from "./json-lines.ts";

const TAIL_ENTRIES = 60;
/** Of a tool's output, only the end is kept. */
const OUTPUT_CHARS = 64 * 1024;

export class Transcript {
  private readonly path: string;
  private readonly recent = new Map<string, Entry>();
  private readonly unsaved = new Set<string>();

  constructor(
    runDir: string,
    task: TaskId,
    private readonly mask: (text: string) => string,
  ) {
    this.path = taskFile(runDir, "transcripts", task);
    for (const entry of this.all().slice(-TAIL_ENTRIES)) {
      this.recent.set(
        entry.id,
        entry.kind === "tool" && entry.status === "running" ? { ...entry, status: "failed" } : entry,
      );
    }
  }

  apply(change: EntryChange): void {
    const entry = change.op === "put" ? { ...change.entry } : this.recent.get(change.id);
    if (!entry) return;
    if (change.op === "append") entry.text += change.text;
    if (entry.kind === "tool" && entry.text.length > 2 * OUTPUT_CHARS) entry.text = entry.text.slice(-OUTPUT_CHARS);
    this.recent.set(entry.id, entry);
    this.unsaved.add(entry.id);
  }

  tail(): Entry[] {
    return [...this.recent.values()].slice(-TAIL_ENTRIES).map((entry) => ({ ...entry }));
  }

  /** An entry is saved again whenever it has changed; its last record counts. */
  all(): Entry[] {
    const saved = readRecords<Entry>(this.path).map((entry) => [entry.id, entry] as const);
    return [...new Map([...saved, ...this.recent]).values()];
  }

  save(): void {
    const entries = [...this.unsaved].flatMap((id) => this.recent.get(id) ?? []);
    this.unsaved.clear();
    for (const id of [...this.recent.keys()].slice(0, -TAIL_ENTRIES)) this.recent.delete(id);
    const masked = entries.map((entry) =>
      Object.fromEntries(
        Object.entries(entry).map(([key, value]) => [key, typeof value === "string" ? this.mask(value) : value]),
      ),
    );
    try {
      if (masked.length > 0) appendRecords(this.path, masked);
    } catch {
      // The session file holds the same conversation, so a failed write must not stop the work.
    }
  }
}
