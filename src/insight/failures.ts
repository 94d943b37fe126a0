// Groups what went wrong, across runs, by its cause.

import { callFailed, type RoomEvent } from "../../state/events.ts";
import type { TaskId } from "../../state/run.ts";
import { STUCK } from "../../state/stages.ts";
import { shorten } from "../../state/text.ts";
import { oneLine } from "../terminal/sanitize.ts";
import { eventLine } from "./event-lines.ts";

const EXAMPLES = 3;
const CAUSES = 200;

export const FAILURE_EVENTS = [
  "error",
  "gate",
  "setup",
  "tool.result",
  "tool.timeout",
  "file.conflict",
  "retry",
  "drift.detected",
  "budget.reached",
  "stage",
] as const;

export interface FailureGroup {
  cause: string;
  count: number;
  tasks: TaskId[];
  /** The latest, each from another task. */
  examples: { task: TaskId; step: number; ts: number; text: string }[];
}

export class Failures {
  private readonly groups = new Map<string, { count: number; latest: Map<TaskId, FailureGroup["examples"][number]> }>();

  private readonly lastErrors = new Map<TaskId, string>();

  add(event: RoomEvent): void {
    if (event.type === "error") this.lastErrors.set(event.task_id, event.payload.message);
    // A block that only follows from an error, or from blocked tickets, is no cause of its own.
    const echoes = [STUCK, this.lastErrors.get(event.task_id)];
    if (event.type === "stage" && event.payload.reason && echoes.includes(event.payload.reason)) return;
    const found = causeOf(event);
    if (found === undefined) return;
    const cause = this.groups.has(found) || this.groups.size < CAUSES ? found : "other causes";
    const group = this.groups.get(cause) ?? { count: 0, latest: new Map() };
    this.groups.set(cause, group);
    group.count++;
    const { task_id: task, step, ts } = event;
    const text = event.type === "tool.result" ? oneLine(shorten(event.payload.output, 300)) : eventLine(event);
    group.latest.set(task, { task, step, ts, text });
  }

  /** The commonest first. */
  list(): FailureGroup[] {
    const groups = [...this.groups].map(([cause, { count, latest }]) => ({
      cause,
      count,
      tasks: [...latest.keys()],
      examples: [...latest.values()].sort((a, b) => b.ts - a.ts).slice(0, EXAMPLES),
    }));
    return groups.sort((a, b) => b.count - a.count);
  }
}

function causeOf(event: RoomEvent): string | undefined {
  const { type, payload } = event;
  switch (type) {
    case "error":
      return `${payload.class} error: ${gist(payload.message)}`;
    case "gate":
      return payload.ok ? undefined : `${payload.gate} gate failed`;
    case "setup":
      return payload.ok ? undefined : "setup failed";
    case "tool.result":
      // A command that fails is mostly a test that is meant to.
      return !callFailed(event) || payload.tool === "bash" ? undefined : `${gist(payload.tool)} tool failed`;
    case "tool.timeout":
      return `${gist(payload.tool)} timed out`;
    case "file.conflict":
      return payload.cause === "merge" ? "merge conflict" : undefined;
    case "retry":
      return payload.held ? undefined : `request retried: ${gist(payload.reason)}`;
    case "drift.detected":
      return `drift: ${payload.kind}`;
    case "budget.reached":
      return `${payload.scope} budget reached`;
    case "stage":
      return payload.to === "blocked" ? `blocked: ${gist(payload.reason ?? "no reason given")}` : undefined;
    default:
      return undefined;
  }
}

/** A message without what differs from one time to the next: quotations, paths, ids and counts. An HTTP status stays. */
function gist(message: string): string {
  const words = oneLine(message.slice(0, 300).split(/\n|\. /)[0] ?? "")
    .replace(/"[^"]*"|`[^`]*`/g, "…")
    .split(" ");
  return shorten(
    words.map((word) => (/[\d/]/.test(word) && !/^\W?[45]\d\d\W?$/.test(word) ? "…" : word)).join(" "),
    80,
  );
}
