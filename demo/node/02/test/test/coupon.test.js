import assert from "node:assert/strict";
import { test } from "node:test";
import { applyCoupon } from "../src/coupon.js";

test("10% off 19.99 is 17.99", () => {
  assert.equal(applyCoupon(1999, { percent: 10 }), 1799);
});
