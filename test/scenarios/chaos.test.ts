import { expect, test } from "vitest";
import { calmRun, chaosRun } from "../support/chaos.ts";

test("a room killed in each phase lands the same feature as one left alone", { timeout: 300_000 }, async () => {
  const { kills } = await chaosRun({ calm: await calmRun(), seed: 1, each: 2 });
  expect(Object.values(kills).reduce((sum, some) => sum + some)).toBeGreaterThan(3);
});
