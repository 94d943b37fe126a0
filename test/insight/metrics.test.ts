import { expect, test } from "vitest";
import { recapLine } from "../../src/insight/event-lines.ts";
import { Metrics } from "../../src/insight/metrics.ts";
import { fitLane } from "../../state/telemetry.ts";
import { passed, story } from "../support/event-story.ts";

function telemetryOf(...stories: ReturnType<typeof story>[]) {
  const metrics = new Metrics();
  for (const event of stories.flatMap(({ events }) => events).sort((a, b) => a.ts - b.ts)) metrics.add(event);
  return metrics.telemetry("cart");
}

test("on a run with known figures every metric is right", () => {
  const one = story("cart/01");
  one.step({ queueMs: 500, usd: 0.25, context: 10_000, tokens: { cacheWrite: 50 } }, () => {
    one.add("retry", { attempt: 1, delayMs: 0, reason: "429" });
    one.add("retry", { attempt: 2, delayMs: 0, reason: "429" });
    one.call("bash", {}, { ok: false, ms: 300 });
    one.call("edit", {});
  });
  for (const path of ["a", "b", "a", "c"]) one.change(path, "new");
  one.step({ modelMs: 2000, usd: 0.5, context: 20_000, tokens: { cacheRead: 550 } }, () => {
    one.add("tool.timeout", { node: "writer", id: "t", tool: "bash", ms: 700 }, 700);
  });
  one.add("compaction", {
    node: "writer",
    tokensBefore: 21_000,
    usd: 0.125,
    tokens: { input: 100, output: 5, cacheRead: 0, cacheWrite: 0 },
  });
  one.add("gate", passed("verify", { ms: 900, commands: [{ exit: 0 }, { exit: 1 }, { exit: null }] }), 900);
  one.add("rework", { round: 1, cause: "verify" });
  one.add("file.conflict", { paths: ["a"], cause: "merge" });
  // The review gate lasts as long as the reviewer's step, and 40 ms more.
  one.step({ node: "reviewer", model: "cloud/big", modelMs: 400, usd: 1, context: 3000 });
  one.add("gate", passed("review", { ms: 440 }), 40);
  const two = story("cart/02");
  two.step({ modelMs: 600 }, () => {
    two.add("decision.closed", { id: "d1", by: "person", ms: 5000 }, 5000);
    two.add("tool.result", { node: "writer", id: "q", tool: "ask_user", ok: true, ms: 5010 }, 10);
  });
  two.change("d", "new");
  two.add("error", { class: "model", message: "down" });

  const { total, tasks, models } = telemetryOf(one, two);
  expect(total).toEqual({
    steps: 4,
    requests: 7,
    stepMs: { p50: 1900, p95: 5610 },
    tokens: { input: 500, output: 45, cacheRead: 550, cacheWrite: 50 },
    totalTokens: 1145,
    cacheHit: 0.5,
    usd: 1.875,
    queueMs: 500,
    time: { model: 4000, queue: 500, tools: 1110, gates: 940, person: 5000 },
    tools: [
      { tool: "bash", calls: 2, failures: 2, timeouts: 1, failureRate: 1, ms: 1000 },
      { tool: "edit", calls: 1, failures: 0, timeouts: 0, failureRate: 0, ms: 100 },
      { tool: "ask_user", calls: 1, failures: 0, timeouts: 0, failureRate: 0, ms: 5010 },
    ],
    toolFailureRate: 0.5,
    retries: 2,
    retriesByStep: [{ task: "cart/01", step: 1, retries: 2 }],
    context: { tokens: 3000, window: 128_000 },
    contextPeak: 21_000,
    compactions: 1,
    changedFiles: 4,
    conflictedFiles: 1,
    conflictRate: 0.25,
    checks: 3,
    failedChecks: 2,
    reworks: 1,
    errors: 1,
    series: {
      stepMs: [1900, 2700, 5610, 400],
      tokens: [160, 660, 110, 110],
      context: [10_000, 20_000, 1000, 3000],
      usd: [0.25, 0.5, 0, 1],
    },
  });
  expect(tasks["cart/02"]).toMatchObject({ steps: 1, usd: 0, changedFiles: 1, time: { tools: 10, person: 5000 } });
  expect(models["local/small"]).toMatchObject({ steps: 3, usd: 0.875, retries: 2, changedFiles: 4, checks: 3 });
  expect(models["cloud/big"]).toMatchObject({ steps: 1, usd: 1, tools: [], checks: 0 });
});

test("the timeline shows where the time went, and who still waits for a person", () => {
  const one = story("cart/01");
  one.step({ queueMs: 60_000, modelMs: 120_000 }, () => one.call("bash", {}, { ms: 60_000 }));
  one.add("gate", passed("verify", { ms: 60_000 }), 120_000);
  const two = story("cart/02");
  two.add("decision.raised", { id: "d1" }, 240_000);
  expect(telemetryOf(one, two).timeline.lanes.map(({ cells }) => fitLane(cells, 6))).toMatchObject([
    { 0: "queue", 1: "model", 2: "model", 3: "tools", 5: "gates" },
    { 0: null, 2: null, 4: "person", 5: "person" },
  ]);
});

test("a question that is still open is a person's time, and its stopped call no failure", () => {
  const one = story("cart/01");
  one.step({}, () => {
    one.add("decision.raised", { id: "d1" }, 10);
    one.add("tool.result", { node: "writer", tool: "ask_user", ok: false, stopped: true, ms: 2010 }, 2000);
  });
  one.add("checkpoint", { number: 1 }, 500);
  const expected = { toolFailureRate: 0, time: { tools: 10, person: 2500 } };
  expect(telemetryOf(one)).toMatchObject({ total: expected, tasks: { "cart/01": expected } });
  one.add("decision.closed", { id: "d1", by: "person", ms: 3000 }, 500);
  expect(telemetryOf(one).total.time).toMatchObject({ tools: 10, person: 3000 });
});

test("tests that fail for the red gate are no failed check", () => {
  const one = story();
  one.add("gate", passed("red", { ms: 1, commands: [{ exit: 1 }] }));
  expect(telemetryOf(one).total).toMatchObject({ checks: 1, failedChecks: 0 });
});

test("a long run gives figures of the same size, with its steps left", () => {
  const told = story();
  for (let step = 1; step <= 5000; step++) {
    told.step({ modelMs: step * 10, context: step * 20 }, () => told.call(`made-up-${step}`, {}, { ms: 0 }));
  }
  const { total, timeline } = telemetryOf(told);
  expect(total.stepMs).toEqual({ p50: 25_000, p95: 47_500 });
  expect(total.context.stepsLeft).toBe(581);
  expect([total.series.stepMs.length, total.tools.length]).toEqual([60, 65]);
  expect(timeline.lanes[0].cells.length).toBeLessThanOrEqual(240);
});

test("a recap has the news, as safe lines", () => {
  const told = story();
  told.step({}, () => told.call("read", {}));
  told.add("gate", passed("scope"));
  told.add("gate", passed("verify", { ok: false, summary: "1 failed\n\u001b]0;title\u0007here" }));
  expect(told.events.flatMap((event) => recapLine(event) ?? [])).toEqual(["✗ verify gate: 1 failed here"]);
});
