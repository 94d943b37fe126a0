import { expect, test } from "vitest";
import { candidates } from "../../src/insight/candidates.ts";
import { interval } from "../../src/insight/interval.ts";
import { FEWEST_TICKETS, FEWEST_TRIALS, tune } from "../../src/insight/search.ts";
import { settingsSchema } from "../../state/settings.ts";
import { variantSchema } from "../../state/tunables.ts";
import { BEST, grid, REST, searches, tickets } from "../support/simulated-tuning.ts";

const settings = settingsSchema.parse({});

test("given 700 trials, it finds the variant that passes 70% among those that pass 50%", async () => {
  const results = await searches(700, BEST);
  expect(Math.max(...results.map(({ trials }) => trials))).toBeLessThanOrEqual(700);
  const found = results.filter((result) => result.found);
  const confirmed = found.filter(({ verdict }) => verdict === "gain");
  const covered = found.filter(({ gain }) => gain.low < 0.2 && gain.high > 0.2);
  expect(found.length).toBeGreaterThanOrEqual(85);
  expect(confirmed.length).toBeGreaterThanOrEqual(75);
  expect(covered.length / found.length).toBeGreaterThan(0.8);
});

test("given 30, it says that the evidence is too thin", async () => {
  expect(new Set((await searches(30, BEST)).map(({ verdict }) => verdict))).toEqual(new Set(["not enough evidence"]));
});

test("with nothing planted, it claims a gain in at most 10 of 100", async () => {
  const claims = (await searches(700, REST)).filter(({ verdict }) => verdict === "gain");
  expect(claims.length).toBeLessThanOrEqual(10);
});

test("nor does it with the fewest tickets and trials that allow a verdict", async () => {
  const results = await searches(FEWEST_TRIALS, REST, tickets.slice(0, FEWEST_TICKETS));
  expect(results.filter(({ verdict }) => verdict === "gain").length).toBeLessThanOrEqual(10);
});

test("the winner is confirmed on tickets that the search never saw", async () => {
  const seen = [];
  const trial = async (variant, ticket) => {
    seen.push({ variant, ticket });
    return variant === grid[3].variant ? 0.9 : 0.4;
  };
  const few = tickets.slice(0, FEWEST_TICKETS);
  const result = await tune({ candidates: grid, tickets: few, trials: FEWEST_TRIALS, jobs: 4, trial });
  expect(result).toMatchObject({ verdict: "gain", winner: grid[3], message: expect.stringContaining("+50.0 points") });
  const heldOut = seen.filter(({ ticket }) => result.heldOut.includes(ticket));
  expect(seen.slice(-heldOut.length)).toEqual(heldOut);
  expect(new Set(heldOut.map(({ variant }) => JSON.stringify(variant)))).toEqual(
    new Set(["{}", JSON.stringify(grid[3].variant)]),
  );
});

test("variants that are all worse are no gain", async () => {
  const trial = async (variant) => (Object.keys(variant).length === 0 ? 0.9 : 0.4);
  expect((await tune({ candidates: grid, tickets, trials: 200, trial })).verdict).toBe("no gain");
});

test.each([0, 5, 150])("a budget that runs out after %i trials ends the search with no claim", async (affordable) => {
  let calls = 0;
  const trial = async (variant) => (calls++ < affordable ? Number(variant === grid[0].variant) : undefined);
  const result = await tune({ candidates: grid, tickets, trials: 400, trial });
  expect([result.verdict, result.trials, calls]).toEqual(["not enough evidence", affordable, affordable + 1]);
});

test("too few tickets or trials are not enough evidence, and a trial that throws ends it", async () => {
  const trial = async () => 1;
  for (const few of [{ tickets: [] }, { tickets: ["cart/01"] }, { trials: 3 }, { candidates: [] }]) {
    expect((await tune({ candidates: grid, tickets, trials: 700, trial, ...few })).verdict).toBe("not enough evidence");
  }
  const broken = () => Promise.reject(new Error("no model"));
  await expect(tune({ candidates: grid, tickets, trials: 700, jobs: 3, trial: broken })).rejects.toThrow("no model");
});

test("the grid holds only tunables, and a proposal that adds nothing is left out", () => {
  expect(grid).toHaveLength(11);
  for (const { variant } of grid) expect(variantSchema.parse(variant)).toEqual(variant);
  const proposed = [{ packet: { summary_chars: 1200 } }, grid[0].variant, { prompts: { writer: "Be brief." } }];
  const more = candidates(settings, { proposed }).slice(11);
  expect(more.map(({ name }) => name)).toEqual(["proposed-3"]);
});

test("the interval is Student's", () => {
  expect(interval([1, 2, 3]).high).toBeCloseTo(2 + 2.92 / Math.sqrt(3));
  expect(interval([...Array(8).fill(-1), ...Array(8).fill(1)]).high * Math.sqrt(15)).toBeCloseTo(1.753, 2);
});
