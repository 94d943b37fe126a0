// Draws what a headless terminal shows as an SVG, cell by cell.
import type { IBufferCell, Terminal } from "@xterm/headless";

const [CELL_WIDTH, CELL_HEIGHT, MARGIN] = [8.4, 18, 14];
const THEMES = {
  dark: {
    back: "#16181d",
    fore: "#d8dee9",
    colours: "#16181d #f07178 #9ece6a #e5c07b #6ca4f8 #c792ea #56c7d8 #d8dee9",
  },
  light: {
    back: "#ffffff",
    fore: "#24292f",
    colours: "#24292f #cf222e #1a7f37 #9a6700 #0969da #8250df #1b7c83 #6e7781",
  },
};

const escaped = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const round = (value: number) => Math.round(value * 10) / 10;

// Fonts leave gaps between the rows of a border, so borders are drawn as lines. Each starts at the cell's centre.
const [HALF_X, HALF_Y] = [CELL_WIDTH / 2, CELL_HEIGHT / 2];
const corner = (x: number, y: number) =>
  `m${x * HALF_X} 0q${-x * HALF_X} 0 ${-x * HALF_X} ${y * 5}v${y * (HALF_Y - 5)}`;
const BORDERS: Record<string, string> = {
  "│": `m0 ${-HALF_Y}v${CELL_HEIGHT}`,
  "├": `h${HALF_X}m${-HALF_X} ${-HALF_Y}v${CELL_HEIGHT}`,
  "╭": corner(1, 1),
  "╮": corner(-1, 1),
  "╰": corner(1, -1),
  "╯": corner(-1, -1),
};

export function terminalSvg(term: Terminal, theme: keyof typeof THEMES = "dark"): string {
  const { back, fore, colours } = THEMES[theme];
  const colourOf = (cell: IBufferCell) => (cell.isFgDefault() ? fore : colours.split(" ")[cell.getFgColor() % 8]);
  const lookOf = (cell: IBufferCell) =>
    `fill="${cell.isInverse() ? back : colourOf(cell)}"${cell.isDim() ? ' opacity=".55"' : ""}` +
    `${cell.isBold() ? ' font-weight="bold"' : ""}${cell.isItalic() ? ' font-style="italic"' : ""}`;
  const [boxes, texts] = [[] as string[], [] as string[]];
  const strokes = new Map<string, string>();

  for (let row = 0; row < term.rows; row++) {
    const line = term.buffer.active.getLine(term.buffer.active.baseY + row);
    const y = MARGIN + row * CELL_HEIGHT;
    for (let column = 0, end = 1; line && column < term.cols; column = end++) {
      const cell = line.getCell(column);
      if (!cell) break;
      const x = round(MARGIN + column * CELL_WIDTH);
      let text = cell.getChars() || " ";
      const joins = (next: IBufferCell | undefined) =>
        next &&
        lookOf(next) === lookOf(cell) &&
        (text[0] === "─" ? next.getChars() === "─" : /^[!-~]+$/.test(text[0] + (next.getChars() || " ")));
      while (end < term.cols && joins(line.getCell(end))) text += line.getCell(end++)?.getChars();
      const width = round((end - column) * CELL_WIDTH);
      if (cell.isInverse())
        boxes.push(`<path fill="${colourOf(cell)}" d="M${x} ${y}h${width + 0.5}v${CELL_HEIGHT}H${x}"/>`);
      const border = text[0] === "─" ? `m${-HALF_X} 0h${width}` : BORDERS[text];
      if (border) {
        const look = lookOf(cell).replace("fill", "stroke");
        strokes.set(look, `${strokes.get(look) ?? ""}M${round(x + HALF_X)} ${y + HALF_Y}${border}`);
      } else if (text !== " ") {
        const length = end - column > 1 ? ` textLength="${width}"` : "";
        texts.push(`<text x="${x}" y="${y + 14}" ${lookOf(cell)}${length}>${escaped(text)}</text>`);
      }
    }
  }
  const [width, height] = [round(term.cols * CELL_WIDTH + 2 * MARGIN), term.rows * CELL_HEIGHT + 2 * MARGIN];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="14">`,
    "<title>The piroom screen</title>",
    `<rect width="100%" height="100%" rx="8" fill="${back}"/>`,
    ...boxes,
    ...[...strokes].map(([look, path]) => `<path fill="none" ${look} d="${path}"/>`),
    ...texts,
    "</svg>\n",
  ].join("\n");
}
