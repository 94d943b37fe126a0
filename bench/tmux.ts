// A tmux window of 200x50 on a server of its own, with a client attached to a headless xterm.
import { execFile, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { quote } from "../src/workspace/launcher.ts";
import { headlessTerminal } from "../test/support/terminal.ts";

const [COLUMNS, ROWS] = [200, 50];

/** Its panes are there from the start, and wait for `run`. */
export async function openWindow(parent: string, env: NodeJS.ProcessEnv, cwds: string[]) {
  const dir = mkdtempSync(join(parent, "tmux-"));
  const own = ["-S", join(dir, "socket"), "-f", "/dev/null"];
  const options = { env: { ...env, TERM: "xterm-256color", SHELL: "/bin/sh" } };
  const tmux = async (...commands: string[][]) =>
    (await promisify(execFile)("tmux", [...own, ...commands.flatMap((words) => [...words, ";"])], options)).stdout;
  const logs = cwds.map((_, pane) => join(dir, `pane-${pane}`));
  await tmux(
    ["new-session", "-d", "-x", `${COLUMNS}`, "-y", `${ROWS}`, "cat"],
    ["set", "-g", "status", "off"],
    ["set", "-g", "remain-on-exit", "on"],
    ...cwds.slice(1).flatMap(() => [
      ["split-window", "cat"],
      ["select-layout", "tiled"],
    ]),
  );

  const attach = `stty cols ${COLUMNS} rows ${ROWS}; exec tmux ${own.map(quote).join(" ")} attach`;
  const client = spawn("script", ["-qfc", attach, "/dev/null"], options);
  const left = once(client, "exit");
  const terminal = headlessTerminal(COLUMNS, ROWS);
  const output = new EventEmitter();
  let sent = 0;
  client.stdout.setEncoding("utf8").on("data", (text: string) => {
    const at = performance.now();
    sent += Buffer.byteLength(text);
    terminal.write(text);
    terminal.bytes = "";
    output.emit("shown", at);
  });
  await once(output, "shown");

  return {
    terminal,
    /** Starts a program in each pane, all at once. */
    run: (argv: (pane: number) => string[]) =>
      tmux(
        ...cwds.flatMap((cwd, pane) => [
          ["respawn-pane", "-k", "-t", `%${pane}`, "-c", cwd, ...argv(pane)],
          ["pipe-pane", "-t", `%${pane}`, `exec cat > ${quote(logs[pane])}`],
        ]),
      ),
    pids: async () => (await tmux(["list-panes", "-F", "#{pane_pid}"])).trim().split("\n").map(Number),
    /** What the programs have written to their panes, and what tmux has sent on. */
    bytes: () => ({ written: logs.reduce((sum, log) => sum + statSync(log).size, 0), sent }),
    /** Milliseconds from the key to the bytes that show it. */
    async press(key: string, shown: () => boolean): Promise<number> {
      const [pressed, signal] = [performance.now(), AbortSignal.timeout(10_000)];
      client.stdin.write(key);
      for (;;) {
        const [at] = await once(output, "shown", { signal });
        if (shown()) return at - pressed;
      }
    },
    async close() {
      await tmux(["kill-server"]);
      await left;
    },
  };
}

export type Window = Awaited<ReturnType<typeof openWindow>>;
