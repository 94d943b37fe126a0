import assert from "node:assert/strict";
import { test } from "node:test";
import { checkout } from "../src/checkout.js";

test("takes the coupon off before the gift card pays", () => {
  const order = checkout([{ price: 2000, quantity: 1 }], { coupon: { percent: 10 }, giftCard: 500 });
  assert.deepEqual(order, { price: 1800, due: 1300, balance: 0 });
});
