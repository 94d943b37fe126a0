// Replays four concurrent ticket sessions against a real llama.cpp: piroom's queue beside a first-come, polled lock.
// PIROOM_BENCH_LLAMA_RUNS gives the runs of each side, with one slot and with the defaults: "5,5" unless set.
// PIROOM_BENCH_LLAMA_STEPS gives how many of each session's ten requests are replayed: 6 unless set.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { type Endpoint, request, routeOf } from "../src/models/endpoint.ts";
import type { Figures } from "../src/models/prompt-cache.ts";
import { Servers } from "../src/models/servers.ts";
import { skipped, withServer } from "./llama-server.ts";
import { recordSessions, type Step } from "./llama-sessions.ts";
import { takePolled } from "./polled-lock.ts";
import { median, type Row } from "./row.ts";

const [oneSlotRuns = 5, defaultRuns = 5] = process.env.PIROOM_BENCH_LLAMA_RUNS?.split(",").map(Number) ?? [];
const stepsReplayed = Number(process.env.PIROOM_BENCH_LLAMA_STEPS ?? 6);
const { signal } = new AbortController();

// With the default 16-bit cache, conda-forge's build spends most of a run writing, on which no queue has a bearing.
const ONE_SLOT = ["--parallel", "1", "--cache-ram", "0", "--cache-type-k", "q8_0", "--cache-type-v", "q8_0"];

type Side = "piroom" | "polled";

/** The model's own words are dropped, but it writes as many tokens as the recorded reply had. */
async function send(endpoint: Endpoint, { body, outputTokens }: Step): Promise<Figures> {
  const sentAt = performance.now();
  const fixed = { model: endpoint.model, max_completion_tokens: outputTokens, ignore_eos: true, temperature: 0 };
  const response = await request(endpoint, routeOf(endpoint, "chat/completions"), signal, { ...body, ...fixed });
  if (!response.ok || !response.body)
    throw new Error(`llama-server answered ${response.status}: ${await response.text()}`);
  let firstTokenMs: number | undefined;
  let figures: Figures | undefined;
  const parser = createParser({
    onEvent({ data }) {
      if (data === "[DONE]") return;
      const { usage, error } = JSON.parse(data);
      if (error) throw new Error(`llama-server failed: ${error.message}`);
      firstTokenMs ??= performance.now() - sentAt;
      if (!usage) return;
      const cachedTokens = usage.prompt_tokens_details.cached_tokens;
      figures = {
        promptTokens: usage.prompt_tokens,
        cachedTokens,
        outputTokens: usage.completion_tokens,
        firstTokenMs,
      };
    },
  });
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) parser.feed(text);
  if (!figures) throw new Error("llama-server reported no usage.");
  return figures;
}

async function replay(side: Side, sessions: Step[][], endpoint: Endpoint, lockDir: string) {
  const servers = new Servers({ lockDir, settings: () => ({}), onChange() {} });
  const take = async (session: string) =>
    side === "polled"
      ? takePolled(join(lockDir, "polled"))
      : (await servers.take(endpoint, { task: session, session, priority: 0 })).release;
  const start = performance.now();
  let processed = 0;
  await Promise.all(
    sessions.map(async (steps, session) => {
      for (const step of steps) {
        await sleep(step.toolMs);
        const release = await take(`${session}`);
        const figures = await send(endpoint, step);
        release({ ...figures, hold: step !== steps.at(-1) });
        processed += figures.promptTokens - figures.cachedTokens;
      }
    }),
  );
  servers.close();
  return { seconds: (performance.now() - start) / 1000, processed };
}

async function compare(name: string, flags: string[], runs: number, sessions: Step[][], dir: string) {
  const results = { piroom: [], polled: [] } as Record<Side, Awaited<ReturnType<typeof replay>>[]>;
  for (let run = 0; run < runs; run++) {
    for (const side of run % 2 ? (["polled", "piroom"] as const) : (["piroom", "polled"] as const)) {
      results[side].push(await withServer(flags, (endpoint) => replay(side, sessions, endpoint, dir)));
    }
  }
  const row = (what: string, key: "seconds" | "processed", format: (value: number) => string) => {
    const [ours, theirs] = [median(results.piroom.map((r) => r[key])), median(results.polled.map((r) => r[key]))];
    const measure = `${name}: ${what}, ${runs === 1 ? "one run" : `median of ${runs}`}`;
    const cells = { measure, piroom: format(ours), baseline: format(theirs), ratio: `${(theirs / ours).toFixed(2)}x` };
    return { cells, ratio: theirs / ours };
  };
  return {
    time: row("end to end", "seconds", (seconds) => `${seconds.toFixed(1)} s`),
    tokens: row("prompt tokens processed", "processed", (tokens) => tokens.toLocaleString("en")).cells,
  };
}

export async function measure(): Promise<Row[]> {
  if (skipped) return skipped;
  const dir = mkdtempSync(join(tmpdir(), "piroom-llama-"));
  try {
    const rows: Row[] = [];
    const sessions = (await recordSessions(dir)).map((session) => session.slice(0, stepsReplayed));
    const configurations = [
      { name: "one slot, no spare cache", flags: ONE_SLOT, runs: oneSlotRuns, least: 2 },
      { name: "the server's defaults", flags: [], runs: defaultRuns, least: 1 / 1.05 },
    ];
    for (const { name, flags, runs, least } of configurations.filter(({ runs }) => runs > 0)) {
      const { time, tokens } = await compare(name, flags, runs, sessions, dir);
      rows.push(
        { ...time.cells, target: least > 1 ? `${least}x` : "no slower, within 5%", met: time.ratio >= least },
        tokens,
      );
    }
    return rows;
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
