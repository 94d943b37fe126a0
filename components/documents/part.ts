// The pieces that documents are made of.
import { widthOf } from "../../src/terminal/cells.ts";
import { chop, clip, expandTabs, spaces, unstyled, wrap } from "../../src/terminal/lines.ts";
import type { Block } from "../../src/terminal/pager.ts";
import { muted, plain, type Style, strong } from "../../src/terminal/style.ts";

/** A file of a diff, or one of its lines. */
export interface Place {
  file: string;
  /** In the new file. A removed line has the number of the line that follows it. */
  line?: number;
  /** The text of a removed line. */
  removed?: string;
}

export interface Part extends Block {
  /** It begins a section, which is listed under this name. */
  section?: { name: string; note?: string; file?: string };
  place?: Place;
  /** It is an answer that can be chosen. */
  option?: string;
}

export const GAP: Part = { text: "", rows: () => [""] };

/** One styled line, wrapped at words. */
export const prose = (line: string, hang = 0): Part => ({
  text: unstyled(line),
  rows: (width) => wrap(line, width, hang),
});

/** Rows that lay themselves out, such as a chart's. */
export const drawn = (rows: (width: number) => string[], text = ""): Part => ({ text, rows });

/** Safe text as it was printed, a part for each line. */
export function verbatim(text: string, indent = 0, styleOf: (line: string) => Style = () => plain): Part[] {
  return text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => ({
      text: line,
      rows: (width) => chop(styleOf(line)(expandTabs(line)), width - indent).map((row) => spaces(indent) + row),
    }));
}

export function heading(name: string, more: { note?: string; file?: string } = {}): Part {
  const rows = (width: number) => {
    const words = `${strong(name)} ${more.note ? ` ${more.note} ` : ""}`;
    const rule = width - widthOf(words);
    return rule < 0 ? wrap(words, width) : [clip(words + muted("─".repeat(rule)), width)];
  };
  return { text: name, rows, section: { name, ...more } };
}

/** A heading and what follows it, or nothing when nothing follows. */
export const section = (name: string, parts: Part[], more?: Parameters<typeof heading>[1]): Part[] =>
  parts.length > 0 ? [GAP, heading(name, more), ...parts] : [];
