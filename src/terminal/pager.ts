// A window onto a document of any length. Only the blocks in view are ever laid out.
import { highlight, unstyled } from "./lines.ts";

/** A piece of a document that never changes: a paragraph, a line of a diff. */
export interface Block {
  /** What a search looks in. */
  text: string;
  rows(width: number): string[];
}

interface Position {
  block: number;
  row: number;
}

const START: Position = { block: 0, row: 0 };
const compare = (a: Position, b: Position) => a.block - b.block || a.row - b.row;

export class Pager<B extends Block = Block> {
  /** What is searched for, in lower case. */
  needle = "";
  /** The window stays at the end as the document grows. */
  following: boolean;
  /** Where the cursor was in the last window, or -1. */
  cursorRow = -1;
  private top = START;
  private cursor = START;
  private width = 80;
  private height = 20;
  private refill = true;
  private laidOut = new Map<B, string[]>();
  private laidOutBefore = new Map<B, string[]>();

  /** With `cursor`, moving moves a cursor, and the window goes with it. With `live`, the document grows at its end. */
  constructor(
    private readonly blocks: () => readonly B[],
    readonly mode: { cursor?: boolean; live?: boolean } = {},
  ) {
    this.following = mode.live === true;
  }

  get index(): number {
    return this.cursor.block;
  }

  current(): B | undefined {
    return this.blocks()[this.cursor.block];
  }

  window(width: number, height: number): string[] {
    this.laidOutBefore = width === this.width ? this.laidOut : new Map();
    this.laidOut = new Map();
    if (width !== this.width || height !== this.height) this.refill = true;
    this.width = width;
    this.height = height;
    if (this.following) this.follow();
    else this.settle();

    const rows: string[] = [];
    this.cursorRow = -1;
    const count = this.blocks().length;
    for (let { block, row } = this.top; block < count && rows.length < height; block++, row = 0) {
      if (block === this.cursor.block && this.mode.cursor) this.cursorRow = rows.length + this.cursor.row - row;
      rows.push(...this.rowsOf(block).slice(row, row + height - rows.length));
    }
    return this.needle ? rows.map((row) => highlight(row, this.needle)) : rows;
  }

  /** How far down the window is, from 0 to 1; undefined when it shows everything. */
  progress(): number | undefined {
    const bottom = this.step(this.top, this.height - 1);
    const atEnd = compare(bottom, this.step(bottom, 1)) === 0;
    if (atEnd) return compare(this.top, START) === 0 ? undefined : 1;
    return Math.min(0.99, (bottom.block + 1) / this.blocks().length);
  }

  move(rows: number): void {
    if (this.mode.cursor) this.place(this.step(this.cursor, rows), rows);
    else this.scroll(rows);
  }

  scroll(rows: number): void {
    this.top = this.step(this.top, rows);
    this.place(this.mode.cursor ? this.step(this.cursor, rows) : this.top, rows);
  }

  page(direction: number): void {
    this.scroll(direction * Math.max(1, this.height - 2));
  }

  /** Puts the cursor on a row of the last window. */
  point(row: number): void {
    this.place(this.step(this.top, row), 0);
  }

  toEnd(): void {
    this.refill = true;
    this.top = this.end();
    this.place(this.top, 1);
  }

  /** Goes to a block, and shows `above` rows before it. */
  goTo(block: number, row = 0, above = 0): void {
    this.following = false;
    this.cursor = this.clamp({ block, row });
    this.top = this.step(this.cursor, -above);
  }

  /** The nearest block after or before the cursor that passes `test`, or -1. */
  seek(direction: number, test: (block: B) => boolean): number {
    const blocks = this.blocks();
    for (let index = this.cursor.block + direction; index >= 0 && index < blocks.length; index += direction) {
      if (test(blocks[index] as B)) return index;
    }
    return -1;
  }

  /** Goes to the next match, round the end if need be. With `here`, a match at the cursor counts. */
  find(direction: number, here = false): boolean {
    const blocks = this.blocks();
    const has = (text: string) => text.toLowerCase().includes(this.needle);
    for (let turn = 0; turn <= blocks.length; turn++) {
      const block = (this.cursor.block + direction * turn + blocks.length) % blocks.length;
      if (!has(blocks[block]?.text ?? "")) continue;
      const found = this.rowsOf(block).flatMap((text, row) => (has(unstyled(text)) ? [row] : []));
      const rows = (found.length > 0 ? found : [0]).filter(
        (row) => turn > 0 || (row - this.cursor.row) * direction > (here ? -1 : 0),
      );
      const row = rows.at(direction > 0 ? 0 : -1);
      if (row === undefined) continue;
      this.goTo(block, row, Math.floor(this.height / 3));
      return true;
    }
    return false;
  }

  private place(cursor: Position, direction: number): void {
    this.cursor = cursor;
    this.following = this.mode.live === true && direction > 0 && compare(this.step(cursor, 1), cursor) === 0;
  }

  // Scrolling rewrites every row, so a full window moves on by a good part of its height, and then fills in place.
  private follow(): void {
    this.cursor = this.end();
    const full = this.step(this.cursor, 1 - this.height);
    const slack = Math.min(8, Math.floor(this.height / 2));
    const roomy = compare(full, START) === 0 ? full : this.step(full, slack);
    this.top = this.clamp(this.top);
    if (this.refill || compare(this.top, roomy) > 0) this.top = full;
    else if (compare(this.top, full) < 0) this.top = this.step(full, slack - 1);
    this.refill = false;
  }

  private settle(): void {
    this.cursor = this.clamp(this.cursor);
    this.top = this.clamp(this.top);
    if (this.mode.cursor) {
      const margin = Math.min(3, Math.floor((this.height - 1) / 2));
      const latest = this.step(this.cursor, -margin);
      const earliest = this.step(this.cursor, margin + 1 - this.height);
      if (compare(this.top, latest) > 0) this.top = latest;
      if (compare(this.top, earliest) < 0) this.top = earliest;
    }
    this.top = this.step(this.step(this.top, this.height - 1), 1 - this.height);
  }

  private rowsOf(index: number): string[] {
    const block = this.blocks()[index];
    if (!block) return [""];
    const rows = this.laidOut.get(block) ?? this.laidOutBefore.get(block) ?? block.rows(this.width);
    this.laidOut.set(block, rows);
    return rows.length > 0 ? rows : [""];
  }

  private end(): Position {
    return this.clamp({ block: Number.POSITIVE_INFINITY, row: Number.POSITIVE_INFINITY });
  }

  private clamp(position: Position): Position {
    const block = Math.max(0, Math.min(position.block, this.blocks().length - 1));
    return { block, row: Math.min(position.row, this.rowsOf(block).length - 1) };
  }

  private step(from: Position, rows: number): Position {
    let { block, row } = this.clamp(from);
    row += rows;
    while (row < 0 && block > 0) row += this.rowsOf(--block).length;
    const last = this.blocks().length - 1;
    while (block < last && row >= this.rowsOf(block).length) row -= this.rowsOf(block++).length;
    return this.clamp({ block, row: Math.max(0, row) });
  }
}
