import { expect, test } from "vitest";
import { finishedProject, misses, writing } from "../support/history.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { BEST, grid, REST, tickets } from "../support/simulated-tuning.ts";
import { work, writes } from "../support/stories.ts";

test("given 700 real replays on a noisy scripted model, tune finds the one packet that passes 70%, not 50%", async () => {
  const project = await finishedProject({
    count: tickets.length,
    spec: "# Parts\n\nMany.\n",
    model: { record: false },
  });
  const best = grid.find(({ name }) => name === "checklist+reversed-order");
  // A stream of luck for each ticket and packet, so that the order in which trials end changes nothing.
  const luck = new Map();
  project.answerWith(
    writing((id, { first, turn }) => {
      if (turn > 0) return [];
      const advice = grid.findIndex(({ variant }) => first.includes(variant.prompts?.writer ?? "\0"));
      const reversed = first.indexOf("# Other tickets") < first.indexOf("# Spec");
      const key = (Number(id) * 10 + advice + 1) * 2 + Number(reversed);
      if (!luck.has(key)) luck.set(key, seededRandom(key));
      const passes = reversed && first.includes(best.variant.prompts.writer) ? BEST : REST;
      return [writes(luck.get(key)() < passes ? work(id) : misses(id))];
    }),
  );
  const found = await project.json("tune", "--trials", "700", "--yes");
  console.log(`${found.trials} trials. ${found.message}`);
  expect(found).toMatchObject({ verdict: "gain", winner: best });
  expect(found.trials).toBeLessThanOrEqual(700);
});
