// The decisions that wait, one in front with all that is needed to decide it.

import { Box } from "ink";
import type { Size } from "../../src/terminal/device.ts";
import { wrap } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent, attention, muted, strong } from "../../src/terminal/style.ts";
import type { Decision } from "../../state/decision.ts";
import { findTask } from "../../state/doing.ts";
import type { TaskId } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import type { Dossier } from "../../state/view.ts";
import { answerWith, decisionOffers } from "../actions/deciding.ts";
import { editFile } from "../actions/steering.ts";
import type { Action } from "../bindings.ts";
import type { Desk, Offer, Offers, Page } from "../desk.ts";
import { ask } from "../dialogs/prompt.ts";
import { annotate, placeKey, placeName } from "../documents/diff.ts";
import { dossierParts, remark } from "../documents/dossier.ts";
import { findingLine, gateLine, inGateOrder } from "../documents/evidence.ts";
import type { Part, Place } from "../documents/part.ts";
import { listRows, neighbour } from "../frame/list.ts";
import { inner, Panel } from "../frame/panel.tsx";
import { clockTime, inboxOf } from "../tasks.ts";
import { Reader, sideWidth } from "./reader.tsx";

const inboxRow = ({ task, title }: Decision) => `${attention("⚑")} ${muted(oneLine(task))} ${oneLine(title)}`;

const MORE_HINTS: Partial<Record<Decision["kind"], Action[]>> = {
  question: ["enough"],
  spec: ["edit"],
  tickets: ["edit", "scout"],
  acceptance: ["comment"],
};

export class InboxPage implements Page {
  private reader: Reader;
  private dossier: Dossier | undefined;
  private parts: Part[] = [];
  /** The file that was being edited: the decision that replaces this one opens there. */
  private editing: string | undefined;

  constructor(
    private readonly desk: Desk,
    private decision: Decision,
    startAt?: "diff",
  ) {
    this.reader = this.load(startAt && ((part) => part.place));
  }

  get task(): TaskId {
    return this.decision.task;
  }

  /** Nothing is approved before it can be seen. */
  get deciding(): Decision | undefined {
    return this.reader.loaded && this.waits ? this.decision : undefined;
  }

  hints(): Action[] {
    const more = MORE_HINTS[this.decision.kind] ?? [];
    return [
      "next-match",
      "approve",
      "pick",
      "reject",
      "answer",
      ...more,
      "inbox",
      "back",
      "next-section",
      "search",
      "zoom",
    ];
  }

  offers(): Offers {
    const { desk, decision, reader } = this;
    const inbox = inboxOf(desk.view);
    const present = inbox.find(({ id }) => id === decision.id);
    const turn = (by: number): Offer | string =>
      inbox.length > 1
        ? { label: "next", run: () => this.turnTo(neighbour(inbox, present, by)) }
        : "Nothing else needs you.";
    const file = reader.section?.file ?? this.dossier?.documents.find((document) => document.file)?.file;
    return {
      ...reader.offers(),
      ...decisionOffers(desk, decision),
      ...(!reader.loaded && { approve: "What there is to approve has not loaded." }),
      open: answerWith(desk, decision, reader.pager.current()?.option),
      inbox: turn(1),
      next: turn(1),
      previous: turn(-1),
      comment: decision.kind === "acceptance" ? reader.commenting((at) => this.comment(at)) : undefined,
      edit: file ? { run: () => this.edit(file) } : undefined,
      diff: this.dossier?.diff && { run: () => reader.goToFirst((part) => part.place) },
    };
  }

  changed(): void {
    if (this.waits) return;
    const inbox = inboxOf(this.desk.view);
    const next = inbox.find(({ task }) => task === this.task) ?? inbox[0];
    if (next) this.turnTo(next);
    else if (this.desk.page === this) this.desk.back();
  }

  wheel(rows: number): void {
    this.reader.pager.scroll(rows);
  }

  click(_x: number, y: number): void {
    this.reader.click(y);
  }

  render(size: Size) {
    const { decision, reader } = this;
    const inbox = inboxOf(this.desk.view);
    const index = inbox.findIndex(({ id }) => id === decision.id);
    const side = sideWidth(size);
    const place = index < 0 ? "no longer waits" : `${index + 1} of ${inbox.length}`;
    const note = muted(`${decision.id} · ${clockTime(decision.at)} · ${place}`);
    const title = `${oneLine(decision.task)} · ${decision.kind}`;
    const document = reader.panel({ ...size, width: size.width - side }, title, note, attention);
    if (side === 0) return document;

    const list = { width: side, height: Math.min(Math.max(1, inbox.length), Math.floor(size.height / 4)) + 2 };
    const gates = this.gateRows(inner(list).width).slice(0, Math.floor(size.height / 3));
    const gatesHeight = gates.length > 0 ? gates.length + 2 : 0;
    return (
      <>
        <Box flexDirection="column">
          <Panel {...list} title={strong("Inbox")} lines={listRows(inbox, index, inner(list), inboxRow)} />
          <Panel width={side} height={gatesHeight} title={strong("Gates")} lines={gates} />
          {reader.outline({ width: side, height: size.height - list.height - gatesHeight })}
        </Box>
        {document}
      </>
    );
  }

  private get waits(): boolean {
    return findTask(this.desk.view, this.task)?.run.decisions.some(({ id }) => id === this.decision.id) ?? false;
  }

  private gateRows(width: number): string[] {
    const evidence = inGateOrder(this.dossier?.evidence ?? []);
    const findings = evidence.flatMap((gate) => gate.findings ?? []);
    return [...evidence.map(gateLine), ...findings.flatMap((finding) => wrap(findingLine(finding), width, 2))];
  }

  private turnTo(decision: Decision | undefined): void {
    if (!decision) return;
    const file = this.editing;
    this.editing = undefined;
    this.decision = decision;
    this.reader = this.load(file === undefined ? undefined : (part) => part.section?.file === file);
  }

  private load(startAt?: (part: Part) => unknown): Reader {
    const { desk, decision } = this;
    const reader = new Reader(desk);
    this.dossier = undefined;
    desk.attempt(async () => {
      try {
        const dossier = await desk.link.ask({ type: "dossier", decision: decision.id });
        const run = findTask(desk.view, decision.task)?.run;
        if (this.reader !== reader || !run) return;
        this.dossier = dossier;
        this.parts = dossierParts(decision, dossier, run);
        this.showComments();
        if (startAt) reader.goToFirst(startAt);
      } catch (error) {
        reader.fail(error);
      }
    });
    return reader;
  }

  private showComments(): void {
    const comments = this.desk.comments.get(this.task) ?? [];
    const remarks = comments.map((comment) => ({ ...comment, part: remark(accent(`you: ${oneLine(comment.text)}`)) }));
    this.reader.show(annotate(this.parts, remarks));
  }

  private comment(at: Place): void {
    const { desk, task } = this;
    const comments = desk.comments.get(task) ?? [];
    const earlier = comments.find((comment) => placeKey(comment.at) === placeKey(at));
    const submit = (text: string) => {
      const others = comments.filter((comment) => comment !== earlier);
      desk.comments.set(task, text ? [...others, { at, text }] : others);
      this.showComments();
    };
    const note = earlier ? "empty it to remove it" : "sent when you request changes";
    const title = `Comment on ${placeName(at)}`;
    ask(desk, { title, note, initial: earlier?.text, optional: true, verb: "keep", submit });
  }

  private async edit(file: string): Promise<void> {
    this.editing = file;
    await editFile(this.desk, splitTask(this.task).feature, file);
  }
}
