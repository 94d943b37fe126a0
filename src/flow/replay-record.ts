// What tickets used and scored when they first ran, and so what running them again may cost.
import { totalTokens } from "../../state/amounts.ts";
import { noTokens, type Tokens } from "../../state/events.ts";
import { leadWriter } from "../../state/pipeline.ts";
import type { TaskId } from "../../state/run.ts";
import { Conducts } from "../insight/conduct.ts";
import { FAILURE_EVENTS, type FailureGroup, Failures } from "../insight/failures.ts";
import { attemptOf, score } from "../insight/score.ts";
import { readEvents } from "../store/event-reader.ts";
import { Feature } from "./feature.ts";
import { modelFor } from "./packets.ts";
import type { Cost, Lab } from "./replay-lab.ts";
import { runBefore, type Trial } from "./replay-run.ts";
import type { Subject } from "./replay-subjects.ts";
import { findModel } from "./trust.ts";

const KINDS = ["input", "output", "cacheRead", "cacheWrite"] as const;

export interface Estimate extends Cost {
  models: string[];
}

async function* eventsOf(subjects: readonly Subject[], types: NonNullable<Parameters<typeof readEvents>[1]>["types"]) {
  const tasks = new Set(subjects.map(({ task }) => task));
  for (const dir of new Set(subjects.map(({ dir }) => dir))) {
    for await (const events of readEvents(dir, { types })) yield events.filter(({ task_id }) => tasks.has(task_id));
  }
}

export async function recordedFailures(subjects: readonly Subject[]): Promise<FailureGroup[]> {
  const failures = new Failures();
  for await (const events of eventsOf(subjects, FAILURE_EVENTS)) for (const event of events) failures.add(event);
  return failures.list();
}

export class Records {
  private readonly conducts = new Conducts();
  private readonly tokensByNode = new Map<TaskId, Map<string, Tokens>>();

  static async of(subjects: readonly Subject[]): Promise<Records> {
    const records = new Records();
    for await (const events of eventsOf(subjects, ["step.end", "rework", "stage", "decision.closed"])) {
      for (const event of events) {
        records.conducts.add(event);
        if (event.type === "step.end") records.count(event.task_id, event.payload.node, event.payload.tokens);
      }
    }
    return records;
  }

  /** Without a person's rating, which no replay gets. */
  score({ run, ticket, task }: Subject): number {
    return score({ ...attemptOf(run, ticket, this.conducts.of(task)), rating: undefined }).total;
  }

  /** Each subject's recorded tokens, once, at the prices of the models that would now be used. Refuses an unknown model. */
  async estimate(lab: Lab, subjects: readonly Subject[], trial: Trial): Promise<Estimate> {
    const models = new Map<string | undefined, Awaited<ReturnType<typeof findModel>>>();
    const total = { tokens: 0, usd: 0 };
    for (const subject of subjects) {
      const feature = new Feature(lab, subject.dir, runBefore(subject, trial));
      const nodes = lab.rules.nodes(subject.ticket);
      const used = this.tokensByNode.get(subject.task) ?? new Map<string, Tokens>();
      const logged = [...used.values()].reduce((sum, tokens) => sum + totalTokens(tokens), 0);
      // Compactions, and steps that rotation has taken from the log.
      const unlogged = { ...noTokens(), input: Math.max(0, subject.ticket.usage.tokens - logged) };
      for (const [id, tokens] of [
        ...nodes.map(({ id }) => [id, noTokens()] as const),
        ...used,
        ["", unlogged] as const,
      ]) {
        const { model: name } = modelFor(
          feature,
          subject.task,
          nodes.find((node) => node.id === id) ?? leadWriter(nodes),
        );
        const model = models.get(name) ?? (await findModel(lab, name));
        models.set(name, model);
        total.tokens += totalTokens(tokens);
        for (const kind of KINDS) total.usd += (tokens[kind] * model.cost[kind]) / 1e6;
      }
    }
    return { ...total, models: [...new Set([...models.values()].map(({ name }) => name))] };
  }

  private count(task: TaskId, node: string, tokens: Tokens): void {
    const nodes = this.tokensByNode.get(task) ?? new Map<string, Tokens>();
    const sum = nodes.get(node) ?? noTokens();
    for (const kind of KINDS) sum[kind] += tokens[kind];
    this.tokensByNode.set(task, nodes.set(node, sum));
  }
}
