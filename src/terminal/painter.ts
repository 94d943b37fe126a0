// Turns whole frames into the few bytes that change one into the next.
import { type Abilities, asciiFor } from "./abilities.ts";
import { ATTRIBUTES, CARET, type Cells, restyle, toCells } from "./cells.ts";

interface Row extends Cells {
  line: string;
  caret: number;
}

/** Writing this many unchanged cells again costs less than moving over them. */
const SHORT_GAP = 4;
/** From this many blanks on, erasing costs less than spaces. */
const LONG_BLANK = 10;

/** What one terminal of one size shows. It starts out blank. */
export class Painter {
  private readonly shown: Row[];
  private style = 0;
  private caret = "";

  constructor(
    private readonly columns: number,
    rows: number,
    private readonly abilities: Abilities,
  ) {
    this.shown = Array<Row>(rows).fill(this.parse(""));
  }

  /** Empty when nothing changed. */
  paint(frame: string): string {
    const lines = frame.split("\n");
    let bytes = "";
    let caret = "";
    this.shown.forEach((old, y) => {
      const line = lines[y] ?? "";
      const row = line === old.line ? old : this.parse(line);
      if (row !== old) bytes += this.repaint(old, row, y);
      this.shown[y] = row;
      if (row.caret >= 0) caret = `\x1b[${y + 1};${row.caret + 1}H\x1b[?25h`;
    });
    if (bytes === "" && caret === this.caret) return "";
    const hide = this.caret === "" ? "" : "\x1b[?25l";
    this.caret = caret;
    // Synchronised output: terminals that know it show the frame at once.
    return `\x1b[?2026h${hide}${bytes}${caret}\x1b[?2026l`;
  }

  private parse(line: string): Row {
    const { texts, styles } = toCells(line);
    for (let x = this.columns; x > 0 && texts[x] === ""; x--) texts[x - 1] = texts[x - 1] === "" ? "" : " ";
    while (texts.length < this.columns) {
      texts.push(" ");
      styles.push(0);
    }
    const kept = (this.abilities.colour ? -1 : ATTRIBUTES) & ~CARET;
    let caret = -1;
    for (let x = this.columns - 1; x >= 0; x--) {
      const style = styles[x] ?? 0;
      if (style & CARET) caret = x;
      styles[x] = style & kept;
    }
    return { line, texts: this.abilities.unicode ? texts : texts.map(asciiFor), styles, caret };
  }

  private repaint(old: Row, row: Row, y: number): string {
    const { texts, styles } = row;
    const same = (x: number) => texts[x] === old.texts[x] && styles[x] === old.styles[x];
    let bytes = "";
    for (let x = 0; x < this.columns; x++) {
      if (same(x)) continue;
      let end = x + 1;
      for (let next = end; next < this.columns && next - end <= SHORT_GAP; next++) if (!same(next)) end = next + 1;
      while (x > 0 && texts[x] === "") x--;
      bytes += (bytes === "" ? `\x1b[${y + 1};${x + 1}H` : `\x1b[${x + 1}G`) + this.run(row, x, end);
      x = end - 1;
    }
    return bytes;
  }

  private run({ texts, styles }: Row, from: number, to: number): string {
    let bytes = "";
    for (let x = from; x < to; x++) {
      const text = texts[x] ?? "";
      if (text === "") continue;
      bytes += restyle(this.style, styles[x] ?? 0);
      this.style = styles[x] ?? 0;
      let end = x;
      while (end < to && texts[end] === " " && styles[end] === 0) end++;
      if (end - x >= LONG_BLANK) {
        bytes += `\x1b[${end - x}X${end < to ? `\x1b[${end + 1}G` : ""}`;
        x = end - 1;
      } else if (text.length > 1) {
        // Terminals disagree on the width of emoji: clear its cells, and say where the next one is.
        end = x + 1;
        while (texts[end] === "") end++;
        bytes += `\x1b[${end - x}X${text}\x1b[${end + 1}G`;
      } else bytes += text;
    }
    return bytes;
  }
}
