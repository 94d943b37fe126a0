// A task's checkpoints as a timeline, each with what it changed, and the way back to any of them.
import { Box } from "ink";
import type { Size } from "../../src/terminal/device.ts";
import { oneLine, sanitize } from "../../src/terminal/sanitize.ts";
import { accent, muted, strong } from "../../src/terminal/style.ts";
import type { TaskId } from "../../state/run.ts";
import type { Checkpoint } from "../../state/view.ts";
import type { Action } from "../bindings.ts";
import type { Desk, Offers, Page } from "../desk.ts";
import { ask } from "../dialogs/prompt.ts";
import { prose, section } from "../documents/part.ts";
import { listRows, neighbour } from "../frame/list.ts";
import { inner, Panel } from "../frame/panel.tsx";
import { clockTime } from "../tasks.ts";
import { changeParts } from "./diff-page.tsx";
import { Reader, sideWidth } from "./reader.tsx";

const timelineRow = ({ number, at, step, why }: Checkpoint) =>
  `${accent("●")} ${strong(String(number).padEnd(3))}${muted(`${clockTime(at)} step ${step} ·`)} ${oneLine(why)}`;

export class CheckpointsPage implements Page {
  private readonly reader: Reader;
  private checkpoints: Checkpoint[] = [];
  private chosen: Checkpoint | undefined;

  constructor(
    private readonly desk: Desk,
    readonly task: TaskId,
  ) {
    this.reader = new Reader(desk);
    this.reader.load(async () => {
      this.checkpoints = await desk.link.ask({ type: "checkpoints", task });
      this.choose(this.checkpoints.at(-1));
      return [prose(muted("No checkpoint yet. One is taken after each run of edits, and at least every few steps."))];
    });
  }

  hints(): Action[] {
    return ["back", "previous", "next", "resume", "model", "next-section", "search"];
  }

  offers(): Offers {
    const { chosen, checkpoints } = this;
    if (!chosen) return this.reader.offers();
    return {
      ...this.reader.offers(),
      next: { label: "later", run: () => this.choose(neighbour(checkpoints, chosen, 1)) },
      previous: { label: "earlier", run: () => this.choose(neighbour(checkpoints, chosen, -1)) },
      resume: { label: "resume from here", run: () => this.askForNote(chosen) },
      model: { label: "with another model", run: () => this.askForModel(chosen) },
    };
  }

  wheel(rows: number): void {
    this.reader.pager.scroll(rows);
  }

  render(size: Size) {
    const { chosen, checkpoints } = this;
    const side = sideWidth(size);
    const list = side ? { ...size, width: side } : { ...size, height: Math.min(checkpoints.length, 5) + 2 };
    const rest = side ? { ...size, width: size.width - side } : { ...size, height: size.height - list.height };
    const title = `Checkpoints of ${oneLine(this.task)}`;
    if (!chosen) return this.reader.panel(size, title);
    const lines = listRows(checkpoints, checkpoints.indexOf(chosen), inner(list), timelineRow);
    return (
      <Box flexDirection={side ? "row" : "column"}>
        <Panel {...list} title={strong(title)} lines={lines} />
        {this.reader.panel(rest, `What checkpoint ${chosen.number} changed`, muted(oneLine(chosen.node)))}
      </Box>
    );
  }

  private choose(checkpoint: Checkpoint | undefined): void {
    this.chosen = checkpoint;
    if (!checkpoint) return;
    this.reader.show([prose(muted("Loading…"))]);
    this.reader.pager.goTo(0);
    this.reader.load(async () => {
      const diff = await this.desk.link.ask({ type: "diff", task: this.task, checkpoint: checkpoint.number });
      const summary = sanitize(checkpoint.summary).split("\n").filter(Boolean);
      const said = summary.map((line) => prose(oneLine(line), 2));
      return [...changeParts(diff), ...section("What led to it", said)];
    });
  }

  private askForModel(checkpoint: Checkpoint): void {
    const submit = (model: string) => this.askForNote(checkpoint, model);
    ask(this.desk, { title: `Model to resume ${this.task} with`, note: "PROVIDER/ID", verb: "next", submit });
  }

  private askForNote({ number }: Checkpoint, model?: string): void {
    const { desk, task } = this;
    const submit = async (note: string) => {
      await desk.send({ type: "resume", task, checkpoint: number, ...(note && { note }), ...(model && { model }) });
      desk.select(task);
    };
    const note = "a note is optional; later work stays recoverable";
    ask(desk, { title: `Resume ${task} from checkpoint ${number}`, note, optional: true, verb: "resume", submit });
  }
}
