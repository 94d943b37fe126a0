// 64 live sessions in one room: its memory with the screen's, and how soon a key shows, beside a room with one.
import { setTimeout as sleep } from "node:timers/promises";
import { watchFor, withLongSessions } from "./long-session.ts";
import { median, percentile, type Row } from "./row.ts";
import { hasNewPi, NEEDS_NEW_PI, SIDE_NAMES } from "./sides.ts";
import type { Window } from "./tmux.ts";

const CROWD = 64;
const KEYS = 150;
const MOST_MB = 600;
/** Two answers that come within one frame of a 60 Hz display look the same. */
const FRAME_MS = 1000 / 60;

/** Moves the selection down and up, at uneven intervals, with every session streaming. */
async function keyTimes({ terminal, press }: Window): Promise<number[]> {
  const sidebar = () => terminal.lines().find((line, row) => row > 1 && line.startsWith("╭"));
  const selected = () => sidebar()?.slice(0, 12);
  const times: number[] = [];
  while (times.length < KEYS) {
    const before = selected();
    times.push(await press(times.length % 2 ? "j" : "k", () => selected() !== before));
    await sleep(40 + ((times.length * 17) % 50));
  }
  return times;
}

const shown = (times: number[]) => `${median(times).toFixed(1)} ms, ${percentile(times, 0.95).toFixed(1)} ms`;

export async function measure(): Promise<Row[]> {
  if (!hasNewPi) return NEEDS_NEW_PI;
  const rows: Row[] = [];
  for (const side of ["built-in", "installed"] as const) {
    const alone = await withLongSessions(side, 1, ({ window }) => keyTimes(window));
    const { peakPss, cpu, keys } = await withLongSessions(side, CROWD, async (at) => ({
      ...(await watchFor(12, at)),
      keys: await keyTimes(at.window),
    }));
    const named = (measure: string) => `${measure}, ${CROWD} sessions (${SIDE_NAMES[side]})`;
    rows.push(
      {
        measure: named("most memory"),
        piroom: `${peakPss.toFixed(0)} MB`,
        target: `${MOST_MB} MB`,
        met: peakPss <= MOST_MB,
      },
      { measure: named("CPU"), piroom: `${cpu.toFixed(0)}%` },
      {
        measure: named("a key, p50 and p95"),
        piroom: shown(keys),
        baseline: `${shown(alone)} (1 session)`,
        target: "within a 60 Hz frame of that",
        met: percentile(keys, 0.95) <= percentile(alone, 0.95) + FRAME_MS,
      },
    );
  }
  return rows;
}
