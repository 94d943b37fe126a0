// Runs the real `piroom` command on a real pseudo-terminal, attached to a room that shows what the benchmark says.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { Follower } from "../src/room/follower.ts";
import { claimRoom, socketFolder } from "../src/room/socket.ts";
import { receive, transmit, version } from "../src/room/wire.ts";
import type { RoomSetup } from "../test/support/memory-room.ts";
import { clock, onTerminal } from "../test/support/pty.ts";

export const [COLUMNS, ROWS] = [200, 50];

export interface Usage {
  cpuMs: number;
  rss: number;
  heap: number;
}

/** Loaded before the command. It says when Node began, and answers a signal with the process's own figures. */
const PROBE = `
const { writeFileSync } = require("node:fs");
const tell = (figures) => writeFileSync(process.env.PROBE_PIPE, JSON.stringify(figures) + "\\n");
tell({ pid: process.pid, began: performance.timeOrigin });
const figures = () => ({ cpuMs: (process.cpuUsage().user + process.cpuUsage().system) / 1000, rss: process.memoryUsage.rss() });
process.on("SIGUSR2", () => tell(figures()));
process.on("SIGALRM", () => {
  require("node:v8").setFlagsFromString("--expose-gc");
  require("node:vm").runInNewContext("gc")();
  tell({ heap: process.memoryUsage().heapUsed });
});`;

export async function startScreen(entry: string, dir: string, setup: RoomSetup) {
  const { view, tails = {}, answers = {} } = setup;
  mkdirSync(dir);
  execFileSync("git", ["init", "-q", dir]);
  const commonDir = realpathSync(join(dir, ".git"));
  const room = { view, follower: undefined as Follower | undefined, socket: undefined as Socket | undefined };
  const server = createServer((socket) => {
    room.socket = socket;
    receive(socket, ({ id, method, params }) => {
      const { type } = params as { type: string };
      if (method === "follow") {
        room.follower = new Follower(socket, { view: () => room.view, tails: () => tails } as never, params);
        room.follower.flush(room.view);
      }
      const result =
        method === "hello"
          ? { version: version(), keys: {}, mouse: false }
          : method === "query"
            ? (answers[type] ?? [])
            : null;
      transmit(socket, { jsonrpc: "2.0", id, result });
    });
  });
  await claimRoom(commonDir, server);

  const [probe, pipe] = [join(dir, "probe.cjs"), join(dir, "probe.pipe")];
  writeFileSync(probe, PROBE);
  execFileSync("mkfifo", [pipe]);
  // Opened for writing too, so that it stays open between messages.
  const reader = spawn("sh", ["-c", 'exec cat 0<>"$0"', pipe]);
  const told = async () => JSON.parse(String((await once(reader.stdout, "data"))[0]));
  const started = told();
  const stopReading = () => reader.kill();
  process.once("exit", stopReading);

  const env = { PATH: process.env.PATH, HOME: dir, PROBE: probe, PROBE_PIPE: pipe, ENTRY: entry };
  const pty = onTerminal('exec "$NODE" --require "$PROBE" "$ENTRY"', { cwd: dir, env, width: COLUMNS, height: ROWS });
  const { terminal, count, until, exited } = pty;
  const drawn = await pty.shows("q detach");
  const { pid, began } = await started;
  const signal = (name: string) => {
    process.kill(pid, name);
    return told();
  };
  return {
    room,
    terminal,
    count,
    firstFrameMs: drawn - began,
    usage: (): Promise<Usage> => signal("SIGUSR2"),
    heap: async (): Promise<number> => (await signal("SIGALRM")).heap,
    /** Milliseconds from the key to the bytes that show it. */
    async press(key: string, shown: () => boolean): Promise<number> {
      const [arrived, sent] = [until(shown), clock()];
      pty.send(key);
      return (await arrived) - sent;
    },
    async close() {
      room.socket?.destroy();
      await exited;
      process.off("exit", stopReading);
      stopReading();
      server.close();
      rmSync(socketFolder(commonDir), { recursive: true, force: true });
    },
  };
}

export type Screen = Awaited<ReturnType<typeof startScreen>>;
