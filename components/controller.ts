// Holds what the screen knows, and turns updates and keys into changes of it.

import type { Input } from "../src/terminal/input.ts";
import type { Command } from "../state/commands.ts";
import { findTask } from "../state/doing.ts";
import { messageOf } from "../state/refusal.ts";
import type { TaskId } from "../state/run.ts";
import type { RoomLink, RoomView, Update } from "../state/view.ts";
import { lookOffers } from "./actions/looking.ts";
import { roomOffers } from "./actions/room.ts";
import { steeringOffers } from "./actions/steering.ts";
import { type Action, actionsOf, BINDINGS, type Keymap } from "./bindings.ts";
import type { Comment, Desk, Dialog, Notice, Offer, Offers, Outside, Page } from "./desk.ts";
import { Transcripts } from "./documents/transcripts.ts";
import { FingerGuard } from "./finger-guard.ts";
import { needsYou, projectName } from "./frame/header.tsx";
import { HomePage } from "./home/home-page.tsx";
import { inboxOf } from "./tasks.ts";
import { TelemetryFeed } from "./telemetry-feed.ts";

const NOTICE_MS = 6000;
const TOTALS_MS = 3000;
const WHEEL_ROWS = 3;
const CHANGING = actionsOf(BINDINGS).filter((action) => BINDINGS[action].changes);
/** What a key may still do when it seems to be part of a sentence. */
const HARMLESS: Action[] = ["down", "up", "next", "previous", "page-down", "page-up", "help"];
const TYPED = "That looked like typing, so nothing was done. Pause, then press the key by itself.";
const WATCHING = "This screen only watches. Open one without --watch to change anything.";

export class Controller implements Desk {
  readonly transcripts: Transcripts;
  readonly comments = new Map<TaskId, Comment[]>();
  readonly drafts = new Map<string, string>();
  readonly home: HomePage;
  readonly totals: TelemetryFeed;
  recap: Desk["recap"] = { lines: [], shown: false };
  dialog: Dialog | undefined;
  notice: Notice | undefined;
  /** The screen row where the page begins, for the mouse. */
  pageTop = 1;
  private pages: Page[] = [];
  private readonly guard = new FingerGuard();
  private noticeTimer: NodeJS.Timeout | undefined;
  private tick: NodeJS.Timeout | undefined;

  constructor(
    readonly link: RoomLink,
    readonly outside: Outside,
    readonly keymap: Keymap,
    public view: RoomView,
  ) {
    this.transcripts = new Transcripts(link, () => outside.draw());
    this.totals = new TelemetryFeed(link, TOTALS_MS, { arrived: () => outside.draw() });
    this.home = new HomePage(this);
    this.attempt(async () => {
      const lines = await link.ask({ type: "recap" });
      this.recap = { lines, shown: lines.length > 0 };
    });
  }

  get page(): Page {
    return this.pages.at(-1) ?? this.home;
  }

  get title(): string {
    const waiting = inboxOf(this.view).length;
    return `${waiting > 0 ? `(${needsYou(waiting)}) ` : ""}piroom: ${projectName(this.view.root)}`;
  }

  update(update: Update): void {
    const before = this.view;
    this.view = update.view;
    this.transcripts.apply(update);
    if (before !== this.view) {
      for (const page of [this.home, ...this.pages]) page.changed?.();
      this.alertAbout(before);
    }
    this.outside.draw();
  }

  /** Call after each frame. `legible` is false when the terminal is too small to show the page. */
  drawn(legible: boolean): void {
    this.guard.show(legible ? (this.dialog ?? this.page.deciding?.id) : undefined);
    this.totals.want(findTask(this.view, this.page.task)?.run);
    const timed =
      Object.values(this.view.live).some(({ activity }) => activity && activity.kind !== "held") ||
      this.view.servers.some((server) => server.waiting.length > 0);
    if (!timed || this.tick) return;
    const again = () => {
      this.tick = undefined;
      this.outside.draw();
    };
    this.tick = setTimeout(again, 1000 - (Date.now() % 1000));
  }

