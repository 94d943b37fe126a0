// Finds a task among the stored runs of a repository, with no room.
import { join } from "node:path";
import { ticketOf } from "../../state/move.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Run, Ticket } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import { noSuchFeature, readRuns } from "../store/runs.ts";
import { locate } from "../workspace/locate.ts";
import { runsDir } from "../workspace/places.ts";

/** With no task named, the newest feature. `folder` is the run's. */
export function storedTask(dir: string, task: string | undefined): { folder: string; run: Run; ticket?: Ticket } {
  const stored = runsDir(locate(dir).commonDir);
  const { runs, problems } = readRuns(stored);
  const { feature, ticket } = splitTask(task ?? runs.at(-1)?.id ?? "");
  const run = runs.find(({ id }) => id === feature);
  if (run) return { folder: join(stored, run.id), run, ticket: ticket === undefined ? ticket : ticketOf(run, ticket) };
  const problem = problems.find((text) => text.includes(join(stored, feature, "/")));
  if (problem) throw new Refusal(problem);
  if (task === undefined)
    throw new Refusal("This repository has no feature yet; start one with `piroom new` or `piroom import`.");
  throw noSuchFeature(
    feature,
    runs.map(({ id }) => id),
  );
}
