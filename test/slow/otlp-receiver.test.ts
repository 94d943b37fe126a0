// Sends traces to the OpenTelemetry Collector's own receiver. Needs Go, which builds it from fixtures/otlp-receiver.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { traceText } from "../../src/insight/trace.ts";
import { openLog, passed, storedRun, story } from "../support/event-story.ts";
import { scratchFolder } from "../support/repository.ts";

async function startReceiver() {
  const program = join(scratchFolder(), "receiver");
  const cwd = join(import.meta.dirname, "fixtures/otlp-receiver");
  execFileSync("go", ["build", "-buildvcs=false", "-o", program, "."], { cwd });
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = `127.0.0.1:${probe.address().port}`;
  await once(probe.close(), "close");
  const child = spawn(program, [address], { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  expect((await lines.next()).value).toBe("ready");
  const accepted = async () => JSON.parse((await lines.next()).value).resourceSpans[0].scopeSpans[0].spans;
  return { endpoint: `http://${address}`, accepted };
}

test("the Collector's receiver accepts the live traces and the export, and reads them alike", async () => {
  const { endpoint, accepted } = await startReceiver();
  const dir = scratchFolder();
  const told = story();
  told.add("task.start", { title: "Money" });
  told.add("session.start", { node: "writer", session: "s1", model: "local/small", versions: {} });
  told.step({ usd: 1e-7, modelMs: 10.5 }, () => told.call('odd "tool" 日本', {}, { ok: false }));
  told.add("gate", passed("verify", { ms: 5, summary: "two\nlines \u001b[0m" }), 5);
  told.add("custom.mine", [1]);
  told.add("task.end", { outcome: "accepted" });
  const { log, writeAll, problems } = openLog(dir, { sinks: [{ type: "otlp", endpoint }] });
  writeAll(told.events);
  await log.close();
  expect(problems).toEqual([]);
  const live = await accepted();
  expect(live.map(({ name }) => name)).toEqual([
    'execute_tool odd "tool" 日本',
    "step",
    "chat small",
    "gate verify",
    "custom.mine",
    "invoke_agent cart/01",
  ]);
  expect(live[2]).toMatchObject({ parentSpanId: live[1].spanId, startTimeUnixNano: "1700000000000000000" });
  expect(Object.fromEntries(live[2].attributes.map(({ key, value }) => [key, Object.values(value)[0]]))).toMatchObject({
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "local",
    "gen_ai.request.model": "small",
    "gen_ai.conversation.id": "s1",
    "gen_ai.usage.input_tokens": "100",
    "gen_ai.usage.output_tokens": "10",
  });

  let exported = "";
  for await (const piece of traceText(dir, storedRun(), { task: "cart/01", format: "otlp" })) exported += piece;
  const post = (body: string) =>
    fetch(`${endpoint}/v1/traces`, { method: "POST", headers: { "content-type": "application/json" }, body });
  expect((await post(exported)).status).toBe(200);
  expect(await accepted()).toEqual(live);
  // It does judge what it is sent.
  expect((await post(exported.replace('"traceId":"', '"traceId":"z'))).status).toBe(400);
}, 900_000);
