// Traces an exception that nothing caught to the session whose extension threw it.
import { AsyncLocalStorage } from "node:async_hooks";

// Tracking costs every promise in the process a little, but only from the first `run`: never without extensions.
const scope = new AsyncLocalStorage<((error: unknown) => void) | undefined>();

/** Runs an extension's code. What it, or anything that it schedules, leaves uncaught is `onError`'s. */
export function insideExtension<Result>(onError: (error: unknown) => void, code: () => Result): Result {
  return scope.run(onError, code);
}

/** Runs piroom's own code, when an extension calls it. */
export function outsideExtension<Result>(code: () => Result): Result {
  return scope.run(undefined, code);
}

/** For the process's handlers of uncaught errors. True when an extension threw, and its task has been failed. */
export function blameExtension(error: unknown): boolean {
  const onError = scope.getStore();
  if (onError) outsideExtension(() => onError(error));
  return onError !== undefined;
}
