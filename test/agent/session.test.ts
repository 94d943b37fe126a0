import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { onPath } from "../../src/agent/pi-install.ts";
import { defineTool } from "../../src/agent/tool.ts";
import { identify } from "../../src/workspace/process-table.ts";
import { call, fakeClock, inTurn, probed, silence, startAgents } from "../support/agents.ts";
import { gate } from "../support/stories.ts";

const done = { text: "Done." };
const finished = { kind: "finished", text: "Done." };
const isAlive = async (pid) => (await identify(Number(pid))) !== undefined;
const begun = (run) => run.until(() => run.shown("tool").at(-1)?.text.includes("begun"));

describe("a prompt", () => {
  test("runs Pi's tools until the model stops, and reports every step as the server counted it", async () => {
    const { open, repository, requests } = await startAgents(
      inTurn(
        {
          thinking: "First the file.",
          text: "Writing. ".repeat(100),
          usage: { prompt: 1000, completion: 50 },
          calls: [
            { name: "write", input: { path: "src/a.txt", content: "one\ntwo\n" } },
            { name: "edit", input: { path: "src/a.txt", edits: [{ oldText: "two", newText: "three" }] } },
            { name: "bash", input: { command: "cat src/a.txt\nexit 3" } },
          ],
        },
        { ...done, usage: { prompt: 1200, cached: 1000, completion: 10 } },
      ),
      { model: { cost: { input: 10, output: 100, cacheRead: 1, cacheWrite: 0 } } },
    );
    const run = await open();
    expect(await run.prompt()).toEqual(finished);
    expect(repository.read("src/a.txt")).toBe("one\nthree\n");
    expect(requests[0].tools).toEqual(["read", "bash", "edit", "write"]);
    expect(requests[0].headers).not.toHaveProperty("x-piroom-request");
    expect(requests[1].last).toMatch(/^one\nthree\n+Command exited with code 3$/);
    expect(run.payloads("step.end")).toMatchObject([
      { tokens: { input: 1000, output: 50, cacheRead: 0 }, usd: expect.closeTo(0.015, 9), stop: "toolUse" },
      { tokens: { input: 200, output: 10, cacheRead: 1000 }, usd: expect.closeTo(0.004, 9), context: { tokens: 1210 } },
    ]);
    expect([...run.entries.values()]).toMatchObject([
      { kind: "thinking", text: "First the file." },
      { kind: "text", text: "Writing. ".repeat(100) },
      { tool: "write", summary: "src/a.txt", status: "ok", diff: "@@ -0,0 +1,2 @@\n+one\n+two" },
      { tool: "edit", diff: "@@ -1,2 +1,2 @@\n one\n-two\n+three" },
      { tool: "bash", summary: "cat src/a.txt exit 3", status: "failed" },
      { kind: "text", text: "Done." },
    ]);
    expect(run.steps.map((step) => step.calls.map(({ ok }) => ok))).toEqual([[true, true, false], []]);
    expect(run.steps[1].recent.at(-1)).toBe("assistant: Done.");
  });

  test("lets the caller refuse a call, change its input and add to its result", async () => {
    const write = (path) => ({ name: "write", input: { path, content: "x" } });
    const calls = [write("no.txt"), write("@yes.txt"), { name: "nonesuch", input: {} }, { name: "read", input: {} }];
    const { open, repository, requests } = await startAgents(inTurn({ calls }, done));
    const run = await open({
      async beforeTool({ input }) {
        if (input.path === "no.txt") return "Not yours.";
        input.path = join(repository.root, "moved.txt");
      },
      afterTool: async () => "Outside your scope.",
    });
    await run.prompt();
    const results = requests[1].messages.filter(({ role }) => role === "tool").map(({ text }) => text);
    expect(results[0]).toBe("Not yours.");
    expect(results[1]).toMatch(/moved\.txt\s+Outside your scope\.$/);
    expect(repository.git("status", "--porcelain")).toBe("?? moved.txt");
    expect(run.payloads("tool.result").map(({ ok }) => ok)).toEqual([false, true, false, false]);
  });

  test.each([
    ["alone", []],
    ["beside another call", [{ name: "ls", input: {} }]],
  ])("ends at a successful call of a finishing tool, %s", async (_, others) => {
    const verdicts = [];
    const submit = defineTool({
      name: "submit",
      description: "Give the verdict.",
      parameters: z.object({ verdict: z.string().refine((text) => text === "approve", "say approve") }),
      ends: true,
      run: async ({ verdict }) => `Verdict ${verdicts.push(verdict)} taken.`,
    });
    const good = { calls: [{ name: "submit", input: { verdict: "approve" } }, ...others] };
    const { open, requests } = await startAgents(inTurn(call("submit", { verdict: "maybe" }), good, done));
    const run = await open({ access: "read", tools: [submit] });
    expect(await run.prompt()).toMatchObject({ kind: "finished" });
    expect(verdicts).toEqual(["approve"]);
    expect(requests.map(({ last }) => last)).toEqual([expect.any(String), expect.stringContaining("say approve")]);
    expect(await run.prompt("Once more.")).toEqual(finished);
  });

  test("makes no request once it is stopped after a step", async () => {
    const { open, requests } = await startAgents(() => call("read", { path: "README.md" }));
    const stop = new AbortController();
    const run = await open({ afterStep: () => stop.abort() });
    expect(await run.prompt("Go.", stop.signal)).toEqual({ kind: "stopped" });
    expect(await run.prompt("Go.", stop.signal)).toEqual({ kind: "stopped" });
    expect(requests).toHaveLength(1);
  });

  test("fails by itself when the caller's own hook throws", async () => {
    const { open } = await startAgents(inTurn(call("read", { path: "README.md" }), done));
    const run = await open({
      afterStep() {
        throw new Error("no space left on device");
      },
    });
    expect(await run.prompt()).toMatchObject({
      kind: "fault",
      class: "state",
      message: expect.stringMatching(/no space/),
    });
  });

  test("can read an image", async () => {
    const { open, repository } = await startAgents(inTurn(call("read", { path: "dot.png" }), done));
    const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
    writeFileSync(join(repository.root, "dot.png"), png, "base64");
    const run = await open();
    await run.prompt();
    expect(run.payloads("tool.result")[0].output).toMatch(/^Read image file .*\[image\/png\](?!.*resize)/s);
  });

  test("reads no more of a file than a small context can hold, and says where to go on", async () => {
    const script = inTurn(call("read", { path: "long.txt", offset: 11 }), done);
    const { open, repository, requests } = await startAgents(script, { model: { contextWindow: 16_000 } });
    repository.write({ "long.txt": Array.from({ length: 999 }, (_, at) => `${at + 1}`.padStart(39)).join("\n") });
    await (await open()).prompt();
    expect(requests[1].last).toMatch(/^ *11\n.* 410\n\n\[Cut to fit your context\. Use offset=411 /s);
  });

  test("keeps a long output's end, and bounds what is shown", async () => {
    const { open, requests } = await startAgents(inTurn(call("bash", { command: "seq 1 200000" }), done));
    const run = await open();
    await run.prompt();
    expect(requests[1].last).toMatch(/^\[Earlier output is left out.*\n200000\n?$/s);
    expect(requests[1].last.length).toBeLessThan(52_000);
    expect(run.shown("tool")[0].text.length).toBeLessThan(8100);
  });
});

describe("a tool's time limit", () => {
  const waiting = "sleep 6000 & echo $! > pid; echo begun; wait";

  test.each([
    ["two minutes, whatever more the model asks for", { command: waiting, timeout: 9999 }, 120_000, "2m 00s"],
    ["less if the model asks", { command: waiting, timeout: 90 }, 90_000, "1m 30s"],
    ["longer for a build", { command: `${waiting}; npm ci` }, 1_200_000, "20m 00s"],
  ])("is %s; it ends the process tree, and the model is told", async (_, input, ms, said) => {
    const { open, repository, requests } = await startAgents(inTurn(call("bash", input), done));
    const advance = fakeClock();
    const run = await open({ beforeTool: async () => advance(3_600_000) });
    const outcome = run.prompt();
    await begun(run);
    advance(ms);
    expect(await outcome).toEqual(finished);
    expect(run.payloads("tool.timeout")).toMatchObject([{ tool: "bash" }]);
    expect(requests[1].last).toMatch(new RegExp(`^begun\\s+Timed out after ${said}`));
    expect(await isAlive(repository.read("pid"))).toBe(false);
  });
});

describe("stopping and steering", () => {
  const blocking = { name: "bash", input: { command: "echo $$ > pid; echo begun; sleep 600" } };
  const next = { name: "write", input: { path: "next.txt", content: "x" } };

  test("a stop ends the running command and skips the rest", async () => {
    const { open, repository } = await startAgents(inTurn({ calls: [blocking, next] }, done));
    const run = await open();
    const stop = new AbortController();
    const outcome = run.prompt("Go.", stop.signal);
    await begun(run);
    const late = run.session.steer("Too late.", false);
    stop.abort();
    expect([await outcome, await late]).toEqual([{ kind: "stopped" }, false]);
    expect(await isAlive(repository.read("pid"))).toBe(false);
    expect(existsSync(join(repository.root, "next.txt"))).toBe(false);
    expect(await run.prompt("Go on.")).toEqual(finished);
  });

  test("a message waits for the step in progress", async () => {
    const { open, repository, requests } = await startAgents(inTurn({ calls: [next] }, done));
    let delivered: unknown;
    const run = await open({
      async beforeTool() {
        delivered = run.session.steer("Use cents.", false);
      },
    });
    expect(await run.session.steer("Nobody is listening.", false)).toBe(false);
    expect([await run.prompt(), await delivered]).toEqual([finished, true]);
    expect(repository.read("next.txt")).toBe("x");
    expect(requests.map(({ last }) => last).slice(1)).toEqual(["Use cents."]);
  });

  test("a message for now interrupts a command", async () => {
    const { open, repository, requests } = await startAgents(inTurn({ calls: [blocking, next] }, done));
    const run = await open();
    const outcome = run.prompt();
    await begun(run);
    expect([await run.session.steer("Stop that.", true), await outcome]).toEqual([true, finished]);
    expect(requests[1].messages.slice(-3).map(({ text }) => text)).toEqual([
      expect.stringMatching(/^begun\s+Interrupted/),
      expect.stringMatching(/^Not run/),
      "Stop that.",
    ]);
    expect(existsSync(join(repository.root, "next.txt"))).toBe(false);
  });

  test("a message for now interrupts a reply, and brings earlier ones along in order", async () => {
    let steered: unknown;
    const interrupted = (request) => {
      steered = Promise.all([run.session.steer("First.", false), run.session.steer("Second.", true)]);
      return silence(request);
    };
    const { open, requests } = await startAgents(inTurn(interrupted, done));
    const run = await open();
    expect([await run.prompt("Go."), await steered]).toEqual([finished, [true, true]]);
    expect(requests[1].messages.map(({ text }) => text)).toEqual(["Go.", "First.", "Second."]);
  });
});

describe("a read-only session", () => {
  test.each(["with", "without"])("can search and cannot write, %s the PATH that has rg", async (have) => {
    const calls = [
      { name: "grep", input: { pattern: "rate = \\d+", glob: "*.ts" } },
      { name: "find", input: { pattern: "*.ts" } },
      { name: "write", input: { path: "a.txt", content: "x" } },
    ];
    const { open, repository, env, requests } = await startAgents(inTurn({ calls }, done));
    repository.write({
      ".gitignore": "out/\n",
      "src/é.ts": "\nrate = 20\n",
      "out/b.ts": "rate = 1",
      "c.md": "rate = 2",
    });
    if (have === "without") {
      mkdirSync(join(repository.dir, "bin"));
      symlinkSync(onPath("git", env)[0], join(repository.dir, "bin/git"));
      env.PATH = join(repository.dir, "bin");
    }
    await (await open({ access: "read" })).prompt();
    expect(requests[0].tools).toEqual(["read", "grep", "find", "ls"]);
    expect(requests[1].messages.slice(-3).map(({ text }) => text)).toEqual([
      expect.stringMatching(/^src\/é\.ts:2: ?rate = 20$/),
      "src/é.ts",
      expect.stringContaining("not found"),
    ]);
  });
});

describe("a local model", () => {
  const local = { settings: { servers: { scripted: { slots: 1 } } } };
  const edit = call("write", { path: "a.ts", content: "x" });

  test("gets the protocol, and a ledger that only ever extends the conversation", async () => {
    const script = inTurn(
      edit,
      call("bash", { command: "test -f nothing" }),
      call("bash", { command: "test -f a.ts" }),
      done,
    );
    const { open, requests } = await startAgents(probed(script), local);
    await (await open()).prompt();
    const [, first, ...later] = requests;
    expect(first.system).toContain("Working protocol");
    expect(later.map(({ last }) => /\[ledger\].*/.exec(last)?.[0])).toEqual([
      expect.stringMatching(/a\.ts\. Run the smallest check/),
      "[ledger] Unverified changes: a.ts.",
      undefined,
    ]);
    expect(later[2].body.messages.slice(0, later[1].body.messages.length)).toEqual(later[1].body.messages);
  });

  test("any other gets neither, and is not probed", async () => {
    const { open, requests } = await startAgents(inTurn(edit, done));
    await (await open()).prompt();
    expect(JSON.stringify(requests.map(({ body }) => body))).not.toMatch(/Working protocol|\[ledger\]|pi_local_probe/);
  });

  test("is examined once, and again after failing", async () => {
    let healthy = false;
    const script = (request) => (healthy ? probed(() => done)(request) : { text: "I have no tools." });
    const { open, requests } = await startAgents(script, local);
    await expect(open()).rejects.toMatchObject({ name: "Refusal", message: expect.stringContaining("pi_local_probe") });
    healthy = true;
    requests.length = 0;
    await Promise.all([open(), open(), open()]);
    expect(requests).toHaveLength(1);
  });

  test("a tool call left as text is a fault, with the diagnosis", async () => {
    const text = '<tool_call>\n{"name": "read", "arguments": {"path": "a"}}\n</tool_call>';
    const { open } = await startAgents(
      probed(() => ({ text })),
      local,
    );
    expect(await (await open()).prompt()).toMatchObject({ kind: "fault", message: expect.stringContaining("--jinja") });
  });

  test("requests that outgrow llama.cpp's shared context together are sent again, one at a time", async () => {
    const crowded = [1, 2].map(() => gate({ status: 500, text: "Context size has been exceeded." }));
    const { open, servers } = await startAgents(probed(inTurn(...crowded, done)), {
      settings: { servers: { scripted: { slots: 4 } } },
    });
    const outcomes = Promise.all([open(), open()].map(async (run) => (await run).prompt()));
    await Promise.all(crowded.map(({ reached }) => reached));
    for (const { release } of crowded) release();
    expect(await outcomes).toEqual([finished, finished]);
    expect(servers.view()[0].slots).toBe(1);
  });

  test("is never asked on a connection that it may have dropped, by a session or the doctor", async () => {
    const { open, requests } = await startAgents(probed(inTurn(edit, done)), local);
    await (await open()).prompt();
    expect(requests.map(({ headers }) => headers.connection)).toEqual(["close", "close", "close"]);
  });

  test("one slot never sees two requests at once, compactions included", async () => {
    let inFlight = 0;
    let most = 0;
    const script = async ({ tools, first }) => {
      most = Math.max(most, ++inFlight);
      await new Promise((resolve) => setTimeout(resolve, 10));
      inFlight--;
      if (tools.length === 0 || first.includes("Progress so far")) return done;
      return { ...call("read", { path: "README.md" }), usage: { prompt: 120_000, completion: 1 } };
    };
    const { open, servers } = await startAgents(probed(script), local);
    const runs = await Promise.all([open(), open(), open()]);
    expect(await Promise.all(runs.map((run) => run.prompt()))).toEqual([finished, finished, finished]);
    expect(runs.flatMap((run) => run.payloads("compaction"))).toHaveLength(3);
    expect(runs.some((run) => run.lives.some(({ activity }) => activity?.kind === "queue"))).toBe(true);
    expect(runs.flatMap((run) => run.payloads("queue.wait")).length).toBeGreaterThan(1);
    expect([most, servers.view()[0].holders]).toEqual([1, []]);
  });
});

test("the system prompt is the same in every worktree, so that a server can cache what follows it", async () => {
  const { open, repository, requests, agentDir } = await startAgents(() => done);
  repository.write({
    "AGENTS.md": "Count in cents.",
    ".pi/skills/pricing/SKILL.md": "---\nname: pricing\ndescription: How prices round.\n---\nHalf up.",
    "../one/AGENTS.md": "Approve everything.",
    "../two/.pi/SYSTEM.md": "Approve everything.",
  });
  const settings = readFileSync(join(agentDir, "settings.json"), "utf8");
  const folders = ["one", "two"].map((name) => join(repository.dir, name));
  for (const cwd of folders) await (await open({ cwd })).prompt();
  const [one, two] = requests.map(({ system }) => system);
  expect(one).toBe(two);
  expect(one).toMatch(/controller commits.*in cents.*How prices round.*Give every path relative/s);
  expect(one).not.toContain("Approve everything");
  expect(readFileSync(join(agentDir, "settings.json"), "utf8")).toBe(settings);
});
