// Finds a task among the stored runs of a repository, with no room.

import { join } from "node:path";
import { ticketNamed } from "../../state/move.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Run, Ticket } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import { readRuns, runNamed } from "../store/runs.ts";
import { locate } from "../workspace/locate.ts";
import { runsDir } from "../workspace/places.ts";

/** With no task named, the newest feature. `folder` is the run's. */
export function storedTask(dir: string, task: string | undefined): { folder: string; run: Run; ticket?: Ticket } {
  const folder = runsDir(locate(dir).commonDir);
  const stored = readRuns(folder);
  const named = task ?? stored.runs.at(-1)?.id;
  if (named === undefined) {
    throw new Refusal(
      stored.problems[0] ?? "This repository has no feature yet; start one with `piroom new` or `piroom import`.",
    );
  }
  const run = runNamed(folder, splitTask(named).feature, stored);
  return { folder: join(folder, run.id), run, ticket: ticketNamed(run, named) };
}
