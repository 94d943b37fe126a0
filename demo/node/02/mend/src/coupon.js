import { percentOf } from "./money.js";

export function applyCoupon(cents, { percent }) {
  return cents - percentOf(cents, percent);
}
