// Finds and ends the processes that piroom started, by a mark in their environment.
// A mark is inherited through `&`, `nohup` and `setsid`, and unlike a PID it is never reused.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";

export interface Row {
  pid: number;
  parent: number;
  group: number;
  /** Unknown where there is no /proc. */
  session?: number;
  /** With the PID, this names one process for good. */
  started: string;
  /** Its `NAME=value` pairs, in one text. */
  environment(): string;
}

const GRACE_MS = 500;
const GIVE_UP_MS = 5000;

let mark: string | undefined;

/** The name of a variable that all that this process starts has, and nothing else. */
export function ownMark(): string {
  mark ??= `PIROOM_MARK_${randomBytes(8).toString("hex")}`;
  return mark;
}

function readProc(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    // It has ended, or is another user's.
    return "";
  }
}

function rowFromProc(pid: number): Row[] {
  const stat = readProc(pid, "stat");
  const [state, parent, group, session, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!state || state === "Z") return [];
  const ids = { pid, parent: Number(parent), group: Number(group), session: Number(session) };
  return [{ ...ids, started: rest[15] ?? "", environment: () => readProc(pid, "environ") }];
}

/** For systems with no /proc. */
export async function rowsFromPs(): Promise<Row[]> {
  const columns = ["pid", "ppid", "pgid", "state", "lstart", "command"].flatMap((name) => ["-o", `${name}=`]);
  const o = { maxBuffer: 2 ** 28, env: { LC_ALL: "C", TZ: "UTC", PATH: "/bin:/usr/bin" } };
  const { stdout } = await promisify(execFile)("ps", ["axeww", ...columns], o);
  return [...stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(\w+ +\w+ +\d+ [\d:]+ \d+) (.*)$/gm)].map(
    ([, pid, parent, group, started = "", rest = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      started,
      environment: () => rest,
    }),
  );
}

async function rows(): Promise<Row[]> {
  if (process.platform !== "linux") return rowsFromPs();
  return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? rowFromProc(Number(name)) : []));
}

/** Names a live process in a way that a later one with its PID does not share. */
export async function identify(pid: number): Promise<string | undefined> {
  const row = (process.platform === "linux" ? rowFromProc(pid) : await rows()).find((row) => row.pid === pid);
  return row && `${pid} ${row.started} ${readProc("sys/kernel/random", "boot_id").trim()}`;
}

/** The marked processes and, since a program may clear its environment, their descendants and `kin`. */
function family(all: Row[], text: string, kin: "group" | "session", known: Set<string>): Row[] {
  const self = all.find(({ pid }) => pid === process.pid);
  const circle = (row: Row) => row[kin] ?? row.group;
  // All that piroom starts is in a session of its own, and so never in this process's.
  const others = all.filter((row) => row.pid > 1 && (!self || circle(row) !== circle(self)));
  const found = new Set(
    others.filter((row) => known.has(`${row.pid} ${row.started}`) || row.environment().includes(text)),
  );
  for (const member of found) {
    for (const row of others) {
      if (row.parent === member.pid || (circle(row) > 1 && circle(row) === circle(member))) found.add(row);
    }
  }
  return [...found];
}

/** Asks the processes whose environment holds `text` to end, then makes them. Gives how many there were. */
export async function endMarked(text: string, kin: "group" | "session"): Promise<number> {
  const known = new Set<string>();
  const began = Date.now();
  // There is no event for the end of a process that is not one's own child.
  for (let wait = 4; Date.now() - began < GIVE_UP_MS; wait = Math.min(wait * 2, 100)) {
    const alive = family(await rows(), text, kin, known);
    if (alive.length === 0) break;
    for (const { pid, started } of alive) {
      if (Date.now() - began > GRACE_MS) signal(pid, "SIGKILL");
      else if (!known.has(`${pid} ${started}`)) signal(pid, "SIGTERM");
      known.add(`${pid} ${started}`);
    }
    await pause(wait);
  }
  return known.size;
}

/** Says whether the process was there. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
