// A field to type in: pi-tui's editor, with its drawn cursor replaced by the real one.
import { Editor } from "@mariozechner/pi-tui/dist/components/editor.js";
import type { TUI } from "@mariozechner/pi-tui/dist/tui.js";
import type { Input } from "./input.ts";
import { expandTabs } from "./lines.ts";
import { sanitize } from "./sanitize.ts";
import { caret, plain } from "./style.ts";

// All that the editor asks of its host is how tall it may grow: three tenths of these rows.
const HOST = { terminal: { rows: 20 }, requestRender() {} } as unknown as TUI;
const LIST = { selectedPrefix: plain, selectedText: plain, description: plain, scrollInfo: plain, noMatch: plain };
// biome-ignore lint/suspicious/noControlCharactersInRegex: the editor draws its cursor with these sequences
const DRAWN_CURSOR = /\x1b\[7m(.*?)\x1b\[0m/;

export class TextField {
  private readonly editor = new Editor(HOST, { borderColor: plain, selectList: LIST });

  constructor(text = "") {
    this.editor.disableSubmit = true;
    this.editor.setText(expandTabs(sanitize(text)));
  }

  get text(): string {
    return this.editor.getExpandedText();
  }

  handle(input: Input): void {
    if (input.kind === "key") this.editor.handleInput(input.sequence);
    if (input.kind === "paste") this.editor.handleInput(`\x1b[200~${sanitize(input.text)}\x1b[201~`);
  }

  rows(width: number): string[] {
    const rows = this.editor.render(Math.max(4, width)).slice(1, -1);
    return rows.map((row) => row.replace(DRAWN_CURSOR, (_, under: string) => caret(under)));
  }
}
