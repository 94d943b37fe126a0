// One server's queue within this process: hands out its slots, and holds one through a tool call while that pays.
import { remember } from "../../state/recent.ts";
import type { ServerView } from "../../state/view.ts";
import { type Lease, type ProviderLock, SETTLE_MS } from "./lock.ts";
import { type Figures, PromptCache } from "./prompt-cache.ts";
import { inOrder, PERSON_WAITS, type Ranked } from "./queue-order.ts";

/** While others wait, a session keeps a slot for this many times the cost of re-reading its prompt. */
const TURN = 10;
/** A first reply may include loading the model, which makes re-reading look slower than it is. */
const MAX_HOLD_MS = 300_000;
/** By default llama.cpp's slots share one context, and all their requests fail when together they outgrow it. */
export const CROWDED = /context size has been exceeded/i;
const SESSIONS_REMEMBERED = 1024;

export interface Wish {
  task: string;
  session: string;
  priority: number;
  signal?: AbortSignal;
  /** Told the place in the queue, from 1, when the request has to wait and whenever the place changes. */
  onPosition?(position: number): void;
}

export interface Slot {
  waitedMs: number;
  /** `hold`: a tool call follows, and then another request. Only the first call counts. */
  release(outcome?: (Figures & { hold: boolean }) | { error: string }): void;
}

interface Waiter extends Wish, Ranked {
  slots: number;
  position?: number;
  grant(slot: Slot): void;
  refuse(reason: unknown): void;
}

/** A slot that this process has, and the request that has it or last had it. */
interface Seat {
  lease: Lease;
  user: Waiter;
  turnFrom: number;
  since: number;
  hold?: NodeJS.Timeout;
}

export class Queue {
  readonly #seats = new Set<Seat>();
  readonly #caches = new Map<string, PromptCache>();
  /** Each session's last prompt, and how many turns had begun by then. */
  readonly #last = new Map<string, { promptTokens: number; turns: number }>();
  #waiting: Waiter[] = [];
  #claim?: { stop: AbortController; since: number; person: boolean };
  #heldBy?: number;
  #loaded?: string;
  #slots = 1;
  #crowded = false;
  #turns = 0;

  constructor(
    private readonly provider: string,
    private readonly lock: ProviderLock,
    private readonly onChange: () => void,
  ) {}

  take(wish: Wish, model: string, slots: number): Promise<Slot> {
    return new Promise((resolve, reject) => {
      const { signal } = wish;
      signal?.throwIfAborted();
      const leave = () => {
        signal?.removeEventListener("abort", abort);
        this.#waiting = this.#waiting.filter((other) => other !== waiter);
      };
      const abort = () => {
        waiter.refuse(signal?.reason);
        this.#advance();
      };
      const waiter: Waiter = {
        ...wish,
        model,
        slots,
        since: Date.now(),
        overtaken: 0,
        grant: (slot) => {
          leave();
          resolve(slot);
        },
        refuse: (reason) => {
          leave();
          reject(reason);
        },
      };
      signal?.addEventListener("abort", abort);
      const held = this.#held().find((seat) => seat.user.session === wish.session);
      if (held) this.#serve(held, waiter);
      else this.#waiting.push(waiter);
      this.#advance();
    });
  }

