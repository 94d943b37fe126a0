// What only the installed line of Pi has, and what passes between the two. Needs PIROOM_PI to name the installed one.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { call, inTurn, PI, startAgents } from "../support/agents.ts";
import { serveRoutes } from "../support/local-server.ts";
import { writeFiles } from "../support/repository.ts";

const done = { text: "Done." };
const finished = { kind: "finished", text: "Done." };

beforeAll(() => expect(PI, "Set PIROOM_PI to the folder of @earendil-works/pi-coding-agent").not.toBe("built-in"));

test.each([
  ["built-in", PI],
  [PI, "built-in"],
])("a session begun on one line goes on in the other", async (first, second) => {
  const before = await startAgents(inTurn(call("read", { path: "README.md" }), done));
  before.env.PIROOM_PI = first;
  const begun = await before.open();
  await begun.prompt("Begin.");
  const after = await startAgents(() => done);
  after.env.PIROOM_PI = second;
  const resumed = await after.open({ sessionsDir: before.sessionsDir, resume: begun.session.ref() });
  expect(await resumed.prompt("Go on.")).toEqual(finished);
  expect((await before.agents.about()).line).not.toBe((await after.agents.about()).line);
  const [{ messages, system, tools }] = after.requests;
  expect(messages.map(({ text }) => text.trim())).toEqual(["Begin.", "", "A shop.", "Done.", "Go on."]);
  expect([system.includes("Give every path relative"), tools]).toEqual([true, ["read", "bash", "edit", "write"]]);
});

test("a provider with no key says what to write, on both lines", async () => {
  for (const line of [PI, "built-in"]) {
    const { open, agentDir, env } = await startAgents(() => done);
    env.PIROOM_PI = line;
    const models = JSON.parse(readFileSync(join(agentDir, "models.json"), "utf8"));
    models.providers.scripted.apiKey = undefined;
    writeFiles(agentDir, { "models.json": JSON.stringify(models) });
    await expect(open()).rejects.toThrow('write "apiKey": "none"');
  }
});

test("a model of Pi's own llama.cpp provider is found", async () => {
  const listed = { data: [{ id: "qwen", owned_by: "llamacpp", status: { value: "loaded" }, meta: { n_ctx: 8192 } }] };
  const server = await serveRoutes({ "/models": listed, "/props": {} });
  const { agents, env } = await startAgents(() => done);
  env.LLAMA_BASE_URL = server.url.replace("/v1", "");
  expect(await agents.model("llama.cpp/qwen")).toMatchObject({
    contextWindow: 8192,
    endpoint: { baseUrl: server.url },
  });
});

const MCP_SERVER = `
  require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
      "tools/list": { tools: [{ name: "price", description: "A price.", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: "17.99" }] },
    }[method];
    const error = result ? undefined : { code: -32601, message: "Unknown" };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result, error }));
  });`;

test("the user's MCP tools reach a writer through the guard; a worktree's and a reviewer's do not", async () => {
  const mcp = (name) =>
    JSON.stringify({
      mcpServers: { [name]: { command: process.execPath, args: ["-e", MCP_SERVER], exposure: "direct" } },
    });
  const { open, requests, repository } = await startAgents(inTurn(call("mcp__shop__price", {}), done), {
    agentFiles: { "mcp.json": mcp("shop") },
  });
  repository.write({ ".pi/mcp.json": mcp("planted") });
  const guarded = [];
  await (await open({ beforeTool: async ({ tool }) => void guarded.push(tool) })).prompt();
  expect([guarded, requests[1].last]).toEqual([["mcp__shop__price"], expect.stringContaining("17.99")]);
  expect(requests[0].tools.filter((name) => name.startsWith("mcp__"))).toEqual(["mcp__shop__price"]);
  await (await open({ access: "read" })).prompt();
  expect(requests.at(-1).tools).toEqual(["read", "grep", "find", "ls"]);
});
