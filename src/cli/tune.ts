// `tune`: searches prompts and packets on finished tickets. Adopting what it finds is a person's decision.

import { relative } from "node:path";
import { createPatch, FILE_HEADERS_ONLY } from "diff";
import { formatCount } from "../../state/amounts.ts";
import { Refusal } from "../../state/refusal.ts";
import { FEWEST_TICKETS, FEWEST_TRIALS } from "../insight/search.ts";
import { Records } from "../tuning/replay-record.ts";
import { findSubjects } from "../tuning/replay-subjects.ts";
import { searchSettings } from "../tuning/tune.ts";
import { type Adoption, adopt, keepResult, planAdoption } from "../tuning/tune-adoption.ts";
import { checkoutOf, type Location } from "../workspace/locate.ts";
import { columns, print, printError, show } from "./output.ts";
import {
  agree,
  atTerminal,
  confirm,
  progress,
  refuseAgents,
  type Spending,
  spentText,
  stopOf,
  withLab,
} from "./replay-consent.ts";

type Options = Spending & { trials?: number; seed?: number; adopt?: boolean };

const MOST_TRIALS = 100_000;

export async function tune(names: string[], options: Options): Promise<number> {
  const where = checkoutOf(options.dir, process.env);
  if (options.adopt) return adoptLastGain(where, names, options);
  const { trials = FEWEST_TRIALS, seed = 0 } = options;
  if (trials > MOST_TRIALS) throw new Refusal(`--trials takes at most ${MOST_TRIALS}.`);
  const result = await withLab(options.dir, undefined, async (lab) => {
    const found = await findSubjects(lab, names);
    const count = found.subjects.length;
    // As if every trial were of a research prompt: which are depends on how the search goes.
    const dearest = { settings: lab.settings, research: true };
    const once = await (await Records.of(found.subjects)).estimate(lab, found.subjects, [dearest]);
    const estimate = { ...once, tokens: (once.tokens * trials) / count, usd: (once.usd * trials) / count };
    if (trials < FEWEST_TRIALS || count < FEWEST_TICKETS) {
      printError(
        `A verdict takes ${FEWEST_TRIALS} trials and ${FEWEST_TICKETS} tickets, so this can at most name a leader.`,
      );
    }
    const what = `This runs up to ${formatCount(trials, "replay")} of ${formatCount(count, "ticket")}`;
    const { subjects, skipped, jobs } = await agree(lab, found, { what, estimate }, options);
    const search = await searchSettings(lab, { subjects, trials, seed, jobs, onReplayed: progress(lab, trials) });
    const stopped = stopOf(lab);
    if (!stopped || search.verdict === "gain") keepResult(where, lab.settings, search);
    return { ...search, skipped, estimate, spent: lab.spent, stopped };
  });
  show(options, result, ({ standings, message }) => {
    const rows = standings.map(({ name, trials, mean }) => [name, String(trials), (mean * 100).toFixed(1)]);
    const table = rows.length > 0 ? ["", columns([["variant", "trials", "mean score"], ...rows])] : [];
    return [...table, "", message, spentText(result)].join("\n");
  });
  if (result.verdict === "gain" && !options.json) await offer(where, options);
  return result.stopped ? 1 : 0;
}

const diffOf = ({ root }: Location, { file, before, after }: Adoption) =>
  createPatch(relative(root, file), before, after, undefined, undefined, { headerOptions: FILE_HEADERS_ONLY });

/** `--yes` agrees to the cost alone, and says that nobody may be there to answer. */
async function offer(where: Location, { yes }: Options): Promise<void> {
  const adoption = planAdoption(where, process.env);
  print(`\n${diffOf(where, adoption)}`);
  if (yes || !atTerminal() || !(await confirm("Adopt it?"))) {
    return print("The settings are unchanged. `piroom tune --adopt` makes this change.");
  }
  adopt(where, adoption);
  print("Adopted.");
}

function adoptLastGain(where: Location, names: string[], options: Options): number {
  refuseAgents();
  const { trials, seed, budgetUsd, budgetTokens } = options;
  if (names.length > 0 || (trials ?? seed ?? budgetUsd ?? budgetTokens) !== undefined) {
    throw new Refusal(
      "--adopt runs no search. Search first, read the change, and then run `piroom tune --adopt` alone.",
    );
  }
  const adoption = planAdoption(where, process.env);
  adopt(where, adoption);
  const adopted = { message: adoption.message, file: adoption.file, diff: diffOf(where, adoption) };
  show(options, adopted, ({ message, diff }) => `${message}\n\n${diff}\nAdopted.`);
  return 0;
}
