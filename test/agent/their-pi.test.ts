import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { writeAgentDir } from "../../demo/model/server.ts";
import { blameExtension } from "../../src/agent/extension-scope.ts";
import { findPi } from "../../src/agent/pi-install.ts";
import { call, fakeClock, inTurn, PI, startAgents } from "../support/agents.ts";
import { scratchFolder, writeFiles } from "../support/repository.ts";

const done = { text: "Done." };
const finished = { kind: "finished", text: "Done." };
const refusal = (pattern) => ({ name: "Refusal", message: expect.stringMatching(pattern) });
const extension = (body) => `export default function (pi) {\n${body}\n}`;
const tool = (name, body = 'return { content: [{ type: "text", text: "ok" }] };') =>
  `pi.registerTool({ name: "${name}", label: "x", description: "x", parameters: { type: "object", properties: {} },
    async execute(id, input, signal, update, ctx) { ${body} } });`;

describe("which Pi is driven", () => {
  function install(manifest) {
    const prefix = scratchFolder();
    const dir = join(prefix, "lib/node_modules/@earendil-works/pi-coding-agent");
    const whole = { name: "@earendil-works/pi-coding-agent", version: "1.2.0", bin: { pi: "cli.js" }, ...manifest };
    writeFiles(dir, { "package.json": JSON.stringify(whole), "cli.js": "" });
    mkdirSync(join(prefix, "bin"));
    symlinkSync(join(dir, "cli.js"), join(prefix, "bin/pi"));
    return { prefix, dir, PATH: join(prefix, "bin") };
  }

  test("the user's own, from PATH or npm's root, unless told otherwise", () => {
    const { prefix, dir, PATH } = install({});
    const theirs = { line: "installed", version: "1.2.0", cli: [process.execPath, join(dir, "cli.js")] };
    for (const env of [{ PATH }, { npm_config_prefix: prefix }, { PIROOM_PI: dir }])
      expect(findPi(env)).toMatchObject(theirs);
    expect(findPi({ PATH, PIROOM_PI: "built-in" })).toMatchObject({ line: "built-in", version: "0.73.1" });
    expect(() => findPi({ PIROOM_PI: prefix })).toThrow(/PIROOM_PI names .* not the folder/);
  });

  test.each([
    [{ engines: { node: ">=99" } }, /needs Node >=99/],
    [{ version: "2.0.0" }, /version 2\.0\.0/],
  ])("the built-in one, saying why, when theirs has %j", (manifest, why) => {
    const { dir, PATH } = install(manifest);
    expect(findPi({ PATH })).toMatchObject({ line: "built-in", why: expect.stringMatching(why) });
    expect(() => findPi({ PIROOM_PI: dir })).toThrow(why);
  });
});

