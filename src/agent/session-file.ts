// Opens a session's file: a new one, or a stored one made whole after a crash.

import { chmodSync, existsSync, mkdirSync, readFileSync, truncateSync } from "node:fs";
import { basename, join } from "node:path";
import type { SessionManager } from "@mariozechner/pi-coding-agent";
import { isRecord, parseJson } from "../../state/json-shape.ts";
import type { SessionRef } from "../../state/run.ts";
import { canCompact, contextTokens } from "./compaction.ts";
import type { PiMessage, PiModel, Sdk } from "./pi.ts";
import { callsOf, isWhole, textOf } from "./replies.ts";
import type { SessionSpec } from "./session.ts";

const INTERRUPTED =
  "This call was interrupted, and its outcome is unknown: it may have run wholly, in part or not at all. " +
  "It has not been run again. Look at the present state before you repeat it.";

export function openSessionFile(
  sdk: Sdk,
  spec: SessionSpec,
  model: PiModel,
): { file: SessionManager; resumed: boolean } {
  mkdirSync(spec.sessionsDir, { recursive: true, mode: 0o700 });
  chmodSync(spec.sessionsDir, 0o700);
  const stored = spec.resume && reopen(sdk, spec, spec.resume, model);
  return { file: stored ?? sdk.SessionManager.create(spec.cwd, spec.sessionsDir), resumed: stored !== undefined };
}

/** Pi makes the file late, and readable by all; until this succeeds, only its folder keeps others out. */
export function makePrivate(file: SessionManager): boolean {
  const path = file.getSessionFile();
  if (!path || !existsSync(path)) return false;
  chmodSync(path, 0o600);
  return true;
}

function reopen(sdk: Sdk, spec: SessionSpec, ref: SessionRef, model: PiModel): SessionManager | undefined {
  const path = join(spec.sessionsDir, basename(ref.file));
  if (!existsSync(path)) return undefined;
  const bytes = readFileSync(path);
  // Pi would overwrite a file whose first line is not a header.
  if (!isHeader(bytes.subarray(0, Math.max(0, bytes.indexOf("\n"))).toString())) return undefined;
  // It would also append onto a torn last line, and lose all that follows.
  truncateSync(path, bytes.lastIndexOf("\n") + 1);

  const file = sdk.SessionManager.open(path, spec.sessionsDir, spec.cwd);
  if (ref.leaf && !file.getEntry(ref.leaf)) return undefined;
  if (ref.leaf) file.branch(ref.leaf);
  const lostLine = file.getBranch()[0]?.parentId !== null;
  const { messages, model: last } = file.buildSessionContext();
  const begun = canCompact(messages) || messages.some(({ role }) => role === "compactionSummary");
  if (lostLine || !begun || contextTokens(sdk, messages) > model.contextWindow) return undefined;

  // A session goes on from its file's last line, so going back must leave one.
  if (ref.leaf) file.appendCustomEntry("piroom.resume");
  answerDanglingCalls(file);
  if (last?.provider !== model.provider || last.modelId !== model.id) file.appendModelChange(model.provider, model.id);
  return file;
}

const isInterrupted = (message: PiMessage) => message.role === "toolResult" && textOf(message.content) === INTERRUPTED;

export function wasCutShort(messages: PiMessage[]): boolean {
  const at = messages.findLastIndex((message) => message.role === "assistant" && isWhole(message));
  return messages.slice(at + 1).some(isInterrupted);
}

export function answeredCalls(file: SessionManager): Set<string> {
  const messages = file.getEntries().flatMap((entry) => (entry.type === "message" ? entry.message : []));
  return new Set(
    messages.flatMap((message) => (message.role === "toolResult" && !isInterrupted(message) ? message.toolCallId : [])),
  );
}

function answerDanglingCalls(file: SessionManager): void {
  const { messages } = file.buildSessionContext();
  const at = messages.findLastIndex(({ role }) => role === "assistant");
  const reply = messages[at];
  if (reply?.role !== "assistant" || !isWhole(reply)) return;
  const answered = messages.slice(at).map((message) => message.role === "toolResult" && message.toolCallId);
  for (const { id, name } of callsOf(reply).filter(({ id }) => !answered.includes(id))) {
    const content = [{ type: "text" as const, text: INTERRUPTED }];
    file.appendMessage({
      role: "toolResult",
      toolCallId: id,
      toolName: name,
      content,
      isError: true,
      timestamp: Date.now(),
    });
  }
}

function isHeader(line: string): boolean {
  const header = parseJson(line);
  return isRecord(header) && header.type === "session" && typeof header.id === "string";
}
