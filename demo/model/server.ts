// A scripted model, served over loopback HTTP as an OpenAI-compatible provider.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

interface ChatBody {
  model: string;
  stream?: boolean;
  messages: { role: string; content?: string | { text?: string }[] | null; tool_calls?: unknown[] }[];
  tools?: { function: { name: string } }[];
  [field: string]: unknown;
}

export interface ScriptUsage {
  /** All prompt tokens, the cached ones among them. */
  prompt: number;
  completion: number;
  cached?: number;
}

export interface ScriptRequest {
  model: string;
  system: string;
  /** Without the system prompt. A tool's result has the role `tool`. */
  messages: { role: string; text: string }[];
  /** The first user message. */
  first: string;
  /** The last message, whatever its role. */
  last: string;
  tools: string[];
  /** Assistant messages so far. */
  turn: number;
  body: ChatBody;
  headers: IncomingMessage["headers"];
  /** Aborted when the client hangs up. */
  signal: AbortSignal;
  /** What the server reported, once it has. */
  usage?: ScriptUsage;
}

export interface ScriptReply {
  /** With an error `status`, the error's message. */
  text?: string;
  thinking?: string;
  calls?: { name: string; input: unknown }[];
  status?: number;
  headers?: Record<string, string>;
  /** Ends the stream with no finish reason. */
  cut?: boolean;
  finish?: string;
  /** Before the first token. */
  delayMs?: number;
  /** By default, a token is four characters. */
  usage?: ScriptUsage;
}

export type Script = (request: ScriptRequest) => ScriptReply | Promise<ScriptReply>;

export interface ScriptOptions {
  /** By default, as fast as can be. */
  tokensPerSecond?: number;
  /** What `/v1/models` lists. */
  models?: string[];
  /** False leaves `requests` empty, for long runs. */
  record?: boolean;
}

export interface ScriptServer {
  /** Ends in `/v1`. */
  url: string;
  requests: ScriptRequest[];
  close(): Promise<void>;
}

const CHARS_PER_TOKEN = 4;
const JSON_TYPE = { "content-type": "application/json" };

export async function serveScript(script: Script, options: ScriptOptions = {}): Promise<ScriptServer> {
  const requests: ScriptRequest[] = [];
  let calls = 0;

  async function answer(incoming: IncomingMessage, response: ServerResponse, signal: AbortSignal) {
    if (incoming.url === "/v1/models") {
      const data = (options.models ?? ["demo"]).map((id) => ({ id, object: "model", owned_by: "script" }));
      return response.writeHead(200, JSON_TYPE).end(JSON.stringify({ object: "list", data }));
    }
    if (incoming.url !== "/v1/chat/completions") return fail(response, { status: 404, text: "Not found" });

    const request = readRequest((await json(incoming)) as ChatBody, incoming.headers, signal);
    if (options.record !== false) requests.push(request);
    const reply = await script(request);
    if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal });
    if (reply.status && reply.status >= 400) return fail(response, reply);

    const toolCalls = (reply.calls ?? []).map(({ name, input }, index) => ({
      index,
      id: `call_${process.pid}_${++calls}`,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    const finish_reason = reply.finish ?? (toolCalls.length > 0 ? "tool_calls" : "stop");
    const counted = reply.usage ?? countTokens(request, reply);
    const usage = {
      prompt_tokens: counted.prompt,
      completion_tokens: counted.completion,
      total_tokens: counted.prompt + counted.completion,
      prompt_tokens_details: { cached_tokens: counted.cached ?? 0 },
    };
    if (!request.body.stream) {
      const { text: content = null, thinking: reasoning_content } = reply;
      const message = { role: "assistant", content, reasoning_content, tool_calls: reply.calls && toolCalls };
      request.usage = counted;
      const completion = { model: request.model, choices: [{ index: 0, message, finish_reason }], usage };
      return response.writeHead(200, { ...JSON_TYPE, ...reply.headers }).end(JSON.stringify(completion));
    }

    response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers });
    const send = (chunk: object) =>
      response.write(`data: ${JSON.stringify({ id: "scripted", model: request.model, ...chunk })}\n\n`);
    const start = performance.now();
    let sent = 0;
    const sendDelta = async (delta: object, tokens: number) => {
      send({ choices: [{ index: 0, delta }] });
      sent += tokens;
      // Paced from the start, so that late timers do not lower the rate.
      const due = options.tokensPerSecond ? start + (sent * 1000) / options.tokensPerSecond - performance.now() : 0;
      if (due > 0) await sleep(due, undefined, { signal });
    };
    const size = options.tokensPerSecond ? CHARS_PER_TOKEN : 400;
    for (const piece of pieces(reply.thinking, size)) await sendDelta({ reasoning_content: piece }, 1);
    for (const piece of pieces(reply.text, size)) await sendDelta({ content: piece }, 1);
    for (const call of toolCalls) await sendDelta({ tool_calls: [call] }, 1);
    if (reply.cut) return response.end();
    request.usage = counted;
    send({ choices: [{ index: 0, delta: {}, finish_reason }] });
    send({ choices: [], usage });
    return response.end("data: [DONE]\n\n");
  }

  const server = createServer((incoming, response) => {
    const hangUp = new AbortController();
    response.once("close", () => response.writableFinished || hangUp.abort());
    answer(incoming, response, hangUp.signal).catch((error: unknown) => {
      // 400, not 500: a broken script should fail its session at once, not look like an outage.
      if (response.headersSent || hangUp.signal.aborted) response.destroy();
      else fail(response, { status: 400, text: `The script failed: ${String(error)}` });
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, "close");
    },
  };
}

