// The lock that all processes share for one provider: a file for each slot, and a line for those who wait.
//
// The files alone give exclusion. The line, a folder with one entry per claim, gives order. Each claim listens on
// a socket that the others call, and hangs up when it moves on: that is how they hear of a release or a death.

import { setMaxListeners } from "node:events";
import * as fs from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../../state/refusal.ts";
import { callClaim, type Holder, pidHolds, readHolder } from "./lock-holder.ts";

/** After a request is cut off, the server needs a moment to see that its connection has closed. */
export const SETTLE_MS = 25;
/** Whoever leaves a free slot untaken this long is suspended, and is passed over until it wakes. */
const ABSENT_MS = 1000;
/** Only for a holder that has no socket, whose death nothing announces. */
const RECHECK_MS = 1000;
const SOCKET_PATH_LIMIT = 103;
/** Time of arrival, a random part, and whether a person waits. */
const PLACE = /^[0-9a-z]{9}-[0-9a-z]+(-person)?$/;

export interface Lease {
  /** Another claim was there first. */
  readonly waited: boolean;
  /** Who stands in line for the lock now, apart from this lock's own claims. */
  wanted(): "no" | "yes" | "by a person";
  release(): void;
}

export interface ClaimOptions {
  slots: number;
  person?: boolean;
  /** When it began to wait, which gives its place in line. */
  since?: number;
  signal: AbortSignal;
  /** Told the PID that is in the way. */
  onBlocked?(pid: number | undefined): void;
  /** Someone has begun to wait for the slot that this claim holds. */
  onWanted?(): void;
}

export class ProviderLock {
  readonly #stem: string;
  readonly #line: string;
  readonly #own = new Set<string>();

  constructor(dir: string, provider: string) {
    fs.mkdirSync(dir, { recursive: true });
    const name = encodeURIComponent(provider);
    this.#stem = join(fs.realpathSync(dir), `${name}-provider`);
    this.#line = `${this.#stem}.line`;
  }

