// The room and its screen together, beside one interactive `pi` per tmux pane: memory, CPU, bytes and the cold start.
import { watchFor, withLongSessions } from "./long-session.ts";
import { median, type Row } from "./row.ts";
import { hasNewPi, NEEDS_NEW_PI, SIDE_NAMES, type Side, withSessions } from "./sides.ts";

const SECONDS = 12;
const STARTS = 3;

/** Each start is of new processes, with the files and Node's compile cache as an earlier start left them. */
async function startSeconds(side: Side): Promise<number> {
  const silent = { sessions: 8, script: () => new Promise<never>(() => {}) };
  const times = [];
  while (times.length < STARTS) times.push(await withSessions(side, silent, async ({ startMs }) => startMs / 1000));
  return median(times);
}

async function figuresOf(side: Side) {
  const steady = (sessions: number) => withLongSessions(side, sessions, (at) => watchFor(SECONDS, at));
  return { eight: await steady(8), sixteen: await steady(16), start: await startSeconds(side) };
}

type Figures = Awaited<ReturnType<typeof figuresOf>>;

const MEASURES: [name: string, of: (figures: Figures) => number, shown: (value: number) => string, target: number][] = [
  ["memory, 8 sessions", ({ eight }) => eight.pss, (mb) => `${mb.toFixed(0)} MB`, 3],
  ["memory, 16 sessions", ({ sixteen }) => sixteen.pss, (mb) => `${mb.toFixed(0)} MB`, 5],
  ["CPU, 8 sessions", ({ eight }) => eight.cpu, (share) => `${share.toFixed(1)}%`, 2.5],
  ["bytes to tmux, 8 sessions", ({ eight }) => eight.written, (kb) => `${kb.toFixed(1)} KB/s`, 3],
  ["bytes from tmux to the terminal", ({ eight }) => eight.sent, (kb) => `${kb.toFixed(1)} KB/s`, 3],
  ["cold start to 8 first requests", ({ start }) => start, (seconds) => `${seconds.toFixed(2)} s`, 2],
];

export async function measure(): Promise<Row[]> {
  if (!hasNewPi) return NEEDS_NEW_PI;
  const panes = await figuresOf("panes");
  const rows: Row[] = [];
  for (const side of ["built-in", "installed"] as const) {
    const own = await figuresOf(side);
    for (const [name, of, shown, target] of MEASURES) {
      const ratio = of(panes) / of(own);
      rows.push({
        measure: `${name} (${SIDE_NAMES[side]})`,
        piroom: shown(of(own)),
        baseline: shown(of(panes)),
        ratio: `${ratio.toFixed(1)}x`,
        target: `${target}x`,
        met: ratio >= target,
      });
    }
  }
  return rows;
}
