// Tells the room what a session does: its events, its transcript and its live state.
import { randomBytes } from "node:crypto";
import type { AssistantMessageEvent } from "@mariozechner/pi-ai";
import type { Happening } from "../../state/events.ts";
import type { Entry } from "../../state/transcript.ts";
import type { Activity, Live } from "../../state/view.ts";
import type { SessionSpec } from "./session.ts";

export class Reporter {
  /** The step in progress, or the last one. */
  step = 0;
  /** Entries of earlier runs of this session are still in the transcript. */
  readonly #prefix = randomBytes(5).toString("base64url");
  #entries = 0;
  /** The entries of the reply in progress, by their place in it. */
  readonly #parts = new Map<number, string>();
  #retryNotice?: string;
  #live: Live;

  constructor(private readonly spec: SessionSpec) {
    this.#live = { node: spec.node };
  }

  emit(happening: Happening): void {
    this.spec.emit(happening, this.step);
  }

  doing(activity: Activity | undefined): void {
    this.update({ activity });
  }

  update(change: Live): void {
    this.#live = { ...this.#live, ...change };
    this.spec.live(this.#live);
  }

  newId(): string {
    return `${this.#prefix}.${++this.#entries}`;
  }

  put(entry: Entry): void {
    this.spec.show({ op: "put", entry: { ...entry, node: this.spec.node } });
  }

  notice(tone: "info" | "warn" | "bad", text: string, id = this.newId()): void {
    this.put({ id, kind: "notice", tone, text });
  }

  warn(message: string): void {
    this.emit({ type: "warning", payload: { message } });
    this.notice("warn", message);
  }

  /** One notice for a whole outage, kept up to date. */
  retrying(text: string): void {
    this.#retryNotice ??= this.newId();
    this.notice("warn", text, this.#retryNotice);
  }

  streamed(event: AssistantMessageEvent): void {
    if (event.type === "start") this.#parts.clear();
    if (event.type === "done") this.#retryNotice = undefined;
    if (event.type !== "text_delta" && event.type !== "thinking_delta") return;
    const known = this.#parts.get(event.contentIndex);
    if (known) this.spec.show({ op: "append", id: known, text: event.delta });
    else if (event.delta.trim()) {
      const id = this.newId();
      this.#parts.set(event.contentIndex, id);
      this.put({ id, kind: event.type === "text_delta" ? "text" : "thinking", text: event.delta });
    }
  }
}
