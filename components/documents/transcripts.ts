// Sessions as documents. A pane holds only the latest entries; the whole is fetched when someone scrolls back.

import { MarkdownFlow } from "../../src/terminal/markdown.ts";
import { Pager } from "../../src/terminal/pager.ts";
import { remember } from "../../state/recent.ts";
import type { TaskId } from "../../state/run.ts";
import type { Entry, EntryChange } from "../../state/transcript.ts";
import type { RoomLink, Update } from "../../state/view.ts";
import { type EntryBlock, entryBlocks, roleBlock } from "./entry.ts";

/** A block takes a row or more, so this many fill the tallest pane. A pane is cut back to them once it has the most. */
const PANE_BLOCKS = 120;
const MOST_BLOCKS = 160;
const PANE_OUTPUT = 20_000;
const TASKS_HELD = 100;

interface Item {
  entry: Entry;
  /** Where its blocks begin in the document, as last laid out. */
  start: number;
  blocks?: EntryBlock[] | undefined;
  markdown?: { flow: MarkdownFlow; fed: number };
}

const itemOf = (entry: Entry): Item => ({ entry, start: 0 });

export class Transcript {
  /** Changes whenever the document does. */
  version = 0;
  /** The window of a pane, which always follows the end. */
  readonly tail = new Pager(() => this.blocks(), { live: true });
  allOpen = false;
  private items: Item[] = [];
  private readonly laidOut: EntryBlock[] = [];
  /** The first item whose blocks must be laid out again. */
  private stale = 0;
  private whole = false;
  private readonly toggled = new Set<string>();

  get empty(): boolean {
    return this.items.length === 0;
  }

  apply(change: EntryChange): void {
    const id = change.op === "put" ? change.entry.id : change.id;
    const found = this.items.findLastIndex((item) => item.entry.id === id);
    const item = this.items[found];
    if (change.op === "put")
      this.items[item ? found : this.items.length] = { entry: change.entry, start: item?.start ?? -1 };
    else if (item) item.entry = { ...item.entry, text: item.entry.text + change.text };
    else return;
    this.invalidate(item ? found : this.items.length - 1);
    if (!this.whole && !item && Math.max(this.blocks().length, this.items.length) > MOST_BLOCKS) this.keepLatest();
  }

  replace(entries: Entry[]): void {
    this.items = entries.map(itemOf);
    this.invalidate(0);
    this.tail.toEnd();
  }

  /** Adds what came before the entries that are held. Those are kept: the answer may be older than they are. */
  complete(entries: Entry[]): void {
    const held = new Map(this.items.map(({ entry }) => [entry.id, entry]));
    const latest = (entry: Entry) =>
      entry.kind === "tool" && entry.status !== "running" ? entry : (held.get(entry.id) ?? entry);
    const known = new Set(entries.map(({ id }) => id));
    this.replace([...entries.map(latest), ...[...held.values()].filter(({ id }) => !known.has(id))]);
    if (!this.whole) this.keepLatest();
  }

  holdWhole(whole: boolean): void {
    this.whole = whole;
    if (whole) return;
    this.allOpen = false;
    this.toggled.clear();
    this.keepLatest();
  }

  isOpen(id: string): boolean {
    return this.allOpen !== this.toggled.has(id);
  }

  toggle(id: string): void {
    if (!this.toggled.delete(id)) this.toggled.add(id);
    this.invalidate(this.items.findLastIndex((item) => item.entry.id === id));
  }

  toggleAll(): void {
    this.allOpen = !this.allOpen;
    this.toggled.clear();
    for (const item of this.items) item.blocks = undefined;
    this.invalidate(0);
  }

  /** The entry that a block belongs to, and the first block of an entry. */
  entryAt(block: number): string | undefined {
    this.blocks();
    return this.items.findLast((item) => item.start <= block)?.entry.id;
  }

