// `piroom trace export`.
import { Refusal } from "../../state/refusal.ts";
import { taskId } from "../../state/task.ts";
import { type TraceOptions, traceText } from "../insight/trace.ts";
import { storedTask } from "./stored-task.ts";
import { streamOut } from "./stream-out.ts";

export type ExportOptions = Omit<TraceOptions, "format"> & { format?: string; json?: boolean };

export async function exportTrace(dir: string, options: ExportOptions): Promise<void> {
  const { json, format = json ? "jsonl" : "timeline" } = options;
  if (json && format === "timeline")
    throw new Refusal("A timeline is text. Leave out --json, or choose another --format.");
  const { folder, run, ticket } = storedTask(dir, options.task);
  const text = traceText(folder, run, { ...options, format, task: taskId(run.id, ticket?.id) });
  await streamOut(text, { json: format !== "timeline" });
}