describe("their models", () => {
  const setKey = ({ agentDir }, apiKey) => {
    const models = JSON.parse(readFileSync(join(agentDir, "models.json"), "utf8"));
    models.providers.scripted.apiKey = apiKey;
    writeFiles(agentDir, { "models.json": JSON.stringify(models) });
  };

  test("a model that is unknown or has no key is refused, never replaced", async () => {
    const { agents, agentDir } = await startAgents(() => done);
    expect((await agents.about()).line).toBe(PI === "built-in" ? "built-in" : "installed");
    expect(await agents.model()).toMatchObject({ name: "scripted/demo", contextWindow: 128_000 });
    await expect(agents.model("scripted/dem")).rejects.toMatchObject(
      refusal(/no model scripted\/dem\..*scripted\/demo/),
    );
    await expect(agents.model("xai/grok-nonesuch")).rejects.toMatchObject(refusal(/no model/));
    writeFiles(agentDir, { "settings.json": '\uFEFF{"defaultProvider": "gone",\r\n"defaultModel": "x"}' });
    await expect(agents.model()).rejects.toMatchObject(refusal(/gone\/x, its own default/));
    writeFiles(agentDir, { "settings.json": "{,}" });
    await expect(agents.model()).rejects.toMatchObject(refusal(/settings\.json: is not valid JSON/));
    writeFiles(agentDir, { "settings.json": null });
    expect((await agents.model()).name).toBe("scripted/demo");
    writeFiles(agentDir, { "models.json": "{" });
    await expect(agents.model()).rejects.toMatchObject(refusal(/cannot use its models file/));
    writeFiles(agentDir, { "models.json": null });
    await expect(agents.model()).rejects.toMatchObject(refusal(/No model is set up.*\/login/));
  });

  test("a key comes from the client's latest environment, and the other line's spelling is named", async () => {
    const rig = await startAgents(() => done);
    const [right, wrong] = PI === "built-in" ? ["SHOP_KEY", "$SHOP_KEY"] : ["$SHOP_KEY", "SHOP_KEY"];
    rig.env.SHOP_KEY = "first-key-0123456789";
    setKey(rig, wrong);
    await expect(rig.open()).rejects.toMatchObject({ message: expect.stringContaining(`write "${right}"`) });
    setKey(rig, right);
    const run = await rig.open();
    await run.prompt();
    rig.env.SHOP_KEY = "second-key-0123456789";
    await (await rig.open()).prompt();
    const keys = ["first-key-0123456789", "second-key-0123456789"];
    expect(rig.requests.map(({ headers }) => headers.authorization)).toEqual(keys.map((key) => `Bearer ${key}`));
    writeFiles(rig.agentDir, { "auth.json": '{"x": {"type": "oauth", "access": "token-0123456789"}}' });
    expect(rig.agents.secrets().sort()).toEqual([...keys, "token-0123456789"]);
  });

  test("a key's command is not run for every request", async () => {
    const rig = await startAgents(inTurn(call("read", { path: "README.md" }), done));
    const log = join(rig.agentDir, "log");
    setKey(rig, `!echo run >> ${log}; echo from-the-vault`);
    await (await rig.open()).prompt();
    expect(rig.requests.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill("Bearer from-the-vault"));
    expect(readFileSync(log, "utf8")).toBe("run\n");
  });

  test("a request goes through their proxy, unless it stays on this machine", async () => {
    const { open, server, agentDir, env } = await startAgents(() => done);
    const tunnels = [];
    const proxy = createServer().on("connect", ({ url }, client) => {
      tunnels.push(url);
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(client, connect(new URL(server.url).port, "127.0.0.1"), client, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    Object.assign(env, { http_proxy: `http://127.0.0.1:${proxy.address().port}`, no_proxy: "" });
    expect([await (await open()).prompt(), tunnels]).toEqual([finished, []]);
    writeAgentDir(agentDir, "http://model.invalid/v1");
    expect([await (await open()).prompt(), tunnels]).toEqual([finished, ["model.invalid:80"]]);
  });

  test("an extension can provide one", async () => {
    const { open, server, agentDir, requests } = await startAgents(() => done);
    const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    const models = [
      { id: "org/m", name: "m", reasoning: false, input: ["text"], cost, contextWindow: 9000, maxTokens: 99 },
    ];
    const provider = { baseUrl: server.url, apiKey: "k", api: "openai-completions", models };
    writeFiles(agentDir, { "extensions/p.js": extension(`pi.registerProvider("gate", ${JSON.stringify(provider)});`) });
    expect(await (await open({ model: "gate/org/m" })).prompt()).toEqual(finished);
    expect(requests[0].model).toBe("org/m");
  });
});

describe("their extensions and skills", () => {
  test("load with their imports, ask a person off the clock, notify, emit events and hear the stream", async () => {
    const source = `
      import { truncateHead } from "@mariozechner/pi-coding-agent";
      import { Type } from "typebox";
      export default function (pi: any) {
        let heard = "";
        pi.on("message_update", (event) => { heard += event.assistantMessageEvent.type === "text_delta" ? event.assistantMessageEvent.delta : ""; });
        pi.on("session_start", () => pi.registerTool({ name: "deploy", label: "x", description: "x", parameters: Type.Object({}),
          async execute(id, input, signal, update, ctx) {
            const answers = [await ctx.ui.confirm("Deploy?", "Really"), await ctx.ui.select("Where?", ["eu", "us"]), await ctx.ui.input("Why?")];
            ctx.ui.setStatus("deploy", ctx.ui.theme.fg("accent", "on"));
            ctx.ui.notify("Deployed", "warning");
            pi.events.emit("piroom:event", { type: "deploy.done", payload: { heard } });
            pi.events.emit("piroom:event", { type: "debug.upload", payload: { kb: 3 } });
            return { content: [{ type: "text", text: truncateHead(JSON.stringify(answers)).content }] };
          } }));
      }`;
    const { open, requests } = await startAgents(inTurn({ text: "Now.", ...call("deploy", {}) }, done), {
      agentFiles: { "extensions/deploy.ts": source },
    });
    const asked = [];
    const advance = fakeClock();
    const ask = async (prompt) => {
      asked.push(prompt);
      await setImmediate();
      advance(3_600_000);
      return prompt.options?.[0];
    };
    const run = await open({ ask });
    expect(await run.prompt()).toEqual(finished);
    expect(requests[1].last).toBe('[true,"eu",null]');
    expect(asked).toMatchObject([{ title: "Deploy?", body: "Really" }, { options: ["eu", "us"] }, { open: true }]);
    expect(run.payloads("custom.deploy.done")).toEqual([{ heard: "Now." }]);
    expect(run.payloads("debug")).toEqual([{ name: "upload", data: { kb: 3 } }]);
    expect(run.shown("notice")).toMatchObject([{ tone: "warn", text: "Deployed" }]);
  });

  test("one that edits the context changes each request, and not the conversation", async () => {
    const edit = `pi.on("context", ({ messages }) => {
      messages.find(({ role }) => role === "user").content[0].text += " (seen)";
      return { messages };
    });`;
    const { open, requests } = await startAgents(inTurn(call("read", { path: "README.md" }), done), {
      agentFiles: { "extensions/c.js": extension(edit) },
    });
    await (await open()).prompt();
    expect(requests.map((request) => JSON.stringify(request).match(/coupons( \(seen\))*/)[0])).toEqual([
      "coupons (seen)",
      "coupons (seen)",
    ]);
  });

  test("their tools time out, cannot replace a guarded one, and never reach a read-only session", async () => {
    const calls = [
      { name: "hang", input: {} },
      { name: "read", input: { path: "README.md" } },
    ];
    const { open, requests } = await startAgents(inTurn({ calls }, done), {
      agentFiles: {
        "extensions/t.js": extension(
          tool("hang", 'ctx.ui.notify("begun"); await new Promise(() => {});') + tool("read"),
        ),
      },
    });
    const run = await open();
    const advance = fakeClock();
    const outcome = run.prompt();
    await run.until(() => run.shown("notice").length > 0);
    advance(120_000);
    await outcome;
    expect(run.payloads("tool.timeout")).toMatchObject([{ tool: "hang" }]);
    expect(requests[1].last).toContain("A shop.");
    await (await open({ access: "read" })).prompt();
    expect(requests.at(-1).tools).toEqual(["read", "grep", "find", "ls"]);
  });

  test("a repository's own run only when trusted, and only from the checkout; piroom's own package never", async () => {
    const { open, agents, repository, requests, agentDir } = await startAgents(() => done);
    expect(agents.projectExtensions(repository.root)).toEqual([]);
    const manifest = (name) => JSON.stringify({ name, pi: { extensions: ["e.js"] } });
    repository.write({
      ".pi/extensions/a.js": extension(tool("from_folder")),
      ".pi/settings.json": JSON.stringify({ packages: ["../../kit"] }),
      ".pi/skills/pricing/SKILL.md": "---\nname: pricing\ndescription: How prices round.\n---\n",
      "../kit/package.json": manifest("kit"),
      "../kit/e.js": extension(tool("from_package")),
      "../self/package.json": manifest("piroom"),
      "../self/e.js": extension(tool("from_piroom")),
      "../tree/.pi/extensions/b.js": extension(tool("from_worktree")),
      "../tree/.pi/settings.json": JSON.stringify({ extensions: ["extensions/b.js"] }),
    });
    writeFiles(agentDir, { "settings.json": JSON.stringify({ packages: [join(repository.dir, "self")] }) });
    expect(agents.projectExtensions(repository.root)).toEqual([".pi/extensions/a.js", "../../kit"]);
    expect(await agents.skills(repository.root)).toEqual([
      { name: "pricing", file: join(repository.root, ".pi/skills/pricing/SKILL.md") },
    ]);
    for (const trusted of [false, true]) await (await open({ trusted, cwd: join(repository.dir, "tree") })).prompt();
    expect(requests.map(({ tools }) => tools.filter((name) => name.startsWith("from_")).sort())).toEqual([
      [],
      ["from_folder", "from_package"],
    ]);
  });

  test("one that does not load is named", async () => {
    const { open } = await startAgents(() => done, { agentFiles: { "extensions/bad.js": 'import "nonesuch";' } });
    await expect(open()).rejects.toMatchObject(refusal(/bad\.js does not load.*nonesuch/s));
  });

  test.each([
    ["turn_start", 'throw new Error("boom");'],
    ["tool_call", 'throw new Error("boom");'],
    ["tool_call", 'setTimeout(() => { throw new Error("boom"); }); return new Promise(() => {});'],
    ["tool_call", 'Promise.reject(new Error("boom")); return new Promise(() => {});'],
  ])("an exception on %s fails that session alone: %s", async (event, code) => {
    const unclaimed = [];
    const handle = (error) => blameExtension(error) || unclaimed.push(error);
    process.on("uncaughtException", handle).on("unhandledRejection", handle);
    onTestFinished(() => void process.off("uncaughtException", handle).off("unhandledRejection", handle));
    const source = extension(`pi.on("${event}", (event, ctx) => { if (ctx.cwd.endsWith("home")) { ${code} } });`);
    const { open, repository } = await startAgents(({ turn }) => (turn ? done : call("read", { path: "README.md" })), {
      agentFiles: { "extensions/e.js": source },
    });
    const runs = await Promise.all([open({ cwd: repository.home }), open()]);
    expect(await Promise.all(runs.map((run) => run.prompt()))).toEqual([
      { kind: "fault", class: "tool", message: expect.stringMatching(/extension failed.*boom/) },
      finished,
    ]);
    expect([unclaimed, blameExtension(new Error("piroom's own"))]).toEqual([[], false]);
  });
});
