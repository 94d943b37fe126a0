// Finds the best variant by successive halving, and then tests it against the current settings on other tickets.
import pLimit from "p-limit";
import { formatCount } from "../../state/amounts.ts";
import type { TaskId } from "../../state/run.ts";
import type { Variant } from "../../state/tunables.ts";
import { digest } from "../store/digest.ts";
import type { Candidate } from "./candidates.ts";
import { formatPoints, type Interval, interval, mean } from "./interval.ts";

const CONFIRMING_SHARE = 1 / 3;
/** With less than this, no gain is claimed, however the trials fall. */
const FEWEST_PAIRS = 20;
const FEWEST_HELD_OUT = 3;
/** A point of score. Less is not worth a change of settings. */
const SMALLEST_GAIN = 0.01;

export const FEWEST_TRIALS = Math.ceil((2 * FEWEST_PAIRS) / CONFIRMING_SHARE);
export const FEWEST_TICKETS = 2 * FEWEST_HELD_OUT;

export interface Search {
  candidates: readonly Candidate[];
  tickets: readonly TaskId[];
  /** The most trials to run, confirmation included. */
  trials: number;
  /** Gives a reward from 0 to 1, or undefined to end the search: the money has run out. */
  trial(variant: Variant, ticket: TaskId): Promise<number | undefined>;
  /** What stands for the current settings against the winner. By default, `{}`. */
  rival?(winner: Variant): Variant;
  /** Decides which tickets are held out, and ties. */
  seed?: number;
  /** Trials at once. */
  jobs?: number;
}

export interface Standing extends Candidate {
  trials: number;
  mean: number;
}

export interface SearchResult {
  verdict: "gain" | "no gain" | "not enough evidence";
  /** A sentence for a person, with the verdict in it. */
  message: string;
  /** Who led the search. Only a verdict of "gain" speaks for adopting it. */
  winner?: Candidate;
  /** In reward, over the current settings, on the held-out tickets. */
  gain?: Interval;
  /** Best first. These means chose the winner, so they flatter it. */
  standings: Standing[];
  heldOut: TaskId[];
  trials: number;
}

function shuffled<Item>(items: readonly Item[], name: (item: Item) => string, seed: number): Item[] {
  const keyed = items.map((item) => ({ item, key: digest(`${seed} ${name(item)}`) }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ item }) => item);
}

/** A model that proposes variants may see traces of the `searched` tickets only. */
export function splitTickets(tickets: readonly TaskId[], seed = 0): { searched: TaskId[]; heldOut: TaskId[] } {
  const order = shuffled(tickets, String, seed);
  const half = Math.ceil(order.length / 2);
  return { searched: order.slice(0, half), heldOut: order.slice(half) };
}

export async function tune(search: Search): Promise<SearchResult> {
  const { searched, heldOut } = splitTickets(search.tickets, search.seed);
  const trials = new Trials(search);
  // Otherwise confirming would cost money, and could not change the verdict.
  const confirms = search.trials >= FEWEST_TRIALS && heldOut.length >= FEWEST_HELD_OUT;
  const pairs = confirms ? Math.floor((search.trials * CONFIRMING_SHARE) / 2) : 0;
  const entrants = shuffled(search.candidates, ({ name }) => name, search.seed ?? 0);
  const standings = await halve(entrants, searched, search.trials - 2 * pairs, trials);
  const [leader] = standings;
  const thin = (why: string, more?: Partial<SearchResult>): SearchResult => {
    const message = `There is not enough evidence: ${why}.`;
    return { verdict: "not enough evidence", message, standings, heldOut, trials: trials.run, ...more };
  };
  const needs = `a verdict takes at least ${FEWEST_TRIALS} trials and ${FEWEST_TICKETS} finished tickets`;
  if (!leader) return thin(`the candidates could not each be tried once; ${needs}`);
  const winner = { name: leader.name, variant: leader.variant };
  if (!confirms) {
    return thin(`${winner.name} leads after ${formatCount(trials.run, "trial")}, but ${needs}`, { winner });
  }
  const gains = await confirm(
    [winner, { variant: search.rival?.(winner.variant) ?? {} }],
    heldOut,
    trials.left() >> 1,
    trials,
  );
  if (gains.length < FEWEST_HELD_OUT || gains.flat().length < FEWEST_PAIRS) {
    return thin(`${winner.name} leads, but the budget ran out before it could be confirmed`, { winner });
  }
  // Trials of one ticket are alike, so it is tickets that count as samples.
  const gain = interval(gains.map(mean));
  const points = (value: number) => formatPoints(value * 100);
  const found =
    `${winner.name} scores ${points(gain.mean)} points against the current settings on ${gains.length} held-out ` +
    `tickets (90% interval ${points(gain.low)} to ${points(gain.high)})`;
  const result = { winner, gain, standings, heldOut, trials: trials.run };
  if (gain.low > 0 && gain.mean >= SMALLEST_GAIN) return { ...result, verdict: "gain", message: `A gain: ${found}.` };
  if (gain.high < SMALLEST_GAIN) return { ...result, verdict: "no gain", message: `No gain: ${found}.` };
  return thin(found, result);
}

