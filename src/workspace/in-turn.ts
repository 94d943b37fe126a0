// Keeps work on one thing, such as a worktree, a ref or a run folder, from overlapping.
const lastByKey = new Map<string, Promise<unknown>>();

/** Runs `job` once every earlier job with this key has ended. */
export function inTurn<T>(key: string, job: () => Promise<T>): Promise<T> {
  const result = (lastByKey.get(key) ?? Promise.resolve()).then(job);
  const forget = () => lastByKey.get(key) === last && lastByKey.delete(key);
  const last: Promise<unknown> = result.then(forget, forget);
  lastByKey.set(key, last);
  return result;
}
