import { join } from "node:path";
import { Writable } from "node:stream";
import { expect, test, vi } from "vitest";
import { report } from "../../src/cli/report.ts";
import { exportTrace } from "../../src/cli/trace.ts";
import { STUCK } from "../../state/stages.ts";
import { openLog, passed, START, storedEvents, storedRun, storedTicket, story } from "../support/event-story.ts";
import { makeRepository, writeFiles } from "../support/repository.ts";

const HOSTILE = "\u001b]52;c;x\u0007\u009b2J\u202e";

function shop() {
  const { root } = makeRepository({});
  const store = (run, ...stories) => {
    const folder = join(root, ".git/piroom/runs", run.id);
    writeFiles(folder, { "run.json": JSON.stringify(run) });
    for (const { events } of stories) openLog(folder).writeAll(events);
    return folder;
  };
  const one = story("cart/01");
  one.add("variant.chosen", { variant: "brief", probability: 0.25, context: "narrow" });
  one.add("stage", { from: "ready", to: "implementing" });
  for (let number = 1; number <= 5; number++) {
    one.step({ usd: 0.1 }, () =>
      one.call("bash", { command: `npm test${HOSTILE}` }, { ok: number !== 4, output: `1 failed${HOSTILE}` }),
    );
    one.add("checkpoint", { number, tree: `tree ${number}`, why: "files changed" });
  }
  one.add("stage", { from: "implementing", to: "verifying" });
  one.add("gate", passed("verify", { ms: 900 }), 900);
  one.add("stage", { from: "verifying", to: "accepted" });
  const two = story("cart/02");
  two.step({ usd: 1 });
  two.add("error", { class: "model", message: "503 from http://localhost:1234/v1 after 3 tries. Start it." });
  const tickets = [
    storedTicket({ title: `Money${HOSTILE}` }),
    storedTicket({ id: "02", stage: "blocked", evidence: [] }),
  ];
  return { root, store, folder: store(storedRun({ tickets }), one, two) };
}

async function printed(command: () => Promise<void>, failure?: Error) {
  let text = "";
  const write = (chunk, _, done) => {
    text += chunk;
    setImmediate(done, failure);
  };
  const stdout = vi.spyOn(process, "stdout", "get").mockReturnValue(new Writable({ highWaterMark: 1, write }));
  await command().finally(() => stdout.mockRestore());
  for (const control of "\u001b\u0007\u009b\u202e") expect(text).not.toContain(control);
  return text;
}

const trace = (root: string, options = {}) =>
  printed(() => exportTrace(root, { task: "cart/01", format: "timeline", ...options }));
const records = (text: string) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

test("a report shows cost, time, evidence and each term of the score", async () => {
  const { root } = shop();
  expect(await printed(() => report(root, undefined, {}))).toMatchInlineSnapshot(`
    "cart · accepted · piroom/cart/integration

    Cost     $1.50
    Tokens   660: 600 in, 60 out, 0 read from cache (0%), 0 written to it
    Time     6.4s on the clock; model 6.0s, queue 0ms, tools 500ms, gates 900ms, person 0ms
    Steps    6, p50 1.1s, p95 1.1s; 6 requests, 0ms in the queue
    Retries  0
    Context  peak 1.0k, last 1.0k of 128k; 0 compactions
    Files    0 changed, 0 in conflict (0%)
    Checks   0 run, 0 failed; 0 rework rounds

    cart/01 │██████████████████████████████▒██████████████▒███████████████▒██████████████▒▒▚▚▚▚▚▚▚▚▚▚▚▚│
    cart/02 │███████████████                                                                           │
             █ model  ░ queue  ▒ tools  ▚ gates  · person  (6.4s across)

    task     steps   p50   p95  tokens  cache   cost  queue  tool errors  retries  peak
    cart/01      5  1.1s  1.1s     550     0%  $0.50    0ms          20%        0  1.0k
    cart/02      1  1.0s  1.0s     110     0%  $1.00    0ms           0%        0  1.0k

    model        steps   p50   p95  tokens  cache   cost  queue  tool errors  retries  peak
    local/small      6  1.1s  1.1s     660     0%  $1.50    0ms          20%        0  1.0k

    tool  calls  failed  timed out  rate   time
    bash      5       1          0   20%  500ms

    01 Money · accepted by a person
      ✓ scope: fine (tree tree)
      ✓ red: fine (tree tree)
      ✓ verify: fine (tree tree)
          ran npm test: exit 0, 900ms
      ✓ review: fine (tree tree)
      score 90 of 100, all hard gates met
          correctness +60: 1 of 1 check passed without a rerun
          evidence +30: 4 of 4 gates vouch for the final tree
          rework 0: 0 rounds
          questions 0: 0 needless
          tokens 0: 0
          time 0: 0ms
          recovery 0: 0 blocks

    02 Money type · blocked
      score 0 of 100, hard gates not met: in scope, named tests pass, build passes, no blocking finding
    "
  `);
});

