// One feature in the room: its stored run, its event log and its transcripts.
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import type { Happening, RoomEvent } from "../../state/events.ts";
import type { Evidence, Judgement } from "../../state/evidence.ts";
import { type Move, warn, workOf } from "../../state/move.ts";
import type { Run, TaskId } from "../../state/run.ts";
import { applyMove } from "../../state/settle.ts";
import type { Entry, EntryChange } from "../../state/transcript.ts";
import type { Live } from "../../state/view.ts";
import { EventLog } from "../store/event-log.ts";
import { type Pace, RunStore } from "../store/run-store.ts";
import { Transcript } from "../store/transcript-file.ts";
import type { Services } from "./services.ts";

interface Signals {
  /** A change was made, and may not be on disk yet. */
  moved: [];
  stored: [];
  /** Changes could not be stored, and the run is back at what is on disk. */
  unsaved: [unknown];
  event: [RoomEvent];
}

export class Feature extends EventEmitter<Signals> {
  readonly id: string;
  readonly store: RunStore;
  readonly live = new Map<TaskId, Live>();
  readonly transcripts = new Map<TaskId, Transcript>();
  /** The step that each running task is at. */
  readonly steps = new Map<TaskId, number>();
  private eventLog: EventLog | undefined;

  constructor(
    readonly services: Services,
    /** The run folder. */
    readonly dir: string,
    run: Run,
  ) {
    super();
    this.setMaxListeners(0);
    this.id = run.id;
    this.store = new RunStore(dir, run, (aside) => {
      const message = `Something other than piroom changed run.json. The room's own state is in use, and that file is now ${aside}.`;
      this.update((move) => warn(move, run.id, message)).catch(() => {});
    });
  }

  get run(): Run {
    return this.store.latest;
  }

  get events(): EventLog {
    this.eventLog ??= new EventLog({
      dir: this.dir,
      settings: () => this.services.settings.observability,
      mask: this.services.mask,
      onProblem: (message) => this.services.report(`log of ${this.id}`, message),
      // It counts towards the budget, and the next step must not take its number.
      onInterrupted: (task, step) => {
        this.update(({ run }) => {
          const { usage } = workOf(run, task);
          usage.steps = Math.max(usage.steps, step);
        }).catch(() => {});
      },
    });
    return this.eventLog;
  }

  /** Applies the change at once, and resolves when it is stored. Only then does anyone hear of it. */
  async update(change: (move: Move) => void, pace?: Pace): Promise<void> {
    const { lastDecision, mask } = this.services;
    const move = applyMove(this.run, { now: Date.now(), lastDecision, mask }, change);
    if (move.run === this.run && move.run === this.store.stored && move.events.length === 0) return;
    this.services.lastDecision = move.lastDecision;
    const saved = this.store.save(move.run, pace);
    this.emit("moved");
    await saved.catch((error) => {
      this.emit("unsaved", error);
      throw error;
    });
    for (const { task, happening } of move.events) this.log(task, happening);
    this.emit("stored");
    this.services.audience.changed();
  }

  log(task: TaskId, happening: Happening, step = this.steps.get(task) ?? 0): void {
    const event = this.events.write({ ts: Date.now(), task_id: task, step, ...happening });
    if (!event) return;
    this.emit("event", event);
    this.services.audience.event(event);
  }

  /** Logs and shows a gate's result, and gives it as it is stored. */
  judged(task: TaskId, { output, ...judgement }: Judgement, ms: number): Evidence {
    const evidence: Evidence = {
      ...this.services.mask.data(judgement),
      log: output ? this.events.blob(output) : undefined,
    };
    this.log(task, { type: "gate", payload: { ...evidence, ms } });
    const findings = (evidence.findings ?? []).map(({ severity, text }) => `\n- ${severity}: ${text}`);
    this.notice(task, evidence.ok ? "good" : "bad", `${evidence.gate}: ${evidence.summary}${findings.join("")}`);
    return evidence;
  }

  transcript(task: TaskId): Transcript {
    const transcript =
      this.transcripts.get(task) ?? new Transcript(this.dir, task, (text) => this.services.mask.text(text));
    this.transcripts.set(task, transcript);
    return transcript;
  }

  show(task: TaskId, change: EntryChange): void {
    this.transcript(task).apply(change);
    this.services.audience.entry(task, change);
  }

  /** Shows a whole entry, and keeps it. */
  put(task: TaskId, entry: Entry): void {
    this.show(task, { op: "put", entry });
    this.transcript(task).save();
  }

  notice(task: TaskId, tone: Extract<Entry, { kind: "notice" }>["tone"], text: string): void {
    this.put(task, { id: randomUUID(), kind: "notice", tone, text });
  }

  setLive(task: TaskId, live: Live | undefined): void {
    if (live) this.live.set(task, { ...this.live.get(task), ...live });
    else this.live.delete(task);
    this.services.audience.changed();
  }

  async close(): Promise<void> {
    for (const transcript of this.transcripts.values()) transcript.save();
    await this.store.close();
    await this.eventLog?.close();
  }
}
