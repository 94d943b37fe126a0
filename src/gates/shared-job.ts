// A piece of work that several callers may wait for. It stops only when the last of them has left.
import type { Watch } from "./run-command.ts";

type Shown = ReturnType<NonNullable<Watch["onCommand"]>>;

export class SharedJob<Result> {
  readonly result: Promise<Result>;
  private readonly stopper = new AbortController();
  /** Each caller, with the command that it is being shown. */
  private readonly callers = new Map<Watch, Shown | undefined>();
  private running: { command: string; since: number } | undefined;
  private waiting = false;

  constructor(work: (watch: Watch) => Promise<Result>) {
    this.result = work({
      signal: this.stopper.signal,
      onWait: () => {
        this.waiting = true;
        for (const caller of this.callers.keys()) caller.onWait?.();
      },
      onCommand: (command) => this.show(command),
    });
  }

  get stopped(): boolean {
    return this.stopper.signal.aborted;
  }

  stop(reason?: unknown): void {
    this.stopper.abort(reason);
  }

  /** The last caller to leave waits until the work has ended, so that no process of it outlives the call. */
  async join(watch: Watch): Promise<Result> {
    const caller = { ...watch };
    const { signal } = caller;
    if (this.waiting) caller.onWait?.();
    this.callers.set(caller, this.running && caller.onCommand?.(this.running.command));
    let leave = () => {};
    const left = new Promise<never>((_, reject) => {
      leave = () => {
        if (this.callers.size === 1) return this.stop(signal.reason);
        if (this.running) this.callers.get(caller)?.end(false, Date.now() - this.running.since);
        this.callers.delete(caller);
        reject(signal.reason);
      };
    });
    signal.addEventListener("abort", leave);
    try {
      return await Promise.race([this.result, left]);
    } finally {
      signal.removeEventListener("abort", leave);
      this.callers.delete(caller);
    }
  }

  private show(command: string): Shown {
    this.waiting = false;
    this.running = { command, since: Date.now() };
    for (const caller of this.callers.keys()) this.callers.set(caller, caller.onCommand?.(command));
    return {
      output: (text) => {
        for (const shown of this.callers.values()) shown?.output(text);
      },
      end: (ok, ms) => {
        this.running = undefined;
        for (const shown of this.callers.values()) shown?.end(ok, ms);
      },
    };
  }
}
