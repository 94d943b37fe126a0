// What only the events tell of how each task went, for its score.
import type { RoomEvent } from "../../state/events.ts";
import type { TaskId } from "../../state/run.ts";
import { readEvents } from "../store/event-reader.ts";

export interface Conduct {
  /** All of them: a ticket's own count starts again when a person gives it more rounds. */
  reworks: number;
  /** Questions that told the agent nothing: the person took what it recommended, or declined to answer. */
  needlessQuestions: number;
  blocks: number;
}

export class Conducts {
  private readonly tasks = new Map<TaskId, Conduct>();

  add({ task_id, type, payload }: RoomEvent): void {
    if (type === "rework") this.of(task_id).reworks++;
    else if (type === "stage" && payload.to === "blocked") this.of(task_id).blocks++;
    else if (type === "decision.closed" && payload.cause === "question" && payload.by === "person") {
      if (payload.verb === "approve" || payload.verb === "reject") this.of(task_id).needlessQuestions++;
    }
  }

  of(task: TaskId): Conduct {
    const conduct = this.tasks.get(task) ?? { reworks: 0, needlessQuestions: 0, blocks: 0 };
    this.tasks.set(task, conduct);
    return conduct;
  }
}

export async function readConducts(dir: string): Promise<Conducts> {
  const conducts = new Conducts();
  for await (const events of readEvents(dir, { types: ["rework", "stage", "decision.closed"] })) {
    for (const event of events) conducts.add(event);
  }
  return conducts;
}
