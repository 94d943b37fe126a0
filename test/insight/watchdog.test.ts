import { expect, test } from "vitest";
import { Watchdog } from "../../src/insight/watchdog.ts";
import { contextLimit } from "../../state/events.ts";
import { story } from "../support/event-story.ts";

function watch(tell: (told: ReturnType<typeof story>) => void) {
  const told = story();
  tell(told);
  const watchdog = new Watchdog();
  return told.events.flatMap((event) => watchdog.add(event).map(({ payload }) => ({ ...payload, step: event.step })));
}

/** How many steps before the context filled each warning came. */
function leads(growth: (step: number) => number, start = 4000) {
  let steps = 0;
  const warnings = watch((told) => {
    for (let context = start; context < contextLimit(128_000) && steps < 500; context += growth(steps)) {
      steps++;
      told.step({ context });
    }
  });
  return warnings.map(({ step }) => steps + 1 - step);
}

test.each([
  ["slow and steady", () => 400],
  ["fast and steady", () => 9000],
  ["uneven", (step) => 1000 + ((step * 7919) % 1500)],
  ["quickening", (step) => (step < 60 ? 100 : 5000)],
  ["in a burst every third step", (step) => (step % 3 === 0 ? 9000 : 200)],
  ["in a burst every fourth step", (step) => (step % 4 === 0 ? 12_000 : 100)],
  ["in a burst every fifth step", (step) => (step % 5 === 0 ? 8000 : 300)],
])("growth that is %s gets one warning, five to ten steps ahead", (_, growth) => {
  expect(leads(growth)).toEqual([expect.toSatisfy((lead) => lead >= 5 && lead <= 10)]);
});

test.each([
  ["flat", () => 0, 4000],
  ["flat and nearly full", (step) => (step % 2 ? 40 : -40), 108_000],
  ["flat after one large file", (step) => (step === 2 ? 80_000 : 5), 4000],
])("a context that is %s gets none", (_, growth, start) => {
  expect(leads(growth, start)).toEqual([]);
});

test("after a compaction the warning can come again", () => {
  const warnings = watch((told) => {
    for (let step = 0; step < 40; step++) told.step({ context: 10_000 + (step % 20) * 5000 });
  });
  expect(warnings.map(({ stepsLeft }) => stepsLeft)).toEqual([8, 8]);
});

const failingTest = (told) => told.call("bash", { command: "npm test" }, { ok: false });

test("a call that keeps failing is drift, and again after as many more", () => {
  const drift = watch((told) => {
    for (let step = 0; step < 7; step++) {
      told.step({}, () => {
        failingTest(told);
        told.call("read", { path: `file-${step}` });
      });
    }
  });
  const detail = "bash npm test failed 3 times with nothing changed in between";
  expect(drift).toEqual([3, 6].map((step) => ({ node: "writer", kind: "repeat", detail, step })));
});

test("an edit flipped back and forth is drift, once for all the files that flip together", () => {
  const drift = watch((told) => {
    for (const content of "abab") {
      told.step({}, () => {
        told.change("tax.ts", content);
        told.change("tax.test.ts", content);
        failingTest(told);
      });
    }
  });
  expect(drift).toMatchObject([{ kind: "flip", node: "writer", step: 4, detail: expect.stringContaining("tax.ts") }]);
});

test("an ordinary red-green loop is not drift", () => {
  const drift = watch((told) => {
    for (let round = 0; round < 10; round++) {
      told.change("tax.test.ts", `test ${round}`);
      failingTest(told);
      failingTest(told);
      for (const attempt of [1, 2, 3]) {
        told.change("tax.ts", `attempt ${round}.${attempt}`);
        failingTest(told);
      }
      // The fix is taken out to see its test fail, and put back.
      for (const content of [`fix ${round}`, `attempt ${round}.3`, `fix ${round}`]) told.change("tax.ts", content);
      told.call("bash", { command: "npm test" });
    }
    for (const name of ["a", "b", "c"]) {
      told.call("bash", { command: `npm install ${name}` });
      failingTest(told);
    }
  });
  expect(drift).toEqual([]);
});
