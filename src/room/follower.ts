// Keeps one client's view current. A client that stops reading is skipped, and caught up when it reads again.
import type { Socket } from "node:net";
import { deltaOf } from "../../state/delta.ts";
import type { RoomEvent } from "../../state/events.ts";
import type { TaskId } from "../../state/run.ts";
import type { EntryChange } from "../../state/transcript.ts";
import type { RoomView, Update } from "../../state/view.ts";
import type { Controller } from "../flow/controller.ts";
import { transmit, type WireUpdate } from "./wire.ts";

/** Of events that a client has not read. Past that it is told to look in the log. */
const EVENTS_HELD = 20_000;
/** Of text that arrives between two updates. Past that, sending the tails afresh is cheaper. */
const TEXT_HELD = 1024 * 1024;

export class Follower {
  private sent: RoomView | undefined;
  private entries: Update["entries"] = [];
  private text = 0;
  private events: RoomEvent[] = [];
  private needsTails: boolean;

  constructor(
    private readonly socket: Socket,
    private readonly controller: Controller,
    readonly wants: { entries?: boolean; events?: boolean },
  ) {
    this.needsTails = wants.entries === true;
    socket.on("drain", () => this.flush(controller.view()));
  }

  entry(task: TaskId, change: EntryChange): void {
    if (!this.wants.entries || this.needsTails) return;
    this.entries.push({ task, change });
    this.text += change.op === "append" ? change.text.length : change.entry.text.length;
    if (this.text > TEXT_HELD || (this.socket.writableNeedDrain && this.entries.length > 1000)) {
      this.entries = [];
      this.needsTails = true;
    }
  }

  event(event: RoomEvent): void {
    if (!this.wants.events || this.events.length > EVENTS_HELD) return;
    const message = "Events were not read in time, and some are left out here. events.jsonl has them all.";
    this.events.push(this.events.length < EVENTS_HELD ? event : { ...event, type: "warning", payload: { message } });
  }

  /** `force` is for a client that waits for an answer, and so is reading. */
  flush(view: RoomView, force = false): void {
    if (this.socket.writableNeedDrain && !force) return;
    const { entries, events } = this;
    const update: WireUpdate = { view: deltaOf(this.sent, view), entries, events };
    if (this.needsTails) update.tails = this.controller.tails();
    if (!update.view && !update.tails && entries.length + events.length === 0) return;
    Object.assign(this, { sent: view, entries: [], events: [], text: 0, needsTails: false });
    transmit(this.socket, { jsonrpc: "2.0", method: "update", params: update });
  }
}
