// Gets one whole reply from a model: through the provider's backoff and the server's queue, as often as it takes.

import { setTimeout as sleep } from "node:timers/promises";
import type { AssistantMessage, AssistantMessageEvent, Context, SimpleStreamOptions } from "@mariozechner/pi-ai";
import { addTokens, formatDuration, LONGEST_TIMER_MS } from "../../state/amounts.ts";
import { noTokens, type Payloads, type Tokens } from "../../state/events.ts";
import { messageOf } from "../../state/refusal.ts";
import { figuresOf } from "../models/prompt-cache.ts";
import type { Servers } from "../models/servers.ts";
import type { Backoff } from "./backoff.ts";
import { type Catalog, nameOf } from "./catalog.ts";
import type { Pi, PiModel, StreamFunction } from "./pi.ts";
import { callsOf, type Failure, failureOf, isWhole } from "./replies.ts";
import type { Reporter } from "./reporter.ts";
import type { SessionSpec } from "./session.ts";
import { withSharedPrompt } from "./shared-prompt.ts";
import { type Exchange, SILENCE_MS, watchExchange } from "./wire.ts";

/** Long enough for a subscription's five-hour window to pass. */
const PATIENCE_MS = 6 * 3_600_000;
/** Failures that are one request's own: a broken stream, or a 500 while the provider serves others. */
const MOST_OWN = { cut: 5, outage: 10 };
const CUT_DELAY_MS = 50;

/** What all sessions' requests share. */
export interface Providers {
  pi: Pi;
  catalog: Catalog;
  servers: Servers;
  backoffOf(provider: string): Backoff;
}

export interface Request {
  model: PiModel;
  context: Context;
  options: SimpleStreamOptions & { signal: AbortSignal };
  activity: "model" | "compacting";
  /** Every attempt adds to it, whether or not it fails. */
  spent: Spent;
  onEvent?(event: AssistantMessageEvent): void;
}

export interface Spent {
  modelMs: number;
  queueMs: number;
  tokens: Tokens;
  usd: number;
}

export const nothingSpent = (): Spent => ({ modelMs: 0, queueMs: 0, tokens: noTokens(), usd: 0 });

/** Without `overflow` or `fault`, the reply is whole, or the request's signal aborted it. */
export interface Answer {
  reply: AssistantMessage;
  overflow?: string;
  fault?: string;
}

/** What stands in the conversation for a reply that never came. Providers leave such messages out. */
export function noReply(model: PiModel, stopReason: "aborted" | "error", errorMessage?: string): AssistantMessage {
  const tokens = noTokens();
  const usage = { ...tokens, totalTokens: 0, cost: { ...tokens, total: 0 } };
  const from = { api: model.api, provider: model.provider, model: model.id };
  return { role: "assistant", content: [], ...from, usage, stopReason, errorMessage, timestamp: Date.now() };
}

export class Requests {
  constructor(
    private readonly providers: Providers,
    private readonly stream: StreamFunction,
    private readonly session: { id: string; spec: SessionSpec; reporter: Reporter },
  ) {}

  /** Never rejects. */
  async send(request: Request): Promise<Answer> {
    try {
      return await this.#persist(request);
    } catch (error) {
      if (request.options.signal.aborted) return { reply: noReply(request.model, "aborted") };
      return { reply: noReply(request.model, "error", messageOf(error)), fault: messageOf(error) };
    }
  }

