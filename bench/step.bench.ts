// What piroom adds to a step, beside the same Pi on its own, on a model that takes 200 ms to reply.
// The server times it: from each reply to the session's next request, so nothing that delays the model is left out.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Script } from "../demo/model/server.ts";
import { findPi } from "../src/agent/pi-install.ts";
import { calls, runs, says, ticket, writes } from "../test/support/stories.ts";
import { PIROOM, withRig } from "./rig.ts";
import { median, percentile, type Row } from "./row.ts";
import { hasNewPi, NEW_PI, NEW_PI_CLI, NODE_24, SIDE_NAMES } from "./sides.ts";

const REPLY_MS = 200;
const STEPS = Number(process.env.PIROOM_BENCH_STEPS ?? 160);
const FILES = 2000;

const check = runs("sh check.sh");
const READ = { name: "a read", limitMs: 5, reply: () => calls("read", { path: "lib/1/1.ts" }) };
const COMMAND = { name: "a test run that changes nothing", limitMs: 5, reply: () => check };
const CHECKPOINT = {
  name: "an edit, a test run and a checkpoint",
  limitMs: 25,
  reply: (turn: number) => ({ calls: [...writes({ "src/total.ts": `${turn}\n` }).calls, ...check.calls] }),
};
const CYCLE = [COMMAND, READ, COMMAND, READ, CHECKPOINT];
const kindOf = (turn: number) => CYCLE[turn % CYCLE.length];

const source = (index: number) => `export const part${index} = ${index};\n`.repeat(100);
const files = Object.fromEntries(Array.from({ length: FILES }, (_, at) => [`lib/${at % 50}/${at}.ts`, source(at)]));

/** By turn. */
async function stepTimes(line: keyof typeof SIDE_NAMES, bare: boolean): Promise<number[]> {
  const times: number[] = [];
  let [repliedAt, finish] = [0, () => {}];
  const finished = new Promise<void>((resolve) => {
    finish = resolve;
  });
  const script: Script = async ({ turn }) => {
    if (turn > 0) times.push(performance.now() - repliedAt);
    if (turn === STEPS) finish();
    await sleep(REPLY_MS);
    repliedAt = performance.now();
    return turn < STEPS ? kindOf(turn).reply(turn) : says("Done.");
  };
  const env = { PI_OFFLINE: "1", PIROOM_PI: line === "installed" ? NEW_PI : "built-in" };
  return withRig({ tickets: [ticket("01")], script, files, env }, async ({ repo, ticketsDir }) => {
    const [node, pi] = line === "installed" ? [NODE_24, NEW_PI_CLI] : findPi(env).cli;
    const args = bare ? [pi, "-p", "Build part 01."] : [PIROOM, "run", ticketsDir];
    const child = spawn(node, args, { cwd: repo.root, env: repo.env, stdio: "ignore" });
    const exited = once(child, "exit");
    await Promise.race([finished, exited]);
    child.kill();
    await exited;
    if (times.length < STEPS) throw new Error(`${args.join(" ")} stopped after ${times.length} steps.`);
    return times;
  });
}

const shown = (times: number[]) => `${median(times).toFixed(1)} ms, ${percentile(times, 0.95).toFixed(1)} ms`;

export async function measure(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const line of hasNewPi ? (["built-in", "installed"] as const) : (["built-in"] as const)) {
    const both = [await stepTimes(line, false), await stepTimes(line, true)];
    for (const kind of new Set(CYCLE)) {
      const [own, bare] = both.map((times) => times.filter((_, turn) => kindOf(turn) === kind));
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