  startOf(id: string | undefined): number {
    this.blocks();
    return this.items.findLast((item) => item.entry.id === id)?.start ?? 0;
  }

  blocks(): readonly EntryBlock[] {
    const { items, laidOut } = this;
    if (this.stale === Number.POSITIVE_INFINITY) return laidOut;
    const start = this.stale === 0 ? 0 : (items[this.stale]?.start ?? -1);
    if (start >= 0) laidOut.length = start;
    let node = items.findLast((item, index) => index < this.stale && item.entry.node)?.entry.node;
    for (const item of items.slice(this.stale)) {
      item.start = laidOut.length;
      if (node && item.entry.node && item.entry.node !== node) laidOut.push(roleBlock(item.entry.node));
      node = item.entry.node ?? node;
      item.blocks ??= this.layOut(item);
      for (const block of item.blocks) laidOut.push(block);
    }
    this.stale = Number.POSITIVE_INFINITY;
    return laidOut;
  }

  private layOut(item: Item): EntryBlock[] {
    const { entry } = item;
    if (entry.kind !== "text") return entryBlocks(entry, this.isOpen(entry.id));
    item.markdown ??= { flow: new MarkdownFlow(), fed: 0 };
    item.markdown.flow.add(entry.text.slice(item.markdown.fed));
    item.markdown.fed = entry.text.length;
    return item.markdown.flow.blocks();
  }

  private invalidate(index: number): void {
    const item = this.items[index];
    if (item) {
      item.blocks = undefined;
      const { entry } = item;
      const long = !this.whole && entry.kind === "tool" && entry.text.length > 2 * PANE_OUTPUT;
      if (long) item.entry = { ...entry, text: entry.text.slice(-PANE_OUTPUT) };
    }
    this.stale = Math.min(this.stale, Math.max(0, index));
    this.version++;
  }

  private keepLatest(): void {
    this.replace(this.items.slice(-PANE_BLOCKS).map(({ entry }) => entry));
    const from = this.blocks().length - PANE_BLOCKS;
    const first = this.items.findLastIndex(({ start }) => start <= from);
    if (first > 0) this.replace(this.items.slice(first).map(({ entry }) => entry));
  }
}

export class Transcripts {
  /** In the order of their last use. */
  private readonly byTask = new Map<TaskId, Transcript>();
  private readonly fetched = new WeakSet<Transcript>();
  private reading: TaskId | undefined;

  constructor(
    private readonly link: RoomLink,
    private readonly changed: () => void,
  ) {}

  apply({ tails, entries }: Update): void {
    for (const [task, latest] of Object.entries(tails ?? {})) {
      this.of(task).replace(latest);
      if (task === this.reading) this.fetch(task).catch(() => {});
    }
    for (const { task, change } of entries) this.of(task).apply(change);
  }

  /** For a pane. The room sends the entries of running tasks unasked; those of earlier work are fetched once. */
  shown(task: TaskId, hasWorked: boolean): Transcript {
    const transcript = this.of(task);
    // A failure leaves the pane empty; zooming into it says why.
    if (hasWorked && transcript.empty && !this.fetched.has(transcript)) this.fetch(task).catch(() => {});
    return transcript;
  }

  /** Holds all of one task's entries, and lets go of those of the task before. */
  async read(task: TaskId | undefined): Promise<void> {
    if (this.reading !== undefined) this.of(this.reading).holdWhole(false);
    this.reading = task;
    if (task === undefined) return;
    this.of(task).holdWhole(true);
    await this.fetch(task);
  }

  of(task: TaskId): Transcript {
    const transcript = this.byTask.get(task) ?? new Transcript();
    remember(this.byTask, task, transcript, TASKS_HELD);
    return transcript;
  }

  private async fetch(task: TaskId): Promise<void> {
    const transcript = this.of(task);
    this.fetched.add(transcript);
    transcript.complete(await this.link.ask({ type: "transcript", task }));
    this.changed();
  }
}
