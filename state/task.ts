// Task ids: `cart` is a feature's planning, `cart/03` one of its tickets.
import type { TaskId } from "./run.ts";

export function taskId(feature: string, ticket?: string): TaskId {
  return ticket === undefined ? feature : `${feature}/${ticket}`;
}

export function splitTask(task: TaskId): { feature: string; ticket: string | undefined } {
  const slash = task.indexOf("/");
  return slash < 0
    ? { feature: task, ticket: undefined }
    : { feature: task.slice(0, slash), ticket: task.slice(slash + 1) };
}
