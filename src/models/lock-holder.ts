// Reads a lock file, and tells whether the process behind a lock or a place in line still lives.

import { execFile } from "node:child_process";
import { closeSync, fstatSync, openSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { at, countOf, parseJson, textOf } from "../../state/json-shape.ts";
import { codeOf } from "../../state/refusal.ts";

export interface Holder {
  /** Differs for every lock that is ever made at one path. */
  identity: string;
  writtenAt: number;
  pid?: number;
  /** Absent when another program wrote the lock. */
  claim?: string;
}

/** Undefined when the lock is free. */
export function readHolder(path: string): Holder | undefined {
  let file: number;
  try {
    file = openSync(path, "r");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
  try {
    const { ino, mtimeNs, mtimeMs } = fstatSync(file, { bigint: true });
    const text = readFileSync(file, "utf8").trim();
    const record = parseJson(text);
    const claim = /^[\w-]+$/.exec(textOf(at(record, "claim")))?.[0];
    const pid = countOf(Number(at(record, "pid") ?? /^\d+/.exec(text)?.[0]));
    return { identity: claim ?? `${ino}-${mtimeNs}`, writtenAt: Number(mtimeMs), pid, claim };
  } finally {
    closeSync(file);
  }
}

/**
 * Calls a claim's socket. A process that lives keeps the call open until it has news, and the kernel closes it when
 * the process dies, so `onChange` needs no poll and a reused PID fools nobody. "unknown": there is no such socket.
 */
export function callClaim(path: string, signal: AbortSignal, onChange: () => void) {
  return new Promise<"alive" | "dead" | "unknown">((resolve) => {
    const socket = connect(path, () => {
      socket.once("close", onChange).resume();
      resolve("alive");
    });
    socket.on("error", (error) => resolve(codeOf(error) === "ECONNREFUSED" ? "dead" : "unknown"));
    socket.once("close", () => resolve("unknown"));
    if (signal.aborted) socket.destroy();
    else signal.addEventListener("abort", () => socket.destroy(), { once: true });
  });
}

/** Time for another program to fill the file that it has just made, and the error of `ps`'s whole seconds. */
const SLACK_MS = 2000;

/** For a holder with no socket: its PID must be running, and must have been when the lock was written. */
export async function pidHolds({ pid, writtenAt }: Holder): Promise<boolean> {
  if (pid === undefined) return Math.abs(Date.now() - writtenAt) < SLACK_MS;
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (codeOf(error) !== "EPERM") return false;
  }
  const askedAt = Date.now();
  const listed = await new Promise<string>((resolve) =>
    execFile("ps", ["-o", "stat=", "-o", "etime=", "-p", String(pid)], (_error, stdout) => resolve(stdout)),
  );
  const [, state, days = 0, hours = 0, minutes, seconds] =
    /(\S+)\s+(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)/.exec(listed) ?? [];
  if (state === undefined) return true;
  const age = ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds);
  return !state.startsWith("Z") && askedAt - age * 1000 < writtenAt + SLACK_MS;
}
