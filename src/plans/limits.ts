// How large a plan may be. Each limit is far above real use, and is checked before the work that it bounds.
import { Refusal } from "../../state/refusal.ts";
import { type Place, refusal } from "./draft.ts";

export const LIMITS = {
  ticketBytes: 256 * 1024,
  /** A spec, a file that holds many tickets, or a planning artifact. */
  documentBytes: 8 * 1024 * 1024,
  /** Of a file of tickets or of evidence; a spec has no such limit. */
  lines: 100_000,
  tickets: 5000,
  dependencies: 200_000,
  titleChars: 500,
  /** One path or glob that a ticket owns. */
  pathChars: 1000,
  /** One entry of a field, such as a line of blockers. */
  fieldChars: 50_000,
};

export function refuseTooMany(count: number, where: string): void {
  if (count <= LIMITS.tickets) return;
  throw new Refusal(`${where}: holds ${count} tickets, and the limit is ${LIMITS.tickets}. Split the feature.`);
}

/** For a ticket that shares its file with others. */
export function refuseLargeTicket(text: string, place: Place): void {
  if (Buffer.byteLength(text) <= LIMITS.ticketBytes) return;
  throw refusal(place, `this ticket is larger than ${LIMITS.ticketBytes / 1024} KB. Split it.`);
}
