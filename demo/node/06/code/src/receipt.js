import { checkout } from "./checkout.js";
import { format } from "./money.js";
import { taxOn } from "./tax.js";

export function receipt(lines, discounts) {
  const { price, due } = checkout(lines, discounts);
  const tax = taxOn(price);
  return [`Price ${format(price)}`, `Tax ${format(tax)}`, `To pay ${format(due + tax)}`];
}
