// A styled line as terminal cells, and back. Only graphemes and a few text attributes survive the trip.
import { getSegmenter, visibleWidth } from "@mariozechner/pi-tui/dist/utils.js";

/** A wide grapheme is followed by a cell whose text is empty. */
export interface Cells {
  texts: string[];
  styles: number[];
}

// A style is a number: bits 1 to 9 are the SGR attributes of those numbers, and the bits above hold the colour's code.
const COLOUR_SHIFT = 10;
export const ATTRIBUTES = (1 << COLOUR_SHIFT) - 1;
export const CARET = 1 << 5;
export const INVERSE = 1 << 7;
const BOLD_OR_DIM = (1 << 1) | (1 << 2);
const ESCAPE = 0x1b;

function applyCode(style: number, code: number): number {
  if (code === 0) return 0;
  if (code <= 9) return style | (1 << code);
  if (code === 22) return style & ~BOLD_OR_DIM;
  if (code >= 23 && code <= 29) return style & ~(1 << (code - 20));
  if (code >= 30 && code <= 37) return (style & ATTRIBUTES) | (code << COLOUR_SHIFT);
  return code === 39 ? style & ATTRIBUTES : style;
}

/** Applies the numbers between `from` and `to`, which semicolons divide. */
function applyCodes(before: number, line: string, from: number, to: number): number {
  let style = before;
  let code = 0;
  for (let index = from; index <= to; index++) {
    const digit = line.charCodeAt(index) - 0x30;
    if (digit <= 9) code = code * 10 + digit;
    else {
      style = applyCode(style, code);
      code = 0;
    }
  }
  return style;
}

/** The sequence that changes one style into another. */
export function restyle(from: number, to: number): string {
  if (from === to) return "";
  if (to === 0) return "\x1b[0m";
  const loses = (from & ~to & ATTRIBUTES) !== 0;
  const start = loses ? 0 : from;
  let codes = loses ? "\x1b[0m" : "";
  for (let code = 1; code <= 9; code++) if (to & ~start & (1 << code)) codes += `\x1b[${code}m`;
  if (to >> COLOUR_SHIFT !== start >> COLOUR_SHIFT) codes += `\x1b[${to >> COLOUR_SHIFT || 39}m`;
  return codes;
}

// pi-tui measures a string by segmenting it, which is too slow for every frame. So it is asked once for each character
// that always stands alone, and only the others are segmented.
const JOINS = 3;
const JOINING = /[\p{M}\p{C}\p{DI}\p{Zl}\p{Zp}\u0d4e\u0e33\u0eb3\u1100-\u11ff\ua960-\ua97f\ud7b0-\ud7ff\uff9e\uff9f]/u;
const widths = new Uint8Array(0x10000);

function unitWidth(code: number): number {
  if (code >= 0x20 && code < 0x7f) return 1;
  const known = widths[code];
  if (known) return known;
  const character = String.fromCharCode(code);
  const width = JOINING.test(character) ? JOINS : visibleWidth(character) || JOINS;
  widths[code] = width;
  return width;
}

/** Where the SGR sequence at `start` ends, or -1 when there is none. */
function sgrEnd(line: string, start: number): number {
  if (line.charCodeAt(start + 1) !== 0x5b) return -1;
  let end = start + 2;
  for (let code = line.charCodeAt(end); code >= 0x30 && code <= 0x3b; code = line.charCodeAt(end)) end++;
  return line.charCodeAt(end) === 0x6d ? end : -1;
}

export function widthOf(line: string): number {
  let total = 0;
  for (let index = 0; index < line.length; index++) {
    const code = line.charCodeAt(index);
    const end = code === ESCAPE ? sgrEnd(line, index) : -1;
    if (end >= 0) {
      index = end;
      continue;
    }
    const width = unitWidth(code);
    if (width === JOINS) return toCells(line).texts.length;
    total += width;
  }
  return total;
}

/** The most of a line that one grapheme may take. Segmenting takes time by the length of the text that it is given. */
const GRAPHEME_LIMIT = 32;

function graphemeAt(line: string, index: number): string {
  const [first] = getSegmenter().segment(line.slice(index, index + GRAPHEME_LIMIT));
  return first?.segment ?? line.charAt(index);
}

export function toCells(line: string): Cells {
  // Sized at once: growing them was most of the screen's garbage.
  const texts = new Array<string>(line.length);
  const styles = new Array<number>(line.length);
  let count = 0;
  let style = 0;
  for (let index = 0; index < line.length; ) {
    const code = line.charCodeAt(index);
    if (code < 0x20 || (code >= 0x7f && code < 0xa0)) {
      const end = code === ESCAPE ? sgrEnd(line, index) : -1;
      if (end >= 0) style = applyCodes(style, line, index + 2, end);
      index = Math.max(index, end) + 1;
      continue;
    }
    let text = line.charAt(index);
    let width = unitWidth(code);
    const next = index + 1 < line.length ? line.charCodeAt(index + 1) : 0;
    if (width === JOINS || (next >= 0x300 && unitWidth(next) === JOINS)) {
      text = graphemeAt(line, index);
      width = visibleWidth(text);
    }
    index += text.length;
    for (let cell = 0; cell < width; cell++) {
      texts[count] = cell === 0 ? text : "";
      styles[count++] = style;
    }
  }
  texts.length = count;
  styles.length = count;
  return { texts, styles };
}

/** Cells `from` to `to` as a line that leaves no style open. Half of a wide grapheme becomes a space. */
export function fromCells({ texts, styles }: Cells, from = 0, to = texts.length): string {
  const end = Math.min(to, texts.length);
  let first = from;
  let last = end;
  while (first < end && texts[first] === "") first++;
  while (last > first && texts[last] === "") last--;
  let line = " ".repeat(first - from);
  let style = 0;
  for (let index = first; index < last; ) {
    const next = styles[index] ?? 0;
    let stop = index + 1;
    while (stop < last && styles[stop] === next) stop++;
    line += restyle(style, next) + texts.slice(index, stop).join("");
    style = next;
    index = stop;
  }
  return line + restyle(style, 0) + " ".repeat(Math.max(0, end - last));
}
