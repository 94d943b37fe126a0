// An event as one line for a person, safe to print in a terminal.

import { formatCount, formatDuration, formatTokens, formatUsd, totalTokens } from "../../state/amounts.ts";
import type { RoomEvent } from "../../state/events.ts";
import { isRecord } from "../../state/json-shape.ts";
import { shorten } from "../../state/text.ts";
import { oneLine } from "../terminal/sanitize.ts";

/** `bash npm test`, `edit src/tax.ts`. */
export function callLabel(tool: string, input: unknown): string {
  const subject = isRecord(input) ? (input.command ?? input.pattern ?? input.path ?? input.question) : undefined;
  return `${tool} ${shorten(typeof subject === "string" ? subject : JSON.stringify(input ?? {}), 120)}`;
}

export const mark = (ok: boolean) => (ok ? "✓" : "✗");
const because = (reason: string | undefined) => (reason ? `: ${reason}` : "");

export function eventLine(event: RoomEvent): string {
  return oneLine(shorten(describe(event), 300));
}

/** The line for someone who was away; undefined for the detail that they can do without. */
export function recapLine(event: RoomEvent): string | undefined {
  switch (event.type) {
    case "gate":
    case "setup":
      return event.payload.ok ? undefined : eventLine(event);
    case "stage":
      // A ticket's stages show in its other lines; a feature's are news.
      return event.task_id.includes("/") ? undefined : eventLine(event);
    case "task.start":
    case "task.end":
    case "rework":
    case "decision.raised":
    case "file.conflict":
    case "error":
    case "tool.timeout":
    case "drift.detected":
    case "budget.reached":
    case "warning":
    case "landed":
      return eventLine(event);
    default:
      return undefined;
  }
}

function describe({ type, payload, step }: RoomEvent): string {
  switch (type) {
    case "task.start":
      return `${payload.resumed ? "resumed" : "started"}: ${payload.title}`;
    case "task.end":
      return payload.outcome + because(payload.reason);
    case "session.start":
      return `${payload.node} opened a session on ${payload.model}`;
    case "step.begin":
      return `step ${step} · ${payload.node} · ${payload.model}`;
    case "step.end": {
      const spent = `${formatTokens(totalTokens(payload.tokens))} tokens · ${formatUsd(payload.usd)}`;
      return `step ${step} ended (${payload.stop}) · ${formatDuration(payload.ms)} · ${spent}`;
    }
    case "tool.call":
      return callLabel(payload.tool, payload.input);
    case "tool.result":
      return `${mark(payload.ok)} ${payload.tool} ${formatDuration(payload.ms)}`;
    case "tool.timeout":
      return `${payload.tool} timed out after ${formatDuration(payload.ms)}`;
    case "file.change":
      return `${payload.status} ${payload.path} +${payload.added} −${payload.removed}`;
    case "file.conflict":
      return `${payload.cause === "merge" ? "merge conflict" : "overlap"}${payload.with ? ` with ${payload.with}` : ""} in ${payload.paths.join(", ")}`;
    case "error":
      return `${payload.class} error: ${payload.message}`;
    case "stage":
      return `${payload.from} → ${payload.to}${because(payload.reason)}`;
    case "gate":
      return `${mark(payload.ok)} ${payload.gate} gate: ${payload.summary}`;
    case "setup":
      return `${mark(payload.ok)} setup ${formatDuration(payload.ms)}`;
    case "rework":
      return `rework, round ${payload.round}: ${payload.cause}`;
    case "decision.raised":
      return `needs you (${payload.id}, ${payload.kind}): ${payload.title}`;
    case "decision.closed":
      return `${payload.id}: ${payload.verb} (${payload.by}) after ${formatDuration(payload.ms)}${because(payload.text)}`;
    case "checkpoint":
      return `checkpoint ${payload.number}: ${payload.why}`;
    case "queue.wait":
      return `waited ${formatDuration(payload.ms)} for ${payload.server}`;
    case "retry":
      if (payload.held) return `held back for ${formatDuration(payload.delayMs)}: ${payload.reason}`;
      return `retry ${payload.attempt} in ${formatDuration(payload.delayMs)}: ${payload.reason}`;
    case "compaction":
      return `${payload.node} compacted ${formatTokens(payload.tokensBefore)} tokens of context`;
    case "context.warning":
      return `${payload.node}'s context is full in about ${formatCount(payload.stepsLeft, "step")}`;
    case "drift.detected":
      return `drift: ${payload.detail}`;
    case "budget.reached":
      return `${payload.scope} budget reached: ${payload.limit}`;
    case "variant.chosen":
      return `variant ${payload.variant}, chosen with probability ${payload.probability.toFixed(3)}`;
    case "steer":
      return `told: ${payload.text}`;
    case "note":
      return `note from ${payload.from} to ${payload.to.join(", ")}`;
    case "rating":
      return `rated ${payload.value}`;
    case "warning":
      return `warning: ${payload.message}`;
    case "landed":
      return `landed as ${payload.url ?? payload.commit.slice(0, 10)}`;
    default:
      return `${type} ${JSON.stringify(payload)}`;
  }
}