  async #persist(request: Request): Promise<Answer> {
    const { model } = request;
    const backoff = this.providers.backoffOf(model.provider);
    const deadline = Date.now() + PATIENCE_MS;
    const own = { cut: 0, outage: 0 };
    let repliesSeen: number | undefined;
    let failed = false;
    for (;;) {
      while (backoff.until > Date.now()) {
        if (backoff.until > deadline) throw new Error(outOfPatience(model, backoff));
        const held = failed ? undefined : true;
        failed = false;
        await this.#wait(request, backoff.until, {
          attempt: Math.max(1, backoff.attempt),
          reason: backoff.reason,
          held,
        });
      }
      const attempt = await this.#attempt(request, backoff);
      if (!attempt) continue;
      const { reply, failure, status } = attempt;
      if (!failure) return { reply };
      if (failure.kind === "overflow")
        return { reply: noReply(model, "error", failure.reason), overflow: failure.reason };

      const othersAreServed = repliesSeen !== undefined && repliesSeen !== backoff.replies;
      repliesSeen = backoff.replies;
      const { kind, reason } = failure;
      failed = kind !== "cut";
      if (kind === "limit" || (kind === "outage" && !(othersAreServed && status === 500))) continue;
      if (kind !== "cut" && kind !== "outage") throw new Error(this.#faultOf(model, failure));
      if (++own[kind] >= MOST_OWN[kind]) throw new Error(this.#faultOf(model, failure));
      if (kind === "cut") await this.#wait(request, Date.now() + CUT_DELAY_MS * own.cut, { attempt: own.cut, reason });
    }
  }

  async #wait({ options }: Request, until: number, why: Omit<Payloads["retry"], "delayMs">): Promise<void> {
    const { reason } = why;
    const { reporter, id } = this.session;
    const delayMs = until - Date.now();
    this.providers.servers.letGo(id);
    reporter.emit({ type: "retry", payload: { ...why, delayMs } });
    reporter.doing({ kind: "retry", until, reason, since: Date.now() });
    reporter.retrying(`${reason}; trying again in ${formatDuration(delayMs)}`);
    // A timer may fire a millisecond early.
    await sleep(delayMs + 2, undefined, { signal: options.signal });
  }

  /** Gives nothing when the provider began to back off while this request stood in the queue. */
  async #attempt(
    request: Request,
    backoff: Backoff,
  ): Promise<{ reply: AssistantMessage; failure?: Failure; status?: number } | undefined> {
    const { model, options, spent } = request;
    const { catalog, servers, pi } = this.providers;
    const { id, spec, reporter } = this.session;
    options.signal.throwIfAborted();
    const endpoint = await catalog.endpoint(model);
    const local = await servers.isLocal(endpoint);
    const since = Date.now();
    const slot = await servers.take(endpoint, {
      task: spec.task,
      session: id,
      priority: spec.priority(),
      signal: options.signal,
      onPosition: (position) => reporter.doing({ kind: "queue", position, since }),
    });
    const exchange = watchExchange({ patient: local, checkEnd: pi.missesCutStreams(model) });
    let served: Parameters<typeof slot.release>[0];
    try {
      const waitedMs = Math.round(slot.waitedMs);
      spent.queueMs += waitedMs;
      if (waitedMs > 0) reporter.emit({ type: "queue.wait", payload: { server: model.provider, ms: waitedMs } });
      if (backoff.until > Date.now()) return undefined;

      reporter.doing({ kind: request.activity, since: Date.now() });
      const { reply, firstTokenMs } = await this.#receive(request, exchange, local);
      if (options.signal.aborted) return { reply: { ...reply, stopReason: "aborted" } };
      // A provider that answers a prompt over the declared window has not overflowed: keep what was paid for.
      const overflowed = reply.stopReason !== "stop" && pi.sdk.isContextOverflow(reply, model.contextWindow);
      const failure = failureOf(reply, exchange, overflowed);
      if (failure?.kind === "limit" || failure?.kind === "outage") {
        backoff.failed(failure.reason, failure.retryAfter, Date.now());
      }
      if (failure) served = { error: failure.reason };
      else if (isWhole(reply)) {
        backoff.answered();
        const hold = callsOf(reply).length > 0 || request.activity === "compacting";
        served = { hold, ...figuresOf(reply.usage, firstTokenMs) };
      }
      return { reply, failure, status: exchange.status };
    } finally {
      exchange.end();
      slot.release(served);
    }
  }

  async #receive({ model, context, options, spent, onEvent }: Request, exchange: Exchange, local: boolean) {
    const start = performance.now();
    let firstTokenMs: number | undefined;
    const events = await this.stream(model, withSharedPrompt(context, this.session.spec.cwd), {
      ...options,
      headers: { ...options.headers, ...exchange.headers },
      timeoutMs: local ? LONGEST_TIMER_MS : SILENCE_MS,
    });
    for await (const event of events) {
      if (event.type !== "start") firstTokenMs ??= performance.now() - start;
      this.session.spec.heard?.();
      onEvent?.(event);
    }
    const reply = await events.result();
    spent.modelMs += Math.round(performance.now() - start);
    addTokens(spent.tokens, reply.usage);
    spent.usd += reply.usage.cost.total;
    return { reply, firstTokenMs: firstTokenMs ?? 0 };
  }

  #faultOf(model: PiModel, { kind, reason }: Failure): string {
    const name = nameOf(model);
    if (kind === "key") {
      this.providers.catalog.forgetKeys();
      return `${name} refused the key: ${reason}. ${this.providers.catalog.keyMend(model)} Then retry.`;
    }
    if (kind === "credit")
      return `${name} has no credit left: ${reason}. Add some or choose another model, then retry.`;
    const what =
      kind === "cut" || kind === "outage" ? `failed on one request ${MOST_OWN[kind]} times` : "rejected the request";
    return `${name} ${what}: ${reason}. Check it with \`piroom doctor --model ${name}\`, or choose another model, then retry.`;
  }
}

function outOfPatience(model: PiModel, { reason, until }: Backoff): string {
  return (
    `${nameOf(model)} is not available within the ${formatDuration(PATIENCE_MS)} that piroom waits ` +
    `(${reason}; the next try would be in ${formatDuration(until - Date.now())}). Retry later, or choose another model.`
  );
}
