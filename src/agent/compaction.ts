// Shortens a conversation to the packet, a summary and its last few messages, stored as a compaction entry of Pi's.
// Pi's own compaction would bypass the model queue, lose the ticket and, on the built-in line, wait for the run's end.
import type { Message } from "@mariozechner/pi-ai";
import type { AgentSession, SessionEntry } from "@mariozechner/pi-coding-agent";
import type { PiMessage, PiModel, Sdk } from "./pi.ts";
import { isWhole, textOf } from "./replies.ts";
import type { Reporter } from "./reporter.ts";
import { type Answer, nothingSpent, type Requests } from "./requests.ts";

const SUMMARISER = "You write hand-over notes on a coding agent's conversation. You never continue its work.";
const ASK = `Write the notes from which this agent will go on; it keeps its task, and loses the conversation above. List:
what is done, with file paths; what was run and how it ended; what a person or a reviewer asked for, word for word;
what was learned or ruled out; what is left, in order. Be brief and exact.`;
/** Cautious, since the request for a summary must fit whatever the text is. */
const CHARS_PER_TOKEN = 2.5;

function estimate(sdk: Sdk, messages: PiMessage[]): number {
  return messages.reduce((sum, message) => sum + sdk.estimateTokens(message), 0);
}

/** What the server last counted, plus an estimate of what came after. */
export function contextTokens(sdk: Sdk, messages: PiMessage[]): number {
  // A count from before the last compaction is of a longer conversation.
  const compactedAt = messages.find(({ role }) => role === "compactionSummary")?.timestamp ?? 0;
  const at = messages.findLastIndex(
    (message) =>
      message.role === "assistant" &&
      isWhole(message) &&
      message.usage.totalTokens > 0 &&
      message.timestamp >= compactedAt,
  );
  const counted = messages[at];
  return (counted?.role === "assistant" ? counted.usage.totalTokens : 0) + estimate(sdk, messages.slice(at + 1));
}

/** Whether anything but the packet is there to shorten. */
export const canCompact = (messages: PiMessage[]) =>
  messages.some((message) => message.role === "assistant" && isWhole(message));

export interface Compaction {
  sdk: Sdk;
  session: AgentSession;
  requests: Requests;
  reporter: Reporter;
  model: PiModel;
  anchor: string;
  signal: AbortSignal;
}

/** Gives the answer that stood in its way, or nothing once the session's file holds the shorter conversation. */
export async function compact(compaction: Compaction, node: string): Promise<Answer | undefined> {
  const { sdk, session, requests, reporter, model, anchor, signal } = compaction;
  const manager = session.sessionManager;
  const { messages } = manager.buildSessionContext();
  const tokensBefore = contextTokens(sdk, messages);
  const window = model.contextWindow;

  const spent = nothingSpent();
  const told = (await session.agent.convertToLlm(messages)).filter(({ role }) => (role as string) !== "system");
  const content = `<conversation>\n${fitted(sdk, told, window)}\n</conversation>\n\n${ASK}`;
  const answer = await requests.send({
    model,
    context: { systemPrompt: SUMMARISER, messages: [{ role: "user", content, timestamp: Date.now() }] },
    options: { signal, maxTokens: Math.min(model.maxTokens, 8192, Math.floor(window / 8)) },
    activity: "compacting",
    spent,
  });
  if (!isWhole(answer.reply)) return answer;
  reporter.emit({ type: "compaction", payload: { node, tokensBefore, tokens: spent.tokens, usd: spent.usd } });
  const notes = textOf(answer.reply.content).trim();
  if (!notes) return { reply: { ...answer.reply, stopReason: "error" }, overflow: "the model wrote no summary" };

  const summary = `${anchor}\n\n# Progress so far\n\n${notes}`;
  const firstKept = keepFrom(sdk, manager.getBranch(), Math.min(20_000, window / 8));
  const id = manager.appendCompaction(summary, firstKept ?? manager.appendCustomEntry("piroom.cut"), tokensBefore);
  session.agent.state.messages = manager.buildSessionContext().messages;
  reporter.notice("info", "The context was nearly full: compacted to the packet, a summary and the last steps.");
  const compactionEntry = manager.getEntry(id);
  if (compactionEntry?.type === "compaction") {
    await session.extensionRunner.emit({ type: "session_compact", compactionEntry, fromExtension: false });
  }
  return undefined;
}

/** The conversation as text. What does not fit goes from the middle: the task and the latest steps matter most. */
function fitted(sdk: Sdk, messages: Message[], window: number): string {
  const text = sdk.serializeConversation(messages);
  const limit = Math.floor(window * 0.7 * CHARS_PER_TOKEN);
  if (text.length <= limit) return text;
  return `${text.slice(0, limit * 0.4)}\n\n[…]\n\n${text.slice(-limit * 0.6)}`;
}

/** The earliest entry from which the rest fits `budget`, never parting a call from its result. */
function keepFrom(sdk: Sdk, branch: SessionEntry[], budget: number): string | undefined {
  const firstReply = branch.findIndex((entry) => entry.type === "message" && entry.message.role === "assistant");
  let kept: string | undefined;
  let tokens = 0;
  for (const entry of branch.slice(firstReply).reverse()) {
    if (entry.type === "compaction") break;
    if (entry.type !== "message") continue;
    tokens += sdk.estimateTokens(entry.message);
    // What the model has just been told, and has yet to answer, stays whole whatever its size.
    const unanswered = kept === undefined && entry.message.role === "user";
    if (tokens > budget && !unanswered) break;
    if (entry.message.role === "user" || entry.message.role === "assistant") kept = entry.id;
  }
  return kept;
}
