// A document that is fetched, scrolled and searched, with a list of its sections.

import { widthOf } from "../../src/terminal/cells.ts";
import type { Size } from "../../src/terminal/device.ts";
import { clip, clipStart, spread } from "../../src/terminal/lines.ts";
import { type Block, Pager } from "../../src/terminal/pager.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent, bad, muted, type Style, strong } from "../../src/terminal/style.ts";
import { formatShare } from "../../state/amounts.ts";
import { messageOf } from "../../state/refusal.ts";
import { scrollOffers } from "../actions/scrolling.ts";
import type { Desk, Offer, Offers } from "../desk.ts";
import { GAP, type Part, type Place, prose } from "../documents/part.ts";
import { listRows } from "../frame/list.ts";
import { inner, Panel } from "../frame/panel.tsx";

/** The width of the column beside a document; 0 where the terminal has no room for one. */
export const sideWidth = ({ width }: Size) => (width >= 110 ? Math.min(52, Math.floor(width * 0.28)) : 0);

export function progressOf<B extends Block>(pager: Pager<B>): string {
  const progress = pager.progress();
  const needle = pager.needle && accent(`/${oneLine(pager.needle)}`);
  return [needle, progress === undefined ? "" : muted(formatShare(progress))].filter(Boolean).join(" ");
}

export class Reader {
  readonly pager: Pager<Part>;
  /** False until the document has come, and after it has failed to. */
  loaded = false;
  private parts: Part[] = [prose(muted("Loading…"))];
  private sections: number[] = [];
  private hasDiff = false;
  private loads = 0;

  constructor(private readonly desk: Desk) {
    this.pager = new Pager(() => this.parts);
  }

  load(fetch: () => Part[] | Promise<Part[]>): void {
    const load = ++this.loads;
    this.desk.attempt(async () => {
      try {
        const parts = await fetch();
        if (load === this.loads) this.show(parts);
      } catch (error) {
        if (load === this.loads) this.fail(error);
      }
    });
  }

  show(parts: Part[]): void {
    this.parts = parts[0] === GAP ? parts.slice(1) : parts;
    this.sections = [];
    this.parts.forEach((part, index) => {
      if (part.section) this.sections.push(index);
    });
    this.hasDiff = this.parts.some((part) => part.place);
    this.pager.mode.cursor = this.hasDiff || this.parts.some((part) => part.option);
    this.loaded = true;
  }

  fail(error: unknown): void {
    this.show([prose(bad(oneLine(messageOf(error))))]);
    this.loaded = false;
  }

  /** The section that is being read. */
  get section(): Part["section"] {
    return this.parts[this.sections[this.sectionNumber] ?? -1]?.section;
  }

  get sectionCount(): number {
    return this.sections.length;
  }

  /** `y` counts from the panel's top border. */
  click(y: number): void {
    if (this.pager.mode.cursor) this.pager.point(y - 1);
  }

  goToFirst(test: (part: Part) => unknown): void {
    this.pager.goTo(Math.max(0, this.parts.findIndex(test)));
  }

  /** Off the diff, the key goes to it. */
  commenting(comment: (at: Place) => void): Offer | undefined {
    const at = this.pager.current()?.place;
    if (at) return { run: () => comment(at) };
    const run = () => {
      this.goToFirst((part) => part.place?.line);
      this.desk.tell("info", `Move to a line, then press ${this.desk.keymap.main("comment")} again.`);
    };
    return this.hasDiff ? { run } : undefined;
  }

  offers(): Offers {
    const jump = (direction: number) => {
      const index = this.pager.seek(direction, (part) => part.section !== undefined);
      if (index >= 0) this.pager.goTo(index);
    };
    return {
      ...scrollOffers(this.desk, this.pager),
      ...(this.sections.length > 1 && {
        "next-section": { run: () => jump(1) },
        "previous-section": { run: () => jump(-1) },
      }),
    };
  }

  panel(size: Size, title: string, note = "", border: Style = accent) {
    const { width, height } = inner(size);
    const lines = this.pager.window(width, height);
    const where = this.sectionNumber > 0 ? muted(clipStart(this.section?.name ?? "", Math.floor(width / 2))) : "";
    const foot = `${where} ${progressOf(this.pager)}`.trim();
    const frame = { title: strong(title), note, foot, border };
    return <Panel {...size} {...frame} lines={lines} pointer={this.pager.cursorRow} />;
  }

  outline(size: Size) {
    const room = inner(size);
    const row = (index: number) => {
      const { section, place } = this.parts[index] ?? GAP;
      if (!place) return section?.name ?? "";
      const note = clip(section?.note ?? "", Math.floor(room.width / 2));
      return spread(clipStart(section?.name ?? "", room.width - widthOf(note) - 1), note, room.width);
    };
    return (
      <Panel {...size} title={strong("Contents")} lines={listRows(this.sections, this.sectionNumber, room, row)} />
    );
  }

  private get sectionNumber(): number {
    return this.sections.findLastIndex((index) => index <= this.pager.index);
  }
}
