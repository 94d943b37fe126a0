// The event log at a million events: exporting it, opening it, and what writing to it adds to a step.
import { spawn } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Metrics } from "../src/insight/metrics.ts";
import { Watchdog } from "../src/insight/watchdog.ts";
import { connect } from "../src/room/client.ts";
import { socketFolder } from "../src/room/socket.ts";
import { openLog, START, storedRun, story } from "../test/support/event-story.ts";
import { makeRepository } from "../test/support/repository.ts";
import { PIROOM } from "./rig.ts";
import { median, percentile, type Row } from "./row.ts";

const EVENTS_A_STEP = 5;

/** What a person would write to filter the log by task. */
const PLAIN_SCRIPT = `
  const lines = require("node:readline").createInterface(require("node:fs").createReadStream(process.argv[1]));
  (async () => {
    for await (const line of lines) {
      if (JSON.parse(line).task_id !== "cart/01") continue;
      if (!process.stdout.write(line + "\\n")) await require("node:events").once(process.stdout, "drain");
    }
  })();`;

const SAY_PEAK = `process.on("exit", () => console.error(process.resourceUsage().maxRSS));`;

function steps(count: number, from = START) {
  const told = story("cart/01", from);
  const output = "PASS test/coupon.test.ts\n".repeat(4);
  for (let step = 0; step < count; step++) {
    told.step({ context: 5000 + step }, () => told.call("bash", { command: `npm test -- ${step}` }, { output }));
    if (step % 5 === 0) told.add("checkpoint", { number: from + step, tree: "a".repeat(40), why: "files changed" });
    else told.change(`src/file-${step % 50}.ts`, String(step).padStart(40, "0"));
  }
  return told.events;
}

function repositoryWith(dir: string, events: number) {
  const { root, env } = makeRepository(undefined, { dir });
  const folder = join(root, ".git/piroom/runs/cart");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "run.json"), JSON.stringify(storedRun()));
  for (let written = 0; written < events; written += 1000) {
    const lines = steps(1000 / EVENTS_A_STEP, START + written * 220).map((event) => `${JSON.stringify(event)}\n`);
    appendFileSync(join(folder, "events.jsonl"), lines.join(""));
  }
  return { root, env, folder };
}

/** A whole process, its output read through a pipe. */
async function run(...args: string[]) {
  const start = performance.now();
  const child = spawn(process.execPath, args);
  let bytes = 0;
  child.stdout.on("data", (chunk) => {
    bytes += chunk.length;
  });
  const said = await text(child.stderr);
  if (!/^\d+\n$/.test(said) || bytes === 0) throw new Error(`The measured process failed: ${said}`);
  const mb = Number(said) / 1024;
  return { seconds: (performance.now() - start) / 1000, mb };
}

type Logged = ReturnType<typeof repositoryWith>;

async function openingMs({ folder }: Logged) {
  const start = performance.now();
  openLog(folder).log.closeOpen();
  return performance.now() - start;
}

/** From no room to the first view that a screen gets. */
async function roomMs({ root, env }: Logged) {
  const start = performance.now();
  const link = await connect(root, { env });
  await link.follow({ entries: true }, () => {});
  const ms = performance.now() - start;
  await link.stop();
  rmSync(socketFolder(join(root, ".git")), { recursive: true });
  return ms;
}

/** In turns, so that neither log is the one that warms the code up. */
async function noSlower(measure: string, time: typeof roomMs, large: Logged, few: Logged): Promise<Row> {
  const pairs: number[][] = [];
  for (let round = 0; round < 9; round++) pairs.push([await time(large), await time(few)]);
  const [long, short] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  return {
    measure,
    piroom: `${long.toFixed(1)} ms`,
    baseline: `${short.toFixed(1)} ms (5,000 events)`,
    ratio: `${(short / long).toFixed(1)}x`,
    target: "no slower",
    met: long < short * 1.5,
  };
}

function stepCost(folder: string): Row {
  const secrets = Array.from({ length: 20 }, (_, index) => `secret-value-${index}`);
  const { log } = openLog(folder, {}, secrets);
  const [metrics, watchdog, events] = [new Metrics(), new Watchdog(), steps(2000)];
  const times = [];
  while (events.length > 0) {
    const start = performance.now();
    for (const event of events.splice(0, EVENTS_A_STEP)) {
      const stored = log.write(event) ?? event;
      metrics.add(stored);
      watchdog.add(stored);
    }
    times.push(performance.now() - start);
  }
  const measure = "mask, log, fold and watch a step's five events, p95";
  return { measure, piroom: `${percentile(times, 0.95).toFixed(2)} ms` };
}

export async function measure(): Promise<Row[]> {
  const dir = mkdtempSync(join(tmpdir(), "piroom-bench-"));
  try {
    const [small, large] = [repositoryWith(join(dir, "small"), 250_000), repositoryWith(join(dir, "large"), 1_000_000)];
    const sayPeak = join(dir, "peak.cjs");
    writeFileSync(sayPeak, SAY_PEAK);
    const piroom = (root: string, format: string) => {
      const whole = ["trace", "export", "--task", "cart/01", "--from-checkpoint", "0", "--to-end", "--format", format];
      return run("-r", sayPeak, PIROOM, "-C", root, ...(format === "report" ? ["report"] : whole));
    };
    const plain = await run("-e", PLAIN_SCRIPT + SAY_PEAK, join(large.folder, "events.jsonl"));
    const rows: Row[] = [];
    for (const format of ["jsonl", "timeline", "otlp", "trajectory", "report"]) {
      const [quarter, whole] = [await piroom(small.root, format), await piroom(large.root, format)];
      const against = {
        baseline: `${plain.seconds.toFixed(1)} s (a readline script)`,
        ratio: `${(plain.seconds / whole.seconds).toFixed(1)}x`,
      };
      rows.push({
        measure: `${format} of a million events`,
        piroom: `${whole.seconds.toFixed(1)} s, ${whole.mb.toFixed(0)} MB (${quarter.mb.toFixed(0)} MB for a quarter)`,
        ...(format === "jsonl" && against),
        target: "under 5 s, flat memory",
        met: whole.seconds < 5 && whole.mb < quarter.mb * 1.5,
      });
    }
    const few = repositoryWith(join(dir, "few"), 5000);
    return [
      ...rows,
      await noSlower("open the room, with a million events", roomMs, large, few),
      await noSlower("open a log of a million events after a crash", openingMs, large, few),
      stepCost(few.folder),
    ];
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