function fail(response: ServerResponse, { status = 500, text = "Scripted failure", headers }: ScriptReply) {
  return response.writeHead(status, { ...JSON_TYPE, ...headers }).end(JSON.stringify({ error: { message: text } }));
}

function readRequest(body: ChatBody, headers: IncomingMessage["headers"], signal: AbortSignal): ScriptRequest {
  const all = body.messages.map(({ role, content }) => ({
    role,
    text: typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join(""),
  }));
  const isSystem = ({ role }: { role: string }) => role === "system" || role === "developer";
  const messages = all.filter((message) => !isSystem(message));
  return {
    model: body.model,
    system: all.find(isSystem)?.text ?? "",
    messages,
    first: messages.find(({ role }) => role === "user")?.text ?? "",
    last: messages.at(-1)?.text ?? "",
    tools: (body.tools ?? []).map((tool) => tool.function.name),
    turn: messages.filter(({ role }) => role === "assistant").length,
    body,
    headers,
    signal,
  };
}

function countTokens({ body }: ScriptRequest, { text, thinking, calls }: ScriptReply): ScriptUsage {
  const tokens = (...parts: unknown[]) => Math.ceil(JSON.stringify(parts).length / CHARS_PER_TOKEN);
  return { prompt: tokens(body.messages, body.tools), completion: tokens(text, thinking, calls) };
}

function pieces(text: string | undefined, size: number): string[] {
  return text?.match(new RegExp(`.{1,${size}}`, "gsu")) ?? [];
}

export interface AgentDirOptions {
  provider?: string;
  contextWindow?: number;
  /** Model ids; the first is the default. */
  models?: string[];
  /** Dollars per million tokens. */
  cost?: { input: number; output: number; cacheRead: number; cacheWrite: number };
}

/** Makes `dir` a Pi agent folder, for either line of Pi, whose default model is the one served at `url`. */
export function writeAgentDir(dir: string, url: string, options: AgentDirOptions = {}): void {
  const { provider = "scripted", contextWindow = 128_000, models = ["demo"], cost } = options;
  const maxTokens = Math.min(16_000, Math.floor(contextWindow / 4));
  const providers = {
    [provider]: {
      baseUrl: url,
      api: "openai-completions",
      apiKey: "scripted-model-key",
      models: models.map((id) => ({ id, contextWindow, maxTokens, cost })),
    },
  };
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, "models.json"), JSON.stringify({ providers }, null, 2));
  writeFileSync(join(dir, "settings.json"), JSON.stringify({ defaultProvider: provider, defaultModel: models[0] }));
}
