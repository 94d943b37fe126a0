// A large run is not written whole at each change. Its file then names a log, to which the changes are added.
import { readFileSync } from "node:fs";
import { applyDelta, type Delta } from "../../state/delta.ts";
import type { Run } from "../../state/run.ts";

export type RunFile = Run & { changes?: string };

export const changesFile = (file: string, id: string) => `${file}.${id}.changes`;

/** The run that `file` holds, with its log. A last line with no end was never stored; any other fault throws. */
export function withChanges(file: string, read: RunFile): Run {
  if (read.changes === undefined) return read;
  const { changes, ...run } = read;
  let log: string;
  try {
    log = readFileSync(changesFile(file, changes), "utf8");
  } catch (error) {
    // The room may have written the run whole in between, and removed that log.
    const newer: RunFile = JSON.parse(readFileSync(file, "utf8"));
    if (newer.changes === changes) throw error;
    return withChanges(file, newer);
  }
  const deltas: Delta[] = log
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  return deltas.reduce<Run>(applyDelta, run);
}
