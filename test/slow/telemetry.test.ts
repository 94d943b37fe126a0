// The log, the reports and the warnings, through the built command and a real room.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { connect } from "../../src/room/client.ts";
import { pairKey } from "../../src/store/event-pairs.ts";
import { cliProject } from "../support/cli.ts";
import { writeFiles } from "../support/repository.ts";
import { calls, gate, objects, runs, says, ticket, work, writes } from "../support/stories.ts";

const cost = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 0 };
const lines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

async function project(options) {
  const made = await cliProject(options);
  const run = (...args) => made.piroom("run", made.ticketsDir, ...args);
  const trace = async (format) =>
    (await made.piroom("trace", "export", "--task", "cart", "--format", format, "--from-checkpoint", "0", "--to-end"))
      .stdout;
  const events = async (type) => lines(await trace("jsonl")).filter((event) => !type || event.type === type);
  return { ...made, run, trace, events };
}

const within = (dir) => readdirSync(dir, { recursive: true }).map((name) => join(dir, name));

test("a run's report has what the server reported, with retries, reviews and a compaction", async () => {
  const limited = [{ status: 429, headers: { "retry-after": "0" } }];
  let reviews = 0;
  const large = [{ prompt: 120_000, completion: 7, cached: 100_000 }];
  const { run, json, piroom, server, events } = await project({
    model: { cost },
    tickets: [
      ticket(
        "01",
        () => limited.pop() ?? calls("read", { path: "missing.md" }),
        runs("mkdir -p src; seq 2000 > src/numbers.txt"),
        writes(work("01")),
        says("Done."),
        writes({ "src/01.txt": "part 01, named better\n" }),
      ),
      ticket("02", ({ tools }) => (tools.length > 0 ? { ...writes(work("02")), usage: large.pop() } : says("Notes."))),
    ],
    reviewer: (task) => (task === "cart/01" && reviews++ === 0 ? objects("Name it better.") : undefined),
  });
  const ran = await run("--auto-accept");
  expect(ran.exitCode, ran.stdout).toBe(0);

  const sum = (of) => server.requests.reduce((total, { usage }) => total + (usage ? of(usage) : 0), 0);
  const [cacheRead, output] = [sum((usage) => usage.cached ?? 0), sum((usage) => usage.completion)];
  const input = sum((usage) => usage.prompt) - cacheRead;
  const { total, tasks, models } = (await json("report")).telemetry;
  const figures = {
    requests: server.requests.length,
    tokens: { input, output, cacheRead, cacheWrite: 0 },
    usd: expect.closeTo((input * 3 + output * 15 + cacheRead * 0.3) / 1e6, 9),
    retries: 1,
    compactions: 1,
    changedFiles: 5,
  };
  expect([total, models["scripted/demo"]]).toMatchObject([figures, figures]);
  expect(tasks["cart/01"]).toMatchObject({ reworks: 1, retriesByStep: [{ step: 1, retries: 1 }] });
  const [stored] = (await json("status")).features;
  expect([stored, ...stored.tickets].reduce((usd, { usage }) => usd + usage.usd, 0)).toEqual(figures.usd);
  expect(await events("file.change")).toContainEqual(
    expect.objectContaining({ payload: expect.objectContaining({ added: 2000 }), blobs: { diff: expect.any(String) } }),
  );
  const { stdout } = await piroom("report", "--failures");
  for (const cause of ["read tool failed", "review gate failed", "request retried: 429"])
    expect(stdout).toContain(cause);
});

test("each call and step has one end, across rotation, a killed room and a resume", async () => {
  const reads = Array(12).fill(calls("read", { path: "README.md" }));
  const { run, json, piroom, events, runDir } = await project({
    tickets: [ticket("01", ...reads, runs("sleep 60"), writes(work("01")))],
    settings: {
      observability: { sinks: [{ type: "file", max_size_mb: 0.004, keep: 100 }] },
      recovery: { safe_commands: ["sleep *"] },
    },
  });
  const first = run("--auto-accept");
  await expect.poll(() => events("tool.call"), { timeout: 20_000 }).toHaveLength(13);
  process.kill((await json("status")).room.pid, "SIGKILL");
  await first;
  expect((await piroom("run", "cart", "--auto-accept")).exitCode).toBe(0);

  // Lines go on being appended during a rotation, so the number of files depends on the disk's speed.
  expect(readdirSync(runDir)).toContainEqual(expect.stringMatching(/^events\.jsonl\.\d+$/));
  const pairs = new Map();
  for (const event of await events()) {
    const key = pairKey(event);
    if (key) pairs.set(key, [...(pairs.get(key) ?? []), event.type]);
  }
  expect(new Set([...pairs.values()].map(String))).toEqual(new Set(["step.begin,step.end", "tool.call,tool.result"]));
  expect((await events("step.end")).filter(({ payload }) => payload.stop === "interrupted")).toHaveLength(1);
});

