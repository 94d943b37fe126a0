import { percentOf } from "./money.js";

const RATES = { standard: 19, reduced: 5 };

export function taxOn(cents, band = "standard") {
  if (!(band in RATES)) throw new RangeError(`unknown tax band: ${band}`);
  return percentOf(cents, RATES[band]);
}
