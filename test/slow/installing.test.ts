// The demo runs from each way of installing piroom. The clone and the git URL take what is committed.
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { scratchFolder, writeFiles } from "../support/repository.ts";

const ROOT = join(import.meta.dirname, "../..");
// npm tells its scripts about this project, which a new user's shell knows nothing of.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_/.test(name)));
const sh = async (cwd, script) =>
  (await execa("sh", ["-ec", script, "sh", ROOT], { cwd, env, extendEnv: false })).stdout;
const LANDED = "Landed discounts on main";

test("npm start on a fresh clone, and a global install of its pack", async () => {
  const dir = scratchFolder();
  expect(await sh(dir, 'git clone -q "$1" clone; cd clone; npm start')).toContain(LANDED);
  await sh(join(dir, "clone"), 'npm install -g --prefix ../global "$(npm pack --silent)"');
  expect(await sh(dir, "rm -rf clone; global/bin/piroom demo")).toContain(LANDED);
});

test("an install from a git URL", async () => {
  const dir = scratchFolder();
  writeFiles(dir, { "package.json": "{}" });
  expect(await sh(dir, 'npm install "git+file://$1"; node_modules/.bin/piroom demo')).toContain(LANDED);
});
