import assert from "node:assert/strict";
import { test } from "node:test";
import { redeem } from "../src/gift-card.js";

test("pays part of a total", () => {
  assert.deepEqual(redeem(1999, 500), { due: 1499, balance: 0 });
});
