import assert from "node:assert/strict";
import { test } from "node:test";
import { receipt } from "../src/receipt.js";

test("shows the price, its tax and what is left to pay", () => {
  const printed = receipt([{ price: 2000, quantity: 1 }], { coupon: { percent: 10 }, giftCard: 500 });
  assert.deepEqual(printed, ["Price 18.00", "Tax 3.60", "To pay 16.60"]);
});
