// Runs a real llama.cpp: PIROOM_BENCH_LLAMA_SERVER is the llama-server program, PIROOM_BENCH_LLAMA_MODEL a small GGUF model.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { type Endpoint, nativeRouteOf } from "../src/models/endpoint.ts";
import type { Row } from "./row.ts";

const { PIROOM_BENCH_LLAMA_SERVER: program = "", PIROOM_BENCH_LLAMA_MODEL: model = "" } = process.env;

/** What a benchmark reports when it has no server to run. */
export const skipped: Row[] | undefined =
  program && model
    ? undefined
    : [{ measure: "llama.cpp", piroom: "skipped: set PIROOM_BENCH_LLAMA_SERVER and PIROOM_BENCH_LLAMA_MODEL" }];

/** A new server for each run, so that none starts with another's cache. */
export async function withServer<Result>(
  flags: string[],
  use: (endpoint: Endpoint) => Promise<Result>,
): Promise<Result> {
  const free = createServer().listen(0, "127.0.0.1");
  await once(free, "listening");
  const { port } = free.address() as AddressInfo;
  free.close();
  const args = ["--model", model, "--alias", "small", "--host", "127.0.0.1", "--port", `${port}`, ...flags];
  const server = execa(program, args, { reject: false });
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
