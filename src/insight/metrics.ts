// The fold from one feature's events to its telemetry. The screen and every report use this one.
import type { RoomEvent } from "../../state/events.ts";
import type { TaskId } from "../../state/run.ts";
import type { Telemetry, TimeKind } from "../../state/telemetry.ts";
import { ContextForecast } from "./context-forecast.ts";
import { Tally } from "./tally.ts";
import { TimeLanes } from "./time-lanes.ts";

interface Scope {
  tally: Tally;
  /** Of the session that took the latest step. */
  forecast?: ContextForecast;
}

interface TaskScope extends Scope {
  /** By node. */
  models: Map<string, string>;
  forecasts: Map<string, ContextForecast>;
  /** The models that last took a step, and last changed a file. */
  latest?: string;
  writer?: string;
}

export class Metrics {
  private readonly total: Scope = { tally: new Tally() };
  private readonly tasks = new Map<TaskId, TaskScope>();
  private readonly models = new Map<string, Scope>();
  private readonly lanes = new TimeLanes();
  private readonly openDecisions = new Map<string, RoomEvent>();

  add(event: RoomEvent): void {
    const task = this.taskOf(event.task_id);
    const model = modelBehind(event, task);
    const scopes = model === undefined ? [this.total, task] : [this.total, task, this.modelOf(model)];
    for (const { tally } of scopes) tally.add(event);
    this.lanes.reach(event.ts);
    const spend = (kind: TimeKind, ms: number, from = event.ts - ms) => {
      const counted = this.lanes.count(event.task_id, kind, from, from + ms);
      for (const { tally } of scopes) tally.time[kind] += counted;
    };
    switch (event.type) {
      case "session.start":
        task.forecasts.delete(event.payload.node);
        break;
      case "step.end": {
        const { node, ms, queueMs, modelMs, context } = event.payload;
        spend("queue", queueMs, event.ts - ms);
        spend("model", modelMs, event.ts - ms + queueMs);
        const forecast = task.forecasts.get(node) ?? new ContextForecast();
        task.forecasts.set(node, forecast);
        forecast.add(context);
        for (const scope of scopes) scope.forecast = forecast;
        break;
      }
      case "tool.result":
      case "tool.timeout":
        // A call that is stopped as it waits for a person ends before its decision does.
        for (const { task_id, ts } of this.openDecisions.values()) {
          if (task_id === event.task_id && ts >= event.ts - event.payload.ms) spend("person", event.ts - ts);
        }
        spend("tools", event.payload.ms);
        break;
      case "gate":
      case "setup":
        spend("gates", event.payload.ms);
        break;
      case "decision.raised":
        this.openDecisions.set(event.payload.id, event);
        break;
      case "decision.closed":
        this.openDecisions.delete(event.payload.id);
        if (event.payload.by !== "auto") spend("person", event.payload.ms);
        break;
    }
  }

  telemetry(feature: string): Telemetry {
    const figures = ({ tally, forecast }: Scope) => tally.figures(forecast?.stepsLeft());
    const each = (scopes: Map<string, Scope>) => Object.fromEntries([...scopes].map(([key, s]) => [key, figures(s)]));
    const waiting = new Map([...this.openDecisions.values()].reverse().map(({ task_id, ts }) => [task_id, ts]));
    const [total, tasks] = [figures(this.total), each(this.tasks)];
    for (const [task, since] of waiting) {
      const ms = this.lanes.idleSince(task, since);
      for (const scope of [total, tasks[task]]) if (scope) scope.time.person += ms;
    }
    return { feature, total, tasks, models: each(this.models), timeline: this.lanes.timeline(waiting) };
  }

  private taskOf(id: TaskId): TaskScope {
    const task = this.tasks.get(id) ?? { tally: new Tally(), models: new Map(), forecasts: new Map() };
    this.tasks.set(id, task);
    return task;
  }

  private modelOf(name: string): Scope {
    const model = this.models.get(name) ?? { tally: new Tally() };
    this.models.set(name, model);
    return model;
  }
}

/** The model that an event counts for. Checks, conflicts and rework count for the one whose work they judge. */
function modelBehind(event: RoomEvent, task: TaskScope): string | undefined {
  switch (event.type) {
    case "step.begin":
    case "step.end":
      task.models.set(event.payload.node, event.payload.model);
      task.latest = event.payload.model;
      return task.latest;
    case "tool.result":
    case "tool.timeout":
    case "compaction":
      return task.models.get(event.payload.node);
    case "retry":
    case "error":
      return task.latest;
    case "file.change":
      task.writer = task.latest;
      return task.writer;
    case "gate":
    case "file.conflict":
    case "rework":
      return task.writer ?? task.latest;
    default:
      return undefined;
  }
}
