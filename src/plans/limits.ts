// How large a plan may be. Each limit is far above real use, and is checked before the work that it bounds.

export const LIMITS = {
  ticketBytes: 256 * 1024,
  /** A spec, a file that holds many tickets, or a planning artifact. */
  documentBytes: 8 * 1024 * 1024,
  tickets: 5000,
  dependencies: 200_000,
  titleChars: 500,
  /** One entry of a field, such as a line of blockers. */
  fieldChars: 50_000,
};
