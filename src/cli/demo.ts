// `demo`: a whole feature in a scratch repository. Only the model is scripted.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { demoEnv } from "../../demo/environment.ts";
import type { Decision } from "../../state/decision.ts";
import { Refusal } from "../../state/refusal.ts";
import { attach } from "../room/client.ts";
import { packageRoot } from "../workspace/places.ts";
import { openIn } from "./open.ts";
import { print } from "./output.ts";
import { readStatus } from "./status.ts";

export interface DemoOptions {
  headless?: boolean;
  stack?: "node" | "maven";
  pipeline?: boolean;
}

const FEATURE = "discounts";
/** The pipeline's story has one ticket that is blocked, once. */
const MOST_BLOCKS = 1;

export async function demo({ stack = "node", pipeline, ...options }: DemoOptions): Promise<number> {
  const headless = options.headless || !process.stdin.isTTY || !process.stdout.isTTY;
  if (stack === "maven" && spawnSync("mvn", ["-v"]).status !== 0) {
    throw new Refusal("The Maven demo needs `mvn` and Java 17 or later. Install them, or run `piroom demo`.");
  }
  const entry = join(packageRoot(), "dist", "demo.js");
  const host = spawn(process.execPath, [entry, JSON.stringify({ stack, pipeline, headless })], {
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const ended = once(host, "exit");
  const errors = text(host.stderr);
  const [line] = await Promise.race([once(host.stdout, "data"), ended]);
  if (!Buffer.isBuffer(line)) throw new Error(`The demo could not start.\n${await errors}`);
  const root = line.toString().trim();
  const env = demoEnv(root);
  try {
    if (headless) return await playHeadless(root);
    await openIn({ dir: root }, env);
    print("The demo is over, and its scratch repository is gone. In a repository of yours, run `piroom`.");
    return 0;
  } finally {
    await (await attach(root, { env }))?.stop();
    await ended;
  }
}

/** Takes each decision as a person would, by the very commands that it prints. */
async function playHeadless(root: string): Promise<number> {
  const cli = join(packageRoot(), "dist", "piroom.cjs");
  function piroom(...args: string[]): number {
    print(`\n$ piroom ${args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg)).join(" ")}`);
    return spawnSync(process.execPath, [cli, ...args], { cwd: root, env: demoEnv(root), stdio: "inherit" }).status ?? 1;
  }
  let specs = 0;
  function decide({ id, kind, task }: Decision): number {
    if (kind === "spec" && specs++ === 0) return piroom("reject", id, "-m", "Amounts never go below zero.");
    // A role that asks is in the middle of its work. A pause closes its session, which the answer then resumes.
    if (kind === "question" && task !== FEATURE) {
      return piroom("pause", task) || piroom("resume", task) || piroom("approve", id);
    }
    return piroom("approve", id);
  }

  print(`A demo in ${root}, on a scripted model. Its sessions, tools, git and tests are real.`);
  let code = piroom("run", FEATURE);
  for (let blocks = 0; code === 3 || (code === 1 && blocks++ < MOST_BLOCKS); ) {
    const { inbox } = await readStatus(root);
    code = (inbox.length === 0 ? 1 : Math.max(...inbox.map(decide))) || piroom("run", FEATURE);
  }
  if (code !== 0) return code;
  code = piroom("land", FEATURE);
  print(`\n$ git log --oneline\n${spawnSync("git", ["log", "--oneline"], { cwd: root, env: demoEnv(root) }).stdout}`);
  return code;
}
