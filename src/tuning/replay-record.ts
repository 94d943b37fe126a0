// What tickets used and scored when they first ran, and so what running them again may cost.

import { addTokens, TOKEN_KINDS, totalTokens } from "../../state/amounts.ts";
import { noTokens, type Tokens } from "../../state/events.ts";
import { leadWriter } from "../../state/pipeline.ts";
import type { TaskId } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import { Feature } from "../flow/feature.ts";
import { findModel, modelFor, PLANNING_ROLE } from "../flow/model-choice.ts";
import { Conducts } from "../insight/conduct.ts";
import { FAILURE_EVENTS, type FailureGroup, Failures } from "../insight/failures.ts";
import { attemptOf, score } from "../insight/score.ts";
import { readEvents } from "../store/event-reader.ts";
import type { Cost, Lab } from "./replay-lab.ts";
import { runBefore, type Trial, wasResearched } from "./replay-run.ts";
import type { Subject } from "./replay-subjects.ts";

export interface Estimate extends Cost {
  models: string[];
}

/** The events of the subjects and of their features' planning. */
async function* eventsOf(subjects: readonly Subject[], types: NonNullable<Parameters<typeof readEvents>[1]>["types"]) {
  const tasks = new Set(subjects.flatMap(({ task, run }) => [task, run.id]));
  for (const dir of new Set(subjects.map(({ dir }) => dir))) {
    for await (const events of readEvents(dir, { types })) yield* events.filter(({ task_id }) => tasks.has(task_id));
  }
}

/** The tickets' own: a feature's last review speaks of all its tickets, held-out ones too. */
export async function recordedFailures(subjects: readonly Subject[]): Promise<FailureGroup[]> {
  const failures = new Failures();
  for await (const event of eventsOf(subjects, FAILURE_EVENTS)) {
    if (splitTask(event.task_id).ticket !== undefined) failures.add(event);
  }
  return failures.list();
}

export class Records {
  private readonly conducts = new Conducts();
  /** Of a feature's own tokens, only those of its research. */
  private readonly tokensByNode = new Map<TaskId, Map<string, Tokens>>();

  static async of(subjects: readonly Subject[]): Promise<Records> {
    const records = new Records();
    const researched = new Set<TaskId>();
    for await (const event of eventsOf(subjects, ["step.end", "rework", "stage", "decision.closed"])) {
      const { task_id: task, type, payload } = event;
      records.conducts.add(event);
      if (type === "stage" && payload.to === "grilling") researched.add(task);
      if (type === "step.end" && !researched.has(task)) records.count(task, payload.node, payload.tokens);
    }
    return records;
  }

  /** Without a person's rating, which no replay gets. */
  score({ run, ticket, task }: Subject): number {
    return score({ ...attemptOf(run, ticket, this.conducts.of(task)), rating: undefined }).total;
  }

  /** Each subject's recorded tokens, once in each trial, at the prices of the models that would now be used. Refuses an unknown model. */
  async estimate(lab: Lab, subjects: readonly Subject[], trials: readonly Trial[]): Promise<Estimate> {
    const models = new Map<string | undefined, Awaited<ReturnType<typeof findModel>>>();
    const total = { tokens: 0, usd: 0 };
    const uses = trials.flatMap((trial) => subjects.flatMap((subject) => this.uses(lab, subject, trial)));
    for (const { name, tokens } of uses) {
      const model = models.get(name) ?? (await findModel(lab, name));
      models.set(name, model);
      total.tokens += totalTokens(tokens);
      for (const kind of TOKEN_KINDS) total.usd += (tokens[kind] * model.cost[kind]) / 1e6;
    }
    return { ...total, models: [...new Set([...models.values()].map(({ name }) => name))] };
  }

  /** Tokens, by the name of the model that would use them. A role that has not run before is listed with none. */
  private uses(lab: Lab, subject: Subject, trial: Trial): { name?: string; tokens: Tokens }[] {
    const { task, ticket, run } = subject;
    const feature = new Feature(lab, subject.dir, runBefore(subject, trial));
    const nodes = lab.rules.nodes(ticket);
    const by = (id: string) => modelFor(feature, task, nodes.find((node) => node.id === id) ?? leadWriter(nodes)).model;
    const used = [...(this.tokensByNode.get(task) ?? [])];
    // Compactions, and steps that rotation has taken from the log.
    const unlogged = ticket.usage.tokens - used.reduce((sum, [, tokens]) => sum + totalTokens(tokens), 0);
    const research = trial.research && wasResearched(subject) ? [...(this.tokensByNode.get(run.id) ?? [])] : [];
    return [
      ...nodes.map(({ id }) => ({ name: by(id), tokens: noTokens() })),
      ...used.map(([id, tokens]) => ({ name: by(id), tokens })),
      { name: by(leadWriter(nodes).id), tokens: { ...noTokens(), input: Math.max(0, unlogged) } },
      ...research.map(([, tokens]) => ({ name: modelFor(feature, run.id, PLANNING_ROLE).model, tokens })),
    ];
  }

  private count(task: TaskId, node: string, tokens: Tokens): void {
    const nodes = this.tokensByNode.get(task) ?? new Map<string, Tokens>();
    const sum = nodes.get(node) ?? noTokens();
    addTokens(sum, tokens);
    this.tokensByNode.set(task, nodes.set(node, sum));
  }
}
