// The room at a glance: one feature's tickets beside a pane for each task at work.

import { Box } from "ink";
import type { Size } from "../../src/terminal/device.ts";
import { alignRight } from "../../src/terminal/lines.ts";
import { muted } from "../../src/terminal/style.ts";
import type { Decision } from "../../state/decision.ts";
import { findTask, standing } from "../../state/doing.ts";
import type { Run, TaskId } from "../../state/run.ts";
import { decisionOffers } from "../actions/deciding.ts";
import { pickTask } from "../actions/looking.ts";
import type { Action } from "../bindings.ts";
import type { Desk, Offers, Page } from "../desk.ts";
import { hint } from "../frame/hint.ts";
import { neighbour } from "../frame/list.ts";
import { Rows } from "../frame/rows.tsx";
import { InboxPage } from "../pages/inbox-page.tsx";
import { SessionPage } from "../pages/session-page.tsx";
import { decisionOf, featuresOf, inboxOf } from "../tasks.ts";
import { decidedOnCard } from "./card.ts";
import { Pane } from "./pane.tsx";
import { Sidebar, taskAt } from "./sidebar.tsx";
import { linesOf } from "./ticket-list.tsx";
import { panesOf, panesPerPage, type Tile, tile } from "./tiling.ts";
import { Welcome } from "./welcome.tsx";

const PAGE_OF_TICKETS = 10;

const sidebarWidth = ({ width }: Size) => (width < 70 ? 0 : Math.max(32, Math.min(48, Math.floor(width / 3))));

export class HomePage implements Page {
  task: TaskId | undefined;
  private panes: TaskId[] = [];
  /** A feature that was just made, and is not in the view yet. */
  private awaited: TaskId | undefined;
  /** As last drawn. */
  private shown = { first: 0, perPage: 1, side: 0, height: 0, tiles: [] as (Tile & { task: TaskId })[] };

  constructor(private readonly desk: Desk) {
    this.changed();
  }

  get run(): Run | undefined {
    return findTask(this.desk.view, this.task)?.run;
  }

  get deciding(): Decision | undefined {
    const found = findTask(this.desk.view, this.task);
    return found && decisionOf(found);
  }

  select(task: TaskId): void {
    const run = findTask(this.desk.view, task)?.run;
    this.awaited = run ? undefined : task;
    if (!run) return;
    this.task = task;
    this.panes = panesOf(this.desk.view, run);
  }

  /** The selection stays where the person put it, unless its pane has closed. */
  changed(): void {
    const { view } = this.desk;
    if (this.awaited) this.select(this.awaited);
    const before = this.run;
    const lively = () => inboxOf(view)[0]?.task ?? view.busy[0];
    const run = before ?? findTask(view, lively())?.run ?? featuresOf(view)[0];
    if (!run) {
      this.task = undefined;
      return;
    }
    const hadPane = this.panes.length === 0 || this.panes.includes(this.task ?? "");
    this.panes = panesOf(view, run);
    if (before && (!hadPane || this.panes.includes(this.task ?? ""))) return;
    this.task = run.decisions[0]?.task ?? this.panes[0] ?? (before ? this.task : run.id);
  }

  hints(): Action[] {
    if (!this.run) return ["new", "import", "open", "palette"];
    if (this.run.stage === "accepted")
      return ["land", "pull-request", "diff", "telemetry", "new", "features", "palette"];
    const onCard: Action[] = this.deciding && decidedOnCard(this.deciding) ? ["approve", "reject"] : [];
    const first: Action[] = this.deciding ? ["open", ...onCard, "enough", "inbox"] : ["inbox", "open"];
    const more: Action[] = Object.keys(this.desk.view.runs).length > 1 ? ["features"] : [];
    return [
      "hand-back",
      "resume",
      ...first,
      "say",
      "diff",
      "telemetry",
      "pause",
      "new",
      ...more,
      "packet",
      "checkpoints",
      "palette",
    ];
  }

