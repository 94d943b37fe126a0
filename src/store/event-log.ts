// A feature's event log: masks each event, moves its large parts to blobs, and hands it to the sinks.

import type { RoomEvent } from "../../state/events.ts";
import { isRecord } from "../../state/json-shape.ts";
import type { Observability } from "../../state/observability.ts";
import { messageOf } from "../../state/refusal.ts";
import type { TaskId } from "../../state/run.ts";
import { Blobs, blobRef, evidenceRef } from "./blobs.ts";
import { spill } from "./event-abridging.ts";
import { EventPairs } from "./event-pairs.ts";
import { FileSink, rotationOf } from "./file-sink.ts";
import { headerSecrets, type Mask } from "./mask.ts";
import { OtlpSink } from "./otlp-sink.ts";

/** Fields that hold piroom's own names. A .env file that happens to hold one must not change what they mean. */
const OWN_NAMES = new Set(
  "by class content from gate kind log model node outcome scope server status stop to tree verb".split(" "),
);

export interface EventLogOptions {
  /** The run folder. */
  dir: string;
  settings(): Observability;
  mask: Mask;
  /** A sink has failed. Each distinct problem is told once, and nothing is thrown. */
  onProblem(message: string): void;
  /** The log has ended a step that a crash left open. */
  onInterrupted?(task: TaskId, step: number): void;
}

/** A run folder has one writer at a time: a new log takes what it finds open there to be left from a crash. */
export class EventLog {
  private readonly file: FileSink;
  private readonly blobs: Blobs;
  private readonly pairs: EventPairs;
  private readonly otlp = new Map<string, OtlpSink>();
  private readonly sampleCredit = new Map<string, number>();
  private readonly told = new Set<string>();
  private recovered = false;

  constructor(private readonly options: EventLogOptions) {
    this.file = new FileSink(options.dir, options.settings, (error) => this.diskFailed(error));
    const blobLimit = () => {
      const { fileBytes, keep } = rotationOf(options.settings());
      return fileBytes * keep;
    };
    this.blobs = new Blobs(options.dir, blobLimit, (error) => this.diskFailed(error));
    this.pairs = new EventPairs(options.dir);
  }

  /** Gives the event as stored, or nothing if sampling left it out. */
  write(event: RoomEvent): RoomEvent | undefined {
    this.closeOpen();
    const { ts, task_id, step, type } = event;
    if (event.type === "debug" && !this.sample(event.payload.name)) return undefined;
    // Opened first: their headers are among the secrets.
    const sinks = this.otlpSinks();
    // Masked before it is abridged: a cut through a secret would leave a part that no longer matches.
    const parts = spill(this.maskedPayload(event), (text) => this.keep(text));
    const stored = { ts, task_id, step, type, ...parts } as RoomEvent;
    const line = `${JSON.stringify(stored)}\n`;
    this.file.append(line);
    this.onDisk(() => this.pairs.add(stored, Buffer.byteLength(line)));
    for (const sink of sinks) sink.add(stored);
    return stored;
  }

  /** Stores a gate's output, masked, and gives the reference that `readBlob` takes. */
  blob(text: string): string {
    return this.keep(this.options.mask.text(text), evidenceRef);
  }

  /** Ends the steps and tool calls that a crash left open. The first `write` does so too. */
  closeOpen(): void {
    if (this.recovered) return;
    this.recovered = true;
    this.onDisk(() => {
      for (const end of this.pairs.missingEnds()) {
        this.write(end);
        if (end.type === "step.end") this.options.onInterrupted?.(end.task_id, end.step);
      }
    });
  }

  async close(): Promise<void> {
    const sinks = [this.file, this.blobs, ...this.otlp.values()];
    this.otlp.clear();
    await Promise.all(sinks.map((sink) => sink.close()));
  }

  private maskedPayload(event: RoomEvent): unknown {
    const { mask } = this.options;
    const payload = plainData(event.payload);
    if (event.type.startsWith("custom.") || !isRecord(payload)) return mask.data(payload);
    for (const [key, value] of Object.entries(payload)) {
      if (!OWN_NAMES.has(key)) payload[key] = key === "tokens" || key === "context" ? value : mask.data(value);
    }
    return payload;
  }

  /** Keeps an even spread, not a random one, so that the same run gives the same log. */
  private sample(name: string): boolean {
    const { sampling } = this.options.settings();
    const share = sampling[`debug.${name}`] ?? sampling.debug ?? 1;
    if (share === 0 || share === 1) return share === 1;
    const credit = this.sampleCredit.get(name) ?? 1;
    const kept = credit > 1 - 1e-9;
    this.sampleCredit.set(name, credit + share - Number(kept));
    return kept;
  }

  private keep(text: string, refOf = blobRef): string {
    const ref = refOf(text);
    this.onDisk(() => this.blobs.write(ref, text));
    return ref;
  }

  /** Those that the settings name now: they may change while the room runs. */
  private otlpSinks(): Iterable<OtlpSink> {
    const { dir, settings, mask } = this.options;
    const wanted = new Map(settings().sinks.flatMap((s) => (s.type === "otlp" ? [[JSON.stringify(s), s]] : [])));
    for (const [key, sink] of this.otlp) {
      if (!wanted.has(key) && this.otlp.delete(key)) void sink.close();
    }
    for (const [key, sink] of wanted) {
      if (this.otlp.has(key)) continue;
      mask.add(headerSecrets(sink.headers));
      this.otlp.set(key, new OtlpSink(dir, sink, (message) => this.tell(message)));
    }
    return this.otlp.values();
  }

  private onDisk(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.diskFailed(error);
    }
  }

  private diskFailed(error: unknown): void {
    // Node's message ends with the call and the path, which would make one cause look like many.
    const cause = messageOf(error).split(",")[0];
    this.tell(`Events cannot be written in ${this.options.dir} (${cause}). The run goes on; its log may have gaps.`);
  }

  private tell(message: string): void {
    if (this.told.has(message)) return;
    this.told.add(message);
    this.options.onProblem(this.options.mask.text(message));
  }
}

/** A copy as JSON would keep it. An extension can hand over anything, a cycle included. */
function plainData(value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value ?? {}, (_, part) => (typeof part === "bigint" ? String(part) : part)));
  } catch (error) {
    return { unwritable: messageOf(error) };
  }
}
