// Hands out ranges of TCP ports, so that tickets which each start a server do not meet, even across rooms.

import { mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { codeOf, Refusal } from "../../state/refusal.ts";
import { socketsDir } from "./places.ts";
import { signal } from "./process-table.ts";
import { fileNameFor, namesIn } from "./small-files.ts";

/** Below the ports that systems hand out by themselves. */
const FIRST = 14_000;
const SIZE = 10;
const RANGES = 800;

export interface Ports {
  first: number;
  last: number;
  free(): void;
}

const claimsDir = () => join(socketsDir(), "ports");

/** An owner gets the same range each time while it is free, so an address in its transcript stays true after a restart. */
export function claimPorts(owner: string): Ports {
  const dir = claimsDir();
  mkdirSync(dir, { recursive: true });
  const preferred = Number.parseInt(fileNameFor(owner), 16);
  for (let step = 0; step < RANGES; step++) {
    const first = FIRST + ((preferred + step) % RANGES) * SIZE;
    const claim = join(dir, String(first));
    dropIfStale(claim);
    try {
      // A link is made whole or not at all, and fails if there is one.
      symlinkSync(String(process.pid), claim);
      return { first, last: first + SIZE - 1, free: () => rmSync(claim, { force: true }) };
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }
  throw new Refusal(`All ${RANGES} port ranges are in use. Lower \`jobs\`, or stop another room.`);
}

export function freeStalePorts(): void {
  const dir = claimsDir();
  for (const name of namesIn(dir)) dropIfStale(join(dir, name));
}

function dropIfStale(claim: string): void {
  try {
    if (!signal(Number(readlinkSync(claim)), 0)) rmSync(claim, { force: true });
  } catch {
    // There is no such claim.
  }
}