  handle(input: Input): void {
    this.notice = undefined;
    if (input.kind === "key" && input.name === "ctrl+z" && this.dialog) this.attempt(() => this.outside.suspend());
    else if (this.dialog) this.perform(this.dialog.handle(input), "typing");
    else if (input.kind === "key") this.press(input.name);
    else {
      this.guard.passed(input.kind === "paste" ? "typing" : "command");
      if (input.kind === "wheel") this.page.wheel?.(input.by * WHEEL_ROWS);
      else if (input.kind === "click") this.page.click?.(input.x, input.y - this.pageTop);
      else this.tell("info", "A paste is ignored here. Open a prompt first.");
    }
    this.outside.draw();
  }

  offers(): Offers {
    const found = findTask(this.view, this.page.task);
    const offers: Offers = {
      ...roomOffers(this, found),
      ...lookOffers(this, found),
      ...steeringOffers(this, found),
      ...(this.pages.length > 0 && { back: { run: () => this.back() } }),
    };
    for (const [action, offer] of Object.entries(this.page.offers())) if (offer) offers[action as Action] = offer;
    if (!this.link.readOnly) return offers;
    for (const action of actionsOf(offers)) {
      const offer = offers[action];
      if (offer && (CHANGING.includes(action) || (typeof offer === "object" && offer.commits)))
        offers[action] = WATCHING;
    }
    return offers;
  }

  open(page: Page): void {
    this.pages.push(page);
  }

  back(): void {
    this.pages.pop()?.close?.();
  }

  select(task: TaskId): void {
    while (this.pages.length > 0) this.back();
    this.home.select(task);
  }

  tell(tone: Notice["tone"], text: string): void {
    const notice = { tone, text };
    this.notice = notice;
    clearTimeout(this.noticeTimer);
    const expire = () => {
      if (this.notice === notice) this.notice = undefined;
      this.outside.draw();
    };
    // A failure stays until the next key.
    if (tone !== "bad") this.noticeTimer = setTimeout(expire, NOTICE_MS).unref();
    this.outside.draw();
  }

  attempt(work: () => unknown): void {
    const run = async () => work();
    run().then(
      () => this.outside.draw(),
      (error) => this.tell("bad", messageOf(error)),
    );
  }

  async send(command: Command): Promise<void> {
    this.tell("good", (await this.link.send(command)).message);
  }

  close(): void {
    while (this.pages.length > 0) this.back();
    this.guard.cancel();
    this.totals.close();
    clearTimeout(this.tick);
    clearTimeout(this.noticeTimer);
  }

  private press(key: string): void {
    const offers = this.offers();
    const action = this.keymap.actionsFor(key).find((bound) => offers[bound]);
    const offer = action && offers[action];
    const isText = key === "space" || [...key].length === 1;
    const typed = this.guard.strays(isText && typeof offer !== "object") && (isText || key === "enter");
    if (action && typeof offer === "object" && !(typed && !HARMLESS.includes(action))) {
      this.perform(offer, "command", this.keymap.keysOf(action).indexOf(key));
      return;
    }
    this.guard.passed("typing");
    if (typed && offer) this.tell("info", TYPED);
    else if (typeof offer === "string") this.tell("info", offer);
  }

  private perform(offer: Offer | undefined, kind: "typing" | "command", index = 0): void {
    const run = () => offer && this.attempt(() => offer.run(index));
    if (offer?.commits) {
      this.guard.press(run, () => this.tell("info", TYPED));
      return;
    }
    this.guard.passed(kind);
    run();
  }

  private alertAbout(before: RoomView): void {
    if (before.runs === this.view.runs) return;
    const known = new Set(inboxOf(before).map(({ id }) => id));
    const fresh = inboxOf(this.view).find(({ id }) => !known.has(id));
    const finished = Object.values(this.view.runs).find(
      ({ id, stage, acceptedBy }) => stage === "accepted" && acceptedBy === "auto" && before.runs[id]?.stage !== stage,
    );
    if (fresh) this.outside.alert(`${fresh.task}: ${fresh.title}`);
    else if (finished) this.outside.alert(`${finished.id} is ready to land`);
  }
}
