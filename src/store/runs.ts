// Reads stored runs. It needs no room and writes nothing.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../../state/refusal.ts";
import { FEATURE_STAGES, RUN_FORMAT, type Run, type Work } from "../../state/run.ts";
import { withChanges } from "./run-changes.ts";

export const RUN_FILE = "run.json";
export const RUN_COPY = "run.copy.json";

export interface StoredRuns {
  runs: Run[];
  /** Features whose run.json is damaged, and was read from its last good copy. */
  recovered: string[];
  problems: string[];
}

/**
 * Every feature in the runs folder, oldest first. One that cannot be read is a problem, and hides no other.
 * With `brief`, an accepted feature comes without its tickets, which are most of what is stored.
 */
export function readRuns(runsDir: string, { brief = false } = {}): StoredRuns {
  const found: StoredRuns = { runs: [], recovered: [], problems: [] };
  for (const name of existsSync(runsDir) ? readdirSync(runsDir) : []) {
    const file = join(runsDir, name, RUN_FILE);
    try {
      found.runs.push(parseRun(file, brief));
    } catch (error) {
      const copy = join(runsDir, name, RUN_COPY);
      if (error instanceof Refusal) found.problems.push(error.message);
      else if (existsSync(file) || existsSync(copy)) recover(found, file, copy, messageOf(error));
    }
  }
  found.runs.sort((a, b) => a.createdAt - b.createdAt);
  return found;
}

function recover(found: StoredRuns, file: string, copy: string, cause: string): void {
  try {
    const run = parseRun(copy);
    found.runs.push(run);
    found.recovered.push(run.id);
  } catch {
    found.problems.push(
      `${file} is damaged (${cause}), and so is its copy. It was left as it is: mend it or restore it from a backup. The feature's work is still on its piroom/ branches.`,
    );
  }
}

/** The store puts all but the tickets on the first line. */
function headOf(bytes: Buffer): Run | undefined {
  const line = bytes.toString("utf8", 0, bytes.indexOf("\n"));
  const whole = line.endsWith(',"tickets":[') && bytes.toString("utf8", bytes.length - 4) === "\n]}\n";
  return whole ? JSON.parse(`${line}]}`) : undefined;
}

const isWork = (work: Work) => Array.isArray(work.evidence) && Array.isArray(work.replies) && work.nodes && work.usage;

// Only piroom writes this file, so a look at its outline tells damage; a schema would double the time of `status`.
function parseRun(file: string, brief = false): Run {
  const bytes = readFileSync(file);
  const head = brief ? headOf(bytes) : undefined;
  const run: Run = head?.stage === "accepted" ? head : withChanges(file, JSON.parse(bytes.toString()));
  if (run.version > RUN_FORMAT) {
    throw new Refusal(
      `${file} has format ${run.version}, from a newer piroom; this one reads format ${RUN_FORMAT}. Upgrade piroom to open it.`,
    );
  }
  const whole =
    run.version === RUN_FORMAT &&
    FEATURE_STAGES.includes(run.stage) &&
    [run.id, run.head, run.base?.commit].every((field) => typeof field === "string") &&
    Array.isArray(run.decisions) &&
    Array.isArray(run.tickets) &&
    [run, ...run.tickets].every(isWork);
  if (!whole) throw new Error("fields are missing");
  return run;
}

/** Why `name` is not among the `known` features: its run cannot be read, as one of `problems` says, or there is none. */
export function noSuchFeature(
  runsDir: string,
  name: string,
  known: readonly string[],
  problems: readonly string[],
): Refusal {
  const problem = problems.find((text) => text.startsWith(join(runsDir, name, "/")));
  if (problem) return new Refusal(problem);
  const hint =
    known.length > 0 ? `it has ${known.slice(-10).join(", ")}` : "start one with `piroom new` or `piroom import`";
  return new Refusal(`There is no feature "${name}" in this repository (${hint}).`);
}

export function runNamed(runsDir: string, name: string, { runs, problems }: StoredRuns): Run {
  const run = runs.find(({ id }) => id === name);
  if (run) return run;
  throw noSuchFeature(
    runsDir,
    name,
    runs.map(({ id }) => id),
    problems,
  );
}
