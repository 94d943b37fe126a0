// The wait that all sessions of one provider share after a rate limit or an outage.

const FIRST_MS = 250;
const LONGEST_MS = 30_000;

export class Backoff {
  /** No request goes out before this time. */
  until = 0;
  reason = "";
  /** Rounds of failure since the last reply. */
  attempt = 0;
  /** Whole replies so far: shows whether the provider serves others while one request keeps failing. */
  replies = 0;

  failed(reason: string, retryAfter: string | undefined, now: number): void {
    // Requests that were in flight together fail together, and make one round.
    if (now >= this.until) this.until = now + delayOf(++this.attempt);
    this.until = Math.max(this.until, now + (retryAfterMs(retryAfter, now) ?? 0));
    this.reason = reason;
  }

  answered(): void {
    this.attempt = 0;
    this.replies++;
  }
}

const delayOf = (attempt: number) => Math.min(FIRST_MS * 2 ** (attempt - 1), LONGEST_MS);

/** A Retry-After header is seconds or an HTTP date. Anything else says nothing. */
export function retryAfterMs(header: string | undefined, now: number): number | undefined {
  const text = header?.trim() ?? "";
  if (/^\d+(\.\d+)?$/.test(text)) return Math.ceil(Number(text) * 1000);
  // Date.parse finds a date in almost anything, "-5" and "soon 3000" included.
  if (!/^(Mon|Tue|Wed|Thu|Fri|Sat|Sun).*\d\d:\d\d:\d\d/.test(text)) return undefined;
  const time = Date.parse(text.endsWith("GMT") ? text : `${text} GMT`);
  return Number.isNaN(time) ? undefined : Math.max(0, time - now);
}
