// A shell command on a real pseudo-terminal, which `script` provides, shown on a headless xterm.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { headlessTerminal } from "./terminal.ts";

const LIMIT_MS = 60_000;

export const clock = () => performance.timeOrigin + performance.now();

export function onTerminal(command: string, { cwd, env, width = 80, height = 24 }) {
  const sized = `stty cols ${width} rows ${height}; ${command}`;
  const args = process.platform === "darwin" ? ["-q", "/dev/null", "sh", "-c", sized] : ["-qfc", sized, "/dev/null"];
  const own = { SHELL: "/bin/sh", TERM: "xterm-256color", LC_ALL: "C.UTF-8", NO_COLOR: "", NODE: process.execPath };
  const child = spawn("script", args, { cwd, env: { ...env, ...own } });
  const exited = once(child, "close");
  const terminal = headlessTerminal(width, height);
  const output = new EventEmitter();
  const count = { bytes: 0, clears: 0 };
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    const at = clock();
    count.bytes += Buffer.byteLength(text);
    count.clears += text.split("\x1b[2J").length - 1;
    terminal.write(text);
    terminal.bytes = "";
    output.emit("shown", at);
  });

  /** When the bytes arrived that made `test` true. */
  function until(test: () => boolean): Promise<number> {
    if (test()) return Promise.resolve(clock());
    return new Promise((resolve, reject) => {
      const timer = setTimeout(giveUp, LIMIT_MS);
      output.on("shown", check);
      child.on("close", giveUp);
      function stop() {
        output.off("shown", check);
        child.off("close", giveUp);
        clearTimeout(timer);
      }
      function check(at: number) {
        if (!test()) return;
        stop();
        resolve(at);
      }
      function giveUp() {
        stop();
        reject(new Error(`The screen did not get there:\n${terminal.text()}`));
      }
    });
  }

  return {
    terminal,
    count,
    exited,
    until,
    shows: (text: string | RegExp) =>
      until(() => (typeof text === "string" ? terminal.text().includes(text) : text.test(terminal.text()))),
    send: (bytes: string) => void child.stdin.write(bytes),
    /** Stops reading, as a terminal behind a dead link does, until the function that it returns is called. */
    stall() {
      child.kill("SIGSTOP");
      return () => void child.kill("SIGCONT");
    },
    /** The terminal goes without a word, as when its window is closed. */
    async kill() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}

export type Pty = ReturnType<typeof onTerminal>;
