// A page that is one document, with its contents beside it where there is room.
import type { Size } from "../../src/terminal/device.ts";
import type { TaskId } from "../../state/run.ts";
import type { Action } from "../bindings.ts";
import type { Desk, Offers, Page } from "../desk.ts";
import type { Part } from "../documents/part.ts";
import { Reader, sideWidth } from "./reader.tsx";

export class DocumentPage implements Page {
  protected readonly reader: Reader;

  constructor(
    protected readonly desk: Desk,
    readonly task: TaskId | undefined,
    readonly title: string,
    fetch?: () => Part[] | Promise<Part[]>,
  ) {
    this.reader = new Reader(desk);
    if (fetch) this.reader.load(fetch);
  }

  hints(): Action[] {
    return ["back", "next-match", "comment", "next-section", "search", "page-down"];
  }

  offers(): Offers {
    return this.reader.offers();
  }

  wheel(rows: number): void {
    this.reader.pager.scroll(rows);
  }

  click(_x: number, y: number): void {
    this.reader.click(y);
  }

  render(size: Size) {
    const side = this.reader.sectionCount > 1 ? sideWidth(size) : 0;
    return (
      <>
        {side > 0 && this.reader.outline({ ...size, width: side })}
        {this.reader.panel({ ...size, width: size.width - side }, this.title)}
      </>
    );
  }
}
