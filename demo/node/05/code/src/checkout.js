import { subtotal } from "./cart.js";
import { applyCoupon } from "./coupon.js";
import { redeem } from "./gift-card.js";

/** The coupon lowers the price; the gift card then pays for it. */
export function checkout(lines, { coupon, giftCard = 0 } = {}) {
  const price = coupon ? applyCoupon(subtotal(lines), coupon) : subtotal(lines);
  return { price, ...redeem(price, giftCard) };
}
