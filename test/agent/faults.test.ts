import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { serveScript, writeAgentDir } from "../../demo/model/server.ts";
import { Backoff, retryAfterMs } from "../../src/agent/backoff.ts";
import { call, inTurn, startAgents } from "../support/agents.ts";

const done = { text: "Done." };
const finished = { kind: "finished", text: "Done." };
const fault = (pattern) => ({ kind: "fault", class: "model", message: expect.stringMatching(pattern) });
const look = call("read", { path: "README.md" });

describe("backing off", () => {
  const now = Date.parse("2027-01-02T10:00:00Z");

  test.each([
    ["20", 20_000],
    [" 1.5 ", 1500],
    ["Sat, 02 Jan 2027 10:01:00 GMT", 60_000],
    ["Sat Jan  2 10:01:00 2027", 60_000],
    ["Sat, 02 Jan 2027 09:00:00 GMT", 0],
    ["-5", undefined],
    ["soon 3000", undefined],
    [undefined, undefined],
  ])("Retry-After: %s", (header, ms) => expect(retryAfterMs(header, now)).toBe(ms));

  test("failures together are one round, rounds double up to a limit, and a reply starts them anew", () => {
    const backoff = new Backoff();
    const round = () => {
      const at = Math.max(now, backoff.until);
      for (const late of [0, 1, 2]) backoff.failed("503", undefined, at + late);
      return backoff.until - at;
    };
    expect(Array.from({ length: 9 }, round)).toEqual([250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]);
    backoff.answered();
    expect(round()).toBe(250);
  });

  test("a rate limit holds every session of the provider for as long as it says, within one step", async () => {
    const limited = { status: 429, text: "Slow down", headers: { "retry-after": "0.6" } };
    const times = [];
    const script = inTurn(limited, done);
    const { open } = await startAgents((request) => times.push(Date.now()) && script(request));
    const [first, second] = await Promise.all([open(), open()]);
    const outcome = first.prompt();
    await first.until(() => first.lives.at(-1).activity?.kind === "retry");
    const { until } = first.lives.at(-1).activity;
    expect(await Promise.all([outcome, second.prompt()])).toEqual([finished, finished]);
    expect(until - times[0]).toBeGreaterThanOrEqual(600);
    expect(times.slice(1).map((time) => time >= until)).toEqual([true, true]);
    expect(first.payloads("retry")).toMatchObject([{ attempt: 1, reason: expect.stringContaining("Slow down") }]);
    expect(first.payloads("step.begin")).toHaveLength(1);
  });

  test("a server that is down is waited for, until the prompt is stopped", async () => {
    const { open, agentDir } = await startAgents(() => done);
    const gone = await serveScript(() => done);
    writeAgentDir(agentDir, gone.url);
    await gone.close();
    const run = await open();
    const stop = new AbortController();
    const outcome = run.prompt("Go.", stop.signal);
    await run.until(() => run.payloads("retry").length === 2);
    stop.abort();
    expect(await outcome).toEqual({ kind: "stopped" });
    expect(run.payloads("retry")[1]).toMatchObject({ attempt: 2, reason: expect.stringContaining("ECONNREFUSED") });
    expect(run.shown("notice")).toHaveLength(1);
  });

  test.each([
    [{ status: 401, text: "Nope" }, /refused the key.*\/login/],
    [{ status: 429, text: "insufficient_quota" }, /no credit left/],
    [{ status: 404, text: "No such model" }, /rejected the request.*No such model.*piroom doctor/],
    [{ status: 429, headers: { "retry-after": "864000" } }, /next try would be in 10d.*Retry later/],
    [{ status: 400, text: "This exceeds the available context size" }, /first message alone.*contextWindow/],
  ])("%j is a fault at once", async (reply, message) => {
    const { open, requests } = await startAgents(() => reply);
    expect(await (await open()).prompt()).toEqual(fault(message));
    expect(requests).toHaveLength(1);
  });
});

