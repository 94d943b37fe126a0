import { mkdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RunStore } from "../../src/store/run-store.ts";
import { readRuns } from "../../src/store/runs.ts";
import { storedRun, storedTicket } from "../support/event-story.ts";
import { scratchFolder } from "../support/repository.ts";

test("a brief read leaves out only the tickets of accepted features, and still sees damage and late changes", async () => {
  const runs = scratchFolder();
  const store = async (id, createdAt, more = {}) => {
    const run = storedRun({ id, createdAt, ...more });
    mkdirSync(join(runs, id));
    const made = new RunStore(join(runs, id), run, () => {});
    await made.save(run);
    return made;
  };
  await store("done", 1);
  await store("open", 2, { stage: "implementing" });
  await store("torn", 3);
  const torn = join(runs, "torn/run.json");
  truncateSync(torn, statSync(torn).size - 20);
  const large = await store("large", 4, { tickets: [storedTicket({ title: "x".repeat(300_000) })] });
  await large.save({ ...large.latest, head: "moved" });

  const [done, open, copy, changed] = readRuns(runs).runs;
  expect(changed.head).toBe("moved");
  expect(readRuns(runs, { brief: true })).toEqual({
    runs: [{ ...done, tickets: [] }, open, copy, { ...changed, tickets: [] }],
    recovered: ["torn"],
    problems: [],
  });
});
