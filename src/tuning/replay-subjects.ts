// Finds the finished tickets that can be run again, and says why the others cannot.

import { join } from "node:path";
import { ticketOf } from "../../state/move.ts";
import { matches } from "../../state/ownership.ts";
import { Refusal } from "../../state/refusal.ts";
import type { FileChange, Run, TaskId, Ticket } from "../../state/run.ts";
import { splitTask, taskId } from "../../state/task.ts";
import type { Services } from "../flow/services.ts";
import { readRuns, runNamed } from "../store/runs.ts";
import { runsDir } from "../workspace/places.ts";

/** An accepted ticket, as it was recorded. */
export interface Subject {
  task: TaskId;
  /** Its run folder, which a replay only reads. */
  dir: string;
  run: Run;
  ticket: Ticket;
  /** The commit that its work began from, the commit of the accepted work, and what differs. */
  base: string;
  accepted: string;
  changes: FileChange[];
}

export interface Skipped {
  task: TaskId;
  reason: string;
  /** What its checks printed, if they failed. */
  output?: string;
}

export interface Subjects {
  subjects: Subject[];
  skipped: Skipped[];
}

const MOST_LISTED = 20;

/** `names` are tickets or features; with none, every feature. */
export async function findSubjects(services: Services, names: readonly string[]): Promise<Subjects> {
  const stored = runsDir(services.repo.commonDir);
  const found = readRuns(stored);
  const named = (names.length > 0 ? names : found.runs.map(({ id }) => id)).flatMap((name) => {
    const { feature, ticket } = splitTask(name);
    const run = runNamed(stored, feature, found);
    const tickets = ticket === undefined ? run.tickets.filter(({ commit }) => commit) : [ticketOf(run, ticket)];
    return tickets.map((ticket) => ({ task: taskId(run.id, ticket.id), dir: join(stored, run.id), run, ticket }));
  });
  const once = [...new Map(named.map((each) => [each.task, each])).values()];
  return sortOut(await Promise.all(once.map((each) => examine(services, each))));
}

/** Refuses when no ticket is left. */
export function sortOut(found: readonly (Subject | Skipped)[]): Subjects {
  const subjects = found.filter((each) => "ticket" in each);
  const skipped = found.filter((each) => "reason" in each);
  if (subjects.length > 0) return { subjects, skipped };
  const why = skippedText(skipped);
  throw new Refusal(`There is no ticket to replay. That takes one that was accepted with tests.\n${why}`.trim());
}

/** The cause is mostly the same for all, so one ticket's output stands for the rest. */
export function skippedText(skipped: readonly Skipped[]): string {
  const lines = skipped.slice(0, MOST_LISTED).map(({ task, reason }) => `Leaving out ${task}: ${reason}.`);
  if (skipped.length > MOST_LISTED) lines.push(`Leaving out ${skipped.length - MOST_LISTED} more.`);
  const failed = skipped.find(({ output }) => output);
  return [...lines, ...(failed ? [`The checks of ${failed.task} printed:`, failed.output] : [])].join("\n");
}

async function examine({ repo, project }: Services, found: Omit<Subject, "base" | "accepted" | "changes">) {
  const { task, ticket } = found;
  const skip = (reason: string): Skipped => ({ task, reason });
  if (!ticket.commit) return skip(ticket.stage === "accepted" ? "it was done outside piroom" : `it is ${ticket.stage}`);
  // Git prunes a proposal some time after its branch is cleaned away. The merged commit holds the same change.
  const accepted =
    (await repo.resolve(ticket.proposal?.commit ?? ticket.commit)) ?? (await repo.resolve(ticket.commit));
  const base = accepted && (await repo.resolve(`${accepted}^`));
  if (!accepted || !base) return skip("its commit is no longer in the repository");
  const changes = await repo.changes(base, accepted);
  const tested = changes.some(({ path, status }) => status !== "deleted" && matches(project.tests, path));
  return tested ? { ...found, base, accepted, changes } : skip("no test file was accepted with it");
}