describe("a reply that is not the model's last word", () => {
  const write = call("write", { path: "half.txt", content: "ha" });

  test("an outage and a cut stream are asked for again, and the cut one's calls never run", async () => {
    const script = inTurn(
      { status: 503, headers: { "retry-after": "soon" } },
      { text: "All te", ...write, cut: true },
      done,
    );
    const { open, repository, requests } = await startAgents(script);
    expect(await (await open()).prompt()).toEqual(finished);
    expect(requests[2].body.messages).toEqual(requests[0].body.messages);
    expect(repository.git("status", "--porcelain")).toBe("");
  });

  test("one cut at its length limit is continued, and its calls never run", async () => {
    const script = inTurn({ ...write, finish: "length" }, { text: "Do", finish: "length" }, { text: "ne." });
    const { open, repository } = await startAgents(script);
    expect(await (await open()).prompt()).toEqual(finished);
    expect(repository.git("status", "--porcelain")).toBe("");
  });

  test("an empty one is asked to go on", async () => {
    const { open } = await startAgents(inTurn({ thinking: "Hm.", text: " \n" }, done));
    expect(await (await open()).prompt()).toEqual(finished);
  });

  test.each([
    [{}, 3, /3 empty replies/],
    [{ text: "And", finish: "length" }, 4, /length limit in 4 replies/],
    [{ ...write, finish: "length" }, 4, /length limit in 4 replies/],
    [{ text: "All te", cut: true }, 5, /5 times.*cut short/],
  ])("%j, again and again, is a fault", async (reply, count, message) => {
    const { open, requests } = await startAgents(() => reply);
    expect(await (await open()).prompt()).toEqual(fault(message));
    expect(requests).toHaveLength(count);
  });
});

describe("a context that fills", () => {
  const notes = { text: "NOTES: read the README.", usage: { prompt: 700, completion: 9 } };
  const nearlyFull = { ...look, usage: { prompt: 120_000, completion: 1 } };
  const tooLong = { status: 400, text: "This model's maximum context length is 128000 tokens" };

  test("is compacted in mid-run, keeps the ticket and the last step, and stays short, also when resumed", async () => {
    const { open, requests } = await startAgents(inTurn(nearlyFull, notes, look, done));
    const run = await open();
    expect(await run.prompt("The first wording.")).toEqual(finished);
    await (await open({ resume: run.session.ref() })).prompt("Go on.");
    expect(requests[1]).toMatchObject({ tools: [], first: expect.stringContaining("The first wording.") });
    for (const request of requests.slice(2)) {
      expect(request.first).toMatch(/TICKET: percent coupons.*NOTES/s);
      expect(request).toMatchObject({ system: requests[0].system, tools: requests[0].tools });
      expect(JSON.stringify(request.messages)).not.toContain("The first wording.");
    }
    expect(requests.slice(2).map(({ messages }) => messages.length)).toEqual([3, 5, 7]);
    expect(run.payloads("compaction")).toMatchObject([{ tokensBefore: 120_003, tokens: { input: 700, output: 9 } }]);
  });

  test("is compacted when the server says that it is full", async () => {
    const { open } = await startAgents(inTurn(look, tooLong, notes, done));
    expect(await (await open()).prompt()).toEqual(finished);
  });

  test.each([
    ["the server still refuses", [look, tooLong, notes, tooLong], "TICKET"],
    ["the summary is empty", [nearlyFull, {}], "TICKET"],
    ["the packet alone fills it", [nearlyFull, notes], "word ".repeat(100_000)],
  ])("overflows when %s", async (_, replies, anchor) => {
    const { open, requests } = await startAgents(inTurn(...replies));
    expect(await (await open({ anchor: async () => anchor })).prompt()).toEqual({ kind: "overflow" });
    expect(requests).toHaveLength(replies.length);
  });
});

