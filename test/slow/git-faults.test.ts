// Kills and a full disk, met at any point in a worktree's life. Needs Linux and bubblewrap.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { makeRepository, scratchFolder } from "../support/repository.ts";

const node = (script) => [process.execPath, "--import", "tsx", join(import.meta.dirname, "../support", script)];

/** Ending a PID namespace kills git too, in mid-write, as a power cut would. */
const AND_GIT = ["bwrap", "--dev-bind", "/", "/", "--proc", "/proc", "--unshare-pid", "--die-with-parent"];

test.each([
  ["the room", []],
  ["the room and its git", AND_GIT],
])("killing %s at random moments changes nothing in the end", { timeout: 600_000 }, async (_what, prefix) => {
  const files = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`src/${n}`, `${n}`]));
  const user = makeRepository({ ...files, ".git/hooks/pre-commit": "#!/bin/sh\ngit add -A" });
  const ledger = join(user.dir, "ledger");
  async function start() {
    const [program, ...args] = [...prefix, ...node("doomed-room.ts"), user.root, ledger];
    const room = spawn(program, args, { env: user.env, stdio: ["ignore", "pipe", "inherit"] });
    const ended = once(room, "close");
    await Promise.race([once(room.stdout, "data"), ended]);
    return { room, ended, began: performance.now() };
  }
  const whole = await start();
  await whole.ended;
  const life = performance.now() - whole.began;
  const story = () => user.git("log", "--format=%T %P %s", "piroom/cart/01", "piroom/cart/02").split("\n").sort();
  const undisturbed = story();

  for (const percent of fc.sample(fc.noBias(fc.nat(90)), { seed: 6, numRuns: 25 })) {
    const { room, ended } = await start();
    await pause((life * percent) / 100);
    room.kill("SIGKILL");
    expect((await ended)[0]).not.toBe(1);
  }
  expect(await (await start()).ended).toEqual([0, null]);
  expect(story()).toEqual(undisturbed);
  expect(user.git("worktree", "list").split("\n")).toHaveLength(1);
  expect(readdirSync(ledger)).toEqual([]);
  // Files that were half written or half deleted never passed for work.
  expect(user.git("log", "--glob=refs/piroom", "-m", "--format=", "--name-only", "--diff-filter=D", "--", "src")).toBe(
    "",
  );
  user.git("fsck", "--no-dangling");
});

test("on a full disk each step names the cause, and the work is committed once there is room", () => {
  const disk = scratchFolder();
  const small = ["--dev-bind", "/", "/", "--size", String(2 ** 20), "--tmpfs", disk];
  const { env } = makeRepository();
  const printed = execFileSync("bwrap", [...small, ...node("full-disk.ts"), disk], { env, encoding: "utf8" });
  const { failures, committed } = JSON.parse(printed);
  expect(failures.length).toBeGreaterThan(5);
  for (const failure of failures) expect(failure).toMatch(/^Refusal: .*disk is full/);
  expect(committed).toBe("work");
});
