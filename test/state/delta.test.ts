import fc from "fast-check";
import { expect, test } from "vitest";
import { applyDelta, deltaOf } from "../../state/delta.ts";

const overWire = (value) => value && JSON.parse(JSON.stringify(value));

test("a delta sent as JSON turns any view into any other", () => {
  const view = fc
    .dictionary(fc.constantFrom("a", "b", "constructor", "1"), fc.jsonValue({ maxDepth: 3 }))
    .map(overWire);
  fc.assert(
    fc.property(view, view, (before, after) => {
      fc.pre(!JSON.stringify([before, after]).includes("__proto__"));
      expect(applyDelta(before, overWire(deltaOf(before, after)))).toEqual(after);
    }),
    { seed: 3, numRuns: 300 },
  );
});

test("what did not change is not sent, and keeps its identity", () => {
  const before = { tickets: [{ id: "01" }, { id: "02", stage: "ready" }] };
  const delta = deltaOf(before, { tickets: [before.tickets[0], { id: "02", stage: "implementing" }] });
  expect(JSON.stringify(delta)).not.toMatch(/01|02/);
  expect(applyDelta(before, delta).tickets[0]).toBe(before.tickets[0]);
});
