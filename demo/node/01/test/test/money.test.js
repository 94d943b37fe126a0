import assert from "node:assert/strict";
import { test } from "node:test";
import { format, percentOf } from "../src/money.js";

test("rounds a percentage to the nearest cent", () => {
  assert.equal(percentOf(1999, 10), 200);
});

test("shows cents with two decimals", () => {
  assert.equal(format(1790), "17.90");
});
