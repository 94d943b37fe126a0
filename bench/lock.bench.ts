// How long a one-slot server stands idle while its lock passes from one process to another.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Servers } from "../src/models/servers.ts";
import { takePolled } from "./polled-lock.ts";
import { median, percentile, type Row } from "./row.ts";

type Lock = "piroom" | "polled";
interface Use {
  pid: number;
  from: number;
  to: number;
}

const PROCESSES = 4;
/** The same clock in every process. */
const now = () => Number(process.hrtime.bigint()) / 1e6;

function taker(lock: Lock, lockDir: string): () => Promise<() => void> {
  if (lock === "polled") return () => takePolled(lockDir);
  const servers = new Servers({ lockDir, settings: () => ({ box: { slots: 1 } }), onChange() {} });
  const endpoint = { provider: "box", model: "m", baseUrl: "", api: "openai-completions", contextWindow: 0 };
  return async () => (await servers.take(endpoint, { task: "t", session: "s", priority: 0 })).release;
}

/** A child: told a number, it uses the lock that often; told "keep", it takes the lock and never lets go. */
function work(lock: Lock, dir: string): void {
  const take = taker(lock, dir);
  process.on("message", async (times: number | "keep") => {
    if (times === "keep") return void process.send?.(Boolean(await take()));
    const uses: Use[] = [];
    while (uses.length < times) {
      const release = await take();
      const from = now();
      // Of uneven length, as requests are, so that no poll falls into step with them.
      await sleep(5 + Math.random() * (lock === "polled" ? 250 : 20));
      uses.push({ pid: process.pid, from, to: now() });
      release();
    }
    process.send?.(uses);
  });
  process.send?.("ready");
}

async function start(lock: Lock, dir: string) {
  const child = fork(import.meta.filename, [lock, dir]);
  await once(child, "message");
  return child;
}

async function handovers(lock: Lock, dir: string, times: number): Promise<number[]> {
  const children = await Promise.all(Array.from({ length: PROCESSES }, () => start(lock, dir)));
  const answers = await Promise.all(children.map((child) => child.send(times) && once(child, "message")));
  for (const child of children) child.kill();
  const uses = (answers.flat(2) as Use[]).sort((a, b) => a.from - b.from);
  const gaps = uses.flatMap((use, index) => {
    const next = uses[index + 1];
    return next && next.pid !== use.pid ? next.from - use.to : [];
  });
  if (gaps.some((gap) => gap < 0)) throw new Error(`Two processes held the ${lock} lock at once.`);
  return gaps;
}

async function takeover(dir: string): Promise<number> {
  const holder = await start("piroom", dir);
  holder.send("keep");
  await once(holder, "message");
  const next = taker("piroom", dir)();
  await sleep(50);
  const killedAt = now();
  holder.kill("SIGKILL");
  (await next)();
  return now() - killedAt;
}

export async function measure(): Promise<Row[]> {
  const dir = mkdtempSync(join(tmpdir(), "piroom-lock-"));
  try {
    const ours = await handovers("piroom", dir, 50);
    const polled = await handovers("polled", join(dir, "polled"), 10);
    const takeovers: number[] = [];
    while (takeovers.length < 5) takeovers.push(await takeover(dir));
    const row = (name: string, share: number): Row => ({
      measure: `handover among ${PROCESSES} processes, ${name} of ${ours.length}`,
      piroom: `${percentile(ours, share).toFixed(1)} ms`,
      baseline: `${percentile(polled, share).toFixed(0)} ms (250 ms poll)`,
      ratio: `${(percentile(polled, share) / percentile(ours, share)).toFixed(0)}x`,
    });
    return [
      { ...row("median", 0.5), target: "under 10 ms", met: median(ours) < 10 },
      row("p95", 0.95),
      { measure: "takeover after SIGKILL, median of 5", piroom: `${median(takeovers).toFixed(0)} ms` },
    ];
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

if (process.argv[1] === import.meta.filename) work(process.argv[2] as Lock, process.argv[3] as string);