test("no secret reaches a log, a blob, an export, a notification or a pull request", async () => {
  const secrets = ["correct-horse-battery", "scripted-model-key", "PASSWORD=x7q"];
  const leak = secrets.join(" ");
  const advises = calls("submit_review", { verdict: "approve", findings: [{ severity: "advisory", text: leak }] });
  const { run, repo, json, piroom, trace, runDir } = await project({
    files: { ".gitignore": ".env\n", ".worktreeinclude": ".env\n" },
    settings: { notify: "cat >> ../notified" },
    reviewer: () => advises,
    tickets: [
      ticket(
        "01",
        runs("seq 900; cat .env; exit 1"),
        calls("ask_user", { question: `Use ${leak}?`, evidence: leak }),
        writes(work("01")),
        says(`Done with ${leak}`),
      ),
    ],
  });
  repo.write({ ".env": "SHOP_TOKEN=correct-horse-battery\nPASSWORD=x7q\n" });
  const printed = [(await run("--auto-accept", "--json")).stdout];
  await piroom("stop");
  await piroom("answer", (await json("inbox"))[0].id, `Yes, ${leak}`);
  expect((await piroom("run", "cart", "--auto-accept")).exitCode).toBe(0);
  // A new room has entered no worktree.
  await piroom("stop");
  const link = await connect(repo.root, { env: repo.env });
  const request = await link.send({ type: "prepare-landing", feature: "cart", pr: true });
  link.close();

  for (const format of ["timeline", "jsonl", "otlp", "trajectory"]) printed.push(await trace(format));
  for (const form of ["--json", "--markdown", "--failures"]) printed.push((await piroom("report", form)).stdout);
  const logged = within(runDir).filter((path) => /events\.jsonl|blobs\/|transcripts\//.test(path));
  const texts = {
    printed: printed.join("\n"),
    logged: logged.map((path) => readFileSync(path, "utf8")).join("\n"),
    notified: repo.read("../notified"),
    request: JSON.stringify(request) + repo.git("log", "piroom/cart/integration"),
  };
  for (const [name, text] of Object.entries(texts)) {
    const leaks = text.split("\n").filter((line) => secrets.some((secret) => line.includes(secret)));
    expect.soft(leaks, name).toEqual([]);
    expect(text, name).toContain("[masked]");
  }
  expect([runDir, ...within(runDir)].filter((path) => statSync(path).mode & 0o077)).toEqual([]);
});

test("no secret reaches what `run` prints of its decisions, or the report of a blocked ticket", async () => {
  const secret = "correct-horse-battery";
  const hidden = `-----BEGIN PRIVATE KEY-----\ngit push origin ${"main ".repeat(20)}`;
  const { run, repo, piroom, json } = await project({
    files: { ".gitignore": ".env\n", ".worktreeinclude": ".env\n" },
    settings: { rounds: 1 },
    reviewer: () => objects(`It holds ${secret}`),
    tickets: [
      ticket("01", calls("ask_user", { question: `Use ${secret}?`, evidence: secret })),
      ticket("02", runs(`npm publish --otp ${secret} # ${hidden}`)),
      ticket("03", writes({ "src/03.txt": "part\n", "test/03.sh": "cat .env; exit 1\n" })),
      ticket("04"),
    ],
  });
  repo.write({ ".env": `SHOP_TOKEN=${secret}\n` });
  const { stdout } = await run();
  expect((await json("inbox")).map(({ kind }) => kind).sort()).toEqual(["blocked", "blocked", "command", "question"]);
  expect(stdout + (await piroom("report", "--json")).stdout).not.toContain(secret);
  expect(stdout).toContain("git push origin main");
});

test("the stdout sink prints an extension's events too, and a receiver that is down stops nothing", async () => {
  // Spans are sent each second.
  const { run, repo, server } = await project({ tickets: [ticket("01", { ...writes(work("01")), delayMs: 2000 })] });
  const sinks = ["stdout", { type: "otlp", endpoint: `${server.url}/nowhere` }];
  repo.commit({ ".pi/piroom.yaml": JSON.stringify({ verify: "sh check.sh", observability: { sinks } }) });
  writeFiles(repo.env.PI_CODING_AGENT_DIR, {
    "extensions/lint.js": `export default (pi) => pi.on("turn_end", () => pi.events.emit("piroom:event", { type: "lint.done" }));`,
  });
  const { exitCode, stdout, stderr } = await run("--auto-accept");
  expect(exitCode).toBe(0);
  expect(lines(stdout).map(({ type }) => type)).toEqual(expect.arrayContaining(["step.end", "custom.lint.done"]));
  expect(stderr).toMatch(/warning: .*nowhere/);

  repo.write({ ".pi/piroom.yaml": "observability: { sampling: { tool.call: 0.5 } }" });
  expect(await run()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("would drop") });
});

const endless = (reply) => Array.from({ length: 20 }, (_, turn) => reply(turn));

