// Cuts, pads and wraps styled lines by their width in cells.
import { fromCells, INVERSE, toCells, widthOf } from "./cells.ts";

export const spaces = (count: number) => " ".repeat(Math.max(0, count));

export const expandTabs = (text: string) => text.replaceAll("\t", "    ");

export const unstyled = (line: string) => (line.includes("\x1b") ? toCells(line).texts.join("") : line);

/** At most `width` cells, ending in an ellipsis where it was cut. */
export function clip(line: string, width: number): string {
  if (width <= 0) return "";
  if (widthOf(line) <= width) return line;
  const cells = toCells(line);
  let end = width - 1;
  while (end > 0 && cells.texts[end] === "") end--;
  cells.texts.splice(end, Number.POSITIVE_INFINITY, "…");
  return fromCells(cells);
}

/** Like `clip`, but keeps the end, where a path says most. */
export function clipStart(line: string, width: number): string {
  const over = widthOf(line) - width;
  if (over <= 0) return line;
  return width <= 0 ? "" : `…${fromCells(toCells(line), over + 1)}`;
}

/** Exactly `width` cells. */
export function exactly(line: string, width: number): string {
  const room = width - widthOf(line);
  if (room >= 0) return line + spaces(room);
  const cut = clip(line, width);
  return cut + spaces(width - widthOf(cut));
}

export const alignRight = (line: string, width: number) => spaces(width - widthOf(line)) + clip(line, width);

/** `left` and `right` at the two ends of `width` cells. `left` gives way. */
export function spread(left: string, right: string, width: number): string {
  if (right === "") return exactly(left, width);
  const room = width - widthOf(right) - 1;
  return room < 0 ? exactly(right, width) : `${exactly(left, room)} ${right}`;
}

/** As many of `parts`, from the first on, as fit in `width`. */
export function joinFitting(parts: readonly string[], separator: string, width: number): string {
  let line = "";
  for (const part of parts.filter(Boolean)) {
    const longer = line === "" ? part : line + separator + part;
    if (widthOf(longer) > width) return line || clip(part, width);
    line = longer;
  }
  return line;
}

/** Breaks at spaces and between wide characters. Later rows are indented by `hang`. */
export function wrap(line: string, width: number, hang = 0): string[] {
  return breakRows(line, width, hang, true);
}

/** Breaks at the edge and drops no space: for code. */
export function chop(line: string, width: number): string[] {
  return breakRows(line, width, 0, false);
}

function breakRows(line: string, columns: number, hang: number, atWords: boolean): string[] {
  const width = Math.max(2, columns);
  if (widthOf(line) <= width) return [line];
  const cells = toCells(line);
  const { texts } = cells;
  const canBreak = (at: number) => texts[at] === " " || texts[at - 1] === " " || texts[at + 1] === "";
  const indent = hang < width / 2 ? hang : 0;
  const rows: string[] = [];
  for (let from = 0; from < texts.length; ) {
    const lead = from === 0 ? 0 : indent;
    let to = from + width - lead;
    if (to < texts.length) {
      while (to > from + 1 && texts[to] === "") to--;
      const earliest = from + (from === 0 ? indent : 0);
      let word = to;
      while (atWords && word > earliest && (texts[word] === "" || !canBreak(word))) word--;
      if (word > earliest) to = word;
    }
    rows.push(spaces(lead) + fromCells(cells, from, to));
    from = to;
    while (atWords && texts[from] === " ") from++;
  }
  return rows;
}

/** Shows each occurrence of the lower-case `needle` in inverse. */
export function highlight(line: string, needle: string): string {
  const cells = toCells(line);
  const lower = cells.texts.map((text) => text.toLowerCase());
  const cellOf = lower.flatMap((text, cell) => Array.from({ length: text.length }, () => cell));
  const haystack = lower.join("");
  for (let at = haystack.indexOf(needle); at >= 0; at = haystack.indexOf(needle, at + needle.length)) {
    const end = cellOf[at + needle.length] ?? lower.length;
    for (let cell = cellOf[at] ?? end; cell < end; cell++) cells.styles[cell] = (cells.styles[cell] ?? 0) | INVERSE;
  }
  return fromCells(cells);
}
