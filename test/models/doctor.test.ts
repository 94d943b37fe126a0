import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { examine } from "../../src/models/doctor.ts";
import { leakedToolCall } from "../../src/models/leaked-call.ts";
import { Servers } from "../../src/models/servers.ts";
import { endpointAt, listing, serveRoutes } from "../support/local-server.ts";
import { scratchFolder } from "../support/repository.ts";

const CHAT = "/v1/chat/completions";
const stream = (...choices) => ({
  status: 200,
  headers: { "content-type": "text/event-stream" },
  body: `${choices.map((choice) => `data: ${JSON.stringify({ choices: [choice] })}\r\n\r\n`).join("")}data: [DONE]\r\n\r\n`,
});
const says = (delta, finish_reason = "stop") => stream({ delta }, { delta: {}, finish_reason });
const calls = says({ tool_calls: [{ index: 0, function: { name: "pi_local_probe", arguments: "{}" } }] });
const refuses = (status, message) => ({ status, body: { error: { message } } });
const CALL = '<tool_call>\n{"name": "pi_local_probe", "arguments": {}}\n</tool_call>';

async function visit(owner, routes = {}, more = {}, lockDir = scratchFolder()) {
  const server = await serveRoutes({ "/v1/models": listing(owner, "qwen"), [CHAT]: calls, ...routes });
  if (more.down) server.close();
  const servers = new Servers({ lockDir, settings: () => ({}), onChange() {} });
  onTestFinished(() => servers.close());
  return examine(endpointAt(server.url, more), servers, more.signal);
}

async function fault(...given) {
  const { ok, message } = await visit(...given);
  expect(ok).toBe(false);
  return message;
}

test.each([
  ["organization_owner", "LM Studio"],
  ["library", "Ollama"],
  ["llamacpp", "llama.cpp"],
  ["vllm", "vLLM"],
  ["openai", "box"],
])("a sound server owned by %s is ready, under its own name", async (owner, name) => {
  expect(await visit(owner)).toEqual({ ok: true, message: `${name} ready: qwen; /models and tool-call probe passed.` });
});

test("the probe is for the selected model only, and runs under the lock", async () => {
  const dir = scratchFolder();
  const locked = () => existsSync(join(dir, "box-provider.lock"));
  const seen = [];
  const chat = (body) => seen.push([body.model, body.tools[0].function.name, locked()]) && calls;
  await visit("library", { "/v1/models": listing("library", "other:7b", "qwen:latest"), [CHAT]: chat }, {}, dir);
  expect(seen).toEqual([["qwen", "pi_local_probe", true]]);
  expect(locked()).toBe(false);
});

test.each([
  ["anthropic-messages", "/v1/v1/messages", { content: [{ type: "tool_use", name: "pi_local_probe" }] }],
  ["openai-responses", "/v1/responses", { output: [{ type: "function_call", name: "pi_local_probe" }] }],
])("a local server is probed in %s too", async (api, route, answer) => {
  const routes = { "/v1/v1/models": listing("llamacpp", "qwen"), [CHAT]: undefined };
  expect((await visit("llamacpp", { ...routes, [route]: answer }, { api })).ok).toBe(true);
  expect(await fault("llamacpp", { ...routes, [route]: {} }, { api })).toContain("empty reply");
});

test("a cloud API that has no probe is not called tested", async () => {
  expect((await visit("google", {}, { api: "google-generative-ai" })).message).toContain("not probed");
});

test("an abort is not a diagnosis", async () => {
  const stop = new AbortController();
  const chat = () => stop.abort(new Error("stopped")) ?? calls;
  await expect(visit("llamacpp", { [CHAT]: chat }, { signal: stop.signal })).rejects.toThrow("stopped");
});

