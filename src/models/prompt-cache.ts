// What a server's replies show of its prompt cache: what re-reading a prompt costs, and whether a handover loses it.
import type { Tokens } from "../../state/events.ts";

export interface Figures {
  /** The whole prompt, cached tokens included. */
  promptTokens: number;
  cachedTokens: number;
  outputTokens: number;
  /** From sending the request to the first token. */
  firstTokenMs: number;
}

export function figuresOf({ input, output, cacheRead, cacheWrite }: Tokens, firstTokenMs: number): Figures {
  return { promptTokens: input + cacheRead + cacheWrite, cachedTokens: cacheRead, outputTokens: output, firstTokenMs };
}

/** A ratio of two sums in which each older sample counts for less. */
class Trend {
  #above = 0;
  #below = 0;

  add(above: number, below: number): void {
    this.#above = this.#above * 0.7 + above;
    this.#below = this.#below * 0.7 + below;
  }

  get value(): number | undefined {
    return this.#below > 0 ? this.#above / this.#below : undefined;
  }
}

export class PromptCache {
  readonly #msPerToken = new Trend();
  readonly #warmMsPerAddedToken = new Trend();
  readonly #hit = new Trend();
  readonly #tokensPerSecond = new Trend();
  #reported = false;
  #survives = false;

  /**
   * `before` is the size of the session's previous prompt. `handedOver` says that the server has served another
   * session since; `streamMs` is the whole request.
   */
  observe(
    figures: Figures,
    { before = 0, handedOver, streamMs }: { before?: number; handedOver: boolean; streamMs: number },
  ) {
    const { promptTokens, cachedTokens, outputTokens, firstTokenMs } = figures;
    if (promptTokens <= 0) return;
    this.#reported ||= cachedTokens > 0;
    this.#hit.add(cachedTokens, promptTokens);
    if (streamMs > firstTokenMs) this.#tokensPerSecond.add(outputTokens * 1000, streamMs - firstTokenMs);

    // A prompt that has not grown was compacted, and says nothing of the one before it.
    const added = promptTokens - before;
    const continues = before > 0 && added > 0;
    if (this.#reported) {
      this.#msPerToken.add(firstTokenMs, promptTokens - cachedTokens);
      if (continues && handedOver) this.#survives = cachedTokens >= before * 0.9;
    } else if (continues && !handedOver) {
      this.#warmMsPerAddedToken.add(firstTokenMs, added);
    } else {
      // This server does not count cached tokens, so time must tell: was it as quick as when nobody came between?
      this.#msPerToken.add(firstTokenMs, promptTokens);
      const warm = this.#warmMsPerAddedToken.value;
      if (continues && warm !== undefined && before >= added * 2) this.#survives = firstTokenMs <= warm * added * 1.5;
    }
  }

  /** How long a session with this prompt would lose by giving the slot away. */
  rereadMs(promptTokens: number): number {
    return this.#survives ? 0 : promptTokens * (this.#msPerToken.value ?? 0);
  }

  get hit(): number | undefined {
    return this.#reported ? this.#hit.value : undefined;
  }

  get tokensPerSecond(): number | undefined {
    return this.#tokensPerSecond.value;
  }
}
