// Pausing and resuming. A feature's pause covers all of its tasks.
import { type Move, ticketOf } from "./move.ts";
import type { TaskId } from "./run.ts";
import { isSettled } from "./stages.ts";
import { splitTask } from "./task.ts";

/** Resuming a feature resumes all of it. Resuming one ticket of a paused feature leaves the others paused. */
export function resumeTask({ run }: Move, task: TaskId): void {
  const id = splitTask(task).ticket;
  if (id === undefined || run.paused) {
    for (const ticket of run.tickets) {
      const paused = id !== undefined && !isSettled(ticket);
      if (paused !== Boolean(ticket.paused)) ticket.paused = paused || undefined;
    }
  }
  if (id !== undefined) ticketOf(run, id).paused = undefined;
  run.paused = undefined;
}
