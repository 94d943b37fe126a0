// Replays four concurrent ticket sessions against a real llama.cpp: piroom's queue beside a first-come, polled lock.
// PIROOM_BENCH_LLAMA_SERVER is the llama-server program, and PIROOM_BENCH_LLAMA_MODEL a small GGUF model.
// PIROOM_BENCH_LLAMA_RUNS gives the runs of each side, with one slot and with the defaults: "5,5" unless set.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { execa } from "execa";
import { examine } from "../src/models/doctor.ts";
import { type Endpoint, nativeRouteOf, request, routeOf } from "../src/models/endpoint.ts";
import { PROBE_TOOL } from "../src/models/probe.ts";
import type { Figures } from "../src/models/prompt-cache.ts";
import { Servers } from "../src/models/servers.ts";
import { recordSessions, type Step } from "./llama-sessions.ts";
import { takePolled } from "./polled-lock.ts";
import { median, type Row } from "./row.ts";

const { PIROOM_BENCH_LLAMA_SERVER: program = "", PIROOM_BENCH_LLAMA_MODEL: model = "" } = process.env;
const [oneSlotRuns = 5, defaultRuns = 5] = process.env.PIROOM_BENCH_LLAMA_RUNS?.split(",").map(Number) ?? [];
const { signal } = new AbortController();

type Side = "piroom" | "polled";

/** A new server for each run, so that none starts with another's cache. One thread leaves a core for the clients. */
async function withServer<Result>(flags: string[], use: (endpoint: Endpoint) => Promise<Result>): Promise<Result> {
  const free = createServer().listen(0, "127.0.0.1");
  await once(free, "listening");
  const { port } = free.address() as AddressInfo;
  free.close();
  const args = [
    "--model",
    model,
    "--alias",
    "small",
    "--host",
    "127.0.0.1",
    "--port",
    `${port}`,
    "--threads",
    "1",
    ...flags,
  ];
  const server = execa(program, args, { env: { OMP_NUM_THREADS: "1", MKL_NUM_THREADS: "1" }, reject: false });
  const baseUrl = `http://127.0.0.1:${port}/v1`;
  // Not named after llama.cpp: piroom has to find out.
  const endpoint = { provider: "box", model: "small", baseUrl, api: "openai-completions", contextWindow: 4096 };
  let ended = false;
  server.then(() => {
    ended = true;
  });
  try {
    while (!(await fetch(nativeRouteOf(endpoint, "health")).catch(() => undefined))?.ok) {
      if (ended) throw new Error(`llama-server did not start: ${(await server).message}`);
      await sleep(100);
    }
    return await use(endpoint);
  } finally {
    server.kill("SIGKILL");
    await server;
  }
}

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

/** The doctor's verdicts, each against what is known to be so of the server. */
async function verdicts(lockDir: string): Promise<Row[]> {
  const servers = new Servers({ lockDir, settings: () => ({}), onChange() {} });
  const judge = async (measure: string, endpoint: Endpoint, right: RegExp): Promise<Row> => {
    const { message } = await examine(endpoint, servers);
    return { measure: `doctor: ${measure}`, piroom: message.replaceAll("|", "/"), met: right.test(message) };
  };
  const key = "a-key-for-the-benchmark";
  const flags = ["--api-key", key, "--temp", "0", "--n-predict", "64"];
  const { rows, endpoint } = await withServer(flags, async (keyless) => {
    const endpoint = { ...keyless, apiKey: key };
    const tools = [
      { type: "function", function: { name: PROBE_TOOL, parameters: { type: "object", properties: {} } } },
    ];
    const asked = { messages: [{ role: "user", content: `Call ${PROBE_TOOL}.` }], tools };
    const answer = await (await request(endpoint, routeOf(endpoint, "chat/completions"), signal, asked)).text();
    const callsTools = answer.includes('"tool_calls":[');
    const rows = [
      callsTools
        ? await judge("a model that calls tools", endpoint, /^llama\.cpp ready/)
        : await judge("a model that calls no tool", endpoint, /did not call|did not parse/),
      await judge("another model's name", { ...endpoint, model: "large" }, /not listed by llama\.cpp/),
      await judge("a wrong key", { ...endpoint, apiKey: "wrong" }, /refused the API key/),
    ];
    return { rows, endpoint };
  });
  rows.push(
    await withServer(["--no-jinja"], (plain) => judge("--no-jinja", plain, /Start llama-server with --jinja/)),
    await judge("the server stopped", endpoint, /not reachable/),
  );
  servers.close();
  return rows;
}

export async function measure(): Promise<Row[]> {
  if (!program || !model) {
    return [{ measure: "llama.cpp", piroom: "skipped: set PIROOM_BENCH_LLAMA_SERVER and PIROOM_BENCH_LLAMA_MODEL" }];
  }
  const dir = mkdtempSync(join(tmpdir(), "piroom-llama-"));
  try {
    const rows = await verdicts(dir);
    const sessions = await recordSessions(dir);
    const configurations = [
      { name: "one slot, no spare cache", flags: ["--parallel", "1", "--cache-ram", "0"], runs: oneSlotRuns, least: 2 },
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
