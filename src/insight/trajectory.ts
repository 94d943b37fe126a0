// A task's events as one record for each stage that it went through: state, action, outcome and score.
import { totalTokens } from "../../state/amounts.ts";
import type { Payloads, RoomEvent } from "../../state/events.ts";
import type { TaskId } from "../../state/run.ts";
import type { Score } from "./score.ts";

/** A stage's later calls are counted in `omittedCalls`; the log has them all. */
const CALLS_KEPT = 1000;

interface Call {
  step: number;
  id: string;
  tool: string;
  input: unknown;
  ok?: boolean;
  blobs?: Record<string, string>;
}

export interface StageRecord {
  task_id: TaskId;
  /** Absent when the log does not say. */
  stage?: string;
  ts: number;
  /** As the stage began. `cause` is why it did. */
  state: { round: number; contextTokens: number; tree?: string; cause?: string; choice?: Payloads["variant.chosen"] };
  action: { models: string[]; steps: number; calls: Call[]; omittedCalls: number; files: string[] };
  /** `next` is absent from a stage that has not ended. */
  outcome: { next?: string; gates: Record<string, boolean>; tokens: number; usd: number; ms: number };
  /** The whole attempt's, as it stands; null for planning and for unfinished work. */
  score: Score | null;
}

export class Trajectory {
  private readonly open = new Map<TaskId, { record: StageRecord; now: StageRecord["state"] }>();

  constructor(private readonly scoreOf: (task: TaskId) => Score | undefined) {}

  /** The record that this event completes, if any. */
  add(event: RoomEvent): StageRecord | undefined {
    const task = this.open.get(event.task_id) ?? this.begin(event, undefined, { round: 0, contextTokens: 0 });
    const { record, now } = task;
    const { action, outcome } = record;
    const { type, payload, step } = event;
    outcome.ms = event.ts - record.ts;
    switch (type) {
      case "stage":
        this.begin(event, payload.to, { ...now, cause: payload.reason });
        record.stage = payload.from;
        outcome.next = payload.to;
        return record;
      // These two come with the change of stage that they explain, just before it or just after.
      case "rework":
        for (const state of isBlank(record) ? [now, record.state] : [now]) state.round = payload.round;
        break;
      case "variant.chosen":
        for (const state of isBlank(record) ? [now, record.state] : [now]) state.choice = payload;
        break;
      case "checkpoint":
        now.tree = payload.tree;
        break;
      case "step.end":
        action.steps++;
        if (!action.models.includes(payload.model)) action.models.push(payload.model);
        now.contextTokens = payload.context.tokens || now.contextTokens;
        outcome.tokens += totalTokens(payload.tokens);
        outcome.usd += payload.usd;
        break;
      case "compaction":
        outcome.tokens += payload.tokens ? totalTokens(payload.tokens) : 0;
        outcome.usd += payload.usd ?? 0;
        break;
      case "tool.call":
        if (action.calls.length >= CALLS_KEPT) action.omittedCalls++;
        else action.calls.push({ step, id: payload.id, tool: payload.tool, input: payload.input, blobs: event.blobs });
        break;
      case "tool.result":
      case "tool.timeout": {
        const call = action.omittedCalls === 0 ? action.calls.findLast(({ id }) => id === payload.id) : undefined;
        if (call) call.ok ??= type === "tool.result" && payload.ok;
        break;
      }
      case "file.change":
        if (action.files.length < CALLS_KEPT && !action.files.includes(payload.path)) action.files.push(payload.path);
        break;
      case "gate":
        outcome.gates[payload.gate] = payload.ok;
        break;
    }
    return undefined;
  }

  /** The stage that each task is in at the log's end. */
  finish(): StageRecord[] {
    return [...this.open.values()].map(({ record }) => record);
  }

  private begin({ task_id, ts }: RoomEvent, stage: string | undefined, state: StageRecord["state"]) {
    const record: StageRecord = {
      task_id,
      stage,
      ts,
      state,
      action: { models: [], steps: 0, calls: [], omittedCalls: 0, files: [] },
      outcome: { gates: {}, tokens: 0, usd: 0, ms: 0 },
      score: this.scoreOf(task_id) ?? null,
    };
    const task = { record, now: { ...state } };
    this.open.set(task_id, task);
    return task;
  }
}

const isBlank = ({ action, outcome }: StageRecord) => action.steps === 0 && Object.keys(outcome.gates).length === 0;