  letGo(session: string): void {
    for (const seat of this.#held()) if (seat.user.session === session) this.#vacate(seat);
  }

  view(): ServerView {
    const cache = this.#caches.get(this.#loaded ?? "");
    return {
      provider: this.provider,
      slots: this.#slots,
      holders: [...this.#seats].map(({ user, since, hold }) => ({
        task: user.task,
        since,
        state: hold ? "holding" : "streaming",
      })),
      heldBy: this.#heldBy,
      waiting: this.#order().map(({ task, since }) => ({ task, since })),
      tokensPerSecond: cache?.tokensPerSecond,
      cacheHit: cache?.hit,
    };
  }

  close(reason: Error): void {
    for (const waiter of this.#waiting) waiter.refuse(reason);
    for (const seat of this.#seats) this.#vacate(seat);
    this.#advance();
  }

  #held = () => [...this.#seats].filter((seat) => seat.hold);
  #order = () => inOrder(this.#waiting, this.#loaded, Date.now());
  #personWaits = () => this.#waiting.some((waiter) => waiter.priority >= PERSON_WAITS);

  /** Does whatever the present state calls for. */
  #advance(): void {
    const users = [...this.#waiting, ...[...this.#seats].map((seat) => seat.user)];
    if (users.length > 0) this.#slots = this.#crowded ? 1 : Math.min(...users.map((user) => user.slots));
    const full = this.#seats.size >= this.#slots;
    const yielding = this.#held().find(
      ({ user, lease }) =>
        user.priority < PERSON_WAITS &&
        (((full || this.#heldBy !== undefined) && this.#personWaits()) || lease.wanted() === "by a person"),
    );
    if (yielding) {
      this.#vacate(yielding);
      return;
    }
    if (this.#waiting.length === 0) {
      this.#claim?.stop.abort();
      this.#claim = this.#heldBy = undefined;
    } else if (this.#claim ? !this.#claim.person && this.#personWaits() : !full) void this.#claimSlot();
    if (full || this.#heldBy !== undefined) {
      for (const [index, waiter] of this.#order().entries()) {
        if (waiter.position !== index + 1) waiter.onPosition?.(index + 1);
        waiter.position = index + 1;
      }
    }
    this.onChange();
  }

  /** A process stands in line once, however many of its requests wait: so processes take turns. */
  async #claimSlot(): Promise<void> {
    // A claim is made anew, in the same place, to tell the other processes that a person now waits.
    this.#claim?.stop.abort();
    const claim = new AbortController();
    const place = { since: this.#claim?.since ?? Date.now(), person: this.#personWaits() };
    this.#claim = { stop: claim, ...place };
    try {
      const lease = await this.lock.claim({
        slots: this.#slots,
        ...place,
        signal: claim.signal,
        onWanted: () => this.#advance(),
        onBlocked: (pid) => {
          if (claim.signal.aborted) return;
          this.#heldBy = pid;
          this.#advance();
        },
      });
      const [next] = this.#order();
      if (!next || claim.signal.aborted) return lease.release();
      for (const earlier of this.#waiting.slice(0, this.#waiting.indexOf(next))) earlier.overtaken++;
      if (lease.waited || this.#last.get(next.session)?.turns !== this.#turns) this.#turns++;
      const seat = { lease, user: next, turnFrom: Date.now(), since: Date.now() };
      this.#seats.add(seat);
      this.#serve(seat, next);
    } catch (error) {
      if (claim.signal.aborted) return;
      for (const waiter of this.#waiting) waiter.refuse(error);
    }
    this.#claim = this.#heldBy = undefined;
    this.#advance();
  }

  #serve(seat: Seat, user: Waiter): void {
    const last = this.#last.get(user.session);
    const handedOver = !seat.hold && last?.turns !== this.#turns;
    clearTimeout(seat.hold);
    Object.assign(seat, { user, since: Date.now(), hold: undefined });
    this.#loaded = user.model;
    let released = false;
    user.grant({
      waitedMs: seat.since - user.since,
      release: (outcome) => {
        if (released || !this.#seats.has(seat)) return;
        released = true;
        if (user.signal?.aborted) setTimeout(() => this.#vacate(seat), SETTLE_MS);
        else if (!outcome || "error" in outcome) {
          this.#crowded ||= CROWDED.test(outcome?.error ?? "");
          this.#vacate(seat);
        } else {
          const cache = this.#caches.get(user.model) ?? new PromptCache();
          this.#caches.set(user.model, cache);
          cache.observe(outcome, { before: last?.promptTokens, handedOver, streamMs: Date.now() - seat.since });
          const served = { promptTokens: outcome.promptTokens, turns: this.#turns };
          remember(this.#last, user.session, served, SESSIONS_REMEMBERED);
          this.#holdOrVacate(seat, outcome.hold ? cache.rereadMs(outcome.promptTokens) : 0);
        }
      },
    });
  }

  #holdOrVacate(seat: Seat, rereadMs: number): void {
    const holdMs = Math.min(rereadMs, MAX_HOLD_MS);
    const turnIsOver = Date.now() - seat.turnFrom >= holdMs * TURN;
    if (
      holdMs < 1 ||
      this.#seats.size > this.#slots ||
      (turnIsOver && (this.#waiting.length > 0 || seat.lease.wanted() !== "no"))
    ) {
      this.#vacate(seat);
      return;
    }
    seat.since = Date.now();
    seat.hold = setTimeout(() => this.#vacate(seat), holdMs);
    this.#advance();
  }

  #vacate(seat: Seat): void {
    if (!this.#seats.delete(seat)) return;
    clearTimeout(seat.hold);
    seat.lease.release();
    this.#advance();
  }
}