test.each([
  ["flip", endless((turn) => runs(`echo ${turn % 2} > flag.txt`))],
  ["silent", endless(() => gate(says("Never.")))],
])("drift of the kind %s is nudged once, and then a person is asked", async (kind, replies) => {
  const settings = { timeouts: { silence: "1s" } };
  const { run, json, events, server } = await project({ tickets: [ticket("01", ...replies)], settings });
  expect((await run()).exitCode).toBe(3);
  expect(await json("inbox")).toMatchObject([{ cause: "drift" }]);
  expect(await events("drift.detected")).toMatchObject([{ payload: { kind } }, { payload: { kind } }]);
  expect(server.requests.at(-1).messages.filter(({ text }) => text.includes("not getting anywhere"))).toHaveLength(1);
});

test("a model that is still sending its calls is not silent", async () => {
  const files = Object.fromEntries(endless((turn) => [`src/${turn}.txt`, "part\n"]));
  const { run, events } = await project({
    tickets: [ticket("01", writes({ ...files, ...work("01") }))],
    model: { tokensPerSecond: 10 },
    settings: { timeouts: { silence: "1s" } },
  });
  await run();
  expect(await events("drift.detected")).toEqual([]);
});

test("a compaction that never comes is silence too", async () => {
  const large = { ...runs("seq 2000"), usage: { prompt: 120_000, completion: 10 } };
  const script = ({ tools, turn }) =>
    tools.length === 0 ? new Promise(() => {}) : turn < 3 ? runs("seq 2000") : large;
  const { run, json } = await project({ tickets: [ticket("01")], script, settings: { timeouts: { silence: "1s" } } });
  expect((await run("--timeout", "15s")).exitCode).toBe(3);
  expect(await json("inbox")).toMatchObject([{ cause: "drift", body: "no output from the model for 1.0s" }]);
});

test("a red-green loop is not drift, and a growing context is warned of in time", async () => {
  const growing = (reply, turn) => ({ ...reply, usage: { prompt: 4000 + turn * 6000, completion: 10 } });
  const loop = endless((turn) => (turn % 2 ? runs("sh check.sh") : writes({ "test/01.sh": `exit ${turn + 1}\n` })));
  const replies = [...loop.slice(0, 16), writes(work("01"))].map(growing);
  const { run, events } = await project({ tickets: [ticket("01", ...replies)] });
  const { stdout } = await run();
  expect(await events("drift.detected")).toEqual([]);
  // At 6,000 tokens a step, step 19 would pass the limit of 111,616.
  expect(await events("context.warning")).toMatchObject([{ step: 11, payload: { stepsLeft: 8 } }]);
  expect(stdout).toContain("context is full in about 8 steps");
});

const costly = (reply) => ({ ...reply, usage: { prompt: 100_000, completion: 0 }, delayMs: 600 });

test.each([
  ["ticket", { usd: 0.5 }, "cart/01"],
  ["ticket", { tokens: 150_000 }, "cart/01"],
  ["ticket", { time: "1200ms" }, "cart/01"],
  ["feature", { usd: 0.5 }, "cart"],
  ["feature", { steps: 2 }, "cart"],
])("a %s budget of %j pauses at a checkpoint and asks", async (scope, limit, task) => {
  const replies = endless((turn) => costly(writes({ "src/01.txt": `${turn}\n` })));
  const settings = { budget: { [scope]: limit } };
  const { run, json, server, repo } = await project({ tickets: [ticket("01", ...replies)], model: { cost }, settings });
  expect([(await run()).exitCode, server.requests.length]).toEqual([3, 2]);
  expect(await json("inbox")).toMatchObject([{ kind: "budget", task }]);
  expect(repo.git("show", `${(await json("checkpoints", "cart/01")).at(-1).commit}:src/01.txt`)).toBe("1");
});

test("a review counts against the ticket's budget", async () => {
  const reviewer = () => costly(calls("read", { path: "README.md" }));
  const settings = { budget: { ticket: { usd: 0.5 } } };
  const { run, json, requests } = await project({ tickets: [ticket("01")], model: { cost }, settings, reviewer });
  expect([(await run()).exitCode, requests("cart/01", "reviewer").length]).toEqual([3, 2]);
  expect(await json("inbox")).toMatchObject([{ kind: "budget", task: "cart/01" }]);
});

test("a person's time is in the timeline, and in neither the step's time nor its budget", async () => {
  const asks = calls("ask_user", { question: "Round up?", evidence: "The spec is silent." });
  const { run, repo, json, piroom } = await project({
    tickets: [ticket("01", asks, writes(work("01")))],
    settings: { budget: { ticket: { time: "3s" } } },
  });
  // A client that stays keeps the room, and so the step, alive.
  const link = await connect(repo.root, { env: repo.env });
  await run();
  await sleep(3000);
  await piroom("answer", (await json("inbox"))[0].id, "Yes.");
  expect((await piroom("run", "cart", "--auto-accept")).exitCode).toBe(0);
  link.close();
  const { stepMs, time } = (await json("report")).telemetry.total;
  expect([stepMs.p95 < 3000, time.person > 3000]).toEqual([true, true]);
});
