// The terminal as the operating system gives it. Tests put a headless one in its place.
import { write, writeSync } from "node:fs";
import { constants } from "node:os";
import type { Environment } from "./abilities.ts";

export interface Size {
  width: number;
  height: number;
}

export interface DeviceListener {
  data(text: string): void;
  /** The size changed, or something else drew on the terminal. */
  disturbed(): void;
  /** The terminal hung up, or the process was asked to end. */
  ended(): void;
  /** The process exits now: only what is synchronous still happens. */
  exiting(): void;
}

export interface Device {
  env: Environment;
  size(): Size;
  /** Reads keys raw until the function that it returns is called. */
  listen(listener: DeviceListener): () => void;
  /** Never blocks, even when the terminal has stopped reading. */
  write(text: string, done: () => void): void;
  writeNow(text: string): void;
}

const STDOUT = 1;
const ENDING_SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"] as const;

// process.stdout blocks on a terminal, and would stop the screen from reading its socket.
function writeAll(bytes: Buffer, done: () => void): void {
  write(STDOUT, bytes, (error, written) => {
    if (error?.code === "EAGAIN") setTimeout(writeAll, 10, bytes, done);
    else if (error || written === bytes.length) done();
    else writeAll(bytes.subarray(written), done);
  });
}

export function processDevice(): Device {
  const { stdin, stdout } = process;
  // Once a terminal has hung up, every call on it fails, and there is nothing left to restore.
  stdin.on("error", () => {});
  return {
    env: process.env,
    size: () => ({ width: stdout.columns || 80, height: stdout.rows || 24 }),
    write: (text, done) => writeAll(Buffer.from(text), done),
    writeNow(text) {
      try {
        writeSync(STDOUT, text);
      } catch {}
    },
    listen(listener) {
      const signalled = (signal: (typeof ENDING_SIGNALS)[number]) => {
        process.exitCode = 128 + constants.signals[signal];
        listener.ended();
      };
      // A shell resets the terminal's mode while a job is stopped, and Node skips a mode that it believes is set.
      const continued = () => {
        stdin.setRawMode(false).setRawMode(true);
        listener.disturbed();
      };
      const subscriptions: [NodeJS.EventEmitter, string, Parameters<NodeJS.EventEmitter["on"]>[1]][] = [
        [stdin, "data", listener.data],
        [stdin, "end", listener.ended],
        [stdout, "resize", listener.disturbed],
        [process, "SIGCONT", continued],
        [process, "exit", listener.exiting],
        [process, "uncaughtExceptionMonitor", listener.exiting],
      ];
      for (const signal of ENDING_SIGNALS) subscriptions.push([process, signal, signalled]);
      for (const [emitter, event, handler] of subscriptions) emitter.on(event, handler);
      stdin.setEncoding("utf8").setRawMode(true).resume();
      // A resize that came while another program had the terminal was not signalled to this one.
      process.emit("SIGWINCH", "SIGWINCH");
      return () => {
        for (const [emitter, event, handler] of subscriptions) emitter.off(event, handler);
        stdin.setRawMode(false).pause();
      };
    },
  };
}
