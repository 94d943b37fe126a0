import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openGates } from "../support/gates.ts";
import { writeFiles } from "../support/repository.ts";

const shop = { "a.txt": "base\n", "requirements.txt": "one\n", ".gitignore": "vendor/\ndist/\n" };
const INSTALL = "mkdir -p vendor && cp requirements.txt vendor/";

/** A watch that says when its command has printed something. */
function listening() {
  const stopper = new AbortController();
  const seen = { waited: false };
  let onOutput = () => {};
  const printed = new Promise<void>((resolve) => {
    onOutput = resolve;
  });
  const watch = {
    signal: stopper.signal,
    onWait: () => Object.assign(seen, { waited: true }),
    onCommand: () => ({ output: onOutput, end() {} }),
  };
  return { watch, printed, seen, stop: () => stopper.abort(new Error("stopped")) };
}
const UNTIL_GO = "echo run >> $NOTES/runs; echo started; until [ -e $NOTES/go ]; do sleep 0.01; done";

describe("verify", () => {
  test("judges exactly the tree, with the ticket's commands after the project's", async () => {
    const { verify, treeWith } = await openGates(shop, { verify: ["grep -q good a.txt", "git diff --exit-code HEAD"] });
    const good = { "a.txt": "good\n" };
    expect(await verify(good)).toMatchObject({ gate: "verify", ok: true, tree: treeWith(good) });
    expect(await verify({ "a.txt": "bad\n" })).toMatchObject({
      ok: false,
      summary: "grep -q good a.txt failed (exit 1)",
    });
    expect(await verify(good, { extra: ["echo why; exit 3"] })).toMatchObject({ ok: false, output: "why" });
  });

  test("nothing that one tree's checks leave can help the next", async () => {
    const check = "test ! -e dist/built -a ! -e stray && grep -q base a.txt";
    const { verify } = await openGates(shop, { verify: [check, "mkdir dist; touch dist/built stray; echo > a.txt"] });
    for (const name of ["b", "c", "d"]) expect((await verify({ [name]: "1" })).summary).toMatch(/^passed in [^,]+$/);
  });

  test("setup runs again only when the manifests differ, even after a restart", async () => {
    const gates = await openGates(shop, { setup: [INSTALL], verify: ["cmp requirements.txt vendor/requirements.txt"] });
    const setups = () => gates.ran.filter((command) => command === INSTALL).length;
    await gates.verify({ b: "1" });
    const { base, watch } = gates;
    const again = await gates
      .start()
      .verify({ gate: "merge", tree: gates.treeWith({ c: "1" }), base, extra: [], watch });
    expect([again.ok, setups()]).toEqual([true, 1]);
    expect([(await gates.verify({ "requirements.txt": "two\n" })).ok, setups()]).toEqual([true, 2]);
    expect([(await gates.verify({ d: "1" })).ok, setups()]).toEqual([true, 3]);
  });

  test("what setup built from one tree's sources never stands in for another's", async () => {
    const { verify } = await openGates(shop, {
      setup: ["mkdir dist && cp a.txt dist"],
      verify: ["grep good dist/a.txt"],
    });
    expect((await verify({ "a.txt": "good\n" })).ok).toBe(true);
    expect((await verify({ "a.txt": "bad\n" })).summary).toContain("grep good dist/a.txt failed");
  });

  test("a failed setup fails the gate, and is tried again next time", async () => {
    const { verify, dir } = await openGates(shop, { setup: ["cat $NOTES/registry"], verify: ["true"] });
    expect(await verify({})).toMatchObject({ ok: false, summary: expect.stringMatching(/^setup: /) });
    writeFiles(dir, { registry: "" });
    expect((await verify({})).ok).toBe(true);
  });

  test("a check that fails and then passes is flaky; one that passes by mending files is not", async () => {
    const once = "[ -e $NOTES/once ] || { touch $NOTES/once; echo unlucky; false; }";
    const { verify } = await openGates(shop, { verify: [once] });
    expect(await verify({})).toMatchObject({
      ok: true,
      summary: expect.stringContaining("flaky"),
      commands: [{ flaky: true }],
      output: "unlucky",
    });
    expect((await verify({}, { extra: ["grep mended a.txt || { echo mended > a.txt; false; }"] })).ok).toBe(false);
  });

  test("a tree that passed is not verified again", async () => {
    const { verify, ran } = await openGates(shop, { verify: ["true"] });
    await verify({ b: "1" });
    expect(await verify({ b: "1" }, { gate: "merge" })).toMatchObject({ gate: "merge", ok: true });
    expect(ran).toEqual(["true"]);
  });

  test("clean removes only the scratch worktrees that are idle", async () => {
    const { verify, checks, dir, git } = await openGates(shop, { verify: [UNTIL_GO] });
    const { watch, printed } = listening();
    const running = verify({}, { watch });
    await printed;
    expect(await checks.clean()).toBe(0);
    writeFiles(dir, { go: "" });
    expect((await running).ok).toBe(true);
    expect(await checks.clean()).toBe(1);
    expect(git("worktree", "list").split("\n")).toHaveLength(1);
  });

  test("two callers share one run, which goes on when the first is stopped", async () => {
    const { verify, dir } = await openGates(shop, { verify: [UNTIL_GO] });
    const first = listening();
    const stopped = verify({}, { watch: first.watch });
    await first.printed;
    const joined = verify({});
    first.stop();
    await expect(stopped).rejects.toThrow("stopped");
    writeFiles(dir, { go: "" });
    expect((await joined).ok).toBe(true);
    expect(readFileSync(join(dir, "runs"), "utf8")).toBe("run\n");
  });

  test("the cap holds the rest in a queue, which a stopped one leaves", async () => {
    const { verify, dir } = await openGates(shop, { verify: [UNTIL_GO], verifications: 1 });
    const callers = [listening(), listening(), listening()];
    const [running, dropped, last] = callers.map(({ watch }, n) => verify({ b: `${n}` }, { watch }));
    await callers[0].printed;
    expect(callers.map(({ seen }) => seen.waited)).toEqual([false, true, true]);
    callers[1].stop();
    await expect(dropped).rejects.toThrow("stopped");
    callers[0].stop();
    await expect(running).rejects.toThrow("stopped");
    writeFiles(dir, { go: "" });
    expect((await last).ok).toBe(true);
    expect(readFileSync(join(dir, "runs"), "utf8")).toBe("run\nrun\n");
  });

  test("a check made ahead gives its place to one that is asked for, and never waits for one", async () => {
    const { verify, checks, treeWith, base, dir } = await openGates(shop, { verify: [UNTIL_GO], verifications: 1 });
    const ahead = () =>
      checks.verifyAhead({ tree: treeWith({ b: "ahead" }), base, extra: [] }, new AbortController().signal);
    const first = ahead();
    const caller = listening();
    const asked = verify({ b: "asked" }, { watch: caller.watch });
    await caller.printed;
    expect([await first, await ahead()]).toEqual([false, false]);
    writeFiles(dir, { go: "" });
    expect([(await asked).ok, await ahead()]).toEqual([true, true]);
  });
});

