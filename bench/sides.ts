// The two ways to have many sessions at work on one script: piroom, and one interactive `pi` in each tmux pane.
import { spawn } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Script, ScriptOptions } from "../demo/model/server.ts";
import { attach } from "../src/room/client.ts";
import { has, ticket } from "../test/support/stories.ts";
import { family, PIROOM, usage, withRig } from "./rig.ts";
import { openWindow, type Window } from "./tmux.ts";

export const { PIROOM_TEST_NODE24: NODE_24 = "", PIROOM_TEST_NEW_PI: NEW_PI = "" } = process.env;
export const NEW_PI_CLI = join(NEW_PI, "dist/bundle/cli.js");

export const hasNewPi = NODE_24 !== "" && NEW_PI !== "";
export const NEEDS_NEW_PI = [{ measure: "not measured: it needs tmux, Linux and `source .ci/newer-pi`", piroom: "" }];

/** `panes` is the baseline. The others are piroom, by the Pi that it drives. */
export type Side = "panes" | "built-in" | "installed";

export const SIDE_NAMES = {
  "built-in": `built-in Pi, Node ${Number.parseInt(process.versions.node, 10)}`,
  installed: "installed Pi, Node 24",
};

export interface Crowd {
  sessions: number;
  /** `part` is the session's number, as in `01`. */
  script: (request: Parameters<Script>[0], part: string) => ReturnType<Script>;
  model?: ScriptOptions;
  files?: Record<string, string>;
  env?: Record<string, string>;
}

export interface AtWork {
  window: Window;
  /** From the commands being given to the last session's first request. */
  startMs: number;
  /** Of every process that the side has started, tmux aside. */
  usage(): { cpuMs: number; pssMb: number };
  /** The processes that the others descend from. */
  pids: number[];
  runDir: string;
}

/** Calls `work` once every session has made its first request. */
export function withSessions<Result>(side: Side, crowd: Crowd, work: (at: AtWork) => Promise<Result>) {
  const parts = Array.from({ length: crowd.sessions }, (_, index) => String(index + 1).padStart(2, "0"));
  const firstAt = new Map<string, number>();
  const script: Script = (request) => {
    const part = /Build part (\d+)/.exec(request.first)?.[1] ?? "";
    if (!firstAt.has(part)) firstAt.set(part, performance.now());
    return crowd.script(request, part);
  };
  const tickets = parts.map((part) => ticket(part, has({ Owns: `src/${part}/**` })));
  const settings = { jobs: crowd.sessions, budget: { ticket: { steps: 10_000 } } };
  // Offline, Pi looks for no update and downloads no tool.
  const env = { PI_OFFLINE: "1", PIROOM_PI: side === "installed" ? NEW_PI : "built-in", ...crowd.env };

  return withRig({ ...crowd, tickets, script, settings, env }, async ({ dir, repo, ticketsDir }) => {
    // PSS would charge this process with a share of a binary that it has in common with those measured.
    const node = side === "built-in" ? join(dir, "node") : NODE_24;
    if (side === "built-in") copyFileSync(process.execPath, node);
    const cwds = side === "panes" ? parts.map((part) => join(dir, part)) : [repo.root];
    if (side === "panes") for (const cwd of cwds) repo.git("worktree", "add", "-q", "--detach", cwd);
    const window = await openWindow(dir, repo.env, cwds);
    try {
      const began = performance.now();
      const options = { cwd: repo.root, env: repo.env, stdio: "ignore" } as const;
      const starter = side === "panes" ? undefined : spawn(node, [PIROOM, "run", ticketsDir], options);
      await window.run((pane) => (starter ? [node, PIROOM] : [node, NEW_PI_CLI, `Build part ${parts[pane]}.`]));
      await until(() => firstAt.size === crowd.sessions, window);
      // A hang-up leaves the feature running.
      starter?.kill("SIGHUP");
      const link = starter && (await attach(repo.root, { env: repo.env }));
      link?.close();
      const pids = [...(await window.pids()), ...(link ? [link.greeting.pid] : [])];
      return await work({
        window,
        pids,
        startMs: Math.max(...firstAt.values()) - began,
        runDir: join(repo.root, ".git/piroom/runs/cart"),
        usage() {
          const all = [...new Set(pids.flatMap(family))].map(usage);
          const sum = (of: (one: (typeof all)[number]) => number) => all.reduce((total, one) => total + of(one), 0);
          return { cpuMs: sum((one) => one.cpuMs + one.childCpuMs), pssMb: sum((one) => one.pssMb) };
        },
      });
    } finally {
      await window.close();
    }
  });
}

export async function until(holds: () => boolean, window: Window): Promise<void> {
  for (const end = Date.now() + 90_000; !holds(); await sleep(50)) {
    if (Date.now() > end) throw new Error(`The sessions did not get there:\n${window.terminal.text()}`);
  }
}
