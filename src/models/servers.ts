// All model servers that this process talks to: which are local, which queue, and a slot for each request.
import type { Settings } from "../../state/settings.ts";
import type { ServerView } from "../../state/view.ts";
import type { Endpoint } from "./endpoint.ts";
import { ProviderLock } from "./lock.ts";
import { Queue, type Slot, type Wish } from "./queue.ts";
import { askServer, isNearby, isOllamaCloud, kindByName, type ServerFacts } from "./server-kind.ts";

/** How long a first request waits to learn what the server is. A later answer still counts for later requests. */
const PATIENCE_MS = 2000;
const ASK_TIMEOUT_MS = 30_000;
/** A server may be restarted with other slots, so an older answer is renewed, behind the request that uses it. */
const FRESH_MS = 60_000;

export interface ServersOptions {
  /** Pi's agent folder. */
  lockDir: string;
  settings(): Settings["servers"];
  onChange(): void;
}

export class Servers {
  readonly #queues = new Map<string, Queue>();
  readonly #known = new Map<string, { facts: Promise<ServerFacts>; until: number }>();
  readonly #closing = new AbortController();

  constructor(private readonly options: ServersOptions) {}

  async isLocal(endpoint: Endpoint): Promise<boolean> {
    if (Object.hasOwn(this.options.settings(), endpoint.provider)) return true;
    if (isOllamaCloud(endpoint)) return false;
    return (kindByName(endpoint) ?? (await this.#facts(endpoint)).kind) !== undefined;
  }

  /** Resolves when the request may be sent: at once, for a provider that does not queue. */
  async take(endpoint: Endpoint, wish: Wish): Promise<Slot> {
    const { provider, model } = endpoint;
    const slots = await this.#slots(endpoint);
    this.#closing.signal.throwIfAborted();
    // A session that has changed its model has no use for a slot on the former one's server.
    for (const [name, queue] of this.#queues) if (name !== provider || !slots) queue.letGo(wish.session);
    if (!slots) return { waitedMs: 0, release() {} };
    const queue =
      this.#queues.get(provider) ??
      new Queue(provider, new ProviderLock(this.options.lockDir, provider), this.options.onChange);
    this.#queues.set(provider, queue);
    return queue.take(wish, model, slots);
  }

  /** Ends a hold: the session has finished, or waits for a person. */
  letGo(session: string): void {
    for (const queue of this.#queues.values()) queue.letGo(session);
  }

  view(): ServerView[] {
    return [...this.#queues.values()].map((queue) => queue.view());
  }

  close(): void {
    const reason = new Error("The queue for the model server has closed.");
    this.#closing.abort(reason);
    for (const queue of this.#queues.values()) queue.close(reason);
  }

  async #slots(endpoint: Endpoint): Promise<number | undefined> {
    const given = this.options.settings()[endpoint.provider]?.slots;
    if (given) return given;
    const { kind, slots = 1 } = await this.#facts(endpoint);
    return kind === undefined || kind === "vLLM" ? undefined : slots;
  }

  async #facts(endpoint: Endpoint): Promise<ServerFacts> {
    if (isOllamaCloud(endpoint)) return {};
    const byName = { kind: kindByName(endpoint) };
    if (!byName.kind && !isNearby(endpoint) && !Object.hasOwn(this.options.settings(), endpoint.provider)) return {};
    const key = JSON.stringify([endpoint.provider, endpoint.baseUrl, endpoint.model]);
    const known = this.#known.get(key);
    if (known && Date.now() < known.until) return known.facts;

    const answer = askServer(
      endpoint,
      AbortSignal.any([this.#closing.signal, AbortSignal.timeout(ASK_TIMEOUT_MS)]),
    ).then(
      (facts) => {
        const until = facts.kind ? Date.now() + FRESH_MS : Number.POSITIVE_INFINITY;
        this.#known.set(key, { facts: Promise.resolve(facts), until });
        return facts;
      },
      () => {
        // It is down or loading. What was known stands; if nothing was, the next request asks again.
        if (!known) this.#known.delete(key);
        return byName;
      },
    );
    const guess = () => new Promise<ServerFacts>((resolve) => setTimeout(resolve, PATIENCE_MS, byName).unref());
    const facts = known?.facts ?? Promise.race([answer, guess()]);
    this.#known.set(key, { facts, until: Date.now() + FRESH_MS });
    return facts;
  }
}
