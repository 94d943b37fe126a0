import assert from "node:assert/strict";
import { test } from "node:test";
import { taxOn } from "../src/tax.js";

test("taxes by band", () => {
  assert.deepEqual([taxOn(1799), taxOn(1799, "reduced")], [360, 90]);
});

test("refuses an unknown band", () => {
  assert.throws(() => taxOn(100, "luxury"), RangeError);
});
