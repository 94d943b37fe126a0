// `replay`: runs finished tickets again, and scores each attempt by the tests that were accepted.
import { basename, resolve } from "node:path";
import { formatCount } from "../../state/amounts.ts";
import { CURRENT } from "../../state/tunables.ts";
import { formatPoints } from "../insight/interval.ts";
import { readSettings } from "../store/settings-file.ts";
import { type Arm, type ArmResult, compare, FEWEST_COMPARED } from "../tuning/replay.ts";
import { Records } from "../tuning/replay-record.ts";
import { findSubjects } from "../tuning/replay-subjects.ts";
import { piAgentDir } from "../workspace/places.ts";
import { columns, show } from "./output.ts";
import { agree, costText, progress, type Spending, spentText, stopOf, withLab } from "./replay-consent.ts";

export async function replay(names: string[], options: Spending & { model?: string[]; settings?: string }) {
  const { dir, model: models = [], settings } = options;
  const result = await withLab(dir, settings && resolve(dir, settings), async (lab) => {
    const found = await findSubjects(lab, names);
    const records = await Records.of(found.subjects);
    const research =
      lab.settings.prompts.research !== readSettings(lab.repo.root, piAgentDir(lab.env)).prompts.research;
    const named = [...new Set(models)].map((model) => ({ name: model, model }));
    const choices = named.length > 0 ? named : [{ name: settings ? basename(settings) : CURRENT }];
    const arms = choices.map((choice): Arm => ({ ...choice, settings: lab.settings, research }));
    const estimate = await records.estimate(lab, found.subjects, arms);
    const tickets = formatCount(found.subjects.length, "ticket");
    const what = `This replays ${tickets}${arms.length > 1 ? ` with each of ${arms.length} models` : ""}`;
    const { subjects, skipped, jobs } = await agree(lab, found, { what, estimate }, options);
    const tell = progress(lab, subjects.length * arms.length);
    const results = await compare(lab, { subjects, arms, jobs, onReplayed: ({ name }, done) => tell(name, done) });
    return {
      tickets: subjects.map((subject) => ({ task: subject.task, recordedScore: records.score(subject) })),
      arms: results,
      skipped,
      estimate,
      spent: lab.spent,
      stopped: results.some(({ tickets }) => tickets < subjects.length) ? stopOf(lab) : undefined,
    };
  });
  show(options, result, ({ tickets, arms }) => {
    const cell = ({ replays }: ArmResult, task: string) => {
      const { score } = replays.find((replayed) => replayed.task === task) ?? {};
      return !score ? "not finished" : score.total > 0 ? score.total.toFixed(1) : "failed";
    };
    const table = columns([
      ["ticket", "recorded", ...arms.map(({ name }) => name)],
      ...tickets.map(({ task, recordedScore }) => [
        task,
        recordedScore.toFixed(1),
        ...arms.map((arm) => cell(arm, task)),
      ]),
    ]);
    const summaries = arms.filter((arm) => arm.tickets > 0).map((arm) => summary(arm, arms[0]?.name));
    if (arms.length > 1 && !arms[1]?.gain) {
      summaries.push(`There is not enough evidence of a difference: that takes ${FEWEST_COMPARED} tickets.`);
    }
    return ["", table, "", ...summaries, spentText(result)].join("\n");
  });
  return result.stopped ? 1 : 0;
}

function summary(arm: ArmResult, first = ""): string {
  const { name, passed, tickets, meanScore, gain } = arm;
  const own = `${name}: ${passed} of ${tickets} passed, mean score ${meanScore.toFixed(1)}, ${costText(arm)}.`;
  if (!gain) return own;
  const range = `90% interval ${formatPoints(gain.low)} to ${formatPoints(gain.high)}`;
  const doubt = gain.low <= 0 && gain.high >= 0 ? ": not enough evidence of a difference" : "";
  return `${own}\n  ${formatPoints(gain.mean)} points against ${first} (${range})${doubt}.`;
}
