// Chooses among approved variants by a ticket's features, and learns from the scores of finished tickets.
import { join } from "node:path";
import type { Payloads } from "../../state/events.ts";
import type { Run, TicketFields } from "../../state/run.ts";
import type { Settings } from "../../state/settings.ts";
import { taskId } from "../../state/task.ts";
import { CURRENT } from "../../state/tunables.ts";
import { readConducts } from "./conduct.ts";
import { reward, scoreTicket } from "./score.ts";

/** What other kinds of ticket have shown of a variant counts as at most this many tickets of this kind. */
const BORROWED = 100;
/** How fast the chance of a variant falls with its distance from the best. */
const GREED = 30;

/** The kind of a ticket, from what is known before it starts. There are few kinds, so that each is seen often. */
export function ticketContext(ticket: Pick<TicketFields, "blockers" | "ownership" | "noTests">): string {
  const broad = ticket.ownership.length === 0 || ticket.ownership.length > 3;
  return [
    ticket.blockers.length > 0 ? "dependent" : "independent",
    broad ? "broad" : "narrow",
    ticket.noTests ? "untested" : "tested",
  ].join(" ");
}

interface Results {
  tickets: number;
  reward: number;
}
const NONE: Results = { tickets: 0, reward: 0 };

export class Bandit {
  private readonly overall = new Map<string, Results>();
  private readonly byContext = new Map<string, Map<string, Results>>();

  /** `reward` is from 0 to 1. */
  learn(context: string, variant: string, reward: number): void {
    const own = this.byContext.get(context) ?? new Map<string, Results>();
    this.byContext.set(context, own);
    for (const table of [this.overall, own]) {
      const before = table.get(variant) ?? NONE;
      table.set(variant, { tickets: before.tickets + 1, reward: before.reward + reward });
    }
  }

  /**
   * The payload of a `variant.chosen` event; undefined while the bandit is off or has no choice. It weighs by inverse
   * gap, so every variant keeps a chance and that chance is known exactly, as an outside trainer needs it.
   */
  choose(settings: Settings["bandit"], context: string, random = Math.random): Payloads["variant.chosen"] | undefined {
    const names = [CURRENT, ...Object.keys(settings.variants)];
    if (!settings.enabled || names.length < 2) return undefined;
    const hopes = names.map((name) => this.hope(context, name));
    const best = Math.max(...hopes);
    const seen = names.reduce((sum, name) => sum + (this.overall.get(name) ?? NONE).tickets, 0);
    const chances = hopes.map((hope) => 1 / (names.length + GREED * Math.sqrt(seen) * (best - hope)));
    const spare = (1 - chances.reduce((sum, chance) => sum + chance, 0)) / hopes.filter((h) => h === best).length;
    const choices = names.map((variant, index) => {
      return { variant, probability: (chances[index] ?? 0) + (hopes[index] === best ? spare : 0), context };
    });
    let draw = random();
    for (const choice of choices) {
      draw -= choice.probability;
      if (draw < 0) return choice;
    }
    return choices.at(-1);
  }

  /** A variant's mean reward for this kind of ticket, raised by how little is known of it. */
  private hope(context: string, variant: string): number {
    const own = this.byContext.get(context)?.get(variant) ?? NONE;
    const all = this.overall.get(variant) ?? NONE;
    const weight = Math.min(1, BORROWED / Math.max(1, all.tickets - own.tickets));
    const tickets = own.tickets + weight * (all.tickets - own.tickets) + 1;
    const reward = own.reward + weight * (all.reward - own.reward) + 0.5;
    return reward / tickets + 1 / Math.sqrt(tickets);
  }
}

/** A bandit that has learnt from every finished ticket that a bandit chose for. */
export async function banditFrom(runsDir: string, runs: readonly Run[]): Promise<Bandit> {
  const bandit = new Bandit();
  for (const run of runs.filter(({ tickets }) => tickets.some(({ variant }) => variant !== undefined))) {
    const conducts = await readConducts(join(runsDir, run.id));
    for (const ticket of run.tickets) {
      const score = scoreTicket(run, ticket, conducts.of(taskId(run.id, ticket.id)));
      if (score && ticket.variant !== undefined) bandit.learn(ticketContext(ticket), ticket.variant, reward(score));
    }
  }
  return bandit;
}