test("as JSON it covers a feature or one ticket, and says when the log lacks steps", async () => {
  const { root, store } = shop();
  const json = async (task: string) => JSON.parse(await printed(() => report(root, task, { json: true })));
  expect((await json("cart")).telemetry.total).toMatchObject({ steps: 6, usd: 1.5 });
  expect(await json("cart/02")).toMatchObject({
    tickets: [{ id: "02" }],
    telemetry: { total: { usd: 1 } },
    warnings: [],
  });
  store(storedRun({ id: "rotated" }));
  expect((await json("rotated")).warnings).toEqual([expect.stringContaining("only 0 of 1 steps")]);
  expect(await printed(() => report(root, "cart", { markdown: true }))).toContain("| `local/small` | 6 |");
});

test("failures are grouped across runs by cause", async () => {
  const { root, store } = shop();
  const other = story("tax/01");
  other.add("error", { class: "model", message: "503 from http://localhost:8080/v1 after 5 tries. Start it." }, 5000);
  other.add("gate", passed("red", { ok: false, summary: "passes without the change" }));
  store(storedRun({ id: "tax", createdAt: START + 1 }), other);
  expect(await printed(() => report(root, undefined, { failures: true }))).toMatchInlineSnapshot(`
    "2× model error: 503 from … after … tries (2 tasks)
        tax/01: model error: 503 from http://localhost:8080/v1 after 5 tries. Start it.
        cart/02 step 1: model error: 503 from http://localhost:1234/v1 after 3 tries. Start it.

    1× red gate failed (1 task)
        tax/01: ✗ red gate: passes without the change
    "
  `);
  expect(await printed(() => report(root, "cart/01", { failures: true }))).toBe("No failures are on record.\n");
  expect(await printed(() => report(root, "tax", { failures: true, markdown: true }))).toContain(
    "## 1× red gate failed",
  );
});

test("a ticket's report is headed by the ticket", async () => {
  const text = await printed(() => report(shop().root, "cart/02", {}));
  expect(text.split("\n")[0]).toBe("cart/02 · blocked · its feature is accepted");
});

test("what only follows from a failure, or from a pause, is no cause", async () => {
  const { root, store } = shop();
  const [one, feature] = [story("tax/01"), story("tax")];
  one.add("tool.result", { tool: "ask_user", ok: false, stopped: true, output: "The session was stopped." });
  one.add("error", { class: "model", message: "No credit" });
  one.add("stage", { from: "implementing", to: "blocked", reason: "No credit" });
  feature.add("stage", { from: "implementing", to: "blocked", reason: STUCK });
  store(storedRun({ id: "tax" }), one, feature);
  const groups = JSON.parse(await printed(() => report(root, "tax", { failures: true, json: true })));
  expect(groups.map(({ cause }) => cause)).toEqual(["model error: No credit"]);
});

test("a timeline says which step changed a file", async () => {
  const { root, store } = shop();
  const told = story("tax/01");
  told.step();
  told.step({}, () => told.change("a.js", "new"));
  told.events.find(({ type }) => type === "file.change").step = 1;
  store(storedRun({ id: "tax" }), told);
  expect(await trace(root, { task: "tax/01" })).toContain("modified a.js +1 −1 (step 1)");
});

test("a timeline says when rotation has taken its start", async () => {
  const { root, store } = shop();
  const told = story("tax/01");
  told.step();
  told.events.shift();
  store(storedRun({ id: "tax" }), told);
  expect(await trace(root, { task: "tax/01" })).toContain("from the oldest event that the log still holds");
  expect(await trace(root, { task: "cart/01", fromCheckpoint: 0 })).toContain("from the start");
});

