// Decides what is too large for a line of the log, and abridges it there.
import { isRecord } from "../../state/json-shape.ts";

const TEXT_LIMIT = 2000;
const FIELD_LIMIT = 16_000;
/** What stays in the line of each end of a long text, and of a whole field. */
const KEPT_END = 200;
const KEPT_FIELD = 8000;

/** The payload with each large field abridged, and the references that `keep` gave for the whole of them. */
export function spill(
  payload: unknown,
  keep: (text: string) => string,
): { payload: unknown; blobs?: Record<string, string> } {
  if (!isLarge(payload)) return { payload };
  const store = (value: unknown) => keep(typeof value === "string" ? value : JSON.stringify(value));
  // Only an extension's payload can have so many fields.
  if (!isRecord(payload) || Object.keys(payload).length > 12 || Object.keys(payload).some(hasLongText)) {
    return { payload: abridge(payload, { left: KEPT_FIELD }), blobs: { payload: store(payload) } };
  }
  const large = Object.entries(payload).filter(([, value]) => isLarge(value));
  if (large.length === 0) return { payload };
  const each = <T>(change: (value: unknown) => T) => Object.fromEntries(large.map(([key, v]) => [key, change(v)]));
  return { payload: { ...payload, ...each((value) => abridge(value, { left: KEPT_FIELD })) }, blobs: each(store) };
}

const isLarge = (value: unknown) => hasLongText(value) || JSON.stringify(value).length > FIELD_LIMIT;

function hasLongText(value: unknown): boolean {
  if (typeof value === "string") return value.length > TEXT_LIMIT;
  return typeof value === "object" && value !== null && Object.values(value).some(hasLongText);
}

/** The same shape in less room: both ends of a text, the start of a list. */
function abridge(value: unknown, room: { left: number }): unknown {
  room.left -= 24;
  if (typeof value === "string") {
    const kept = value.length > 3 * KEPT_END ? `${value.slice(0, KEPT_END)}\n…\n${value.slice(-KEPT_END)}` : value;
    room.left -= kept.length;
    // A cut can fall within a character, and strict JSON readers refuse half of one.
    return Buffer.from(kept).toString();
  }
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.flatMap((item) => (room.left > 0 ? [abridge(item, room)] : []));
  const fields = Object.entries(value).flatMap(([key, field]) => {
    room.left -= key.length;
    return room.left > -KEPT_FIELD ? [[key, abridge(field, room)]] : [];
  });
  return Object.fromEntries(fields);
}
