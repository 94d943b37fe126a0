// The whole screen on a headless terminal, with a person at its keys.
import { setImmediate as turn } from "node:timers/promises";
import { expect, onTestFinished, vi } from "vitest";
import { openScreen } from "../../src/cli/screen.ts";
import { memoryRoom } from "./memory-room.ts";
import { NOON, shopRoom } from "./shop-room.ts";
import { headlessTerminal, keyBytes } from "./terminal.ts";

/** Long enough for the finger guard to take the next key as meant. */
export const PAUSE_MS = 600;

/** Time stands still at noon, and moves only by `wait`. */
export function stopClock() {
  vi.useFakeTimers({ now: NOON, toFake: ["Date", "performance", "setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
}

export async function attachScreen(link, { width = 80, height = 24, env = {}, keys = {}, mouse = false, land } = {}) {
  const terminal = headlessTerminal(width, height, env);
  const ended = openScreen(link, { land }, { keys, mouse, env: { ...process.env, ...env }, device: terminal.device });
  ended.catch(() => {});
  onTestFinished(async () => {
    terminal.hangUp();
    await ended.catch(() => {});
  });
  /** Lets answers arrive, and the frames that follow from them be drawn. */
  async function settle() {
    for (let turns = 0; turns < 4; turns++) await turn();
  }
  async function wait(ms) {
    await settle();
    await (vi.isFakeTimers() ? vi.advanceTimersByTimeAsync(ms) : new Promise((resume) => setTimeout(resume, ms)));
    await settle();
  }
  await settle();
  return Object.assign(terminal, {
    ended,
    settle,
    wait,
    /** Presses keys as a person who means them: with a pause before each, and after the last. */
    async press(...names) {
      for (const name of names) {
        await wait(PAUSE_MS);
        terminal.send(keyBytes(name));
      }
      await wait(200);
    },
    /** Types at about 150 words a minute. */
    async type(text, gap = 80) {
      for (const character of text) {
        terminal.send(character);
        await wait(gap);
      }
    },
    /** Resolves when the screen shows a text. */
    shows: (text) =>
      vi.waitFor(
        () => {
          expect(terminal.text()).toMatch(text);
        },
        { timeout: 30_000, interval: 10 },
      ),
  });
}

/** A screen on a room in memory: by default, the shop at noon. */
export async function showRoom(setup = shopRoom(), options = {}) {
  if (!vi.isFakeTimers()) stopClock();
  const room = memoryRoom(setup);
  return Object.assign(await attachScreen(room.link, options), { room });
}