describe("resuming", () => {
  async function stored(script, model) {
    const rig = await startAgents(script, { model });
    const run = await rig.open();
    await run.prompt();
    await run.session.close();
    const ref = run.session.ref();
    return { ...rig, run, ref, path: join(rig.sessionsDir, ref.file) };
  }

  test("goes on from a file that only its owner can read, whose last line was torn", async () => {
    const { open, ref, path, requests, run } = await stored(inTurn(look, done));
    expect(statSync(path).mode & 0o777).toBe(0o600);
    appendFileSync(path, '{"type":"message","id":"abc');
    for (const text of ["Again.", "And again."]) {
      const resumed = await open({ resume: ref });
      expect([resumed.session.resumed, resumed.session.ref()]).toEqual([true, ref]);
      await resumed.prompt(text);
      expect([...resumed.entries.keys()].filter((id) => run.entries.has(id))).toEqual([]);
    }
    expect(
      requests
        .at(-1)
        .messages.map(({ text }) => text.trim())
        .slice(2),
    ).toEqual(["A shop.", "Done.", "Again.", "Done.", "And again."]);
  });

  test("a call that was in flight is in the file, is answered as unknown, and is not run again", async () => {
    const { open, repository, requests, sessionsDir } = await startAgents(
      inTurn(call("bash", { command: "echo x >> log" }), done),
    );
    const crashed = { id: "", file: "crashed.jsonl", model: "scripted/demo" };
    const run = await open({
      async beforeTool() {
        writeFileSync(join(sessionsDir, crashed.file), readFileSync(join(sessionsDir, run.session.ref().file)));
      },
    });
    await run.prompt();
    const resumed = await open({ resume: crashed });
    expect([resumed.session.wasCutShort(), resumed.session.answeredCalls().size]).toEqual([true, 0]);
    await resumed.prompt("Go on.");
    expect([resumed.session.wasCutShort(), run.session.answeredCalls().size]).toEqual([false, 1]);
    expect(requests.at(-1).messages.at(-2)).toEqual({
      role: "tool",
      text: expect.stringContaining("outcome is unknown"),
    });
    expect(repository.read("log")).toBe("x\n");
  });

  test("goes back to a step, on another model, and keeps what came after in the file", async () => {
    const { open, run, ref, path, requests } = await stored(inTurn(look, { text: "A wrong turn." }, done), {
      models: ["demo", "big"],
    });
    await (await open({ resume: run.steps[0].ref, model: "scripted/big" })).session.close();
    await (await open({ resume: ref, model: "scripted/big" })).prompt("Try again.");
    expect(requests.at(-1).model).toBe("big");
    expect(
      requests
        .at(-1)
        .messages.filter(({ text }) => /shop|wrong|again/.test(text))
        .map(({ role }) => role),
    ).toEqual(["tool", "user"]);
    expect(readFileSync(path, "utf8")).toContain("A wrong turn.");
  });

  test("starts fresh, and leaves the file alone, where the conversation is not whole or does not fit", async () => {
    const { open, ref, path, agentDir, server } = await stored(
      inTurn(look, { ...done, usage: { prompt: 50_000, completion: 1 } }),
    );
    const whole = readFileSync(path, "utf8");
    const startsFresh = async (resume, text = whole) => {
      writeFileSync(path, text);
      const { session } = await open({ resume });
      expect([session.resumed, session.ref().file === ref.file, readFileSync(path, "utf8")]).toEqual([
        false,
        false,
        text,
      ]);
    };
    await startsFresh({ ...ref, file: "gone.jsonl" });
    await startsFresh({ ...ref, leaf: "gone" });
    await startsFresh(ref, "");
    await startsFresh(ref, whole.slice(5));
    await startsFresh(ref, whole.replace(/^.*"role":"user".*$/m, "\0\0\0"));
    writeAgentDir(agentDir, server.url, { contextWindow: 32_000 });
    await startsFresh(ref);
  });
});
