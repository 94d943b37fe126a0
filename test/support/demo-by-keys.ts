// A person who plays the demo on a real terminal.
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { onTerminal, type Pty } from "./pty.ts";
import { keyBytes } from "./terminal.ts";

const PIROOM = join(import.meta.dirname, "../../dist/piroom.cjs");

/** Runs a shell command in which `piroom` is the built command. */
export function shellWithPiroom(command: string, { env = process.env, ...options }): Pty {
  return onTerminal(`piroom() { "$NODE" "$PIROOM" "$@"; }; ${command}`, { ...options, env: { ...env, PIROOM } });
}

/** Waits for the screen to show something, looks at it, and presses keys one by one. */
export async function when(pty: Pty, shown: string | RegExp, ...keys: string[]): Promise<void> {
  await pty.shows(shown);
  for (const key of keys) {
    await pause(800);
    pty.send(keyBytes(key));
  }
}

/** From the request to the first ticket's work, sending the spec back once. */
export async function planDemo(pty: Pty): Promise<void> {
  await when(pty, "1 Yes: the coupon first", "1");
  await when(pty, "⚑ Approve the spec", "enter");
  await when(pty, "Test seams", "r", "Amounts never go below zero.", "enter");
  await when(pty, /Here is draft 2.*⚑ Approve the spec/s, "enter");
  await when(pty, /Changed since you last looked.*\+ - Amounts never go below zero/s, "a");
  await when(pty, "⚑ Approve 6 tickets", "enter");
  await when(pty, "critical path ─", "a");
  await pty.shows("⚑ Accept Money rounding?");
}
