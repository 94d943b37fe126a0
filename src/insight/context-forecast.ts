// Tells from a session's growth so far how many steps are left until its context is full.
import { contextLimit, type Payloads } from "../../state/events.ts";

const REMEMBERED_STEPS = 24;

export class ContextForecast {
  private growth: number[] = [];
  private last: Payloads["step.end"]["context"] | undefined;

  /** True when the context has just shrunk a good deal, as by compaction, and a new forecast begins. */
  add(context: Payloads["step.end"]["context"]): boolean {
    // A failed request reports no size.
    if (context.tokens <= 0 || context.window <= 0) return false;
    const before = this.last?.tokens;
    this.last = context;
    if (before === undefined) return false;
    if (context.tokens < before * 0.8) {
      this.growth = [];
      return true;
    }
    if (this.growth.push(context.tokens - before) > REMEMBERED_STEPS) this.growth.shift();
    return false;
  }

  /** Undefined while the context does not grow, or too little is known. */
  stepsLeft(): number | undefined {
    const { growth, last } = this;
    if (!last || growth.length < 2) return undefined;
    const rate = Math.max(usualRate(growth), Math.min(...growth.slice(-3)));
    if (rate < 1) return undefined;
    return Math.max(0, Math.ceil((contextLimit(last.window) - last.tokens) / rate));
  }
}

/** The mean, with the largest step counted as no larger than the next: one big file is no trend, but two are. */
function usualRate(growth: readonly number[]): number {
  const [largest = 0, second = 0] = growth.toSorted((a, b) => b - a);
  const sum = growth.reduce((total, tokens) => total + tokens, 0);
  return (sum - largest + second) / growth.length;
}
