import assert from "node:assert/strict";
import { test } from "node:test";
import { subtotal } from "../src/cart.js";

test("adds up the lines", () => {
  assert.equal(subtotal([{ price: 1999, quantity: 2 }]), 3998);
});
