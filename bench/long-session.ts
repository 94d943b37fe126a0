// What each session does in the benchmarks of many: it reads until it holds 50k tokens, then explains, edits and checks.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { calls, runs, writes } from "../test/support/stories.ts";
import { median } from "./row.ts";
import { type AtWork, type Crowd, type Side, until, withSessions } from "./sides.ts";

const HELD_TOKENS = 50_000;
const TOKENS_PER_SECOND = 50;
const FILES = 10;
const FILE_CHARS = (HELD_TOKENS * 4) / FILES;

/** Real code: piroom's own. */
function sources(): Record<string, string> {
  const dir = join(import.meta.dirname, "../src/plans");
  const code = ["../flow", "."]
    .flatMap((folder) => readdirSync(join(dir, folder)).map((name) => readFileSync(join(dir, folder, name), "utf8")))
    .join("\n");
  const part = (index: number) => code.slice(index * FILE_CHARS, (index + 1) * FILE_CHARS);
  return Object.fromEntries(Array.from({ length: FILES }, (_, index) => [`lib/${index}.ts`, part(index)]));
}

const WORDS =
  "the total of each cart is rounded once, after `percentOf` has run, so that **every** coupon test passes.";

/** Markdown, in paragraphs and a list. */
function prose(tokens: number, seed: number): string {
  const words = WORDS.split(" ");
  let text = "So";
  for (let at = 1; text.length < tokens * 4; at++) {
    const gap = at % 70 === 0 ? "\n\n" : at > 140 && at % 15 === 0 ? "\n- " : " ";
    text += gap + (at % 31 === 0 ? `n${at + seed}` : words[(at * 7 + seed) % words.length]);
  }
  return text;
}

export function longSessions(sessions: number) {
  const full = new Set<string>();
  const script: Crowd["script"] = ({ turn }, part) => {
    if (turn === 0) return runs("ls lib");
    if (turn <= FILES) return calls("read", { path: `lib/${turn - 1}.ts` });
    full.add(part);
    // Of uneven lengths, about six seconds each, so that the sessions do not move in step.
    const text = prose(200 + ((Number(part) * 37 + turn * 71) % 200), turn);
    const edit = writes({ [`src/${part}/total.ts`]: `export const total = ${turn};\n` });
    return { text, ...((turn + Number(part)) % 2 ? edit : runs("sh check.sh")) };
  };
  const crowd: Crowd = { sessions, script, files: sources(), model: { tokensPerSecond: TOKENS_PER_SECOND } };
  return { crowd, allFull: () => full.size === sessions };
}

/** Calls `work` when every session holds its 50k tokens and has streamed for a while. */
export function withLongSessions<Result>(side: Side, sessions: number, work: (at: AtWork) => Promise<Result>) {
  const { crowd, allFull } = longSessions(sessions);
  return withSessions(side, crowd, async (at) => {
    await until(allFull, at.window);
    await sleep(3000);
    return work(at);
  });
}

/** CPU is in percent of a core, bytes in KB a second, and memory in MB from a sample each second. */
export async function watchFor(seconds: number, { usage, window }: AtWork) {
  const [before, bytesBefore, began] = [usage(), window.bytes(), performance.now()];
  const samples: number[] = [];
  while (samples.length < seconds) samples.push((await sleep(1000).then(usage)).pssMb);
  const [after, bytes, took] = [usage(), window.bytes(), (performance.now() - began) / 1000];
  return {
    pss: median(samples),
    peakPss: Math.max(...samples),
    cpu: (after.cpuMs - before.cpuMs) / 10 / took,
    written: (bytes.written - bytesBefore.written) / 1024 / took,
    sent: (bytes.sent - bytesBefore.sent) / 1024 / took,
  };
}
