// The demo's own process: makes the scratch repository, serves the scripted model, and removes both when the room stops.
// It outlives the terminal, as the room does. It prints the repository's path once the room is open.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "../src/room/client.ts";
import { packageRoot } from "../src/workspace/places.ts";
import { demoEnv } from "./environment.ts";
import { serveScript, writeAgentDir } from "./model/server.ts";
import { demoScript } from "./script.ts";
import { PIPELINE, STORIES, type Stack } from "./stories.ts";

/** A demo that nobody has come back to ends by itself. */
const FORGOTTEN_MS = 2 * 60 * 60 * 1000;

const options: { stack: Stack; pipeline?: boolean; headless?: boolean } = JSON.parse(process.argv[2] ?? "{}");
const files = join(packageRoot(), "demo", options.stack);
const dir = realpathSync(mkdtempSync(join(tmpdir(), "piroom-demo-")));
const root = join(dir, "shop");
const env = demoEnv(root);

function makeRepository(): void {
  cpSync(join(files, "project"), root, { recursive: true });
  mkdirSync(join(root, ".pi"));
  writeFileSync(join(root, ".pi", "piroom.yaml"), `model: scripted/demo\n${options.pipeline ? PIPELINE : ""}`);
  const git = (...args: string[]) => execFileSync("git", args, { cwd: root, env, stdio: "pipe" });
  git("init", "-q", "--template=", "-b", "main");
  const config = {
    "user.name": "piroom demo",
    "user.email": "demo@example.com",
    "commit.gpgsign": "false",
    "core.hooksPath": ".git/hooks",
  };
  for (const setting of Object.entries(config)) git("config", ...setting);
  git("add", "-A");
  git("commit", "-q", "-m", "Price a cart");
}

try {
  makeRepository();
  const story = STORIES[options.stack];
  const model = await serveScript(demoScript(story, files), {
    record: false,
    tokensPerSecond: options.headless ? undefined : 60,
  });
  writeAgentDir(join(dir, "pi"), model.url);
  // Held open, so that the room never restarts with another terminal's Pi settings.
  const link = await connect(root, { env });
  await link.send({ type: "new", feature: "discounts", request: story.request });
  console.log(root);
  const forgotten = setTimeout(() => void link.stop(), FORGOTTEN_MS);
  process.once("SIGTERM", () => void link.stop());
  await link.closed;
  clearTimeout(forgotten);
} finally {
  await rm(dir, { recursive: true, force: true, maxRetries: 5 });
}
process.exit(0);
