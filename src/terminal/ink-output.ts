// Takes the place of Ink's output.js (see scripts/ink-swaps.mjs), which makes an object of every cell of every frame.
// This one joins whole strings. It has no `clip`: no component sets `overflow`.
import { fromCells, toCells, widthOf } from "./cells.ts";
import { spaces } from "./lines.ts";

type Transformer = (line: string, index: number) => string;

export default class Output {
  private readonly rows: { text: string; width: number }[];

  constructor({ height }: { width: number; height: number }) {
    this.rows = Array.from({ length: height }, () => ({ text: "", width: 0 }));
  }

  write(x: number, y: number, text: string, { transformers }: { transformers: Transformer[] }): void {
    text.split("\n").forEach((written, index) => {
      const row = this.rows[y + index];
      if (!row) return;
      const line = transformers.reduce((result, transform) => transform(result, index), written);
      const end = x + widthOf(line);
      if (x >= row.width) row.text += spaces(x - row.width) + line;
      else {
        const under = toCells(row.text);
        row.text = fromCells(under, 0, x) + line + fromCells(under, end);
      }
      row.width = Math.max(row.width, end);
    });
  }

  get(): { output: string; height: number } {
    return { output: this.rows.map((row) => row.text).join("\n"), height: this.rows.length };
  }
}
