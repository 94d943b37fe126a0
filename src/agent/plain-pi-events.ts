// Reads a plain Pi's session as piroom's events, so that the room's folds serve it too, after a resume as well.

import { relative, resolve } from "node:path";
import type { AssistantMessage, ToolCall } from "@mariozechner/pi-ai";
import type { SessionEntry } from "@mariozechner/pi-coding-agent";
import { totalTokens } from "../../state/amounts.ts";
import type { Happening, RoomEvent } from "../../state/events.ts";
import { callsOf, isWhole } from "./replies.ts";

/** The custom entries that hold what Pi's own entries do not show. */
export const NOTED = "piroom-noted";
export interface Noted {
  /** For a slot, before the next reply. */
  waitedMs?: number;
  /** By a shell command. */
  changed?: string[];
  /** A check during which files changed. */
  overtaken?: string;
}

export const SESSION_TASK = "session";

export interface Reading {
  cwd: string;
  isCheck(command: string): boolean;
  windowOf(reply: AssistantMessage): number;
}

/** The file that a call of Pi's edit or write tool names. */
export function fileWritten(tool: string, input: { path?: unknown }, cwd: string): string | undefined {
  if ((tool !== "edit" && tool !== "write") || typeof input.path !== "string") return undefined;
  return relative(cwd, resolve(cwd, input.path.replace(/^@/, "")));
}

export function* eventsOf(entries: readonly SessionEntry[], { cwd, isCheck, windowOf }: Reading): Generator<RoomEvent> {
  const node = "pi";
  const calls = new Map<string, ToolCall>();
  const overtaken = new Set<string | undefined>();
  let step = 0;
  let queueMs = 0;
  let repliedAt = 0;
  /** A step ends after its tools, so its end is held back until the next one begins. */
  let open: (RoomEvent & { type: "step.end" }) | undefined;
  for (const entry of entries) {
    const ts = Date.parse(entry.timestamp);
    const stamped = <H extends Happening>(happening: H) => ({ ts, task_id: SESSION_TASK, step, ...happening });
    const changed = (path: string) =>
      stamped({ type: "file.change", payload: { path, status: "modified", added: 0, removed: 0 } });

    if (entry.type === "compaction")
      yield stamped({ type: "compaction", payload: { node, tokensBefore: entry.tokensBefore } });
    if (entry.type === "custom" && entry.customType === NOTED) {
      const noted = entry.data as Noted;
      queueMs += noted.waitedMs ?? 0;
      yield* (noted.changed ?? []).map(changed);
      overtaken.add(noted.overtaken);
    }
    if (entry.type !== "message") continue;
    const { message } = entry;
    if (message.role === "assistant") {
      if (open) yield open;
      step++;
      repliedAt = ts;
      for (const call of callsOf(message)) calls.set(call.id, call);
      const { input, output, cacheRead, cacheWrite, cost } = message.usage;
      const model = `${message.provider}/${message.model}`;
      const modelMs = Math.max(0, ts - message.timestamp);
      yield { ...stamped({ type: "step.begin", payload: { node, model } }), ts: ts - modelMs - queueMs };

      const context = {
        tokens: isWhole(message) ? totalTokens(message.usage) : (open?.payload.context.tokens ?? 0),
        window: windowOf(message),
      };
      const times = { ms: modelMs + queueMs, modelMs, queueMs };
      const spent = { tokens: { input, output, cacheRead, cacheWrite }, usd: cost.total };
      open = stamped({
        type: "step.end",
        payload: { node, model, stop: message.stopReason, context, ...times, ...spent },
      });
      queueMs = 0;
    } else if (message.role === "toolResult") {
      const { toolCallId: id, toolName: tool, isError } = message;
      const input = calls.get(id)?.arguments ?? {};
      const ms = Math.max(0, ts - repliedAt);
      if (open) open = { ...open, ts, payload: { ...open.payload, ms: open.payload.ms + ts - open.ts } };
      yield stamped({ type: "tool.result", payload: { node, id, tool, ok: !isError, ms, output: "" } });
      const file = isError ? undefined : fileWritten(tool, input, cwd);
      if (file) yield changed(file);
      if (tool === "bash" && typeof input.command === "string" && isCheck(input.command)) {
        const commands = [{ command: input.command, exit: isError ? 1 : 0, ms }];
        // Its time has been counted as the tool's.
        const evidence = {
          gate: "verify" as const,
          ok: !isError && !overtaken.has(id),
          tree: "",
          at: ts,
          summary: input.command,
          commands,
        };
        yield stamped({ type: "gate", payload: { ...evidence, ms: 0 } });
      }
    }
  }
  if (open) yield open;
}
