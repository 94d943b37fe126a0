// For benchmarks: a scratch repository, a scripted model, the built room as a process of its own, and a client.
import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { type Script, type ScriptOptions, serveScript, writeAgentDir } from "../demo/model/server.ts";
import { attach, connect } from "../src/room/client.ts";
import { socketFolder } from "../src/room/socket.ts";
import type { RoomEvent } from "../state/events.ts";
import type { RoomView } from "../state/view.ts";
import { makeRepository, writeFiles } from "../test/support/repository.ts";
import { featureScript, PROJECT, type ticket, ticketFiles } from "../test/support/stories.ts";

export const PIROOM = join(import.meta.dirname, "../dist/piroom.cjs");

export interface RigOptions {
  /** In the words of test/support/stories.ts. They make the feature `cart`. */
  tickets?: ReturnType<typeof ticket>[];
  /** By default, the tickets' own replies and a reviewer that approves. */
  script?: Script;
  model?: ScriptOptions;
  /** Committed beside a project whose checks are shell scripts. */
  files?: Record<string, string>;
  settings?: object;
  /** Added to the environment of the room and of git. */
  env?: Record<string, string | undefined>;
}

/** Starts no room yet. `close` stops any that runs, and removes everything. */
export async function makeRig({ tickets = [], script, model, files, settings, env: more }: RigOptions = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "piroom-bench-")));
  const yaml = stringify({ verify: "sh check.sh", ...settings });
  const repo = makeRepository({ ...PROJECT, ".pi/piroom.yaml": yaml, ...files }, { dir });
  const { root, env } = repo;
  Object.assign(env, { PIROOM_PI: process.env.PIROOM_PI ?? "built-in" }, more);
  const ticketsDir = join(dir, "cart");
  writeFiles(ticketsDir, ticketFiles(tickets));
  const server = await serveScript(script ?? featureScript(tickets), { record: false, ...model });
  writeAgentDir(env.PI_CODING_AGENT_DIR ?? "", server.url, model);
  return {
    dir,
    repo,
    server,
    ticketsDir,
    /** Starts the room if none runs. */
    client: (wants?: Wants) => follow(root, env, wants),
    async close() {
      await (await attach(root, { env }))?.stop().catch(() => {});
      await server.close();
      for (const path of [socketFolder(join(root, ".git")), dir])
        rmSync(path, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export type Rig = Awaited<ReturnType<typeof makeRig>>;
export type Client = Awaited<ReturnType<typeof follow>>;
type Wants = { entries?: boolean; events?: boolean };

export async function withRig<Result>(options: RigOptions, work: (rig: Rig) => Promise<Result>): Promise<Result> {
  const rig = await makeRig(options);
  try {
    return await work(rig);
  } finally {
    await rig.close();
  }
}

async function follow(root: string, env: NodeJS.ProcessEnv, wants: Wants = { events: true }) {
  const link = await connect(root, { env });
  const waiters = new Set<() => void>();
  const events: RoomEvent[] = [];
  let latest: RoomView;
  await link.follow(wants, (update) => {
    latest = update.view;
    events.push(...update.events);
    for (const waiter of waiters) waiter();
  });
  /** Resolves with the first truthy answer, and rejects if the room goes first. */
  const until = <Found>(find: (view: RoomView) => Found) =>
    new Promise<NonNullable<Found>>((resolve, reject) => {
      const waiter = () => {
        const found = find(latest);
        if (!found) return;
        waiters.delete(waiter);
        resolve(found);
      };
      waiters.add(waiter);
      waiter();
      void link.closed.then(() => reject(new Error("The room stopped.")));
    });
  return {
    link,
    pid: link.greeting.pid,
    events,
    view: () => latest,
    until,
    /** Resolves when nothing more can move without a person. */
    idle: () => until((view) => view.busy.length === 0),
    /** Resolves when the feature is accepted. A figure from a run that ended any other way would be wrong. */
    async accepted(feature = "cart") {
      await until((view) => view.runs[feature]?.stage === "accepted" || view.busy.length === 0);
      const run = latest.runs[feature];
      if (run?.stage !== "accepted") throw new Error(`${feature} is stuck: ${JSON.stringify(run?.decisions)}`);
    },
  };
}

/** A process and all below it. Like `usage`, it needs Linux. */
export function family(pid: number): number[] {
  const threads = unlessGone(() => readdirSync(`/proc/${pid}/task`)) ?? [];
  const children = threads.flatMap((id) => proc(pid, `task/${id}/children`).match(/\d+/g) ?? []);
  return [pid, ...children.map(Number).flatMap(family)];
}

/** `cpuMs` is the process's own, and `childCpuMs` that of the children which it has waited for. */
export function usage(pid: number) {
  const stat = proc(pid, "stat")
    .replace(/^.*\) /s, "")
    .split(" ");
  const ms = (field: number) => (Number(stat[field] ?? 0) + Number(stat[field + 1] ?? 0)) * 10;
  return {
    cpuMs: ms(11),
    childCpuMs: ms(13),
    pssMb: Number(/^Pss:\s+(\d+)/m.exec(proc(pid, "smaps_rollup"))?.[1] ?? 0) / 1024,
    handles: unlessGone(() => readdirSync(`/proc/${pid}/fd`).length) ?? 0,
  };
}

const proc = (pid: number, file: string) => unlessGone(() => readFileSync(`/proc/${pid}/${file}`, "utf8")) ?? "";

function unlessGone<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (!["ENOENT", "ESRCH", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    return undefined;
  }
}
