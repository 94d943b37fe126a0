import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { serveScript, writeAgentDir } from "../../demo/model/server.ts";
import { Agents } from "../../src/agent/agents.ts";
import { readReport } from "../../src/insight/read-report.ts";
import { Servers } from "../../src/models/servers.ts";
import { settingsSchema } from "../../state/settings.ts";
import { openLog, storedRun } from "../support/event-story.ts";
import { makeRepository } from "../support/repository.ts";

test("through real Pi, a report's tokens and cost are what the server reported", async () => {
  const { dir, root, env } = makeRepository();
  const replies = [
    { calls: [{ name: "read", input: { path: "README.md" } }], usage: { prompt: 1000, completion: 20 } },
    { calls: [{ name: "read", input: { path: "missing.md" } }], usage: { prompt: 1500, completion: 30, cached: 1000 } },
    { text: "Done.", usage: { prompt: 2500, completion: 50, cached: 1500 } },
  ];
  const server = await serveScript(({ turn }) => replies[turn]);
  const agentDir = env.PI_CODING_AGENT_DIR;
  writeAgentDir(agentDir, server.url, { cost: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 0 } });
  const settings = settingsSchema.parse({});
  const servers = new Servers({ lockDir: agentDir, settings: () => settings.servers, onChange() {} });
  const agents = new Agents({ agentDir, env: () => env, settings: () => settings, servers });
  onTestFinished(async () => {
    await Promise.all([agents.close(), servers.close(), server.close()]);
  });

  const folder = join(dir, "run");
  const { log } = openLog(folder);
  const nothing = async () => undefined;
  let steps = 0;
  const session = await agents.open({
    ...{ task: "cart/01", node: "writer", cwd: root, checkout: root, sessionsDir: join(folder, "sessions") },
    ...{ access: "read", instructions: "", tools: [], trusted: false, isCheck: () => false, priority: () => 0 },
    ...{ beforeTool: nothing, afterTool: nothing, afterStep: nothing, ask: nothing, show: nothing, live: nothing },
    anchor: async () => "Read.",
    nextStep: () => ++steps,
    emit: (happening, step) => log.write({ ts: Date.now(), task_id: "cart/01", step, ...happening }),
  });
  expect(await session.prompt("Read.", new AbortController().signal)).toEqual({ kind: "finished", text: "Done." });
  await session.close();

  expect((await readReport(folder, storedRun())).telemetry.models["scripted/demo"]).toMatchObject({
    steps: 3,
    requests: server.requests.length,
    tokens: { input: 2500, output: 100, cacheRead: 2500, cacheWrite: 0 },
    cacheHit: 0.5,
    usd: expect.closeTo((2500 * 3 + 100 * 15 + 2500 * 0.3) / 1e6, 12),
    contextPeak: 2550,
    tools: [{ tool: "read", calls: 2, failures: 1 }],
  });
});