  offers(): Offers {
    const { desk, run, task, panes, deciding } = this;
    if (!run || task === undefined) return { open: { label: "demo", run: () => desk.outside.demo() } };
    const tasks = () => linesOf(run).map((line) => line.task);
    const to = (choose: (index: number) => TaskId | undefined) => ({
      run: (index: number) => this.select(choose(index) ?? task),
    });
    const by = (rows: number) =>
      to(() => tasks().at(Math.max(0, Math.min(tasks().length - 1, tasks().indexOf(task) + rows))));
    const { first, perPage, tiles } = this.shown;
    const hideRecap = () => {
      desk.recap.shown = false;
    };
    return {
      down: by(1),
      up: by(-1),
      "page-down": by(PAGE_OF_TICKETS),
      "page-up": by(-PAGE_OF_TICKETS),
      top: to(() => run.id),
      bottom: to(() => tasks().at(-1)),
      next: to(() => neighbour(panes, task, 1)),
      previous: to(() => neighbour(panes, task, -1)),
      "next-section": to(() => panes[first + perPage] ?? panes[0]),
      "previous-section": to(() => panes.at(first > 0 ? first - perPage : -1)),
      search: { label: "find", run: () => pickTask(desk, "Tickets", tasks()) },
      back: desk.recap.shown ? { run: hideRecap } : undefined,
      open: { label: "zoom", run: () => desk.open(new SessionPage(desk, task)) },
      approve: "The selected task has nothing to decide.",
      reject: "The selected task has nothing to decide.",
      ...(deciding && this.decisionOffers(deciding)),
      // Among several panes a digit chooses a pane, never an answer.
      ...(panes.length > 1 && { pick: to((index) => tiles[index]?.task) }),
    };
  }

  wheel(rows: number): void {
    const offer = this.offers()[rows > 0 ? "down" : "up"];
    if (typeof offer === "object") offer.run(0);
  }

  click(x: number, y: number): void {
    const { side, height, tiles } = this.shown;
    const { run, task } = this;
    if (!run || task === undefined) return;
    const hit = (tile: Tile) =>
      x - side >= tile.x && x - side < tile.x + tile.width && y >= tile.y && y < tile.y + tile.height;
    this.select((x < side ? taskAt(this.desk.view, run, task, height, y) : tiles.find(hit)?.task) ?? task);
  }

  render(size: Size, time: number) {
    const { desk, run, task } = this;
    const { view, keymap, link } = desk;
    if (!run || task === undefined) return <Welcome {...size} keymap={keymap} watching={link.readOnly} />;
    const now = time - (time % 1000);
    const side = sidebarWidth(size);
    const panes = this.panes.length > 0 && (side > 0 || this.panes.includes(task)) ? this.panes : [task];
    const area = { width: size.width - side, height: size.height };
    const paged = panes.length > panesPerPage(area);
    if (paged) area.height--;
    const perPage = panesPerPage(area);
    const anchor = panes.includes(task) ? panes.indexOf(task) : Math.min(this.shown.first, panes.length - 1);
    const first = anchor - (anchor % perPage);
    const visible = panes.slice(first, first + perPage);
    let count = 0;
    const rows = tile(visible.length, area).map((row) =>
      row.map((place) => ({ ...place, task: visible[count++] ?? task })),
    );
    this.shown = { first, perPage, side, height: size.height, tiles: rows.flat() };
    const paging = `${muted(`panes ${first + 1}-${first + visible.length} of ${panes.length}`)}  ${hint(keymap.main("next-section"), "more")} `;

    return (
      <>
        {side > 0 && <Sidebar width={side} height={size.height} view={view} run={run} selected={task} now={now} />}
        <Box flexDirection="column">
          {rows.map((row) => (
            <Box key={row[0]?.y}>{row.map((place) => this.pane(place, visible, now))}</Box>
          ))}
          {paged && <Rows width={area.width} lines={[alignRight(paging, area.width)]} />}
        </Box>
      </>
    );
  }

  private pane({ task, width, height }: Tile & { task: TaskId }, visible: TaskId[], now: number) {
    const { view, keymap, link, transcripts } = this.desk;
    const found = findTask(view, task);
    if (!found) return null;
    const { mood, text } = standing(view, task, now);
    const transcript = transcripts.shown(task, found.work.usage.steps > 0);
    const number = visible.indexOf(task) + 1;
    return (
      <Pane
        key={task}
        {...found}
        width={width}
        height={height}
        number={visible.length > 1 && number <= 9 ? number : undefined}
        alone={this.panes.length <= 1}
        focused={task === this.task}
        mood={mood}
        doing={text}
        live={view.live[task]}
        transcript={transcript}
        version={transcript.version}
        keymap={task === this.task && !link.readOnly ? keymap : undefined}
      />
    );
  }

  private decisionOffers(decision: Decision): Offers {
    const look = () => this.desk.open(new InboxPage(this.desk, decision));
    const offers = decisionOffers(this.desk, decision);
    if (decidedOnCard(decision)) return { ...offers, open: { label: "look closer", run: look } };
    const open = { label: "look and decide", run: look };
    return { open, approve: open, pick: open, reject: offers.reject, answer: offers.answer };
  }
}
