/** A percentage of an amount, to the nearest cent. */
export function percentOf(cents, percent) {
  return Math.round((cents * percent) / 100);
}

export function format(cents) {
  return (cents / 100).toFixed(2);
}
