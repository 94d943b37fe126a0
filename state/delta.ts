// The difference between two values that share whatever did not change, to keep a client's view current.

/** A new value, a removal, or changes within an object or an array. */
export type Delta = { to: unknown } | { gone: true } | { within: Record<string, Delta>; length?: number };

const isContainer = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

/** Of a thousand tickets, one or two have changed. */
function keysToCompare(before: object, after: object): string[] {
  if (!Array.isArray(before) || !Array.isArray(after))
    return [...new Set([...Object.keys(before), ...Object.keys(after)])];
  const keys: string[] = [];
  for (let at = 0; at < Math.max(before.length, after.length); at++)
    if (before[at] !== after[at]) keys.push(String(at));
  return keys;
}

export function deltaOf(before: unknown, after: unknown): Delta | undefined {
  if (before === after) return undefined;
  if (after === undefined) return { gone: true };
  if (!isContainer(before) || !isContainer(after) || Array.isArray(before) !== Array.isArray(after))
    return { to: after };
  const changes = keysToCompare(before, after).flatMap((key) => {
    const own = (container: Record<string, unknown>) => (Object.hasOwn(container, key) ? container[key] : undefined);
    const delta = deltaOf(own(before), own(after));
    return delta ? [[key, delta] as const] : [];
  });
  if (changes.length === 0) return undefined;
  return { within: Object.fromEntries(changes), length: Array.isArray(after) ? after.length : undefined };
}

/** Parts that the delta does not reach keep their identity. */
export function applyDelta<Value>(before: Value, delta: Delta | undefined): Value {
  if (!delta) return before;
  if (!("within" in delta)) return ("to" in delta ? delta.to : undefined) as Value;
  const after = (Array.isArray(before) ? [...before] : { ...before }) as Record<string, unknown>;
  for (const [key, inner] of Object.entries(delta.within)) {
    if ("gone" in inner) delete after[key];
    else after[key] = applyDelta(after[key], inner);
  }
  if (delta.length !== undefined) after.length = delta.length;
  return after as Value;
}