  async claim(options: ClaimOptions): Promise<Lease> {
    options.signal.throwIfAborted();
    const order = (options.since ?? Date.now()).toString(36).padStart(9, "0");
    const name = `${order}-${Math.random().toString(36).slice(2, 9)}${options.person ? "-person" : ""}`;
    fs.mkdirSync(this.#line, { recursive: true, mode: 0o700 });
    let held: string | undefined;
    const bell = await openBell(this.#socketOf(name), () => held && options.onWanted?.());
    const release = () => {
      if (held && readHolder(held)?.claim === name) fs.rmSync(held, { force: true });
      held = undefined;
      this.#own.delete(name);
      bell.close();
    };
    this.#own.add(name);
    try {
      let waited = false;
      for (; ; waited = true) {
        held = await this.#attempt(name, options);
        if (held) break;
      }
      return { waited, release, wanted: () => this.#wanted() };
    } finally {
      fs.rmSync(join(this.#line, name), { force: true });
      if (held) bell.ring();
      else release();
    }
  }

  /** Takes a slot and gives its path; or else waits until something has changed. */
  async #attempt(name: string, { slots, signal, onBlocked }: ClaimOptions): Promise<string | undefined> {
    signal.throwIfAborted();
    const place = join(this.#line, name);
    const stand = () =>
      fs.writeFileSync(place, `${JSON.stringify({ pid: process.pid, time: new Date().toISOString(), claim: name })}\n`);
    fs.mkdirSync(this.#line, { recursive: true, mode: 0o700 });
    stand();
    const watch = new Watch(signal);
    try {
      const ahead: string[] = [];
      for (const other of this.#places().filter((other) => other < name)) {
        if ((await watch.call(this.#socketOf(other))) === "alive") ahead.push(other);
        else await this.#dismiss(other, watch);
      }
      const free: string[] = [];
      let blocker: number | undefined;
      for (let slot = 1; slot <= slots; slot++) {
        const path = `${this.#stem}${slot === 1 ? "" : `.${slot}`}.lock`;
        const holder = readHolder(path);
        if (!holder) free.push(path);
        else if (!(await this.#holds(holder, path, watch))) await this.#takeOver(path, holder, name, watch);
        else if (!this.#own.has(holder.identity)) blocker ??= holder.pid;
      }
      // One of those ahead may have become a holder meanwhile, and must not be counted twice.
      const before = ahead.filter((other) => fs.existsSync(join(this.#line, other)));
      const mine = free[before.length];
      if (mine) {
        signal.throwIfAborted();
        stand();
        // A link is made exclusively and whole, so nobody ever reads half a lock.
        return madeFirst(() => fs.linkSync(place, mine)) ? mine : undefined;
      }
      onBlocked?.(blocker);
      if (free.length > 0) {
        watch.after(ABSENT_MS, () => {
          for (const other of before.slice(0, free.length)) fs.rmSync(join(this.#line, other), { force: true });
        });
      }
      await watch.changed;
      return undefined;
    } finally {
      watch.close();
    }
  }

  async #holds(holder: Holder, path: string, watch: Watch): Promise<boolean> {
    const answer = holder.claim ? await watch.call(this.#socketOf(holder.claim)) : "unknown";
    if (answer !== "unknown") return answer === "alive";
    watch.file(path);
    watch.after(RECHECK_MS);
    return readHolder(path)?.identity === holder.identity && pidHolds(holder);
  }

  /**
   * Removes a dead holder's lock. Of all who find it dead, only the one who makes the marker may do so: a second
   * could remove the lock that the first has made since. Should that one die too, the next marker decides.
   */
  async #takeOver(path: string, dead: Holder, name: string, watch: Watch): Promise<void> {
    const stillThere = () => readHolder(path)?.identity === dead.identity;
    if (stillThere()) await sleep(SETTLE_MS);
    const markers: string[] = [];
    while (stillThere()) {
      const marker = join(this.#line, `${dead.identity}.takeover${markers.length}`);
      markers.push(marker);
      if (madeFirst(() => fs.linkSync(join(this.#line, name), marker))) {
        if (stillThere()) fs.rmSync(path, { force: true });
        if (dead.claim) markers.push(this.#socketOf(dead.claim));
        for (const leftover of markers) fs.rmSync(leftover, { force: true });
        break;
      }
      const rival = readHolder(marker)?.claim;
      if (!rival || (await watch.call(this.#socketOf(rival))) === "alive") return watch.after(SETTLE_MS);
    }
    watch.wake();
  }

  /** Clears the place of a claim that does not answer. One that lives after all simply stands again. */
  async #dismiss(name: string, watch: Watch): Promise<void> {
    fs.rmSync(join(this.#line, name), { force: true });
    const socket = this.#socketOf(name);
    if ((await watch.call(socket)) === "dead") fs.rmSync(socket, { force: true });
  }

  #wanted(): ReturnType<Lease["wanted"]> {
    const others = this.#places().filter((name) => !this.#own.has(name));
    if (others.length === 0) return "no";
    return others.some((name) => name.endsWith("-person")) ? "by a person" : "yes";
  }

  #places(): string[] {
    return (fs.existsSync(this.#line) ? fs.readdirSync(this.#line) : []).filter((name) => PLACE.test(name)).sort();
  }

  #socketOf(name: string): string {
    const beside = join(this.#line, `${name}.sock`);
    return Buffer.byteLength(beside) <= SOCKET_PATH_LIMIT ? beside : `/tmp/piroom-lock-${name}.sock`;
  }
}

/** False when the file was there already, or the place that it was to be linked from has been cleared. */
function madeFirst(make: () => void): boolean {
  try {
    make();
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST" || codeOf(error) === "ENOENT") return false;
    throw error;
  }
}

/** A claim's socket. Nothing is ever sent on it: `ring` hangs up on all who have called. */
async function openBell(path: string, onCall: () => void) {
  const callers = new Set<Socket>();
  const server = createServer((caller) => {
    callers.add(caller);
    caller.on("error", () => caller.destroy()).on("close", () => callers.delete(caller));
    caller.unref().resume();
    onCall();
  }).unref();
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen({ path, exclusive: true }, resolve));
  const ring = () => {
    for (const caller of callers) caller.destroy();
  };
  return {
    ring,
    close() {
      server.close();
      ring();
    },
  };
}

/** All that one attempt waits on. `changed` resolves at the first of them. */
class Watch {
  wake!: () => void;
  readonly changed = new Promise<void>((resolve) => {
    this.wake = resolve;
  });
  readonly #over = new AbortController();

  constructor(signal: AbortSignal) {
    setMaxListeners(0, this.#over.signal);
    signal.addEventListener("abort", this.wake, { signal: this.#over.signal });
  }

  call(socket: string) {
    return callClaim(socket, this.#over.signal, this.wake);
  }

  file(path: string): void {
    try {
      fs.watch(path, { signal: this.#over.signal }, this.wake).on("error", this.wake);
    } catch (error) {
      // Where the system has no watch to spare, the recheck still notices.
      if (codeOf(error) === "ENOENT") this.wake();
    }
  }

  after(ms: number, first?: () => void): void {
    const timer = setTimeout(() => {
      first?.();
      this.wake();
    }, ms);
    this.#over.signal.addEventListener("abort", () => clearTimeout(timer));
  }

  close(): void {
    this.#over.abort();
  }
}
