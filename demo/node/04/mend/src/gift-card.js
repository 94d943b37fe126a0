/** What is left to pay, and what is left on the card. */
export function redeem(cents, balance) {
  const used = Math.min(cents, balance);
  return { due: cents - used, balance: balance - used };
}