describe("the cause and the mend", () => {
  test("server down", async () => {
    expect(await fault("", {}, { provider: "lmstudio", down: true })).toMatch(
      /^LM Studio at .*ECONNREFUSED.*lms server start/,
    );
  });

  test("still loading, or the wrong path", async () => {
    expect(await fault("", { "/v1/models": refuses(503, "Loading model") })).toContain(
      "not ready (HTTP 503: Loading model)",
    );
    expect(await fault("", { "/v1/models": undefined })).toContain("ends in /v1");
    expect(await fault("", { "/v1/models": "<html>" })).toContain("ends in /v1");
  });

  test("model not listed", async () => {
    expect(await fault("library", {}, { model: "phi" })).toMatch(/^phi is not listed.*it lists qwen.*ollama pull/);
  });

  test.each(["/v1/models", CHAT])("bad key, at %s", async (route) => {
    const guarded = (answer) => (_body, headers) =>
      headers.authorization === "Bearer right" ? answer : refuses(401, "no");
    const routes = { [route]: guarded(route === CHAT ? calls : listing("llamacpp", "qwen")) };
    expect(await fault("llamacpp", routes, { apiKey: "wrong" })).toMatch(/refused the API key.*Set apiKey for "box"/);
    expect((await visit("llamacpp", routes, { apiKey: "right" })).ok).toBe(true);
  });

  test.each([
    ["vllm", "content", "--tool-call-parser"],
    ["vllm", "reasoning", "in its reasoning"],
    ["llamacpp", "reasoning_content", "--jinja"],
  ])("%s leaves the call in the %s", async (owner, field, words) => {
    const chat = stream({ delta: { [field]: CALL.slice(0, 5) } }, { delta: { [field]: CALL.slice(5) } });
    const message = await fault(owner, { [CHAT]: chat });
    expect(message).toContain("<tool_call> text");
    expect(message).toContain(words);
  });

  test("the server's parser is off", async () => {
    const vllm = { status: 400, body: { object: "error", message: '"auto" tool choice requires --tool-call-parser' } };
    expect(await fault("vllm", { [CHAT]: vllm })).toContain("Start vLLM with --enable-auto-tool-choice");
    expect(await fault("llamacpp", { [CHAT]: refuses(500, "tools param requires --jinja flag") })).toContain(
      "with --jinja",
    );
  });

  test.each([
    [says({}), "empty reply:"],
    [says({ reasoning_content: "Hmm." }), "empty reply, apart from its reasoning"],
    [says({ reasoning_content: "Hmm" }, "length"), "still reasoning"],
    [says({ content: "Sure!\u001b[2J\nDone." }), 'it answered "Sure! [2J Done."'],
    [says({ content: '{"name": "pi_local_probe"}' }), "as JSON text"],
    [says({ tool_calls: [{ function: { name: "bash" } }] }), "called bash instead"],
    [{ ...stream(), body: 'data: {"error": {"message": "out of memory"}}\n\n' }, "out of memory"],
  ])("no call: %#", async (chat, words) => {
    expect(await fault("llamacpp", { [CHAT]: chat })).toContain(words);
  });

  test("every rejected role and field is found, whatever the server says, and the flags named do mend it", async () => {
    const chat = (body) =>
      body.messages[0].role === "developer" || "store" in body || "max_completion_tokens" in body
        ? refuses(400, "Bad request")
        : calls;
    const message = await fault("vllm", { [CHAT]: chat }, { reasoning: true });
    const compat = JSON.parse(/"compat": (\{.*\})/.exec(message)[1]);
    expect(compat).toEqual({ supportsDeveloperRole: false, supportsStore: false, maxTokensField: "max_tokens" });
    expect((await visit("vllm", { [CHAT]: chat }, { reasoning: true, compat })).ok).toBe(true);
  });

  test("a failure that no field causes is quoted, without the key", async () => {
    const message = await fault(
      "vllm",
      { [CHAT]: refuses(500, "crashed for sk-0123456789") },
      { apiKey: "sk-0123456789" },
    );
    expect(message).toContain("HTTP 500: crashed for ***");
    expect(message).not.toContain("compat");
  });

  test.each([
    ["llamacpp", { "/props": { default_generation_settings: { n_ctx: 4096 } } }, "each slot 32768"],
    [
      "vllm",
      { "/v1/models": { data: [{ id: "qwen", owned_by: "vllm", max_model_len: 4096 }] } },
      "--max-model-len 32768",
    ],
    [
      "library",
      { "/api/ps": { models: [{ name: "qwen:latest", context_length: 4096 }] } },
      "OLLAMA_CONTEXT_LENGTH=32768",
    ],
    [
      "organization_owner",
      { "/api/v0/models": { data: [{ id: "qwen", loaded_context_length: 4096 }] } },
      "--context-length 32768",
    ],
    [
      "organization_owner",
      { "/api/v1/models": { models: [{ loaded_instances: [{ id: "qwen", config: { context_length: 4096 } }] }] } },
      "--context-length 32768",
    ],
  ])("a smaller context than declared, at %s", async (owner, routes, mend) => {
    const message = await fault(owner, routes);
    expect(message).toContain(mend);
    expect(message).toContain("set contextWindow to 4096");
    expect((await visit(owner, routes, { contextWindow: 4096 })).ok).toBe(true);
  });
});

describe("a leaked call in mid-run", () => {
  const leak = (text) => leakedToolCall(text, endpointAt("http://localhost/v1"));

  test.each([
    `I will read it.\n${CALL}`,
    "<tool_call>\n<function=read>\n<parameter=path>a.ts</parameter>",
    "<function=read>\n<parameter=path>a.ts</parameter>",
    "<tool_call>read<arg_key>path</arg_key>",
    '[TOOL_CALLS]read[ARGS]{"path": "a.ts"}',
    '[TOOL_REQUEST]{"name": "read"}[END_TOOL_REQUEST]',
    '<tool_call>{"name": "write", "arguments": {"content": "```js\\n`a`"}}</tool_call>',
  ])("is diagnosed: %j", (text) => expect(leak(text)).toMatch(/--tool-call-parser.*--jinja/));

  test.each([
    "Done.",
    "The parser now handles <tool_call> tags.",
    `It accepts:\n\`\`\`\n${CALL}\n\`\`\``,
    'Try `<tool_call>{"a": 1}`.',
  ])("is not seen in talk about calls: %j", (text) => expect(leak(text)).toBeUndefined());
});
