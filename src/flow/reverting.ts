// Takes a merged ticket back out of the integration branch.

import { ticketNamed, ticketOf } from "../../state/move.ts";
import { CheckFailed, Refusal } from "../../state/refusal.ts";
import type { TaskId, Ticket } from "../../state/run.ts";
import { taskId } from "../../state/task.ts";
import { writeEvidence } from "../plans/run-folder.ts";
import type { Driver } from "./driver.ts";
import type { Feature } from "./feature.ts";
import { moveBranch, syncBranch } from "./integration-branch.ts";
import { setGoing } from "./starting.ts";
import { runGate } from "./watch.ts";

export async function revert(driver: Driver, task: TaskId, confirm: boolean | undefined): Promise<void> {
  const { feature } = driver;
  const { id } = requireTicket(feature, task);
  const { tickets, landed, base } = feature.run;
  if (landed && !landed.url) throw new Refusal(`${feature.id} has landed. Use \`git revert\` on ${base.branch}.`);
  const resting = new Set([id]);
  for (const blocker of resting)
    for (const other of tickets) if (other.blockers.includes(blocker)) resting.add(other.id);
  const dependants = tickets.filter((other) => other.id !== id && resting.has(other.id) && other.stage !== "dropped");
  if (dependants.length > 0 && !confirm) {
    const list = dependants.map((other) => `  ${other.id} ${other.title} (${other.stage})`).join("\n");
    throw new Refusal(`These depend on ${task}:\n${list}\nTo revert it all the same: piroom revert ${task} --yes`);
  }
  await driver.onBranch((signal) => revertTicket(feature, id, signal));
  await setGoing(driver);
}

function requireTicket(feature: Feature, task: TaskId): Ticket {
  const ticket = ticketNamed(feature.run, task);
  if (ticket) return ticket;
  throw new Refusal(`That works on a ticket, as in ${task}/${feature.run.tickets[0]?.id ?? "01"}.`);
}

/** Takes an accepted ticket's commit back out, if what is left still passes. */
async function revertTicket(feature: Feature, id: string, signal: AbortSignal): Promise<void> {
  await syncBranch(feature);
  const { repo, checks } = feature.services;
  const { head, tickets } = feature.run;
  const { commit, title } = ticketOf(feature.run, id);
  const task = taskId(feature.id, id);
  const parent = commit && (await repo.resolve(`${commit}^`));
  if (!parent) throw new Refusal(`${task} has no commit on ${feature.run.branch} to revert.`);
  const { tree, conflicts } = await repo.merge(head, parent, commit);
  const mend = "Revert the tickets that build on it first, or add a ticket that undoes it.";
  if (conflicts.length > 0)
    throw new Refusal(`Reverting ${task} conflicts with later work in ${conflicts.join(", ")}. ${mend}`);
  const extra = [...new Set(tickets.flatMap((other) => (other.commit && other.id !== id ? other.verify : [])))];
  const result = await runGate(feature, [task], { name: "revert", signal }, (watch) =>
    checks.verify({ gate: "merge", tree, base: head, extra, watch }),
  );
  if (!result.ok) throw new CheckFailed(`Without ${task}, ${result.summary}. ${mend}\n\n${result.output ?? ""}`);
  const to = await repo.commitTree(
    tree,
    [head],
    `Revert "${title}"\n\nThis reverts commit ${commit}.\n\nPiroom-Task: ${task}`,
  );
  await moveBranch(feature, { from: head, to, tickets: [{ id, commit: to }], evidence: result.evidence, revert: true });
  await writeEvidence(feature.dir, ticketOf(feature.run, id));
}
