// Who gets a server's next free slot.

/** A priority of this or more means that a person waits for the reply. Below it, the longer critical path wins. */
export const PERSON_WAITS = 1000;

/** Nobody is overtaken more often than this, nor again once it has waited this long. */
export const MAX_OVERTAKEN = 8;
const MAX_WAIT_MS = 300_000;

export interface Ranked {
  model: string;
  priority: number;
  since: number;
  /** By requests that came later. */
  overtaken: number;
}

/** `waiting` is in order of arrival, which settles ties. `loaded` is the model that the server last ran. */
export function inOrder<T extends Ranked>(waiting: readonly T[], loaded: string | undefined, now: number): T[] {
  const overdue = (one: T) => one.overtaken >= MAX_OVERTAKEN || (one.overtaken > 0 && now - one.since >= MAX_WAIT_MS);
  const tier = (one: T) => (one.priority >= PERSON_WAITS ? 0 : one.model === loaded ? 1 : 2);
  return [
    ...waiting.filter(overdue),
    ...waiting.filter((one) => !overdue(one)).sort((a, b) => tier(a) - tier(b) || b.priority - a.priority),
  ];
}
