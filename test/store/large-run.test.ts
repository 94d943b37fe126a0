import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { produce } from "immer";
import { expect, test } from "vitest";
import { RunStore } from "../../src/store/run-store.ts";
import { readRuns } from "../../src/store/runs.ts";
import { newRun } from "../../state/feature-moves.ts";
import { scratchFolder } from "../support/repository.ts";

async function largeRun() {
  const runs = scratchFolder();
  const dir = join(runs, "cart");
  mkdirSync(dir);
  const ticket = (n) => ({ id: `${n}`, title: "x".repeat(1000), evidence: [], replies: [], nodes: {}, usage: {} });
  const run = {
    ...newRun("cart", { branch: "main", commit: "c" }, "ticket-review", 0),
    tickets: Array.from({ length: 300 }, (_, n) => ticket(n)),
  };
  const asides = [];
  const store = new RunStore(dir, run, (aside) => asides.push(aside));
  const change = (recipe) => store.save(produce(store.latest, (draft) => void recipe(draft)));
  const logs = () =>
    readdirSync(dir)
      .filter((name) => name.endsWith(".changes"))
      .sort()
      .map((name) => join(dir, name));
  await store.save(run);
  await change(({ tickets }) => tickets[7].replies.push("one"));
  await change(({ tickets }) => tickets.pop());
  const expectStored = (recovered = []) =>
    expect(readRuns(runs)).toEqual({ runs: [store.stored], recovered, problems: [] });
  return { dir, main: join(dir, "run.json"), store, change, logs, expectStored, asides };
}

test("each change to a large run is on disk, though run.json is seldom written, and is whole at the end", async () => {
  const { main, store, change, logs, expectStored } = await largeRun();
  const written = new Set();
  for (let n = 0; n < 20; n++) {
    await change(({ tickets }) => Object.assign(tickets[n], { title: undefined, summary: "y".repeat(10_000) }));
    written.add(JSON.parse(readFileSync(main, "utf8")).changes);
    expectStored();
  }
  expect([written.size, logs().length]).toEqual([2, 2]);
  await store.close();
  expect([JSON.parse(readFileSync(main, "utf8")), logs()]).toEqual([store.stored, []]);
});

test("a line that a crash cut short was never stored, and the next room starts afresh", async () => {
  const { dir, store, logs, expectStored } = await largeRun();
  const old = logs();
  for (const log of old) appendFileSync(log, '{"within":{"sta');
  expectStored();
  await new RunStore(dir, store.stored, () => {}).save(store.stored);
  expect(logs().map((log) => [old.includes(log), statSync(log).size])).toEqual([
    [false, 0],
    [false, 0],
  ]);
  expectStored();
});

test.each([
  ["its log is damaged", ({ logs }) => writeFileSync(logs()[1], `\0\0\n${readFileSync(logs()[1])}`)],
  ["its log is gone", ({ logs }) => rmSync(logs()[1])],
  ["it is damaged", ({ main }) => writeFileSync(main, "{")],
])("the copy has every change when %s", async (_, damage) => {
  const run = await largeRun();
  damage(run);
  run.expectStored(["cart"]);
});

test("a running room mends a lost log, and sets aside a run.json that something else wrote", async () => {
  const { main, change, logs, expectStored, asides } = await largeRun();
  rmSync(logs()[1]);
  await change(({ tickets }) => tickets.pop());
  expectStored();
  writeFileSync(main, "mine");
  await change(({ tickets }) => tickets.pop());
  expectStored();
  expect(asides.map((aside) => readFileSync(aside, "utf8"))).toEqual(["mine"]);
});
