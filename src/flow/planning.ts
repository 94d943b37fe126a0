// From a request to a spec and tickets. The model writes the artifacts; the controller checks them and moves the stage.

import { cpSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { blockFeature, nextPlanningStage, PLANNER } from "../../state/feature-moves.ts";
import { log, type Move, nodeOf } from "../../state/move.ts";
import { owns } from "../../state/ownership.ts";
import { Refusal } from "../../state/refusal.ts";
import type { FeatureStage } from "../../state/run.ts";
import { pathsOf } from "../../state/run.ts";
import { isPlanning, stageUnderWay } from "../../state/stages.ts";
import type { Packet } from "../../state/view.ts";
import { readEvidence, storeEvidence } from "../plans/answers.ts";
import {
  ADR_FOLDER,
  ARTIFACTS,
  type Artifact,
  checkArtifact,
  PLAN_FOLDER,
  PLANNER_OWNS,
  type PlanningStage,
  TERMS_FILE,
} from "../plans/artifacts.ts";
import { cites, EVIDENCE_FILE } from "../plans/evidence.ts";
import { PLANNING_SKILLS, planningPacket } from "../plans/packets.ts";
import { SPEC_FILE, TICKETS_FOLDER, writePlan, writeSpec } from "../plans/run-folder.ts";
import { skillsUsed } from "../plans/skills.ts";
import { noticeEdits, specApproval, ticketsApproval } from "./approvals.ts";
import { type Asked, askUserTool } from "./ask-user.ts";
import { recordTree } from "./checkpoints.ts";
import { converse } from "./conversation.ts";
import type { Feature } from "./feature.ts";
import { modelFor, PLANNING_ROLE } from "./model-choice.ts";
import { packetSource } from "./packets.ts";
import { recover } from "./recovery.ts";
import type { Task } from "./task.ts";
import { FEATURE_WORKTREE } from "./task.ts";
import { docsMessage } from "./whole-feature.ts";

const stageOf = (feature: Feature) => stageUnderWay(feature.run) as PlanningStage;

export async function plannerPacket(feature: Feature): Promise<Packet> {
  const { outside, enough, stage } = feature.run;
  // Outside the room, handing in the spec is what ends the questions.
  const next = outside && enough && stage === "grilling" ? "spec-review" : stageOf(feature);
  const feedback = outside ? feature.run.nodes[PLANNER]?.feedback : undefined;
  return planningPacket({ ...(await packetSource(feature, feature.id, PLANNING_ROLE)), stage: next, feedback });
}

export async function plan(task: Task): Promise<void> {
  await task.enter({ name: FEATURE_WORKTREE });
  await recover(task);
  while (isPlanning(task.feature.run.stage)) await draft(task);
}

/** One try at the present stage. */
async function draft(task: Task): Promise<void> {
  const { feature } = task;
  const stage = stageOf(feature);
  if (stage === "grilling" && feature.run.enough) return task.update((move) => nextPlanningStage(move, "spec-review"));
  const state = feature.run.nodes[PLANNER];
  const begins = state?.done !== false;
  if (begins) await layOut(task);
  await converse(
    task,
    {
      node: PLANNER,
      access: "write",
      ...modelFor(feature, task.id, PLANNING_ROLE),
      tools: [askUserTool(task, (asked) => vet(task, asked))],
      writeRule: (path) =>
        owns(PLANNER_OWNS, path) ? undefined : `Planning writes only to ${PLANNER_OWNS.join(", ")}.`,
      packet: () => plannerPacket(feature),
      versions: async () => {
        const source = await packetSource(feature, task.id, PLANNING_ROLE);
        return Object.assign(
          {},
          ...(await Promise.all(Object.values(PLANNING_SKILLS).map((role) => skillsUsed(source, role)))),
        );
      },
    },
    // After a crash there is no knowing whether the session heard which stage it is at.
    { isNew: !state?.feedback && (begins || feature.run.replies.length === 0) },
  );
  // What a person said too late for that turn is heard before the stage ends.
  if (feature.run.replies.some((reply) => !task.delivered.has(reply.id))) return;
  await noticeEdits(feature);
  task.signal.throwIfAborted();
  const artifact = await checkArtifact(stage, task.worktree.path);
  if (!artifact.ok) return task.update((move) => sendArtifactBack(move, task, artifact.reason));
  const docs = artifact.kind === "tickets" ? await commitDocs(task) : undefined;
  const takeIn = await storeArtifact(feature, artifact);
  await task.update((move) => {
    move.run.docs = docs;
    takeIn(move);
  });
}

/** Gives the planner the run folder's artifacts, which hold the person's edits and answers. */
async function layOut(task: Task): Promise<void> {
  const folder = join(task.worktree.path, PLAN_FOLDER);
  task.journal.add({ kind: "call", id: "lay-out", undo: true });
  // Removed whole, since a link left in its place would lead the copy elsewhere.
  rmSync(folder, { recursive: true, force: true });
  for (const name of [EVIDENCE_FILE, SPEC_FILE, TICKETS_FOLDER]) {
    const kept = join(task.feature.dir, name);
    if (existsSync(kept)) cpSync(kept, join(folder, name), { recursive: true });
  }
  await recordTree(task);
  await task.update((_, run) => {
    nodeOf(run, PLANNER).done = false;
  });
}

function sendArtifactBack(move: Move, task: Task, reason: string): void {
  const { run } = move;
  run.rounds += 1;
  nodeOf(run, PLANNER).feedback = `${reason}\nMend that, then stop.`;
  log(move, run.id, { type: "rework", payload: { round: run.rounds, cause: "artifact" } });
  if (run.rounds >= task.services.settings.rounds) blockFeature(move, `After ${run.rounds} tries, ${reason}`);
}

/** Copies a well-formed artifact to the run folder, and gives the move that follows from it. */
async function storeArtifact(feature: Feature, artifact: Extract<Artifact, { ok: true }>) {
  if (artifact.kind === "evidence") {
    await storeEvidence(feature.dir, artifact.text);
    return (move: Move) => nextPlanningStage(move, move.run.stage === "researching" ? "grilling" : "spec-review");
  }
  const ask =
    artifact.kind === "spec"
      ? await specApproval(feature, await writeSpec(feature.dir, artifact.text))
      : await ticketsApproval(feature, await writePlan(feature.dir, artifact));
  return (move: Move) => {
    Object.assign(nodeOf(move.run, PLANNER), { done: true, feedback: undefined });
    ask(move);
  };
}

/** A question reaches the person only if the evidence leaves it open. */
async function vet(task: Task, { evidence }: Asked): Promise<void> {
  const { feature } = task;
  if (feature.run.stage === "researching")
    throw new Error(`Ask nothing yet. List it under Questions in ${ARTIFACTS.researching}.`);
  if (feature.run.enough)
    throw new Error("The person has had enough questions. Decide it yourself, and say what you assumed.");
  const written = await checkArtifact("grilling", task.worktree.path);
  if (written.ok && written.kind === "evidence") await storeEvidence(feature.dir, written.text);
  if (cites(readEvidence(feature.dir), evidence)) return;
  throw new Error(
    `Not asked: "evidence" must cite the unknown or failed look-up behind the question by its id, as in "U1". If it is new, add it to ${ARTIFACTS.grilling} first.${written.ok ? "" : `\n${written.reason}`}`,
  );
}

/** Of all that planning wrote, only the terms and the ADRs are ever committed. */
async function commitDocs(task: Task): Promise<string | undefined> {
  const { repo } = task.services;
  const { base, feature } = task;
  const tree = await recordTree(task);
  const paths = pathsOf(await repo.changes(base, tree)).filter(
    (path) => path === TERMS_FILE || path.startsWith(`${ADR_FOLDER}/`),
  );
  if (paths.length === 0) return undefined;
  const commit = await repo.commitTree(await repo.overlay(base, tree, paths), [base], docsMessage(feature.id));
  await repo.keep(`docs/${feature.id}`, commit);
  return commit;
}

const HANDED_IN: Partial<Record<FeatureStage, { artifact: PlanningStage; from: FeatureStage[] }>> = {
  grilling: { artifact: "researching", from: ["researching"] },
  "spec-review": { artifact: "spec-review", from: ["grilling", "spec-review"] },
  "ticket-review": { artifact: "ticket-review", from: ["ticket-review"] },
};

/** Takes in an artifact that a Pi outside the room wrote in the checkout. No approval can be passed this way. */
export async function recordArtifact(feature: Feature, to: FeatureStage, root: string, path: string): Promise<void> {
  const { id, stage } = feature.run;
  const hop = HANDED_IN[to];
  if (!hop?.from.includes(stage)) {
    const next = Object.entries(HANDED_IN).find(([, { from }]) => from.includes(stage))?.[0];
    const way = next ? `Record ${next}; only a person's approval leads past a review.` : "Its planning is over.";
    throw new Refusal(`${id} is at ${stage}, and cannot be recorded as ${to}. ${way}`);
  }
  const artifact = await checkArtifact(hop.artifact, root, path);
  if (!artifact.ok) throw new Refusal(artifact.reason);
  const takeIn = await storeArtifact(feature, artifact);
  await feature.update((move) => {
    if (to === "spec-review") nextPlanningStage(move, to);
    takeIn(move);
  });
}
