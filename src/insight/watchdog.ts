// Watches one session's events for a context about to fill and for an agent going round in circles.

import { callFailed, type EventOf, type Happening, type RoomEvent } from "../../state/events.ts";
import { remember } from "../../state/recent.ts";
import { digest } from "../store/digest.ts";
import { ContextForecast } from "./context-forecast.ts";
import { callLabel } from "./event-lines.ts";

const WARN_STEPS_AHEAD = 8;
const REPEATS = 3;
/** Taking a fix out to see its test fail, and putting it back, is two returns; a third is going back and forth. */
const RETURNS = 3;
const REMEMBERED = 256;
const LOOKING = new Set(["read", "grep", "find", "ls"]);

/** Give it the session's step, tool and compaction events, and its task's `file.change` events. */
export class Watchdog {
  private readonly forecast = new ContextForecast();
  private warned = false;
  private node = "";
  private readonly calls = new Map<string, { key: string; label: string }>();
  /** Since the last sign of progress: failures by call, and returns to an earlier content by path. */
  private readonly failures = new Map<string, number>();
  private readonly returns = new Map<string, number>();
  private readonly succeeded = new Map<string, true>();
  private readonly contents = new Map<string, string[]>();

  /** Drift is told again only after as much again: the first time is for a nudge, the second for a person. */
  add(event: RoomEvent): Happening[] {
    switch (event.type) {
      case "step.begin":
        this.node = event.payload.node;
        return [];
      case "step.end":
        return this.stepEnded(event);
      case "tool.call": {
        const { id, tool, input } = event.payload;
        const key = digest(JSON.stringify([tool, input, event.blobs]));
        remember(this.calls, id, { key, label: callLabel(tool, input) }, REMEMBERED);
        return [];
      }
      case "tool.result":
      case "tool.timeout":
        return this.callEnded(event);
      case "file.change":
        return this.fileChanged(event);
      default:
        return [];
    }
  }

  stepsLeft(): number | undefined {
    return this.forecast.stepsLeft();
  }

  private stepEnded({ payload }: EventOf<"step.end">): Happening[] {
    if (this.forecast.add(payload.context)) this.warned = false;
    const stepsLeft = this.forecast.stepsLeft();
    if (this.warned || stepsLeft === undefined || stepsLeft > WARN_STEPS_AHEAD) return [];
    this.warned = true;
    return [{ type: "context.warning", payload: { node: payload.node, stepsLeft } }];
  }

  private callEnded(event: EventOf<"tool.result" | "tool.timeout">): Happening[] {
    const { node, id, tool } = event.payload;
    const call = this.calls.get(id);
    this.calls.delete(id);
    if (!call) return [];
    if (event.type === "tool.result" && event.payload.ok) {
      this.failures.delete(call.key);
      // Something new was done, perhaps to files that git ignores, so an old failure is worth another try.
      if (!LOOKING.has(tool) && !this.succeeded.has(call.key)) this.failures.clear();
      remember(this.succeeded, call.key, true, REMEMBERED);
      return [];
    }
    if (!callFailed(event) || !reached(this.failures, call.key, REPEATS)) return [];
    const detail = `${call.label} failed ${REPEATS} times with nothing changed in between`;
    return [{ type: "drift.detected", payload: { node, kind: "repeat", detail } }];
  }

  private fileChanged({ payload }: EventOf<"file.change">): Happening[] {
    const { path } = payload;
    const content = payload.status === "deleted" ? "deleted" : payload.content;
    const earlier = this.contents.get(path) ?? [];
    if (content !== undefined && content === earlier.at(-1)) return [];
    this.failures.clear();
    if (content === undefined) return [];
    remember(this.contents, path, [...earlier.slice(-5), content], REMEMBERED);
    if (!earlier.includes(content)) {
      // A file's first change does not say what it held before, so its second may well be a return.
      if (earlier.length === 1) this.returns.set(path, 1);
      else this.returns.clear();
      return [];
    }
    if (!reached(this.returns, path, RETURNS)) return [];
    // Files that flip together are one drift.
    this.returns.clear();
    const detail = `${path} went back and forth between the same contents`;
    return [{ type: "drift.detected", payload: { node: this.node, kind: "flip", detail } }];
  }
}

/** Counts one more, and starts over on reaching the limit. */
function reached(counts: Map<string, number>, key: string, limit: number): boolean {
  const count = (counts.get(key) ?? 0) + 1;
  remember(counts, key, count % limit, REMEMBERED);
  return count === limit;
}
