// How good an attempt at a ticket was. Hard gates come first; no model's opinion is a term.
import { formatCount, formatDuration, formatTokens } from "../../state/amounts.ts";
import type { Gate } from "../../state/evidence.ts";
import type { Run, Ticket } from "../../state/run.ts";
import type { Conduct } from "./conduct.ts";

export const HARD_GATES = [
  "spec approved",
  "in scope",
  "named tests pass",
  "build passes",
  "no blocking finding",
] as const;
export type HardGate = (typeof HARD_GATES)[number];

export interface Attempt {
  gates: Record<HardGate, boolean>;
  /** The verify commands, and how many of them passed only when run again. */
  checks: { run: number; flaky: number };
  /** The gates that apply, and how many of them vouch for the final tree. */
  evidence: { wanted: number; held: number };
  reworks: number;
  needlessQuestions: number;
  blocks: number;
  tokens: number;
  ms: number;
  /** A person's, from 1 to 5. */
  rating?: number;
}

export interface Score {
  /** 0 when a hard gate failed, and otherwise from 1 to 100: so totals alone rank attempts rightly. */
  total: number;
  failed: HardGate[];
  /** None when a hard gate failed. */
  terms: { name: string; points: number; detail: string }[];
}

/** Takes up to `most` points, and half of that at `half`: more always costs more, but no one term drowns the rest. */
const cost = (amount: number, most: number, half: number) => 0 - (most * amount) / (amount + half);

export function score(attempt: Attempt): Score {
  const failed = HARD_GATES.filter((gate) => !attempt.gates[gate]);
  if (failed.length > 0) return { total: 0, failed, terms: [] };
  const { checks, evidence, reworks, needlessQuestions, blocks, tokens, ms, rating } = attempt;
  const term = (name: string, points: number, detail: string) => ({ name, points: hundredths(points), detail });
  const terms = [
    term(
      "correctness",
      60 - (20 * checks.flaky) / Math.max(1, checks.run),
      `${checks.run - checks.flaky} of ${formatCount(checks.run, "check")} passed without a rerun`,
    ),
    term(
      "evidence",
      (30 * evidence.held) / Math.max(1, evidence.wanted),
      `${evidence.held} of ${formatCount(evidence.wanted, "gate")} vouch for the final tree`,
    ),
    term("rework", cost(reworks, 15, 2), formatCount(reworks, "round")),
    term("questions", cost(needlessQuestions, 5, 2), `${needlessQuestions} needless`),
    term("tokens", cost(tokens, 10, 500_000), formatTokens(tokens)),
    term("time", cost(ms, 5, 900_000), formatDuration(ms)),
    term("recovery", cost(blocks, 10, 1), formatCount(blocks, "block")),
    ...(rating === undefined ? [] : [term("rating", (rating - 3) * 5, `${rating} of 5, by a person`)]),
  ];
  const sum = terms.reduce((total, { points }) => total + points, 0);
  return { total: Math.max(1, hundredths(sum)), failed, terms };
}

const hundredths = (points: number) => Math.round(points * 100) / 100 || 0;

/** A score as the search and the bandit take it, from 0 to 1. */
export const reward = ({ total }: Score) => total / 100;

export function attemptOf(run: Pick<Run, "specStatus">, ticket: Ticket, conduct?: Conduct): Attempt {
  const latest = (gate: Gate) =>
    ticket.evidence.findLast((evidence) => evidence.gate === gate && evidence.tree === ticket.proposal?.tree);
  const [scope, verify, review] = [latest("scope"), latest("verify"), latest("review")];
  const commands = verify?.commands ?? [];
  const namedPass = ticket.verify.every((named) =>
    commands.some(({ command, exit }) => command === named && exit === 0),
  );
  const onlyNamedFail = commands.length > 0 && commands.every((c) => c.exit === 0 || ticket.verify.includes(c.command));
  const wanted: Gate[] = ticket.noTests ? ["scope", "verify", "review"] : ["scope", "red", "verify", "review"];
  return {
    gates: {
      "spec approved": run.specStatus !== "draft",
      "in scope": scope?.ok === true,
      "named tests pass": verify?.ok === true || (verify !== undefined && namedPass),
      "build passes": verify?.ok === true || (onlyNamedFail && !namedPass),
      "no blocking finding": review?.ok === true && !review.findings?.some(({ severity }) => severity === "blocking"),
    },
    checks: { run: commands.length, flaky: commands.filter(({ flaky }) => flaky).length },
    evidence: { wanted: wanted.length, held: wanted.filter((gate) => latest(gate)?.ok).length },
    reworks: Math.max(conduct?.reworks ?? 0, ticket.rounds),
    needlessQuestions: conduct?.needlessQuestions ?? 0,
    blocks: conduct?.blocks ?? 0,
    tokens: ticket.usage.tokens,
    ms: ticket.usage.ms,
    rating: ticket.rating,
  };
}

/** Undefined for a ticket that no agent has worked on, or whose work is not over. */
export function scoreTicket(run: Run, ticket: Ticket, conduct?: Conduct): Score | undefined {
  const over = ["proposed", "merging", "accepted", "blocked", "dropped"].includes(ticket.stage);
  return over && ticket.usage.steps > 0 ? score(attemptOf(run, ticket, conduct)) : undefined;
}
