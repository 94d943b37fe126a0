// A task's change so far. A comment on a line goes to its writer at once.

import { muted } from "../../src/terminal/style.ts";
import type { TaskId } from "../../state/run.ts";
import type { Diff } from "../../state/view.ts";
import type { Desk, Offers } from "../desk.ts";
import { ask } from "../dialogs/prompt.ts";
import { commentText, diffParts, placeName } from "../documents/diff.ts";
import { type Part, prose } from "../documents/part.ts";
import { DocumentPage } from "./document-page.tsx";

export const changeParts = ({ patch, files }: Diff): Part[] =>
  patch ? diffParts(patch, files) : [prose(muted("No file has changed."))];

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
    const comment = this.reader.commenting((at) => {
      const place = placeName(at);
      const submit = (text: string) => desk.send({ type: "say", task, text: `${place}: ${commentText(at, text)}` });
      ask(desk, { title: `Comment on ${place}`, note: "the writer gets it after its current step", submit });
    });
    return { ...super.offers(), comment };
  }
}
