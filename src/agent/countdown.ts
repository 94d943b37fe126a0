// A tool's time limit, which stands still while a person is awaited.

export class Countdown {
  #leftMs: number;
  #since = 0;
  #timer?: NodeJS.Timeout;
  #waits = 0;
  #stopped = false;

  constructor(
    ms: number,
    private readonly onZero: () => void,
  ) {
    this.#leftMs = ms;
    this.#run();
  }

  async suspendedFor<Result>(wait: Promise<Result>): Promise<Result> {
    if (this.#waits++ === 0) {
      clearTimeout(this.#timer);
      this.#leftMs -= performance.now() - this.#since;
    }
    try {
      return await wait;
    } finally {
      if (--this.#waits === 0 && !this.#stopped) this.#run();
    }
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #run(): void {
    this.#since = performance.now();
    this.#timer = setTimeout(this.onZero, Math.max(0, this.#leftMs));
  }
}