describe("setting up a ticket's worktree", () => {
  const open = async (files: Record<string, string>, settings = {}) => {
    const gates = await openGates(files, settings);
    const worktree = await gates.repo.worktree({
      feature: "cart",
      name: "01",
      branch: "piroom/cart/01",
      at: gates.base,
    });
    const setUp = async () => gates.checks.setUp(worktree, await worktree.snapshot(), gates.watch);
    return { ...gates, worktree, setUp };
  };

  test("leaves nothing that would count as the ticket's work, and loses none", async () => {
    const messy = `${INSTALL}; echo lock > 'made [1].lock'; echo dirty >> a.txt; rm .gitignore`;
    const { worktree, setUp, treeWith } = await open(shop, { setup: [messy] });
    const work = { "a.txt": "work\n", "new.txt": "work\n" };
    writeFiles(worktree.path, work);
    expect((await setUp()).ok).toBe(true);
    expect(await worktree.snapshot()).toBe(treeWith(work));
    expect(existsSync(join(worktree.path, "made [1].lock"))).toBe(true);
  });

  test("runs once, and again when what it made is gone", async () => {
    const { worktree, setUp, ran } = await open(shop, { setup: [INSTALL] });
    await setUp();
    await setUp();
    expect(ran).toHaveLength(1);
    rmSync(join(worktree.path, "vendor"), { recursive: true });
    await setUp();
    expect(ran).toHaveLength(2);
  });

  test("build output stays out of the work with no .gitignore, and a source folder of that name stays in", async () => {
    const { worktree, setUp, ran, treeWith } = await open({ "Cargo.toml": "" });
    await setUp();
    const work = { "src/target/mod.rs": "" };
    writeFiles(worktree.path, { ...work, "target/debug/a": "", "Cargo.lock": "" });
    expect(await worktree.snapshot()).toBe(treeWith(work));
    expect(ran).toEqual([]);
  });
});
