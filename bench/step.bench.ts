// What piroom adds to a step, beside the same Pi on its own, on a model that takes 200 ms to reply.
// The server times it: from each reply to the session's next request, so nothing that delays the model is left out.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Script } from "../demo/model/server.ts";
import { findPi } from "../src/agent/pi-install.ts";
import { calls, runs, ticket, writes } from "../test/support/stories.ts";
import { makeRig, PIROOM } from "./rig.ts";
import { median, percentile, type Row } from "./row.ts";
import { hasNewPi, NEW_PI, NEW_PI_CLI, NODE_24, SIDE_NAMES } from "./sides.ts";

const REPLY_MS = 200;
const FILES = 2000;
/** Pairs of fresh sessions, and the spells that each session has. */
const ROUNDS = Number(process.env.PIROOM_BENCH_ROUNDS ?? 3);
const SPELLS = 16;

const check = runs("sh check.sh");
const READ = { name: "a read", limitMs: 5, reply: () => calls("read", { path: "lib/1/1.ts" }) };
const COMMAND = { name: "a test run that changes nothing", limitMs: 5, reply: () => check };
const CHECKPOINT = {
  name: "an edit, a test run and a checkpoint",
  limitMs: 25,
  reply: (turn: number) => ({ calls: [...writes({ "src/total.ts": `${turn}\n` }).calls, ...check.calls] }),
};
const CYCLE = [COMMAND, READ, COMMAND, READ, CHECKPOINT];
type Kind = (typeof CYCLE)[number];
type Line = keyof typeof SIDE_NAMES;

const source = (index: number) => `export const part${index} = ${index};\n`.repeat(100);
const files = Object.fromEntries(Array.from({ length: FILES }, (_, at) => [`lib/${at % 50}/${at}.ts`, source(at)]));

/** Starts one session, and resolves at its first request. From then on it moves only by `step`. */
async function startSide(line: Line, bare: boolean) {
  const asked = new EventEmitter();
  const script: Script = ({ turn }) => new Promise((reply) => asked.emit("request", performance.now(), turn, reply));
  const env = { PI_OFFLINE: "1", PIROOM_PI: line === "installed" ? NEW_PI : "built-in" };
  const rig = await makeRig({ tickets: [ticket("01")], script, files, env });
  const [node, pi] = line === "installed" ? [NODE_24, NEW_PI_CLI] : findPi(env).cli;
  const args = bare ? [pi, "-p", "Build part 01."] : [PIROOM, "run", rig.ticketsDir];
  const child = spawn(node, args, { cwd: rig.repo.root, env: rig.repo.env, stdio: "ignore" });
  const exited = once(child, "exit");
  const stopped = exited.then(() => Promise.reject(new Error(`${args.join(" ")} stopped early.`)));
  const request = () => Promise.race([once(asked, "request"), stopped]);
  let [at, turn, reply] = await request();
  return {
    /** Gives the time from the reply to the next request. */
    async step(kind: Kind): Promise<number> {
      await sleep(REPLY_MS);
      const repliedAt = performance.now();
      reply(kind.reply(turn));
      [at, turn, reply] = await request();
      return at - repliedAt;
    },
    async close() {
      child.kill();
      await exited;
      await rig.close();
    },
  };
}

/**
 * A machine's speed drifts by more than is being measured, so the sides take turns of two seconds, and only one works
 * at a time. A spell's first step has waited out the other's spell, and does not count.
 */
async function timeRound(line: Line, times: Map<Kind, number[]>[]): Promise<void> {
  const sides = [await startSide(line, false), await startSide(line, true)];
  try {
    for (let spell = 0; spell < SPELLS; spell++) {
      for (const [index, side] of sides.entries()) {
        await side.step(READ);
        for (const kind of [...CYCLE, ...CYCLE]) times[index].get(kind)?.push(await side.step(kind));
      }
    }
  } finally {
    for (const side of sides) await side.close();
  }
}

const shown = (times: number[]) => `${median(times).toFixed(1)} ms, ${percentile(times, 0.95).toFixed(1)} ms`;

export async function measure(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const line of hasNewPi ? (["built-in", "installed"] as const) : (["built-in"] as const)) {
    const both = [0, 1].map(() => new Map(CYCLE.map((kind): [Kind, number[]] => [kind, []])));
    for (let round = 0; round < ROUNDS; round++) await timeRound(line, both);
    for (const kind of new Set(CYCLE)) {
      const [own, bare] = both.map((times) => times.get(kind) ?? []);
      const added = percentile(own, 0.95) - percentile(bare, 0.95);
      rows.push({
        measure: `${kind.name}, p50 and p95 (${SIDE_NAMES[line]})`,
        piroom: shown(own),
        baseline: shown(bare),
        ratio: `${added < 0 ? "" : "+"}${added.toFixed(1)} ms`,
        target: `under +${kind.limitMs} ms`,
        met: added < kind.limitMs,
      });
    }
  }
  return rows;
}
