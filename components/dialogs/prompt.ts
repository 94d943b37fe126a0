// Asks for a text. What was typed is never lost: not to a refusal, and not to Escape.
import type { Size } from "../../src/terminal/device.ts";
import type { Input } from "../../src/terminal/input.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent, muted, strong } from "../../src/terminal/style.ts";
import { TextField } from "../../src/terminal/text-field.ts";
import type { Desk, Dialog } from "../desk.ts";
import { hint } from "../frame/hint.ts";
import { inner, panelRows } from "../frame/panel.tsx";

export interface Question {
  title: string;
  note?: string;
  initial?: string;
  /** An empty text is an answer too. */
  optional?: boolean;
  /** What Enter does, for the footer. */
  verb?: string;
  submit(text: string): unknown;
}

export const cancels = (input: Input) => input.kind === "key" && (input.name === "escape" || input.name === "ctrl+c");

class Prompt implements Dialog {
  readonly hints: string[];
  private readonly field: TextField;

  constructor(
    private readonly desk: Desk,
    private readonly question: Question,
  ) {
    this.field = new TextField(desk.drafts.get(question.title) ?? question.initial);
    this.hints = [hint("enter", question.verb ?? "send"), hint("ctrl+j", "new line"), hint("esc", "cancel")];
  }

  rows(size: Size): string[] {
    const lines = this.field.rows(inner(size).width);
    const [title, note] = [strong(oneLine(this.question.title)), muted(oneLine(this.question.note ?? ""))];
    return panelRows({ width: size.width, height: lines.length + 2, title, note, border: accent, lines });
  }

  handle(input: Input): undefined {
    if (cancels(input)) this.leave();
    else if (input.kind === "key" && input.name === "enter" && input.sequence !== "\n") this.submit();
    else this.field.handle(input);
  }

  private leave(): void {
    const { title, initial = "" } = this.question;
    if (this.field.text === initial) this.desk.drafts.delete(title);
    else this.desk.drafts.set(title, this.field.text);
    this.desk.dialog = undefined;
  }

  private submit(): void {
    const { desk, question } = this;
    const text = this.field.text.trim();
    if (text === "" && !question.optional) return;
    this.leave();
    desk.attempt(async () => {
      const draft = this.field.text;
      desk.drafts.delete(question.title);
      try {
        await question.submit(text);
      } catch (error) {
        desk.drafts.set(question.title, draft);
        desk.dialog ??= this;
        throw error;
      }
    });
  }
}

export function ask(desk: Desk, question: Question): void {
  desk.dialog = new Prompt(desk, question);
}
