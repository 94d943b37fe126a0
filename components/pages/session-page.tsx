// One pane at full size: the whole session, to scroll, open and search.

import type { Size } from "../../src/terminal/device.ts";
import { joinFitting } from "../../src/terminal/lines.ts";
import { Pager } from "../../src/terminal/pager.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent, muted, strong } from "../../src/terminal/style.ts";
import { findTask, standing } from "../../state/doing.ts";
import type { TaskId } from "../../state/run.ts";
import { scrollOffers } from "../actions/scrolling.ts";
import type { Action } from "../bindings.ts";
import type { Desk, Offers, Page } from "../desk.ts";
import type { EntryBlock } from "../documents/entry.ts";
import type { Transcript } from "../documents/transcripts.ts";
import { neighbour } from "../frame/list.ts";
import { inner, Panel } from "../frame/panel.tsx";
import { paneFacts } from "../home/pane.tsx";
import { panesOf } from "../home/tiling.ts";
import { clipDoing, MOODS, nameOf } from "../tasks.ts";
import { progressOf } from "./reader.tsx";

const HEAD_ROWS = 2;

export class SessionPage implements Page {
  private readonly pager: Pager<EntryBlock>;

  constructor(
    private readonly desk: Desk,
    readonly task: TaskId,
  ) {
    this.pager = new Pager(() => this.transcript.blocks(), { cursor: true, live: true });
    desk.attempt(() => desk.transcripts.read(task));
  }

  hints(): Action[] {
    const moving: Action[] = this.pager.following ? ["search"] : ["open", "bottom", "search"];
    return ["back", "next-match", "inbox", "say", ...moving, "unfold", "previous-section", "diff", "next", "shell"];
  }

  offers(): Offers {
    const { pager, transcript } = this;
    const jump = (direction: number) => {
      const index = pager.seek(direction, (block) => block.folds !== undefined);
      if (index >= 0) pager.goTo(index, 0, 5);
    };
    const folded = !transcript.isOpen(transcript.entryAt(pager.index) ?? "");
    return {
      ...scrollOffers(this.desk, pager, () => this.openMatch()),
      open: { label: folded ? "open" : "fold", run: () => this.toggle() },
      unfold: {
        label: transcript.allOpen ? "fold all" : "open all",
        run: () => this.keepingPlace(() => transcript.toggleAll()),
      },
      "next-section": { label: "next call", run: () => jump(1) },
      "previous-section": { label: "earlier call", run: () => jump(-1) },
      next: { label: "next pane", run: () => this.turn(1) },
      previous: { run: () => this.turn(-1) },
    };
  }

  wheel(rows: number): void {
    this.pager.scroll(rows);
  }

  click(_x: number, y: number): void {
    this.pager.point(y - 1 - HEAD_ROWS);
    if (this.pager.current()?.folds) this.toggle();
  }

  close(): void {
    this.desk.attempt(() => this.desk.transcripts.read(undefined));
  }

  render(size: Size, now: number) {
    const { pager, task, desk } = this;
    const found = findTask(desk.view, task);
    if (!found) return <Panel {...size} title={oneLine(task)} lines={[muted("This task is gone.")]} />;
    const { width, height } = inner(size);
    const { mood, text } = standing(desk.view, task, now);
    const { worktree, sessionId } = found.work;
    const where = [worktree, sessionId && `session ${sessionId}`].map((fact) => oneLine(fact ?? ""));
    const head = [paneFacts(found, desk.view.live[task], width), muted(joinFitting(where, " · ", width))];
    const body = this.transcript.empty ? [muted("No session yet.")] : pager.window(width, height - HEAD_ROWS);
    return (
      <Panel
        {...size}
        title={strong(nameOf(found))}
        note={MOODS[mood].style(clipDoing(oneLine(text), Math.floor(width * 0.55)))}
        foot={pager.following && !pager.needle ? muted("following") : progressOf(pager)}
        border={accent}
        lines={[...head, ...body]}
        pointer={pager.following || pager.cursorRow < 0 ? -1 : pager.cursorRow + HEAD_ROWS}
      />
    );
  }

  private get transcript(): Transcript {
    return this.desk.transcripts.of(this.task);
  }

  private toggle(): void {
    const { pager, transcript } = this;
    const head = pager.current()?.folds ? pager.index : pager.seek(-1, (block) => block.folds !== undefined);
    const id = transcript.blocks()[head]?.folds;
    if (id === undefined || (!pager.following && transcript.entryAt(pager.index) !== id)) return;
    pager.goTo(head, 0, Math.max(0, pager.cursorRow - (pager.index - head)));
    transcript.toggle(id);
  }

  private keepingPlace(change: () => void): void {
    const { pager, transcript } = this;
    const id = transcript.entryAt(pager.index);
    change();
    if (pager.following) pager.toEnd();
    else pager.goTo(transcript.startOf(id), 0, Math.max(0, pager.cursorRow));
  }

  /** A match may lie in what is folded away. */
  private openMatch(): void {
    const id = this.pager.current()?.folds;
    if (id === undefined || this.transcript.isOpen(id)) return;
    this.transcript.toggle(id);
    this.pager.find(1, true);
  }

  private turn(by: number): void {
    const { desk } = this;
    const run = findTask(desk.view, this.task)?.run;
    const task = run && neighbour(panesOf(desk.view, run), this.task, by);
    if (!task || task === this.task) return;
    desk.select(task);
    desk.open(new SessionPage(desk, task));
  }
}
