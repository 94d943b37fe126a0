import { expect, test } from "vitest";
import { chaosRun } from "../support/chaos.ts";

test("a room killed in each phase lands the same feature as one left alone", { timeout: 300_000 }, async () => {
  const calm = await chaosRun();
  expect(calm.end).toMatchObject({
    commits: [
      "Change",
      "Merge cart",
      "Part 01",
      "Part 02",
      "Part 03",
      "Record the terms and decisions of cart",
      "Start",
    ],
    files: expect.arrayContaining(["CONTEXT.md", "HELP.md", "src/02.md"]),
    uncommitted: "",
    landed: true,
    rounds: 5,
    withEvidence: [true, true, true],
  });
  expect(calm.end.files).not.toContain("generated.txt");

  const { kills } = await chaosRun({ calm, seed: 1, each: 2 });
  expect(Object.values(kills).reduce((sum, some) => sum + some)).toBeGreaterThan(3);
});
