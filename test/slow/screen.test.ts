// The built command on a real pseudo-terminal.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { attach } from "../../src/room/client.ts";
import { cliProject } from "../support/cli.ts";
import { planDemo, shellWithPiroom, when } from "../support/demo-by-keys.ts";
import { gate, says, ticket, work, writes } from "../support/stories.ts";

function shell(command, options) {
  const pty = shellWithPiroom(command, options);
  onTestFinished(() => pty.kill());
  return pty;
}

test("the demo, by keys alone, from the request to the landing, with its terminal killed on the way", async () => {
  const scratch = mkdtempSync(join(tmpdir(), "piroom-keys-"));
  const size = { width: 120, height: 36 };
  const first = shell("piroom demo", { cwd: scratch, env: { ...process.env, TMPDIR: scratch }, ...size });
  await first.shows("discounts");
  const root = join(
    scratch,
    readdirSync(scratch).find((name) => name.startsWith("piroom-demo-")),
    "shop",
  );
  onTestFinished(async () => {
    await (await attach(root))?.stop();
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  });

  await planDemo(first);
  await when(first, "a accept", "d", "j", "c", "Say which way it rounds.", "enter", "r", "enter");
  await first.shows(/request changes:.*src\/money\.js:1: Say which way it rounds/s);
  await when(first, /⚑ Accept Money rounding.*a accept/s, "a");
  await first.shows("[3] 04 Gift cards");
  await first.kill();

  const second = shell("piroom", { cwd: root, ...size });
  await second.shows(/\[1\].*02 Percent.*\[2\].*03 Tax.*\[3\].*04 Gift/s);
  await when(second, "3 need you", "i", "a");
  await when(second, "2 need you", "a");
  await when(second, "1 needs you", "a");
  await when(second, "⚑ Accept Stacking?", "a");
  await when(second, "⚑ Accept Receipt?", "a");
  await when(second, /⚑ Accept.* discounts/, "a");
  await when(second, "discounts is accepted", "L", "y");
  await second.shows("✓ Landed on main.");
  const log = execFileSync("git", ["log", "--format=%s", "main"], { cwd: root, encoding: "utf8" });
  expect(log).toMatch(/Receipt\nStacking\n(.*\n){3}Money rounding\n/);
});

describe("the terminal is as it was found", () => {
  // Says "same" if the terminal's settings are what they were.
  const SCREEN = `before=$(stty -g); sh -c 'echo $$ > ../pid; exec "$NODE" "$PIROOM"'; [ "$(stty -g)" = "$before" ] && echo same; echo over; read line`;
  const signal = (name) => (_, project) => process.kill(Number(readFileSync(join(project.repo.dir, "pid"))), name);

  test.each([
    ["q", (pty) => pty.send("q")],
    ["Ctrl-C", (pty) => pty.send("\x03")],
    ["SIGTERM", signal("SIGTERM")],
    ["SIGINT", signal("SIGINT")],
    ["SIGHUP", signal("SIGHUP")],
    ["SIGQUIT", signal("SIGQUIT")],
    ["the room is killed", async (_, project) => process.kill((await project.json("status")).room.pid, "SIGKILL")],
  ])("after %s", async (_, leave) => {
    const project = await cliProject();
    const pty = shell(SCREEN, { cwd: project.repo.root, env: project.repo.env });
    await pty.shows("No feature here yet");
    await leave(pty, project);
    await pty.shows("over");
    const { term, cursor } = pty.terminal;
    expect(pty.terminal.text()).toContain("same");
    expect([term.buffer.active.type, term.modes.bracketedPasteMode, !!cursor]).toEqual(["normal", false, true]);
  });

  test("while Ctrl-Z has stopped the screen, which comes back with fg", async () => {
    const { repo } = await cliProject();
    const pty = shell("PS1=ready: sh -i", { cwd: repo.root, env: repo.env });
    await when(pty, "ready:", '"$NODE" "$PIROOM"\r');
    await when(pty, "No feature here yet", "ctrl+z");
    await when(pty, "Stopped", "echo $((6 * 7))\r");
    await when(pty, "42", "fg\r");
    await when(pty, "No feature here yet", "?");
    await pty.shows("╭ Keys");
  });
});

test("a shell opens in the task's worktree, and the screen comes back after it", async () => {
  const { repo, piroom, ticketsDir } = await cliProject({ tickets: [ticket("01")] });
  await piroom("run", ticketsDir);
  const pty = shell("piroom", { cwd: repo.root, env: repo.env });
  await when(pty, "⚑ Accept Part 01?", "!", "git branch --show-current\r");
  await when(pty, /^piroom\/cart\/01$/m, "exit\r");
  await pty.shows("⚑ Accept Part 01?");
});

test("with no model, the first screen says how to get one, and runs the demo", async () => {
  const { repo } = await cliProject();
  const env = { PATH: repo.env.PATH, HOME: repo.dir, PIROOM_PI: "built-in" };
  const pty = shell("piroom", { cwd: repo.root, env });
  await when(pty, /No model is set up.*Try the demo/s, "enter");
  await when(pty, "⚑ May a shopper", "q");
  await pty.shows("No feature here yet");
});

test("a terminal that stops reading for a minute holds up no session, and then catches up", async () => {
  const words = Array.from({ length: 3000 }, (_, index) => `word${index * 7919}`).join(" ");
  const start = gate({ ...says(words), ...writes(work("01")) });
  const project = await cliProject({ tickets: [ticket("01", start)], model: { tokensPerSecond: 500 } });
  const pty = shell("piroom", { cwd: project.repo.root, env: project.repo.env, width: 200, height: 50 });
  await pty.shows("No feature here yet");
  const running = project.piroom("run", project.ticketsDir);
  await pty.shows("01 Part 01");
  const readAgain = pty.stall();
  const minute = pause(60_000);
  start.release();
  await running;
  expect(project.ticket("01").stage).toBe("proposed");
  await minute;
  const before = pty.count.bytes;
  readAgain();
  await pty.shows("⚑ Accept Part 01?");
  // Had every frame been kept for it, they would come to over a megabyte.
  expect(pty.count.bytes - before).toBeLessThan(150_000);
});
