/** What is left to pay, and what is left on the card. */
export function redeem(cents, balance) {
  return { due: cents - balance, balance: 0 };
}
