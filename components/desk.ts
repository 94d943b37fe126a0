// What pages, dialogs and actions have to work with, and what they are to the screen.
import type { ReactNode } from "react";
import type { Size } from "../src/terminal/device.ts";
import type { Input } from "../src/terminal/input.ts";
import type { Command } from "../state/commands.ts";
import type { Decision } from "../state/decision.ts";
import type { TaskId } from "../state/run.ts";
import type { Answers, RoomLink, RoomView } from "../state/view.ts";
import type { Action, Keymap } from "./bindings.ts";
import type { Place } from "./documents/part.ts";
import type { Transcripts } from "./documents/transcripts.ts";

/** What the screen cannot do by itself. A program that is run has the terminal until it ends. */
export interface Outside {
  draw(): void;
  redraw(): void;
  alert(message: string): void;
  detach(): void;
  suspend(): Promise<void>;
  shell(cwd: string): Promise<void>;
  edit(file: string): Promise<void>;
  run(argv: string[], cwd: string): Promise<void>;
  demo(): Promise<void>;
  land(feature: string, pr: boolean): Promise<string>;
  /** A path as a person typed it, made absolute. */
  resolvePath(path: string): string;
}

/** What an action would do here and now. */
export interface Offer {
  /** `index` says which of the action's keys was pressed. */
  run(index: number): unknown;
  label?: string;
  /** It decides something at once, so the key must have been meant. Says what, for a confirmation. */
  commits?: string;
}

/** A text in place of an offer says why the action cannot be used. */
export type Offers = Partial<Record<Action, Offer | string | undefined>>;

export interface Page {
  /** The task that steering keys act on. */
  readonly task: TaskId | undefined;
  /** The decision that is in plain view. */
  readonly deciding?: Decision | undefined;
  /** The actions for the footer, most useful first. */
  hints(): Action[];
  offers(): Offers;
  render(size: Size, now: number): ReactNode;
  /** The room's view has changed. */
  changed?(): void;
  wheel?(rows: number): void;
  click?(x: number, y: number): void;
  close?(): void;
}

/** Takes the keys until it is closed. */
export interface Dialog {
  /** It floats over the page; otherwise it takes rows from the page's foot. */
  readonly floats?: boolean;
  readonly hints: string[];
  rows(size: Size): string[];
  /** Gives an offer when the input would confirm something. */
  handle(input: Input): Offer | undefined;
}

export interface Notice {
  tone: "info" | "good" | "bad";
  text: string;
}

export interface Comment {
  at: Place;
  text: string;
}

export interface Desk {
  readonly link: RoomLink;
  readonly outside: Outside;
  readonly keymap: Keymap;
  readonly view: RoomView;
  readonly transcripts: Transcripts;
  /** Comments on diff lines, kept by task until a request for changes takes them. */
  readonly comments: Map<TaskId, Comment[]>;
  /** What was typed in prompts that were left, by their titles. */
  readonly drafts: Map<string, string>;
  readonly page: Page;
  recap: { lines: Answers["recap"]; shown: boolean };
  dialog: Dialog | undefined;
  /** All that can be done now. */
  offers(): Offers;
  open(page: Page): void;
  back(): void;
  /** Goes home, with a task selected. */
  select(task: TaskId): void;
  tell(tone: Notice["tone"], text: string): void;
  /** Draws again when `work` has ended, and shows its failure. */
  attempt(work: () => unknown): void;
  /** Sends a command and shows what came of it. Rejects when it is refused. */
  send(command: Command): Promise<void>;
}
