import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openGates } from "../support/gates.ts";
import { scratchFolder, writeFiles } from "../support/repository.ts";

const INSTALL =
  "mkdir -p node_modules/.bin; cp package.json node_modules/list; ln -s ../list node_modules/.bin/list; echo > package-lock.json";

/** The base has been checked, with an `npm` that runs `script`. */
async function afterBaseCheck(script = INSTALL, setup = "npm install") {
  const bin = scratchFolder();
  writeFiles(bin, { npm: `#!/bin/sh\necho >> ${bin}/installs\n${script}\n`, installs: "" });
  const settings = { setup: [setup], verify: ["echo spoilt > node_modules/list"] };
  const gates = await openGates({ "package.json": "{}\n" }, settings, { PATH: `${bin}:${process.env.PATH}` });
  const installs = () => readFileSync(join(bin, "installs"), "utf8").length;
  async function setUp(name, changed = {}) {
    const worktree = await gates.repo.worktree({ feature: "cart", name, at: gates.base });
    writeFiles(worktree.path, changed);
    expect((await gates.checks.setUp(worktree, await worktree.snapshot(), gates.watch)).ok).toBe(true);
    expect(await worktree.snapshot()).toBe(gates.treeWith(changed));
    return worktree.path;
  }
  expect((await gates.verify({})).ok).toBe(true);
  return { ...gates, installs, setUp };
}

test("a new worktree copies the install as it was before any check or agent touched it", async () => {
  const { setUp, installs, read } = await afterBaseCheck();
  writeFiles(await setUp("01", { "a.js": "" }), { "node_modules/list": "edited" });
  expect(read(join(await setUp("02"), "node_modules/.bin/list"))).toBe("{}\n");
  expect(installs()).toBe(1);
});

test("other manifests are installed, and work that is not accepted is never copied from", async () => {
  const { setUp, verify, installs, read } = await afterBaseCheck();
  const changed = { "package.json": '{ "name": "new" }\n' };
  await verify(changed);
  for (const name of ["01", "02"]) expect(read(join(await setUp(name, changed), "node_modules/list"))).toContain("new");
  expect(installs()).toBe(4);
});

test.each([
  ["names its own folder", `${INSTALL}; pwd > node_modules/where`],
  ["links to its own folder", `${INSTALL}; ln -s "$PWD" node_modules/self`],
  ["builds from the sources", `${INSTALL}; mkdir dist; touch dist/a`],
  ["does more than install", INSTALL, "npm install && echo made a database"],
])("a setup that %s runs in each worktree", async (_, script, setup) => {
  const { setUp, installs } = await afterBaseCheck(script, setup);
  await setUp("01");
  expect(installs()).toBe(2);
});

test("clean removes the copy, and one that was removed by hand is not missed", async () => {
  const { setUp, installs, checks, repo, verify } = await afterBaseCheck();
  await checks.clean();
  await verify({}, { extra: ["true"] });
  expect(installs()).toBe(2);
  const kept = JSON.parse(readFileSync(join(repo.worktreesFolder, "_installed/kept.json"), "utf8"));
  rmSync(kept.folder, { recursive: true });
  expect(existsSync(join(await setUp("01"), "node_modules/list"))).toBe(true);
  expect(installs()).toBe(3);
});
