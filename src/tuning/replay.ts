// Replays tickets with each of several models, and compares the models on the tickets that all of them finished.
import pLimit from "p-limit";
import { messageOf } from "../../state/refusal.ts";
import { type Interval, interval, mean } from "../insight/interval.ts";
import type { Cost, Lab } from "./replay-lab.ts";
import type { Trial } from "./replay-run.ts";
import type { Subject } from "./replay-subjects.ts";
import { type Replayed, replayTicket } from "./replay-trial.ts";

/** Of two equal models, one wins four tickets out of four by luck more often than the interval may be wrong. */
export const FEWEST_COMPARED = 5;

export interface Arm extends Trial {
  name: string;
}

export interface ArmResult extends Cost {
  name: string;
  replays: Replayed[];
  /** The rest counts only the tickets that every arm finished. */
  tickets: number;
  passed: number;
  meanScore: number;
  /** In points, over the first arm. Absent with too few tickets. */
  gain?: Interval;
}

interface Comparison {
  subjects: readonly Subject[];
  arms: readonly Arm[];
  jobs: number;
  onReplayed(arm: Arm, replayed: Replayed): void;
}

/** A fault that is no attempt's stops the lab, and what was finished by then still counts. */
export async function compare(lab: Lab, { subjects, arms, jobs, onReplayed }: Comparison): Promise<ArmResult[]> {
  const limit = pLimit(jobs);
  const one = async (subject: Subject, arm: Arm) => {
    const replayed = await replayTicket(lab, subject, arm).catch((error) => void lab.stop(messageOf(error)));
    if (replayed) onReplayed(arm, replayed);
    return replayed;
  };
  // Ticket by ticket, so that a budget that ends early leaves whole rows.
  const rows = await Promise.all(subjects.map((subject) => Promise.all(arms.map((arm) => limit(one, subject, arm)))));
  const whole = rows.filter((row) => !row.includes(undefined));
  const column = (table: typeof rows, index: number) => table.flatMap((row) => row[index] ?? []);
  const first = column(whole, 0);
  return arms.map(({ name }, index) => {
    const counted = column(whole, index);
    const gains = counted.map(({ score }, row) => score.total - (first[row]?.score.total ?? 0));
    return {
      name,
      replays: column(rows, index),
      tickets: counted.length,
      passed: counted.filter(({ score }) => score.total > 0).length,
      meanScore: mean(counted.map(({ score }) => score.total)),
      tokens: counted.reduce((sum, { usage }) => sum + usage.tokens, 0),
      usd: counted.reduce((sum, { usage }) => sum + usage.usd, 0),
      gain: index > 0 && gains.length >= FEWEST_COMPARED ? interval(gains) : undefined,
    };
  });
}
