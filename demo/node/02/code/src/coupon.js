export function applyCoupon(cents, { percent }) {
  return cents * (1 - percent / 100);
}
