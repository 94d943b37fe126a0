// `piroom trace export`.
import { taskId } from "../../state/task.ts";
import { type TraceOptions, traceText } from "../insight/trace.ts";
import { storedTask } from "./stored-task.ts";
import { streamOut } from "./stream-out.ts";

export async function exportTrace(dir: string, options: TraceOptions): Promise<void> {
  const { folder, run, ticket } = storedTask(dir, options.task);
  const text = traceText(folder, run, { ...options, task: taskId(run.id, ticket?.id) });
  await streamOut(text, { json: options.format !== "timeline" });
}
