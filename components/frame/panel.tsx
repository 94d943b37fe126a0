// A box with a title in its border.
import { widthOf } from "../../src/terminal/cells.ts";
import { clip, clipStart, exactly } from "../../src/terminal/lines.ts";
import { accent, muted, type Style } from "../../src/terminal/style.ts";
import { Rows } from "./rows.tsx";

interface Props {
  readonly width: number;
  readonly height: number;
  readonly title: string;
  /** At the right of the top border. It gives way to the title. */
  readonly note?: string;
  /** At the right of the bottom border. */
  readonly foot?: string;
  readonly border?: Style;
  readonly lines: readonly string[];
  /** The line that a cursor points at. */
  readonly pointer?: number;
}

/** The room for lines within a panel. */
export const inner = ({ width, height }: { width: number; height: number }) => ({
  width: Math.max(1, width - 4),
  height: Math.max(1, height - 2),
});

const padded = (text: string) => (text === "" ? "" : ` ${text} `);

export function panelRows({ width, height, title, note = "", foot = "", border = muted, lines, pointer }: Props) {
  if (width < 6 || height < 2) return [];
  const between = width - 2;
  const left = padded(clip(title, between - 2));
  const noteRoom = between - widthOf(left) - 3;
  const right = padded(noteRoom >= 6 ? clip(note, noteRoom) : "");
  const below = padded(clipStart(foot, between - 3));
  const side = border("│");
  const rows = [border("╭") + left + border("─".repeat(between - widthOf(left + right))) + right + border("╮")];
  for (let row = 0; row < height - 2; row++) {
    rows.push(`${side}${row === pointer ? accent("▌") : " "}${exactly(lines[row] ?? "", width - 4)} ${side}`);
  }
  rows.push(border(`╰${"─".repeat(between - widthOf(below))}`) + below + border("╯"));
  return rows;
}

export function Panel(props: Props) {
  return <Rows width={props.width} lines={panelRows(props)} />;
}
