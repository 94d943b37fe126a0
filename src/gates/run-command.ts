// Runs one setup or verify command, and keeps what a gate needs of it.

import { formatDuration } from "../../state/amounts.ts";
import type { CommandRecord } from "../../state/evidence.ts";
import type { Shell } from "../workspace/shell.ts";
import { FailureLog } from "./failure-log.ts";

/** How a caller follows a gate, and stops it. */
export interface Watch {
  signal: AbortSignal;
  onCommand?(command: string): { output(text: string): void; end(ok: boolean, ms: number): void };
  /** The gate waits behind the cap on verifications. */
  onWait?(): void;
}

export interface Ran {
  record: CommandRecord;
  ok: boolean;
  /** The part of a failure's output that matters. */
  output: string;
}

export type Run = (command: string) => Promise<Ran>;

/** For a shell in `dir`. A stopped command throws, so that it is never taken for a failed one. */
export function runIn(shell: Shell, dir: string, timeoutMs: number, { signal, onCommand }: Watch): Run {
  return async (command) => {
    signal.throwIfAborted();
    const shown = onCommand?.(command);
    const log = new FailureLog(dir);
    const onOutput = (text: string) => {
      log.add(text);
      shown?.output(text);
    };
    const started = Date.now();
    let ok = false;
    try {
      const { exit, timedOut, ms } = await shell.run(command, { timeoutMs, signal, onOutput });
      signal.throwIfAborted();
      ok = exit === 0 && !timedOut;
      return { record: { command, exit, ms, ...(timedOut && { timedOut }) }, ok, output: ok ? "" : log.text() };
    } finally {
      shown?.end(ok, Date.now() - started);
    }
  };
}

/** Runs commands in order, up to the first that fails. */
export async function runAll(run: Run, commands: readonly string[]): Promise<{ ran: Ran[]; failed?: Ran }> {
  const ran: Ran[] = [];
  for (const command of commands) {
    const result = await run(command);
    ran.push(result);
    if (!result.ok) return { ran, failed: result };
  }
  return { ran };
}

export function howItFailed({ record: { command, exit, ms, timedOut } }: Ran): string {
  if (timedOut) return `${command} timed out after ${formatDuration(ms)}`;
  if (exit === 127) return `${command} failed: a program was not found (exit 127)`;
  return exit === null ? `${command} was killed` : `${command} failed (exit ${exit})`;
}
