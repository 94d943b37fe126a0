// A task's change so far. A comment on a line goes to its writer at once.

import { muted } from "../../src/terminal/style.ts";
import type { TaskId } from "../../state/run.ts";
import type { Diff } from "../../state/view.ts";
import type { Desk, Offers } from "../desk.ts";
import { ask } from "../dialogs/prompt.ts";
import { diffParts } from "../documents/diff.ts";
import { type Part, prose } from "../documents/part.ts";
import { DocumentPage } from "./document-page.tsx";

export const changeParts = ({ patch, files }: Diff): Part[] =>
  patch ? diffParts(patch, files) : [prose(muted("No file has changed."))];

export const placeName = ({ file, line }: NonNullable<Part["place"]>) => (line ? `${file}:${line}` : file);

/** A removed line has no number of its own, so a comment on it quotes it. */
export const aboutLine = (part: Part) =>
  part.place?.removed ? `On the removed line "${part.text.slice(1).trim()}": ` : "";

export const NO_LINE = "Move to a line of a diff to comment on it.";

export class DiffPage extends DocumentPage {
  constructor(
    desk: Desk,
    override readonly task: TaskId,
    title: string,
  ) {
    super(desk, task, title, async () => changeParts(await desk.link.ask({ type: "diff", task })));
  }

  override offers(): Offers {
    const { desk, task } = this;
    const part = this.reader.pager.current();
    if (!part?.place) return { ...super.offers(), comment: NO_LINE };
    const place = placeName(part.place);
    const submit = (text: string) => desk.send({ type: "say", task, text: `${place}: ${aboutLine(part)}${text}` });
    const question = { title: `Comment on ${place}`, note: "the writer gets it after its current step", submit };
    return { ...super.offers(), comment: { run: () => ask(desk, question) } };
  }
}
