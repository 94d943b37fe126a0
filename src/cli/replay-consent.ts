// What `replay` and `tune` share: the lab's lifetime, the person's consent to the cost, and lines of progress.

import { createInterface } from "node:readline";
import { formatCount, formatTokens, formatUsd } from "../../state/amounts.ts";
import { Refusal } from "../../state/refusal.ts";
import { oneLine } from "../terminal/sanitize.ts";
import { type Cost, Lab } from "../tuning/replay-lab.ts";
import type { Estimate } from "../tuning/replay-record.ts";
import { type Subjects, skippedText } from "../tuning/replay-subjects.ts";
import { type Replayed, soundSubjects } from "../tuning/replay-trial.ts";
import { checkoutOf } from "../workspace/locate.ts";
import { sandboxKind } from "../workspace/sandbox.ts";
import { type Common, printError } from "./output.ts";

export interface Spending extends Common {
  budgetUsd?: number;
  budgetTokens?: number;
  jobs?: number;
  yes?: boolean;
}

/** With no budget named, this many times the estimate. */
const HEADROOM = 3;
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export const costText = ({ tokens, usd }: Cost) => `${formatTokens(tokens)} tokens, ${formatUsd(usd)}`;
export const atTerminal = () => Boolean(process.stdin.isTTY && process.stderr.isTTY);

export function refuseAgents(): void {
  if (process.env.PIROOM_AGENT) throw new Refusal("An agent cannot replay, tune or adopt. That is a person's part.");
}

/** A signal stops the work, and the lab is cleared away before the process ends. */
export async function withLab<Result>(dir: string, settings: string | undefined, work: (lab: Lab) => Promise<Result>) {
  refuseAgents();
  const opening = Lab.open(checkoutOf(dir, process.env).root, process.env, settings);
  const interrupt = () => void opening.then((lab) => lab.stop("interrupted")).catch(() => {});
  const ignore = () => {};
  for (const name of STOP_SIGNALS) process.on(name, interrupt);
  // After a hang-up there is no terminal to print progress on.
  process.stderr.on("error", ignore);
  try {
    const lab = await opening;
    return await work(lab).finally(() => lab.close());
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, interrupt);
  }
}

/** Anything but a yes is a no, Ctrl-C and the end of input too. */
export function confirm(question: string, signal?: AbortSignal): Promise<boolean> {
  const lines = createInterface({ input: process.stdin, output: process.stderr, signal });
  return new Promise((resolve) => {
    lines.on("close", () => resolve(false)).on("SIGINT", () => lines.close());
    lines.question(`${question} [y/N] `, (answer) => {
      resolve(/^y(es)?$/i.test(answer.trim()));
      lines.close();
    });
  });
}

/** Says what `what` may cost, gets the person's yes, and sets the budget. Gives the tickets that can be judged today. */
export async function agree(lab: Lab, found: Subjects, plan: { what: string; estimate: Estimate }, options: Spending) {
  const { budgetUsd: usd, budgetTokens, yes, jobs = lab.settings.jobs } = options;
  const { what, estimate } = plan;
  // Dollars cannot bound a model that has no price.
  const priced = usd !== undefined && estimate.usd > 0;
  const tokens = budgetTokens ?? (priced ? undefined : Math.ceil(HEADROOM * estimate.tokens) || undefined);
  lab.budget = { usd, tokens };
  const limits = [usd && formatUsd(usd), tokens && `${formatTokens(tokens)} tokens`].filter(Boolean).join(" or ");
  if (found.skipped.length > 0) printError(skippedText(found.skipped));
  printError(`${what}, on ${estimate.models.join(", ")}.`);
  printError(`By the recorded usage, that may cost ${costText(estimate)}.${limits && ` It stops at ${limits}.`}`);
  if ((await sandboxKind(lab.settings)) === "none") {
    printError("There is no sandbox, so a command that searches the disk could find the accepted tests.");
  }
  if (!yes && !atTerminal()) throw new Refusal("Nothing was run. Add --yes to agree to the cost.");
  if (!yes && !(await confirm("Go on?", lab.signal))) throw new Refusal("Nothing was run.");

  printError(`Checking that the accepted work of ${formatCount(found.subjects.length, "ticket")} still passes.`);
  const sound = await soundSubjects(lab, { ...found, skipped: [] }, jobs);
  if (sound.skipped.length > 0) printError(skippedText(sound.skipped));
  return { subjects: sound.subjects, skipped: [...found.skipped, ...sound.skipped], jobs };
}

/** Gives a function that prints a line for each finished replay. */
export function progress(lab: Lab, total: number) {
  let done = 0;
  return (name: string, { task, score, reason }: Replayed) => {
    const result = reason ? `0, ${oneLine(reason).slice(0, 160)}` : score.total.toFixed(1);
    printError(`[${++done}/${total}, ${costText(lab.spent)}] ${task}, ${name}: ${result}`);
  };
}

/** Why the lab stopped before its work was done. */
export const stopOf = ({ signal }: Lab) => (signal.aborted ? String(signal.reason) : undefined);

export const spentText = ({ spent, stopped }: { spent: Cost; stopped?: string }) =>
  `Spent ${costText(spent)}.${stopped ? ` Stopped early: ${stopped.replace(/\.$/, "")}.` : ""}`;
