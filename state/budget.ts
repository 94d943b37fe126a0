// Budgets: what a task or a feature may use before a person is asked.
import { formatCount, formatDuration, formatUsd } from "./amounts.ts";
import { log, type Move, raise, workOf } from "./move.ts";
import type { Run, TaskId, Usage } from "./run.ts";
import type { Limits, Settings } from "./settings.ts";

const DEFAULT_TICKET_STEPS = 200;

export function addUsage(total: Usage, more: Usage): void {
  total.steps += more.steps;
  total.tokens += more.tokens;
  total.usd += more.usd;
  total.ms += more.ms;
}

/** Planning, every ticket, and the last review. */
export function featureUsage(run: Run): Usage {
  const total = { ...run.usage };
  for (const ticket of run.tickets) addUsage(total, ticket.usage);
  return total;
}

function limitReached(used: Usage, from: Usage | undefined, limits: Limits): string | undefined {
  const over = (key: keyof Usage, limit?: number) => limit !== undefined && used[key] - (from?.[key] ?? 0) >= limit;
  if (over("steps", limits.steps)) return formatCount(limits.steps ?? 0, "step");
  if (over("tokens", limits.tokens)) return `${limits.tokens?.toLocaleString("en")} tokens`;
  if (over("usd", limits.usd)) return formatUsd(limits.usd ?? 0);
  if (over("ms", limits.time)) return formatDuration(limits.time ?? 0);
  return undefined;
}

/** The budget that a task has used up, if any. */
export function budgetReached(run: Run, task: TaskId, budget: Settings["budget"]) {
  const work = workOf(run, task);
  const own = limitReached(work.usage, work.budgetFrom, { steps: DEFAULT_TICKET_STEPS, ...budget.ticket });
  if (own) return { scope: "ticket", limit: own } as const;
  if (Object.keys(budget.feature).length === 0) return undefined;
  const shared = limitReached(featureUsage(run), run.featureBudgetFrom, budget.feature);
  return shared ? ({ scope: "feature", limit: shared } as const) : undefined;
}

export function askForBudget(move: Move, task: TaskId, reached: { scope: "ticket" | "feature"; limit: string }): void {
  const [cause, owner] =
    reached.scope === "feature" ? (["feature-budget", move.run.id] as const) : (["budget", task] as const);
  if (move.run.decisions.some((decision) => decision.cause === cause && decision.task === owner)) return;
  log(move, task, { type: "budget.reached", payload: reached });
  raise(move, {
    cause,
    task: owner,
    title: `${owner} has used its budget of ${reached.limit}`,
    body: `Its work is kept at a checkpoint. The limits are under budget.${reached.scope} in .pi/piroom.yaml.`,
    approve: "allow as much again",
    reject: "leave it paused",
  });
}
