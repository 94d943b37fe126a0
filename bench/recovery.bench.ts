// What checkpoints add to a step, and how soon interrupted tickets are at work again. The model is scripted.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { execa } from "execa";
import { askerOf } from "../demo/model/asker.ts";
import type { Script } from "../demo/model/server.ts";
import { attach } from "../src/room/client.ts";
import { readRuns } from "../src/store/runs.ts";
import { ticket, writes } from "../test/support/stories.ts";
import { PIROOM, type Rig, withRig } from "./rig.ts";
import { median, percentile, type Row } from "./row.ts";

const PI = join(import.meta.dirname, "../node_modules/@mariozechner/pi-coding-agent/dist/cli.js");
const REPLY_MS = 500;
const STEPS = 20;
const TICKETS = 8;
const RESUMES = 5;
const RESUME_LIMIT_MS = 1500;

const ms = (value: number) => `${value.toFixed(0)} ms`;
const count = (value: number) => value.toLocaleString("en");
const never = () => new Promise<never>(() => {});

const filesOf = (files: number) =>
  Object.fromEntries(Array.from({ length: files }, (_, n) => [`d${n >> 5}/f${n}.ts`, `export const n = ${n};\n`]));

const editOf = (turn: number) => writes({ [`src/step-${turn}.ts`]: `export const step = ${turn};\n`.repeat(40) });

async function start({ client, ticketsDir }: Rig) {
  const started = await client();
  await started.link.send({ type: "import", path: ticketsDir, approve: true, jobs: TICKETS });
  return started;
}

/** With a checkpoint after every step: the time from each reply to the next request, and what each checkpoint took. */
async function stepsWith(files: number) {
  const gaps: number[] = [];
  let replied = 0;
  const script: Script = async ({ turn }) => {
    // The first step has no checkpoint before it.
    if (turn > 1) gaps.push(performance.now() - replied);
    await pause(REPLY_MS);
    replied = performance.now();
    return turn <= STEPS ? editOf(turn) : never();
  };
  const settings = { recovery: { checkpoint: { max_interval_steps: 1 } } };
  return withRig({ tickets: [ticket("01")], script, files: filesOf(files), settings }, async (rig) => {
    const { events, until } = await start(rig);
    const of = (type: string) => events.filter((event) => event.type === type);
    await until(() => of("checkpoint").length > STEPS);
    const ends = of("step.end");
    return { gaps, checkpoints: of("checkpoint").map(({ ts }, index) => ts - (ends[index]?.ts ?? Number.NaN)) };
  });
}

async function hiddenCheckpoints(): Promise<Row[]> {
  const [small, large] = [await stepsWith(100), await stepsWith(20_000)];
  const [gap, taken] = [median(large.gaps), median(large.checkpoints)];
  return [
    {
      measure: "reply to next request, checkpoint at each step, 20,000 files",
      piroom: `${ms(gap)} (p95 ${ms(percentile(large.gaps, 0.95))})`,
      baseline: `${ms(median(small.gaps))} (100 files)`,
      ratio: `${(median(small.gaps) / gap).toFixed(1)}x`,
      target: "within 10 ms of it",
      met: gap <= median(small.gaps) + 10,
    },
    {
      measure: "that checkpoint, taken during the request",
      piroom: `${ms(taken)} (p95 ${ms(percentile(large.checkpoints, 0.95))})`,
      baseline: `${ms(REPLY_MS)} (the reply)`,
      ratio: `${(REPLY_MS / taken).toFixed(1)}x`,
      target: "done before the reply",
      met: taken < REPLY_MS,
    },
  ];
}

/** Each ticket is twenty steps in, and waits for the model, when the room is killed. */
async function resuming(files: number): Promise<Row> {
  const waiting = new Set<string>();
  let allWait = () => {};
  const script: Script = (request) => {
    const { task, turn } = askerOf(request);
    if (turn < STEPS) return editOf(turn);
    if (waiting.add(task).size === TICKETS) allWait();
    return never();
  };
  async function untilAllWait(begin: () => unknown): Promise<number> {
    waiting.clear();
    const began = performance.now();
    const waited = new Promise<number>((resolve) => {
      allWait = () => resolve(performance.now() - began);
    });
    await begin();
    return waited;
  }

  const tickets = Array.from({ length: TICKETS }, (_, n) => ticket(`0${n + 1}`));
  return withRig({ tickets, script, files: filesOf(files) }, async (rig) => {
    const { root, env } = rig.repo;
    const options = { cwd: root, env, extendEnv: false, stdin: "ignore" } as const;
    async function crash() {
      await pause(1500);
      const link = await attach(root, { env });
      if (link) process.kill(link.greeting.pid, "SIGKILL");
      await link?.closed;
    }
    await untilAllWait(() => start(rig));
    const ours: number[] = [];
    for (let round = 0; round < RESUMES; round++) {
      await crash();
      ours.push(await untilAllWait(() => execa(process.execPath, [PIROOM, "resume"], options)));
    }
    await crash();

    const runs = join(root, ".git/piroom/runs");
    const sessions = join(rig.dir, "sessions");
    cpSync(join(runs, "cart/sessions"), sessions, { recursive: true });
    const stop = new AbortController();
    const plain: Promise<unknown>[] = [];
    const theirs = await untilAllWait(() => {
      for (const { nodes } of readRuns(runs).runs[0]?.tickets ?? []) {
        const args = [PI, "--offline", "--session", join(sessions, nodes.writer?.session?.file ?? ""), "-p", "Go on."];
        plain.push(execa(process.execPath, args, { ...options, cancelSignal: stop.signal, reject: false }));
      }
    });
    stop.abort();
    await Promise.all(plain);
    return {
      measure: `\`piroom resume\` to a request from each of ${TICKETS} tickets, ${count(files)} files`,
      piroom: `${ms(median(ours))} (worst ${ms(Math.max(...ours))})`,
      baseline: `${ms(theirs)} (a \`pi --session\` for each)`,
      ratio: `${(theirs / median(ours)).toFixed(1)}x`,
      target: `≤ ${ms(RESUME_LIMIT_MS)}`,
      met: median(ours) <= RESUME_LIMIT_MS,
    };
  });
}

export async function measure(): Promise<Row[]> {
  return [...(await hiddenCheckpoints()), await resuming(100), await resuming(20_000)];
}
