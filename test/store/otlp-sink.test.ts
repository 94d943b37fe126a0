import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { openLog, storedEvents, story } from "../support/event-story.ts";
import { scratchFolder } from "../support/repository.ts";

/** Answers with each status in turn, and then with 200; 0 hangs up. */
async function receiver(statuses: number[] = []) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push({ url: request.url, headers: request.headers, spans: body.resourceSpans[0].scopeSpans[0].spans });
    const status = statuses.shift() ?? 200;
    if (status === 0) request.socket.destroy();
    else response.writeHead(status, { location: "/elsewhere" }).end("{}");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { requests, endpoint: `http://127.0.0.1:${server.address().port}` };
}

function oneStep() {
  const told = story();
  told.step({ queueMs: 50, tokens: { cacheRead: 400 } }, () =>
    told.call("bash", { command: "cat private" }, { ok: false, output: "private" }),
  );
  told.add("task.end", { outcome: "accepted" });
  return told.events;
}

test("spans nest, carry the GenAI names, and hold no content", async () => {
  const { requests, endpoint } = await receiver();
  const { log, writeAll, problems } = openLog(scratchFolder(), {
    sinks: [{ type: "otlp", endpoint, headers: { Authorization: "Bearer t0ken-t0ken" } }],
  });
  writeAll(oneStep());
  await log.close();
  const [{ url, headers, spans }] = requests;
  expect([url, headers.authorization, problems]).toEqual(["/v1/traces", "Bearer t0ken-t0ken", []]);
  const parentOf = (span) => spans.find(({ spanId }) => spanId === span.parentSpanId)?.name;
  expect(spans.map((span) => [span.name, parentOf(span), span.status?.code])).toEqual([
    ["execute_tool bash", "step", 2],
    ["step", "invoke_agent cart/01", undefined],
    ["chat small", "step", undefined],
    ["invoke_agent cart/01", undefined, undefined],
  ]);
  expect(spans[2].attributes).toContainEqual({ key: "gen_ai.usage.input_tokens", value: { intValue: "500" } });
  expect(JSON.stringify(spans)).not.toContain("private");
});

test("a compaction's tokens are sent, and the command of a drift is not", async () => {
  const { requests, endpoint } = await receiver();
  const { log, writeAll } = openLog(scratchFolder(), { sinks: [{ type: "otlp", endpoint }] });
  const told = story();
  told.add("compaction", { tokensBefore: 9000, tokens: { input: 700, output: 70, cacheRead: 0, cacheWrite: 0 } });
  told.add("drift.detected", { kind: "repeat", detail: "bash cat private failed 3 times" });
  writeAll(told.events);
  await log.close();
  const [{ spans }] = requests;
  expect(spans[0].attributes).toContainEqual({ key: "gen_ai.usage.output_tokens", value: { intValue: "70" } });
  expect(JSON.stringify(spans)).not.toContain("private");
});

test("of a sink's headers, the credentials are masked and plain words are not", async () => {
  const { endpoint } = await receiver();
  const headers = { "x-team": "checkout", "x-api-key": "opensesame", "x-honeycomb-team": "hQxTzLmNbVcXpRsKdWfGyJ" };
  const { log } = openLog(scratchFolder(), { sinks: [{ type: "otlp", endpoint, headers }] });
  const told = story();
  told.add("warning", { message: Object.values(headers).join(" ") });
  expect(log.write(told.events[0]).payload.message).toBe("checkout [masked] [masked]");
  await log.close();
});

test.each([0, 307, 400, 503])("a receiver that fails with %i is told of, and the log is whole", async (status) => {
  const { requests, endpoint } = await receiver([status]);
  const dir = scratchFolder();
  const { log, writeAll, problems } = openLog(dir, { sinks: [{ type: "otlp", endpoint }] });
  writeAll(oneStep());
  await log.close();
  expect(problems).toEqual([expect.stringContaining(`Traces did not reach ${endpoint}/v1/traces`)]);
  expect(requests).toHaveLength(1);
  expect(await storedEvents(dir)).toHaveLength(5);
});
