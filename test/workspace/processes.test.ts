import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { rowsFromPs } from "../../src/workspace/process-table.ts";
import { seatbeltProfile } from "../../src/workspace/sandbox.ts";
import { writeFiles } from "../support/repository.ts";
import { testShells } from "../support/shell-behaviour.ts";
import { openWorkspace, PATIENT, sleeper } from "../support/workspace.ts";

testShells({ sandbox: { enabled: false } });

test("a shell has no credentials but those passed, and ports of its own", async () => {
  const { user, repo, shellIn } = await openWorkspace();
  const withheld = ["ANTHROPIC_API_KEY", "GH_TOKEN", "AWS_SECRET_ACCESS_KEY", "SSH_AUTH_SOCK", "GATEWAY", "GIT_DIR"];
  const kept = ["NPM_TOKEN", "JAVA_HOME", "TOKENIZERS_PARALLELISM", "GIT_AUTHOR_NAME", "KEYBOARD"];
  writeFiles(user.home, { "agent/models.json": '{"providers": {"mine": {"apiKey": "$GATEWAY"}}}' });
  repo.env = { ...user.env, ...Object.fromEntries([...withheld, ...kept].map((name) => [name, "given"])) };
  const settings = { sandbox: { enabled: false }, pass_env: ["NPM_TOKEN"] };
  const shells = [shellIn(user.root, settings), shellIn(user.root, settings)];

  const { output } = await shells[0].run("env", PATIENT);
  expect(output.match(/^\w+(?==given$)/gm).sort()).toEqual(kept.sort());
  expect(output).toMatch(/^PIROOM_AGENT=1$/m);
  const ports = "echo $PORT; seq $PIROOM_PORT_START $PIROOM_PORT_END";
  const ranges = await Promise.all(shells.map(async (shell) => (await shell.run(ports, PATIENT)).output));
  expect(new Set(ranges.join("").trim().split("\n")).size).toBe(20);
});

test("a command past the limit is refused, and a missing bash is named", async () => {
  const { user, repo, shellIn } = await openWorkspace();
  await expect(shellIn(user.root).run("#".repeat(200_000), PATIENT)).rejects.toThrow(/limit of 120 KB/);
  repo.env = { ...user.env, PATH: user.dir };
  await expect(shellIn(user.root).run("true", PATIENT)).rejects.toThrow(/bash is on the PATH/);
});

test("what a dead room left is ended, and nothing else, though its PID has been reused", async () => {
  const { user, processes } = await openWorkspace();
  const [left, bystander] = [sleeper(), sleeper()];
  const ledger = join(user.dir, "ledger");
  const script = join(import.meta.dirname, "../support/doomed-room.ts");
  const command = `(${left.command} &); exec env -i ${left.command}`;
  const room = spawn(process.execPath, ["--import", "tsx", script, user.root, ledger, command], { env: user.env });
  const innocent = spawn("sleep", [bystander.command.split(" ")[1]], { detached: true });
  onTestFinished(() => void [room.kill(), innocent.kill()]);
  await expect.poll(left.running, { timeout: 50_000 }).toBe(2);
  const entry = join(ledger, readdirSync(ledger)[0]);
  expect(await processes.endLeftovers()).toBe(0);

  room.kill("SIGKILL");
  await once(room, "exit");
  writeFileSync(entry, readFileSync(entry, "utf8").replace(/^\d+ \S+/, `${innocent.pid} 1`));
  expect(await processes.endLeftovers()).toBeGreaterThanOrEqual(2);
  expect([left.running(), bystander.running()]).toEqual([0, 1]);
  await processes.endAll();
  expect(readdirSync(ledger)).toEqual([]);
});

test("ps gives a process's parent, group and environment where there is no /proc", async () => {
  const child = spawn(process.execPath, ["-e", "console.log(); process.stdin.resume()"], {
    env: { A: "b" },
    detached: true,
  });
  onTestFinished(() => void child.kill());
  await once(child.stdout, "data");
  const row = (await rowsFromPs()).find(({ pid }) => pid === child.pid);
  expect(row).toMatchObject({ parent: process.pid, group: child.pid });
  expect(row.environment()).toContain("A=b");
});

test("a path stays text in the macOS sandbox profile", () => {
  expect(seatbeltProfile([{ path: '/a") (b\\', access: "read" }])).toContain(
    '(deny file-write* (subpath "/a\\") (b\\\\"))',
  );
});
