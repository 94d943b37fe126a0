// Searches the tunable settings, with replays of finished tickets as its trials.
import { messageOf } from "../../state/refusal.ts";
import { applyVariant, CURRENT, type Variant } from "../../state/tunables.ts";
import { candidates, researches, rivalOf } from "../insight/candidates.ts";
import { reward } from "../insight/score.ts";
import { type SearchResult, splitTickets, tune } from "../insight/search.ts";
import type { Lab } from "./replay-lab.ts";
import { wasResearched } from "./replay-run.ts";
import type { Subject } from "./replay-subjects.ts";
import { type Replayed, replayTicket } from "./replay-trial.ts";
import { proposeVariants } from "./tune-proposals.ts";

interface Tuning {
  subjects: readonly Subject[];
  trials: number;
  seed: number;
  jobs: number;
  onReplayed(variant: string, replayed: Replayed): void;
}

/** A fault that is no attempt's stops the lab, and the search ends on what it has. */
export async function searchSettings(lab: Lab, { subjects, onReplayed, ...search }: Tuning): Promise<SearchResult> {
  const byTask = new Map(subjects.map((subject) => [subject.task, subject]));
  const tickets = [...byTask.keys()];
  const searched = splitTickets(tickets, search.seed).searched.flatMap((task) => byTask.get(task) ?? []);
  const researched = searched.some(wasResearched);
  const entrants = candidates(lab.settings, { proposed: await proposeVariants(lab, searched, researched), researched });
  async function trial(variant: Variant, task: string) {
    const subject = byTask.get(task);
    const settings = applyVariant(lab.settings, variant);
    const replaying = subject && replayTicket(lab, subject, { settings, research: researches(variant) });
    const replayed = await replaying?.catch((error) => void lab.stop(messageOf(error)));
    if (replayed) onReplayed(entrants.find((entrant) => entrant.variant === variant)?.name ?? CURRENT, replayed);
    return replayed && reward(replayed.score);
  }
  return tune({ ...search, candidates: entrants, tickets, trial, rival: (winner) => rivalOf(winner, lab.settings) });
}
