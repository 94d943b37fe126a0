// One replay of one ticket: the ticket's usual life with nobody to ask, and then the accepted tests.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import type { Judgement } from "../../state/evidence.ts";
import { matches } from "../../state/ownership.ts";
import { risksOfPath } from "../../state/risk.ts";
import type { TaskId, Usage } from "../../state/run.ts";
import { pathsOf } from "../../state/run.ts";
import { startTicket } from "../../state/ticket-moves.ts";
import type { Feature } from "../flow/feature.ts";
import { allOrFirstFailure } from "../flow/pipeline.ts";
import { plan } from "../flow/planning.ts";
import type { Task } from "../flow/task.ts";
import { workOnTicket } from "../flow/ticket.ts";
import { checkFilesOf } from "../gates/check-files.ts";
import { Conducts } from "../insight/conduct.ts";
import { attemptOf, type Score, score } from "../insight/score.ts";
import { storeEvidence } from "../plans/answers.ts";
import { EVIDENCE_FILE } from "../plans/evidence.ts";
import { readStoredPlan } from "../plans/run-folder.ts";
import type { Lab } from "./replay-lab.ts";
import { copyPlan, runBefore, runBeforeResearch, type Trial, wasResearched } from "./replay-run.ts";
import { type Skipped, type Subject, type Subjects, sortOut } from "./replay-subjects.ts";
import { UnattendedTask } from "./replay-task.ts";

export interface Replayed {
  task: TaskId;
  score: Score;
  /** Why it scored nothing. */
  reason?: string;
  /** What the accepted tests printed, if they failed. */
  output?: string;
  usage: Usage;
}

/** Undefined when the lab stopped it. Throws when the fault is not the attempt's, as when the model is out of reach. */
export async function replayTicket(lab: Lab, subject: Subject, trial: Trial): Promise<Replayed | undefined> {
  if (lab.signal.aborted) return undefined;
  const found = trial.research && wasResearched(subject) ? await research(lab, subject, trial) : undefined;
  return lab.stage(runBefore(subject, trial), trial.settings, async (feature) => {
    copyPlan(subject, feature.dir);
    // The copy is what this run was approved with, whatever was edited in the real one since.
    const copied = await readStoredPlan(feature.dir);
    const digests = new Map(copied.tickets.map(({ id, digest }) => [id, digest]));
    await feature.update(({ run }) => {
      run.specDigest = copied.specDigest;
      for (const ticket of run.tickets) ticket.digest = digests.get(ticket.id) ?? "";
    });
    if (found?.evidence) await storeEvidence(feature.dir, found.evidence);
    const task = new UnattendedTask(feature, subject.task);
    const conducts = new Conducts();
    feature.on("event", (event) => conducts.add(event));
    const setback =
      found?.setback ??
      (await task.perform(lab.signal, () => task.updateTicket(startTicket).then(() => workOnTicket(task))));
    const { ticket } = task;
    const proposed = ticket.stage === "proposed";
    const hidden = proposed ? await unlessStopped(lab, () => runAcceptedTests(lab, subject, task)) : undefined;
    if (!hidden && lab.signal.aborted) return undefined;
    const attempt = attemptOf(feature.run, ticket, { ...conducts.of(task.id), needlessQuestions: task.questions });
    attempt.gates["named tests pass"] &&= hidden?.ok === true;
    const result = { task: task.id, score: score(attempt), usage: ticket.usage };
    if (!hidden) return { ...result, reason: setback ?? ticket.reason ?? feature.run.decisions[0]?.title };
    if (!hidden.ok) return { ...result, reason: `the accepted tests fail: ${hidden.summary}`, output: hidden.output };
    return { ...result, reason: result.score.failed.map((gate) => `not ${gate}`).join(", ") || undefined };
  });
}

/** Runs the feature's first stage again, on the feature's own base. */
function research(lab: Lab, subject: Subject, trial: Trial): Promise<{ evidence?: string; setback?: string }> {
  return lab.stage(runBeforeResearch(subject, trial), trial.settings, async (feature) => {
    const task = new UnattendedTask(feature, feature.id);
    feature.on("moved", () => feature.run.stage === "researching" || task.stop());
    const fault = await task.perform(lab.signal, () => plan(task));
    if (feature.run.stage === "grilling") return { evidence: readFileSync(join(feature.dir, EVIDENCE_FILE), "utf8") };
    return { setback: `the research failed: ${fault ?? feature.run.decisions[0]?.title}` };
  });
}

/** Only now, with its sessions and their processes ended, does the scratch repository get the accepted commit. */
async function runAcceptedTests(lab: Lab, subject: Subject, { feature, ticket }: Task): Promise<Judgement> {
  const { repo, project } = feature.services;
  await lab.copies.reveal(repo, subject.accepted);
  const own = new Set(pathsOf(ticket.files ?? []));
  const { files } = await checkFilesOf(repo, subject.accepted, [...project.verify, ...ticket.verify], project.tests);
  const weakened = new Set(ticket.risks?.filter(({ kind }) => kind === "checks").map(({ path }) => path));
  const runsTests = (path: string) =>
    risksOfPath(path, { risk: {} }).some((kind) => kind === "checks" || (kind === "dependencies" && !own.has(path)));
  // The attempt's own tests go too: they could clash with the accepted ones, or switch them off.
  const paths = [...new Set([...own, ...pathsOf(subject.changes)])].filter(
    (path) => matches(project.tests, path) || files.has(path) || weakened.has(path) || runsTests(path),
  );
  return check(lab, subject, feature, await repo.overlay(ticket.proposal?.tree ?? "", subject.accepted, paths));
}

/** Its output will be printed, so it is masked. */
async function check({ signal }: Lab, { base, ticket }: Subject, feature: Feature, tree: string): Promise<Judgement> {
  const { checks, repo, mask } = feature.services;
  const result = await checks.verify({ gate: "verify", tree, base, extra: ticket.verify, watch: { signal } });
  if (result.ok) return result;
  // A worktree knows the secrets of the files that were included in it.
  mask.add((await repo.worktree({ feature: "_secrets", name: ticket.id, at: base })).secrets());
  return mask.data(result);
}

async function unlessStopped<Result>(lab: Lab, work: () => Promise<Result>): Promise<Result | undefined> {
  try {
    return await work();
  } catch (error) {
    if (lab.signal.aborted) return undefined;
    throw error;
  }
}

/** Leaves out the tickets whose accepted work itself fails here and now: every attempt at them would score nothing. */
export async function soundSubjects(lab: Lab, { subjects, skipped }: Subjects, jobs: number): Promise<Subjects> {
  const limit = pLimit(jobs);
  const examine = async (subject: Subject): Promise<Subject | Skipped> => {
    if (lab.signal.aborted) return subject;
    const result = await lab.stage(runBefore(subject, lab), lab.settings, async (feature) => {
      const { repo } = feature.services;
      await lab.copies.reveal(repo, subject.accepted);
      return unlessStopped(lab, async () => check(lab, subject, feature, await repo.treeOf(subject.accepted)));
    });
    if (result?.ok !== false) return subject;
    const reason = `its accepted work does not pass today: ${result.summary}`;
    return { task: subject.task, reason, output: result.output };
  };
  return sortOut([...(await allOrFirstFailure(subjects.map((subject) => limit(examine, subject)))), ...skipped]);
}
