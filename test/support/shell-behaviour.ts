// What every Shell does, with or without a sandbox.
import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { openWorkspace, PATIENT, sleeper } from "./workspace.ts";

/** Node's `detached` is `setsid`, which macOS has no command for. */
const inNewSession = (command) =>
  `'${process.execPath}' -e 'child_process.spawn("sh", ["-c", "exec ${command}"], {detached: true, stdio: "ignore"}).unref()'`;

export function testShells(settings) {
  const open = async () => (await openWorkspace()).ticket(settings);

  test("gives the exit code and both streams in order, with no input, to commands that run side by side", async () => {
    const { shell, path } = await open();
    let streamed = "";
    const onOutput = (text) => {
      streamed += text;
    };
    const [first, second, third] = await Promise.all([
      shell.run(`cat; pwd; echo "é 'x'" >/dev/stderr; printf end; exit 3`, { ...PATIENT, onOutput }),
      shell.run("echo 'unclosed", PATIENT),
      shell.run("sh -c 'kill -INT $$; echo ignored'; trap 'kill 0' EXIT", PATIENT),
    ]);
    expect(first).toMatchObject({ exit: 3, timedOut: false, output: `${path}\né 'x'\nend` });
    expect(streamed).toBe(first.output);
    expect(second).toMatchObject({ exit: 2, output: expect.stringContaining("unexpected EOF") });
    expect(third).toMatchObject({ exit: 143, output: "" });
  });

  test("keeps the start and end of a flood", async () => {
    const { output } = await (await open()).shell.run("echo start; seq 500000; echo end", PATIENT);
    expect(output).toMatch(/^start\n1\n.*\[\d+ characters left out\].*500000\nend\n$/s);
    expect(output.length).toBeLessThan(1_100_000);
  });

  test("a timeout ends a command that has shed its environment", async () => {
    const { command, running } = sleeper();
    const ran = await (await open()).shell.run(`exec env -i ${command}`, { timeoutMs: 50 });
    expect([ran.exit, ran.timedOut, running()]).toEqual([null, true, 0]);
  });

  test("stopping a command ends its grandchildren, and not an earlier command's server", async () => {
    const { shell } = await open();
    const [server, child] = [sleeper(), sleeper()];
    await shell.run(`${server.command} &`, PATIENT);
    const stop = new AbortController();
    const brood = `(${child.command} &); (env -i ${child.command} &); ${inNewSession(child.command)}`;
    const ran = shell.run(`${brood}; trap '' TERM; ${child.command}; true`, { ...PATIENT, signal: stop.signal });
    await expect.poll(child.running, { timeout: 30_000 }).toBe(4);
    stop.abort();
    expect(await ran).toMatchObject({ exit: null, timedOut: false });
    expect([child.running(), server.running()]).toEqual([0, 1]);
  });

  test("a background server answers the next command, and closing ends all that was started", async () => {
    const { shell, write } = await open();
    const { command, running } = sleeper();
    write({
      "server.cjs": `const server = require("net").createServer((client) => { console.log("hit"); client.end("hello") });
        server.listen("server.sock", () => require("fs").writeFileSync("up", "\\n"))`,
    });
    const node = `'${process.execPath}'`;
    await shell.run(`mkfifo up; ${node} server.cjs & echo $! >pid; cat up`, PATIENT);
    const ask = `${node} -e 'net.connect("server.sock").pipe(process.stdout)' && kill $(cat pid)`;
    expect(await shell.run(ask, PATIENT)).toMatchObject({ exit: 0, output: "hello" });

    await shell.run(`nohup ${command} & ${inNewSession(command)}`, PATIENT);
    const last = shell.run(command, PATIENT);
    await expect.poll(running, { timeout: 30_000 }).toBe(3);
    await shell.close();
    expect([running(), (await last).exit, (await shell.run("true", PATIENT)).exit]).toEqual([0, null, null]);
  });

  test("goes on working after its worktree is made anew", async () => {
    const { ticket } = await openWorkspace();
    const { shell, path } = await ticket(settings);
    await shell.run("true", PATIENT);
    rmSync(path, { recursive: true });
    await ticket();
    expect(await shell.run("touch b && ls", PATIENT)).toMatchObject({ exit: 0, output: "a.txt\nb\n" });
  });
}
