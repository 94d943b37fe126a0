// The doctor's one request, in each wire format that local servers speak, and what came back.
import { createParser } from "eventsource-parser";
import { at, listOf, parseJson, textOf } from "../../state/json-shape.ts";
import { type Endpoint, request, routeOf } from "./endpoint.ts";

export const PROBE_TOOL = "pi_local_probe";
const SYSTEM = "You are checking that tool calls work. Answer only by calling the tool.";
const ASK = `Call the ${PROBE_TOOL} tool now, with status "ok".`;
const description = "Reports that tool calls work.";
const parameters = { type: "object", properties: { status: { type: "string" } }, required: ["status"] };
/** Room for a reasoning model to think first. */
export const PROBE_TOKENS = 2048;

/** What Pi sends beyond the plainest request, each with the `compat` flag that leaves it out. */
export const EXTRAS = [
  { id: "developer", what: "the `developer` role", flag: "supportsDeveloperRole", off: false, reasoning: true },
  { id: "effort", what: "`reasoning_effort`", flag: "supportsReasoningEffort", off: false, reasoning: true },
  { id: "store", what: "`store`", flag: "supportsStore", off: false },
  { id: "usage", what: "`stream_options`", flag: "supportsUsageInStreaming", off: false },
  { id: "limit", what: "`max_completion_tokens`", flag: "maxTokensField", off: "max_tokens" },
  { id: "strict", what: "`strict` on a tool", flag: "supportsStrictMode", off: false },
] as const;
export type Extra = (typeof EXTRAS)[number];

export function extrasOf(endpoint: Endpoint): Extra[] {
  if (endpoint.api !== "openai-completions") return [];
  const ownThinkingField = /^(zai|qwen|openrouter)/.test(textOf(at(endpoint.compat, "thinkingFormat")));
  return EXTRAS.filter(
    (extra) =>
      at(endpoint.compat, extra.flag) !== extra.off &&
      (endpoint.reasoning || !("reasoning" in extra)) &&
      !(extra.id === "effort" && ownThinkingField),
  );
}

export interface Reply {
  text: string;
  reasoning: string;
  /** The names of the tools that it called. */
  calls: string[];
  /** It stopped at the token limit. */
  cut: boolean;
}

export interface Rejection {
  status: number;
  error: string;
}

interface Format {
  route: string;
  body(has: (id: Extra["id"]) => boolean): object;
  /** Adds a streamed chunk, or the whole answer, to the reply. */
  read(chunk: unknown, reply: Reply): void;
}

/** Adds the blocks of a whole Anthropic or Responses answer. */
function readBlocks(blocks: unknown, reply: Reply, into: "text" | "reasoning" = "text"): void {
  for (const block of listOf(blocks)) {
    const type = at(block, "type");
    if (type === "tool_use" || type === "function_call") reply.calls.push(textOf(at(block, "name")));
    reply[into] += textOf(at(block, "text"));
    reply.reasoning += textOf(at(block, "thinking"));
    readBlocks(at(block, "content"), reply, type === "reasoning" ? "reasoning" : into);
  }
}

const FORMATS: Record<string, Format> = {
  "openai-completions": {
    route: "chat/completions",
    body: (has) => ({
      messages: [
        { role: has("developer") ? "developer" : "system", content: SYSTEM },
        { role: "user", content: ASK },
      ],
      tools: [
        {
          type: "function",
          function: { name: PROBE_TOOL, description, parameters, ...(has("strict") && { strict: false }) },
        },
      ],
      stream: true,
      [has("limit") ? "max_completion_tokens" : "max_tokens"]: PROBE_TOKENS,
      ...(has("usage") && { stream_options: { include_usage: true } }),
      ...(has("store") && { store: false }),
      ...(has("effort") && { reasoning_effort: "low" }),
    }),
    read(chunk, reply) {
      const choice = at(chunk, "choices", 0);
      const part = at(choice, "delta") ?? at(choice, "message");
      reply.text += textOf(at(part, "content"));
      reply.reasoning += textOf(at(part, "reasoning_content")) || textOf(at(part, "reasoning"));
      reply.calls.push(...listOf(at(part, "tool_calls")).flatMap((call) => textOf(at(call, "function", "name")) || []));
      reply.cut ||= at(choice, "finish_reason") === "length";
    },
  },
  "openai-responses": {
    route: "responses",
    body: () => ({
      instructions: SYSTEM,
      input: ASK,
      tools: [{ type: "function", name: PROBE_TOOL, description, parameters }],
      max_output_tokens: PROBE_TOKENS,
    }),
    read(answer, reply) {
      readBlocks(at(answer, "output"), reply);
      reply.cut = at(answer, "status") === "incomplete";
    },
  },
  "anthropic-messages": {
    route: "messages",
    body: () => ({
      system: SYSTEM,
      messages: [{ role: "user", content: ASK }],
      tools: [{ name: PROBE_TOOL, description, input_schema: parameters }],
      max_tokens: PROBE_TOKENS,
    }),
    read(answer, reply) {
      readBlocks(at(answer, "content"), reply);
      reply.cut = at(answer, "stop_reason") === "max_tokens";
    },
  },
};

export const canProbe = (endpoint: Endpoint) => Object.hasOwn(FORMATS, endpoint.api);

/** The message in an error's body, wherever this server puts it. */
export function errorIn(body: string): string {
  const json = parseJson(body);
  return textOf(at(json, "error", "message")) || textOf(at(json, "error")) || textOf(at(json, "message")) || body;
}

export async function probe(
  endpoint: Endpoint,
  extras: readonly Extra[],
  signal: AbortSignal,
): Promise<Reply | Rejection> {
  const format = FORMATS[endpoint.api];
  if (!format) throw new Error(`There is no probe for the ${endpoint.api} API.`);
  const body = { model: endpoint.model, ...format.body((id) => extras.some((extra) => extra.id === id)) };
  const response = await request(endpoint, routeOf(endpoint, format.route), signal, body);
  const answer = await response.text();
  const chunks: string[] = [];
  if (response.headers.get("content-type")?.includes("text/event-stream")) {
    createParser({ onEvent: ({ data }) => chunks.push(data) }).feed(`${answer}\n\n`);
  } else chunks.push(answer);

  const failure = response.ok ? chunks.find((chunk) => at(parseJson(chunk), "error")) : answer;
  if (failure !== undefined) return { status: response.status, error: errorIn(failure) };
  const reply: Reply = { text: "", reasoning: "", calls: [], cut: false };
  for (const chunk of chunks) format.read(parseJson(chunk), reply);
  return reply;
}
