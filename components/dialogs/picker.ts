// Chooses from a list by typing a few of its letters: commands, tickets, features.
import { fuzzyFilter } from "@mariozechner/pi-tui/dist/fuzzy.js";
import { widthOf } from "../../src/terminal/cells.ts";
import type { Size } from "../../src/terminal/device.ts";
import type { Input } from "../../src/terminal/input.ts";
import { clip, spread, unstyled } from "../../src/terminal/lines.ts";
import { accent, muted, strong } from "../../src/terminal/style.ts";
import { TextField } from "../../src/terminal/text-field.ts";
import type { Desk, Dialog } from "../desk.ts";
import { hint } from "../frame/hint.ts";
import { listRows } from "../frame/list.ts";
import { inner, panelRows } from "../frame/panel.tsx";
import { cancels } from "./prompt.ts";

export interface Choice {
  text: string;
  note: string;
  /** A name that finds it first when typed. */
  name: string;
  run(): unknown;
}

const MOVES: Record<string, number> = { down: 1, tab: 1, "ctrl+n": 1, up: -1, "shift+tab": -1, "ctrl+p": -1 };

class Picker implements Dialog {
  readonly floats = true;
  readonly hints = [hint("enter", "choose"), hint("↑↓", "move"), hint("esc", "cancel")];
  private readonly field = new TextField();
  private matches: Choice[];
  private selected = 0;

  constructor(
    private readonly desk: Desk,
    private readonly title: string,
    private readonly choices: Choice[],
  ) {
    this.matches = choices;
  }

  rows(size: Size): string[] {
    const wanted = Math.max(1, this.matches.length) + 4;
    const box = { width: size.width < 100 ? size.width : 80, height: Math.min(wanted, 21, size.height) };
    const { width, height } = inner(box);
    const row = ({ text, note }: Choice) => spread(text, clip(note, Math.max(12, width - widthOf(text) - 2)), width);
    const list = listRows(this.matches, this.selected, { width, height: height - 2 }, row);
    const typed = `${accent("›")} ${this.field.rows(width - 2).at(-1)}`;
    const lines = [typed, muted("─".repeat(width)), ...(list.length > 0 ? list : [muted("Nothing matches.")])];
    const note = muted(`${this.matches.length} of ${this.choices.length}`);
    return panelRows({ ...box, title: strong(this.title), note, border: accent, lines });
  }

  handle(input: Input): undefined {
    const name = input.kind === "key" ? input.name : "";
    const by = input.kind === "wheel" ? input.by : MOVES[name];
    const chosen = this.matches[this.selected];
    if (cancels(input)) this.desk.dialog = undefined;
    else if (by) this.selected = Math.max(0, Math.min(this.matches.length - 1, this.selected + by));
    else if (name !== "enter") this.type(input);
    else if (chosen) {
      this.desk.dialog = undefined;
      this.desk.attempt(() => chosen.run());
    }
  }

  private type(input: Input): void {
    this.field.handle(input);
    const query = this.field.text.trim().toLowerCase();
    const textOf = (choice: Choice) => `${choice.name} ${unstyled(choice.text)}`.toLowerCase();
    const rank = (choice: Choice) => (choice.name.startsWith(query) ? 0 : textOf(choice).includes(query) ? 1 : 2);
    this.matches = fuzzyFilter(this.choices, query, textOf).toSorted((a, b) => rank(a) - rank(b));
    this.selected = 0;
  }
}

export function pick(desk: Desk, title: string, choices: Choice[]): void {
  desk.dialog = new Picker(desk, title, choices);
}
