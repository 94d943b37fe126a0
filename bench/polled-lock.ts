// The baseline for the model lock: a lock file, first come first served, that waiters look at every 250 ms.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 250;

/** Resolves with the release. The oldest file in `dir` holds the lock. */
export async function takePolled(dir: string): Promise<() => void> {
  const name = `${String(process.hrtime.bigint()).padStart(24, "0")}-${process.pid}`;
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, name), "", { flag: "wx" });
  while (readdirSync(dir).sort()[0] !== name) await sleep(POLL_MS);
  return () => rmSync(join(dir, name));
}
