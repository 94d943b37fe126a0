import fc from "fast-check";
import { expect, test } from "vitest";
import { Conducts } from "../../src/insight/conduct.ts";
import { attemptOf, HARD_GATES, score, scoreTicket } from "../../src/insight/score.ts";
import { passed, storedRun, storedTicket, story } from "../support/event-story.ts";

const amount = fc.oneof(fc.constant(0), fc.nat(20), fc.maxSafeNat());
const attempts = (failing: fc.Arbitrary<string[]>) =>
  fc.record({
    gates: failing.map((failed) => Object.fromEntries(HARD_GATES.map((gate) => [gate, !failed.includes(gate)]))),
    checks: fc.tuple(fc.nat(9), fc.nat(9)).map(([flaky, sound]) => ({ run: flaky + sound, flaky })),
    evidence: fc.nat(4).map((held) => ({ wanted: 4, held })),
    ...{ reworks: amount, needlessQuestions: amount, blocks: amount, tokens: amount, ms: amount },
    rating: fc.option(fc.integer({ min: 1, max: 5 }), { nil: undefined }),
  });
const passing = attempts(fc.constant([]));

test("an attempt that fails a gate never outranks one that passes, however cheap", () => {
  const failing = attempts(fc.subarray([...HARD_GATES], { minLength: 1 }));
  const outranks = fc.property(passing, failing, (good, bad) => score(good).total > score(bad).total);
  fc.assert(outranks, { seed: 1, numRuns: 1000 });
});

test("more of any cost never raises a score, which stays within 100", () => {
  const costs = fc.constantFrom("reworks", "needlessQuestions", "blocks", "tokens", "ms");
  const holds = fc.property(passing, costs, amount, (attempt, cost, more) => {
    const { total } = score(attempt);
    return total <= 100 && score({ ...attempt, [cost]: attempt[cost] + more }).total <= total;
  });
  fc.assert(holds, { seed: 1, numRuns: 500 });
});

test("each term comes from the stored ticket and its events", () => {
  const told = story();
  for (const round of [1, 1]) told.add("rework", { round, cause: "verify" });
  told.add("stage", { from: "verifying", to: "blocked" });
  for (const verb of ["approve", "reject", "answer"])
    told.add("decision.closed", { cause: "question", by: "person", verb });
  const conducts = new Conducts();
  for (const event of told.events) conducts.add(event);
  const ticket = storedTicket({ rating: 5, usage: { steps: 9, tokens: 500_000, usd: 1, ms: 900_000 } });
  const { total, terms } = scoreTicket(storedRun(), ticket, conducts.of("cart/01"));
  expect(terms.map(({ name, points }) => `${name} ${points}`).join(", ")).toBe(
    "correctness 60, evidence 30, rework -7.5, questions -2.5, tokens -5, time -2.5, recovery -5, rating 10",
  );
  expect(total).toBe(77.5);
});

test("the hard gates are read from evidence for the final tree", () => {
  const failed = (evidence, more = {}, run = storedRun()) =>
    score(attemptOf(run, storedTicket({ evidence: [...storedTicket().evidence, ...evidence], ...more }))).failed;
  const ran = (build: number, named: number) => [
    passed("verify", {
      ok: false,
      commands: [
        { command: "make", exit: build },
        { command: "check tax", exit: named },
      ],
    }),
  ];
  expect(failed([], {}, storedRun({ specStatus: "draft" }))).toEqual(["spec approved"]);
  expect(failed([passed("scope", { ok: false })])).toEqual(["in scope"]);
  expect(failed(ran(0, 1), { verify: ["check tax"] })).toEqual(["named tests pass"]);
  expect(failed(ran(1, 0), { verify: ["check tax"] })).toEqual(["build passes"]);
  expect(failed([passed("review", { findings: [{ severity: "blocking" }] })])).toEqual(["no blocking finding"]);
  expect(failed([], { proposal: { tree: "later" } })).toEqual(HARD_GATES.slice(1));
  expect(scoreTicket(storedRun(), storedTicket({ stage: "implementing" }))).toBeUndefined();
});
