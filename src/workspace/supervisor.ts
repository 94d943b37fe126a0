// One long-lived bash that starts all of a Shell's commands, so that they share one sandbox: a server that one
// command started can be seen, reached and stopped by the next.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { closeSync, constants, lstatSync, openSync, readSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { codeOf, Refusal } from "../../state/refusal.ts";
import { quote } from "./launcher.ts";
import type { Env } from "./places.ts";
import { endMarked, ownMark } from "./process-table.ts";

/**
 * Each command is a process group, and writes to a named pipe of its own. Its end is reported apart from its output,
 * which something that it left in the background may hold open.
 */
const SCRIPT = `
pipe() { command -p mkfifo "$1" || mkfifo "$1"; } </dev/null 2>/dev/null
start() {
  (
    trap : TERM INT HUP
    [ -p "$1" ] || pipe "$1" || { echo "$2 failed"; echo "$2 ended 126"; exit; }
    echo "$2 opened"
    set -m
    (exec >"$1" 2>&1 </dev/null; cd "$4" && export "$3" && exec bash -c "$5") &
    echo "$2 started $!"
    wait $!
    echo "$2 ended $?"
  ) </dev/null 2>/dev/null &
}
echo ready
`;

/** More than any pipe holds. */
const DRAIN_BYTES = 2 ** 20;

/** By then the next request is out, and a check's shell has closed. */
const PREPARE_AFTER_MS = 50;

export interface Job {
  /** Null when the supervisor ended first. */
  exit: Promise<number | null>;
  /** Ends it and all that it started. */
  kill(): Promise<void>;
}

interface Place {
  /** Goes before `bash`, to confine it. */
  prefix: string[];
  cwd: string;
  env: Env;
  /** For the pipes. */
  dir: string;
  /** It is PID 1 of a namespace, so all that it started ends with it. */
  isInit: boolean;
}

let supervisors = 0;

export class Supervisor {
  alive = true;
  readonly ready: Promise<void>;
  private readonly id = ++supervisors;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly gone: Promise<void>;
  private readonly listeners = new Map<string, (event: string, value: number | null) => void>();
  private readonly pipes = new Set<Socket>();
  private jobs = 0;

  constructor(private readonly place: Place) {
    const [program = "bash", ...args] = [...place.prefix, "bash", "--norc", "-s"];
    this.child = spawn(program, args, { cwd: "/", env: { ...place.env, [ownMark()]: `${this.id}.` }, detached: true });
    let said = "";
    this.child.stderr.on("data", (chunk) => {
      said = (said + chunk).slice(-1000);
    });
    this.gone = new Promise((resolve) => {
      const end = () => {
        this.alive = false;
        for (const listener of this.listeners.values()) listener("ended", null);
        resolve();
      };
      this.child.on("exit", end).on("error", (error) => {
        said = error.message;
        end();
      });
    });
    this.ready = new Promise((resolve, reject) => {
      this.child.on("close", () => {
        const mend = place.prefix.length > 0 ? ", and `sandbox` in .pi/piroom.yaml" : "";
        reject(new Refusal(`A shell could not be started: ${said.trim()}. Check that bash is on the PATH${mend}.`));
      });
      createInterface({ input: this.child.stdout }).on("line", (line) => {
        const [job = "", event = "", value] = line.split(" ");
        if (job === "ready") resolve();
        else this.listeners.get(job)?.(event, Number(value));
      });
    });
    // Its end is reported by `exit`.
    this.child.stdin.on("error", () => {}).write(SCRIPT);
  }

  start(command: string, onBytes: (bytes: Buffer) => void): Job {
    const job = String(++this.jobs);
    const fifo = this.fifoOf(this.jobs);
    const mark = `${ownMark()}=${this.id}.${job}.`;
    const line = `start ${[fifo, job, mark, this.place.cwd, command].map(quote).join(" ")}\n`;
    let finishReading: (() => void) | undefined;
    let onStarted = (_group: number | null) => {};
    const group = new Promise<number | null>((resolve) => {
      onStarted = resolve;
    });
    const exit = new Promise<number | null>((resolve, reject) => {
      this.listeners.set(job, (event, value) => {
        try {
          if (event === "opened") finishReading ??= this.read(fifo, onBytes);
          if (event === "failed") onBytes(Buffer.from(`piroom could not make ${fifo}. Is the disk full?\n`));
          if (event === "started") onStarted(value);
          if (event !== "ended") return;
          this.listeners.delete(job);
          onStarted(null);
          finishReading?.();
          rmSync(fifo, { force: true });
          resolve(value);
          setTimeout(() => this.prepareNext(), PREPARE_AFTER_MS).unref();
        } catch (error) {
          reject(error);
        }
      });
    });
    if (this.alive) this.child.stdin.write(line);
    else this.listeners.get(job)?.("ended", null);
    // The command cannot begin until its pipe has a reader, so one that was made ahead is opened without being told.
    if (lstatSync(fifo, { throwIfNoEntry: false })?.isFIFO()) this.listeners.get(job)?.("opened", null);

    const kill = async () => {
      const leader = await group;
      await endMarked(mark, "group");
      if (!this.listeners.has(job)) return;
      // It had not taken its mark yet, or has shed it. The supervisor answers even if the job's own reporter was killed.
      this.child.stdin.write(`kill -KILL -- -${leader} 2>/dev/null; echo "${job} ended 137"\n`);
      await exit;
      await endMarked(mark, "group");
    };
    return { exit, kill };
  }

  private fifoOf(job: number): string {
    return join(this.place.dir, `${this.id}-${job}`);
  }

  /** Making a pipe takes a process, so a session's next one is made while its model replies. */
  private prepareNext(): void {
    if (this.alive && this.child.stdin.writable) this.child.stdin.write(`pipe ${quote(this.fifoOf(this.jobs + 1))}\n`);
  }

  /** Ends it and all that it ever started. */
  async close(): Promise<void> {
    if (!this.place.isInit) await endMarked(`${ownMark()}=${this.id}.`, "session");
    this.child.stdin.end();
    await this.gone;
    for (const stream of [...this.pipes, this.child.stdout, this.child.stderr]) stream.destroy();
  }

  /** Gives a function that hands over what is still in the pipe. Later output is dropped, so its writer never blocks. */
  private read(fifo: string, onBytes: (bytes: Buffer) => void): () => void {
    const fd = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
    // A pipe with no writer yet would read as ended.
    const writer = openSync(fifo, constants.O_WRONLY | constants.O_NONBLOCK);
    const pipe = new Socket({ fd, readable: true, writable: false });
    this.pipes.add(pipe);
    pipe.on("data", onBytes).on("error", () => {});
    pipe.on("close", () => this.pipes.delete(pipe));
    return () => {
      closeSync(writer);
      while (pipe.readableLength > 0) pipe.read();
      pipe.off("data", onBytes).resume();
      const buffer = Buffer.allocUnsafe(65_536);
      try {
        for (let drained = 0; drained < DRAIN_BYTES && !pipe.destroyed; ) {
          const size = readSync(fd, buffer);
          if (size === 0) pipe.destroy();
          else onBytes(buffer.subarray(0, size));
          drained += size;
        }
      } catch (error) {
        if (codeOf(error) !== "EAGAIN") throw error;
      }
    };
  }
}
