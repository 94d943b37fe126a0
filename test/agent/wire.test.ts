import { expect, test } from "vitest";
import { startAgents } from "../support/agents.ts";
import { serveRoutes } from "../support/local-server.ts";
import { writeFiles } from "../support/repository.ts";

const message = { type: "message", id: "m", role: "assistant", status: "completed" };
const part = { type: "output_text", text: "Done.", annotations: [] };

/** By API: its route, and the events of one whole reply, of which the last `ending` are its end. */
const FORMATS = {
  "anthropic-messages": {
    route: "/v1/v1/messages",
    ending: 2,
    events: [
      { type: "message_start", message: { id: "m", usage: { input_tokens: 7, output_tokens: 0 } } },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Done." } },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 2 } },
      { type: "message_stop" },
    ],
  },
  "openai-responses": {
    route: "/v1/responses",
    ending: 1,
    events: [
      { type: "response.output_item.added", output_index: 0, item: { ...message, content: [] } },
      { type: "response.content_part.added", output_index: 0, part: { ...part, text: "" } },
      { type: "response.output_text.delta", output_index: 0, delta: "Done." },
      { type: "response.output_item.done", output_index: 0, item: { ...message, content: [part] } },
      { type: "response.completed", response: { status: "completed", usage: { input_tokens: 7, output_tokens: 2 } } },
    ],
  },
  "google-generative-ai": {
    route: "/v1/models/m:streamGenerateContent",
    ending: 1,
    events: [
      { candidates: [{ content: { role: "model", parts: [{ text: "Done." }] } }] },
      { candidates: [{ finishReason: "STOP" }], usageMetadata: { promptTokenCount: 7, candidatesTokenCount: 2 } },
    ],
  },
};

test.each(Object.keys(FORMATS))("%s: a rate limit and a cut stream are asked for again", async (api) => {
  const { route, events, ending } = FORMATS[api];
  const stream = (sent) => ({
    status: 200,
    headers: { "content-type": "text/event-stream" },
    body: sent
      .map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`)
      .join(""),
  });
  const limited = { status: 429, body: { error: { message: "Slow down" } } };
  const answers = [limited, stream(events.slice(0, -ending)), stream(events)];
  const server = await serveRoutes({ [route]: () => answers.shift() });
  const { open, agentDir } = await startAgents(() => ({}));
  const provider = { baseUrl: server.url, api, apiKey: "key", models: [{ id: "m" }] };
  writeFiles(agentDir, { "models.json": JSON.stringify({ providers: { cloud: provider } }) });
  const run = await open({ model: "cloud/m" });
  expect(await run.prompt()).toEqual({ kind: "finished", text: "Done." });
  expect(run.payloads("retry").map(({ reason }) => reason)).toEqual([
    expect.stringContaining("Slow down"),
    expect.stringContaining("cut short"),
  ]);
  expect(run.payloads("step.end")[0].tokens.output).toBe(2);
});
