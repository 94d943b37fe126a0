import { mkdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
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

test.each([
  ["after a lull", () => vi.runAllTimersAsync()],
  ["with a change that cannot wait", (store) => store.save({ ...store.latest, title: "urgent" })],
  ["as the store closes", (store) => store.close()],
])("a change that nobody waits for is stored %s", async (_, then) => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const runs = scratchFolder();
  const run = storedRun({ id: "cart" });
  mkdirSync(join(runs, "cart"));
  const store = new RunStore(join(runs, "cart"), run, () => {});
  await store.save(run);

  const saved = store.save({ ...run, head: "moved" }, { unhurried: true });
  expect([store.latest.head, store.stored.head, vi.getTimerCount()]).toEqual(["moved", run.head, 1]);
  await then(store);
  await saved;
  expect(readRuns(runs).runs[0].head).toBe("moved");
});