test("with --json, a trace is JSON", async () => {
  const { root } = shop();
  expect(await trace(root, { format: undefined, json: true })).toBe(await trace(root, { format: "jsonl" }));
  await expect(trace(root, { json: true })).rejects.toThrow("A timeline is text");
});

test("a timeline runs from the third-last checkpoint to the end", async () => {
  expect(await trace(shop().root)).toMatchInlineSnapshot(`
    "cart/01 · from checkpoint 3 to the end · 2023-11-14T22:13:23.300Z
      0:00.0 ◆ checkpoint 3: files changed
      0:00.0   step 4 · writer · local/small
      0:01.0     bash npm test
      0:01.1       ✗ bash 100ms
                     │ 1 failed
      0:01.1     step 4 ended (stop) · 1.1s · 110 tokens · $0.10
      0:01.1 ◆ checkpoint 4: files changed
      0:01.1   step 5 · writer · local/small
      0:02.1     bash npm test
      0:02.2       ✓ bash 100ms
      0:02.2     step 5 ended (stop) · 1.1s · 110 tokens · $0.10
      0:02.2 ◆ checkpoint 5: files changed
      0:02.2   implementing → verifying
      0:03.1   ✓ verify gate: fine
      0:03.1   verifying → accepted
    "
  `);
});

test("or from a checkpoint to the next, or on to the end", async () => {
  const { root } = shop();
  const checkpoints = async (options) =>
    records(await trace(root, { format: "jsonl", ...options })).flatMap(({ payload }) => payload.number ?? []);
  expect(await checkpoints({ fromCheckpoint: 2 })).toEqual([2, 3]);
  expect(await checkpoints({ fromCheckpoint: 2, toEnd: true })).toEqual([2, 3, 4, 5]);
  expect(await checkpoints({ fromCheckpoint: 0 })).toEqual([1]);
  expect(await checkpoints({ fromCheckpoint: 5 })).toEqual([5]);
});

test("JSON Lines and OTLP hold the whole task, and a feature's hold its tickets", async () => {
  const { root, folder } = shop();
  expect(records(await trace(root, { format: "jsonl" }))).toEqual(await storedEvents(folder, { task: "cart/01" }));
  const { spans } = JSON.parse(await trace(root, { task: "cart", format: "otlp" })).resourceSpans[0].scopeSpans[0];
  expect(spans.filter(({ name }) => name === "chat small")).toHaveLength(6);
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(2);
  expect(new Set(spans.map(({ traceId, spanId }) => traceId + spanId)).size).toBe(spans.length);
});

test("a trajectory has state, action, outcome and score for each stage", async () => {
  const stages = records(await trace(shop().root, { format: "trajectory" }));
  expect(stages).toMatchObject([
    { stage: "ready" },
    {
      stage: "implementing",
      state: { round: 0, choice: { variant: "brief", probability: 0.25 } },
      action: { steps: 5, models: ["local/small"] },
      outcome: { next: "verifying", tokens: 550, ms: 5500 },
      score: { total: 90 },
    },
    { stage: "verifying", state: { tree: "tree 5" }, outcome: { next: "accepted", gates: { verify: true } } },
    { stage: "accepted" },
  ]);
  expect(stages[1].action.calls.map(({ ok }) => ok)).toEqual([true, true, true, false, true]);
});

test("a reader that leaves early is no error", async () => {
  const { root } = shop();
  const closed = Object.assign(new Error("closed"), { code: "EPIPE" });
  expect(await printed(() => exportTrace(root, { task: "cart", format: "otlp" }), closed)).toMatch(/"spans":\[$/);
});

test("what does not exist is refused, with what does", async () => {
  const { root } = shop();
  await expect(trace(root, { fromCheckpoint: 9 })).rejects.toThrow(
    "no checkpoint 9 in the log of cart/01 (it has 1 to 5)",
  );
  await expect(trace(root, { format: "xml" })).rejects.toThrow("timeline, jsonl, otlp, trajectory");
  await expect(trace(root, { task: "cart/07" })).rejects.toThrow("01, 02");
  await expect(report(root, "../cart", {})).rejects.toThrow("it has cart");
  await expect(report(root, "cart", { json: true, markdown: true })).rejects.toThrow("choose one");
  await expect(report(makeRepository({}).root, undefined, {})).rejects.toThrow("no feature yet");
});