/** Best first. Those in a round all get the same tickets, so an easy ticket favours none. */
async function halve(entrants: Candidate[], tickets: TaskId[], budget: number, trials: Trials): Promise<Standing[]> {
  if (tickets.length === 0 || budget < entrants.length) return [];
  let alive = entrants.map((candidate): Standing => ({ ...candidate, trials: 0, mean: 0 }));
  const out: Standing[] = [];
  let turn = 0;
  while (alive.length > 1) {
    // Half of what is left goes to each round: a good variant that is dropped early cannot be won back.
    const left = budget - trials.run;
    const each = Math.max(1, Math.floor((alive.length > 3 ? left / 2 : left) / alive.length));
    if (each * alive.length > left) break;
    const round = await trials.compare(alive, tickets, turn, each);
    if (turn === 0 && round.length === 0) return [];
    turn += each;
    for (const { rewards } of round) {
      alive.forEach((standing, index) => {
        standing.mean += ((rewards[index] ?? 0) - standing.mean) / ++standing.trials;
      });
    }
    alive.sort((a, b) => b.mean - a.mean);
    // Any that trail by more than luck is likely to explain go too, which leaves more trials for confirming.
    const luck = 1 / Math.sqrt(turn);
    const close = alive.filter((standing) => (alive[0]?.mean ?? 0) - standing.mean < luck).length;
    const kept = alive.length > 3 ? Math.max(1, Math.min(close, Math.ceil(alive.length / 2))) : 1;
    out.unshift(...alive.slice(kept));
    alive = alive.slice(0, kept);
  }
  return [...alive, ...out];
}

/** The first rival's gain over the second in each pair of trials, by ticket. */
async function confirm(
  rivals: { variant: Variant }[],
  tickets: TaskId[],
  pairs: number,
  trials: Trials,
): Promise<number[][]> {
  const gains = new Map<TaskId, number[]>();
  for (const { ticket, rewards } of await trials.compare(rivals, tickets, 0, pairs)) {
    const [changed = 0, current = 0] = rewards;
    gains.set(ticket, [...(gains.get(ticket) ?? []), changed - current]);
  }
  return [...gains.values()];
}

class Trials {
  run = 0;
  private ended = false;

  constructor(private readonly search: Search) {}

  left(): number {
    return this.search.trials - this.run;
  }

  /** Tries every rival on `count` tickets, going round them from `first`. Gives only the tickets that all finished. */
  async compare(rivals: readonly { variant: Variant }[], tickets: TaskId[], first: number, count: number) {
    const limit = pLimit(this.search.jobs ?? 1);
    const rows = Array.from({ length: count }, (_, turn) => {
      const ticket = tickets[(first + turn) % tickets.length] ?? "";
      return { ticket, running: rivals.map(({ variant }) => limit(() => this.one(variant, ticket))) };
    });
    // A trial that throws ends the search, but only once the others have stopped.
    await Promise.allSettled(rows.flatMap(({ running }) => running));
    const done = await Promise.all(rows.map(async (row) => ({ ...row, rewards: await Promise.all(row.running) })));
    return done.filter(({ rewards }) => !rewards.includes(undefined));
  }

  private async one(variant: Variant, ticket: TaskId): Promise<number | undefined> {
    if (this.ended) return undefined;
    let reward: number | undefined;
    try {
      reward = await this.search.trial(variant, ticket);
    } finally {
      if (reward === undefined) this.ended = true;
      else this.run++;
    }
    return reward;
  }
}
