// `piroom report`.
import { join } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import { taskId } from "../../state/task.ts";
import { FAILURE_EVENTS, type FailureGroup, Failures } from "../insight/failures.ts";
import { readReport } from "../insight/read-report.ts";
import { failuresMarkdown, reportMarkdown } from "../insight/report-markdown.ts";
import { failuresText, reportText } from "../insight/report-text.ts";
import { readEvents } from "../store/event-reader.ts";
import { readRuns } from "../store/runs.ts";
import { sanitize } from "../terminal/sanitize.ts";
import { locate } from "../workspace/locate.ts";
import { runsDir } from "../workspace/places.ts";
import { storedTask } from "./stored-task.ts";
import { streamOut } from "./stream-out.ts";

export interface ReportOptions {
  json?: boolean;
  markdown?: boolean;
  failures?: boolean;
}

/** With no task named: the newest feature or, for failures, every one. */
export async function report(dir: string, task: string | undefined, options: ReportOptions): Promise<void> {
  const { json, markdown, failures } = options;
  if (json && markdown) throw new Refusal("--json and --markdown are two forms of the report; choose one.");
  const print = <Data>(data: Data, asMarkdown: (data: Data) => string, asText: (data: Data) => string) =>
    streamOut([json ? `${JSON.stringify(data, null, 2)}\n` : markdown ? asMarkdown(data) : asText(data)], { json });
  if (failures) return print(await readFailures(dir, task), failuresMarkdown, failuresText);
  const { folder, run, ticket } = storedTask(dir, task);
  const columns = Math.min(process.stdout.columns || 100, 160);
  return print(await readReport(folder, run, ticket), reportMarkdown, (data) => reportText(data, columns));
}

async function readFailures(dir: string, task: string | undefined): Promise<FailureGroup[]> {
  const failures = new Failures();
  for (const { folder, only } of logsOf(dir, task)) {
    for await (const events of readEvents(folder, { task: only, types: FAILURE_EVENTS })) {
      for (const event of events) failures.add(event);
    }
  }
  return failures.list();
}

function logsOf(dir: string, task: string | undefined): { folder: string; only?: string }[] {
  if (task !== undefined) {
    const { folder, run, ticket } = storedTask(dir, task);
    return [{ folder, only: ticket && taskId(run.id, ticket.id) }];
  }
  const stored = runsDir(locate(dir).commonDir);
  const { runs, problems } = readRuns(stored);
  for (const problem of problems) console.error(`Left out: ${sanitize(problem)}`);
  return runs.map(({ id }) => ({ folder: join(stored, id) }));
}
