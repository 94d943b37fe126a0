// One replay of one ticket: the ticket's usual life with nobody to ask, and then the accepted tests.
import pLimit from "p-limit";
import type { Reply } from "../../state/decision.ts";
import type { Judgement } from "../../state/evidence.ts";
import type { Question } from "../../state/move.ts";
import { matches } from "../../state/ownership.ts";
import { CheckFailed, messageOf } from "../../state/refusal.ts";
import { risksOfPath } from "../../state/risk.ts";
import type { TaskId, Usage } from "../../state/run.ts";
import { mayGoOn } from "../../state/schedule.ts";
import { isAtWork } from "../../state/stages.ts";
import { startTicket } from "../../state/ticket-moves.ts";
import { checkFilesOf } from "../gates/check-files.ts";
import { pathsOf } from "../gates/risks.ts";
import { Conducts } from "../insight/conduct.ts";
import { attemptOf, type Score, score } from "../insight/score.ts";
import { Fault } from "./conversation.ts";
import type { Feature } from "./feature.ts";
import { allOrFirstFailure } from "./pipeline.ts";
import type { Lab } from "./replay-lab.ts";
import type { Trial } from "./replay-run.ts";
import { type Skipped, type Subject, type Subjects, sortOut } from "./replay-subjects.ts";
import { Task } from "./task.ts";
import { workOnTicket } from "./ticket.ts";

export interface Replayed {
  task: TaskId;
  score: Score;
  /** Why it scored nothing. */
  reason?: string;
  /** What the accepted tests printed, if they failed. */
  output?: string;
  usage: Usage;
}

/** Whatever it would ask a person is refused on the spot. */
class UnattendedTask extends Task {
  questions = 0;

  override async ask({ cause, subject, title }: Omit<Question, "task">): Promise<Reply> {
    if (cause === "question") this.questions++;
    return { id: "", cause, verb: "reject", about: subject ?? title, text: "" };
  }
}

/** Undefined when the lab stopped it. Throws when the fault is not the attempt's, as when the model is out of reach. */
export async function replayTicket(lab: Lab, subject: Subject, trial: Trial): Promise<Replayed | undefined> {
  if (lab.signal.aborted) return undefined;
  return lab.stage(subject, trial, async (feature) => {
    const task = new UnattendedTask(feature, subject.task, new Map());
    const conducts = new Conducts();
    feature.on("event", (event) => conducts.add(event));
    const setback = await work(lab, task);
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

/** Takes the ticket as far as it goes without a person. Gives the model's own fault, if one ended it. */
async function work(lab: Lab, task: Task): Promise<string | undefined> {
  const { feature } = task;
  const stop = () => task.stop();
  let answered = false;
  feature.on("event", ({ type, payload }) => {
    if (type === "step.end") answered = payload.stop !== "error";
  });
  feature.on("moved", () => isAtWork(task.ticket) && !mayGoOn(feature.run, task.id, task.work) && stop());
  lab.signal.addEventListener("abort", stop);
  try {
    if (lab.signal.aborted) return undefined;
    await task.updateTicket(startTicket);
    await workOnTicket(task);
  } catch (error) {
    if (task.signal.aborted) return undefined;
    const message = feature.services.mask.text(messageOf(error));
    if (error instanceof Fault && error.faultClass === "model" && answered) return message;
    throw new CheckFailed(`${task.id} could not be replayed: ${message}`);
  } finally {
    lab.signal.removeEventListener("abort", stop);
    await task.close();
  }
  return undefined;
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

function check({ signal }: Lab, { base, ticket }: Subject, { services }: Feature, tree: string): Promise<Judgement> {
  return services.checks.verify({ gate: "verify", tree, base, extra: ticket.verify, watch: { signal } });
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
    const result = await lab.stage(subject, lab, async (feature) => {
      const { repo } = feature.services;
      await lab.copies.reveal(repo, subject.accepted);
      return unlessStopped(lab, async () => check(lab, subject, feature, await repo.treeOf(subject.accepted)));
    });
    if (result?.ok !== false) return subject;
    return { task: subject.task, reason: `its accepted work does not pass today: ${result.summary}` };
  };
  return sortOut([...(await allOrFirstFailure(subjects.map((subject) => limit(examine, subject)))), ...skipped]);
}
