// The commands with which a person steers a task.

import { randomUUID } from "node:crypto";
import type { Command } from "../../state/commands.ts";
import type { Reply } from "../../state/decision.ts";
import { nextPlanningStage, unblockFeature } from "../../state/feature-moves.ts";
import { hopFeature, hopTicket, log, type Move, ticketNamed, ticketOf, withdraw, workOf } from "../../state/move.ts";
import { resumeTask } from "../../state/pausing.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Run, TaskId, Ticket } from "../../state/run.ts";
import { isMoving } from "../../state/schedule.ts";
import { isAtWork, isPlanning, isUnstarted, stageUnderWay } from "../../state/stages.ts";
import { reopen, reopenFeature } from "../../state/ticket-moves.ts";
import { markDelivered } from "./conversation.ts";
import type { Driver } from "./driver.ts";
import { checkpointOf, goBack, requireWayBack } from "./going-back.ts";
import { findModel } from "./model-choice.ts";
import { replyText } from "./replies.ts";
import { setGoing, takeMendedBase } from "./starting.ts";
import { handBack } from "./take-over.ts";

/** The draft of a ticket that a person may change: not one whose merge is being written. */
function changeable(run: Run, id: string): Ticket {
  const ticket = ticketOf(run, id);
  if (ticket.stage !== "accepted" && !isMoving(run, id)) return ticket;
  throw new Refusal(`${run.id}/${id} is accepted and merged. \`piroom revert ${run.id}/${id}\` takes it back out.`);
}

const said = (text: string): Reply => ({ id: randomUUID(), cause: "say", verb: "answer", about: "", text });

function queueMessage(move: Move, task: TaskId, reply: Reply, now = false): void {
  workOf(move.run, task).replies.push(reply);
  log(move, task, { type: "steer", payload: { text: reply.text, now } });
}

export async function say(
  driver: Driver,
  { task, text, now = false }: Extract<Command, { type: "say" }>,
): Promise<string> {
  const { feature } = driver;
  const ticket = ticketNamed(feature.run, task);
  const { stage } = ticket ?? feature.run;
  const waiting = feature.run.decisions.find((decision) => decision.task === task && decision.needsReason);
  if (waiting || !(ticket ? isAtWork(ticket) || isUnstarted(ticket) : isPlanning(feature.run.stage))) {
    const way = waiting ? `piroom reject ${waiting.id} -m TEXT` : stage === "blocked" && `piroom retry ${task} -m TEXT`;
    throw new Refusal(`${task} is ${stage}, and no session would hear that.${way ? ` Use \`${way}\`.` : ""}`);
  }
  const reply = said(text);
  await feature.update((move) => queueMessage(move, task, reply, now));
  const running = driver.running.get(task);
  if (!running?.delivered.has(reply.id)) {
    feature.put(task, { id: reply.id, kind: "told", by: "person", text, pending: true });
    void running?.steerable?.steer(replyText(reply), now).then((heard) => heard && markDelivered(running, reply));
  }
  return running?.steerable
    ? `${task} will hear it ${now ? "now" : "after this step"}.`
    : `${task} will hear it when its session next runs.`;
}

export async function pause(driver: Driver, task: TaskId): Promise<void> {
  await driver.feature.update(({ run }) => {
    const work = workOf(run, task);
    if (run.stage !== "accepted") work.paused = true;
  });
  await driver.stopped();
}

export async function resume(
  driver: Driver,
  task: TaskId,
  options: { checkpoint?: number; note?: string; model?: string },
) {
  const { feature } = driver;
  const { checkpoint, note, model } = options;
  // What would be refused must stop nothing.
  const id = ticketNamed(feature.run, task)?.id;
  const ticketIn = (run: Run) => (id === undefined ? undefined : changeable(run, id));
  const target = checkpoint === undefined ? undefined : checkpointOf(feature, task, checkpoint);
  if (target) requireWayBack(feature.run, ticketIn(feature.run), target);
  if (model) await findModel(feature.services, model);
  const change = (move: Move) => {
    const work = workOf(move.run, task);
    resumeTask(move, task);
    withdraw(move, ({ cause }) => cause === "merge-held");
    if (work.takenOver) handBack(move, task);
    if (model) work.modelChoice = model;
    if (note) queueMessage(move, task, said(note));
  };
  if (checkpoint === undefined && !model && !note) await feature.update(change);
  else {
    // Stopping takes a last checkpoint, so what is left behind can be gone back to in its turn.
    await driver.whileStopped(task, () =>
      feature.update((move) => {
        if (target) goBack(move, feature.services.rules, task, ticketIn(move.run), target);
        change(move);
      }),
    );
  }
  await setGoing(driver);
}

export async function retry(driver: Driver, task: TaskId, note: string | undefined): Promise<void> {
  const { feature } = driver;
  const id = ticketNamed(feature.run, task)?.id;
  const mended = id === undefined && (await takeMendedBase(feature));
  await feature.update((move) => {
    const { run } = move;
    const tickets = id === undefined ? run.tickets.filter(({ stage }) => stage === "blocked") : [changeable(run, id)];
    if (id === undefined && (run.stage === "blocked" || mended)) unblockFeature(move, note);
    else if (!tickets.some(({ stage }) => stage === "blocked" || stage === "dropped")) {
      throw new Refusal(
        `${task} is ${tickets[0]?.stage ?? run.stage}, and only what is blocked or dropped can be tried again.`,
      );
    }
    resumeTask(move, task);
    for (const ticket of tickets) {
      if (ticket.stage === "blocked") reopen(move, ticket, feature.services.rules, note && `A person says: ${note}`);
      else {
        Object.assign(ticket, { status: "open", rounds: 0, restore: ticket.base ? { keep: true } : undefined });
        hopTicket(move, ticket, "waiting");
        reopenFeature(move);
        if (note) queueMessage(move, task, said(note));
      }
    }
  });
  await setGoing(driver);
}

export async function drop(driver: Driver, task: TaskId): Promise<void> {
  const id = ticketNamed(driver.feature.run, task)?.id;
  await driver.feature.update((move) => {
    if (id !== undefined) return hopTicket(move, changeable(move.run, id), "dropped", "dropped by a person");
    withdraw(move, (decision) => decision.task === task);
    const reason = `Dropped by a person. \`piroom retry ${task}\` takes it up again.`;
    hopFeature(move, "blocked", reason);
    // It may have been blocked already.
    Object.assign(move.run, { reason, paused: true });
  });
  await driver.stopped();
}

export async function enough(driver: Driver): Promise<void> {
  const { feature } = driver;
  if (!isPlanning(stageUnderWay(feature.run))) throw new Refusal(`${feature.id} is past its questions.`);
  const hasQuestion = feature.run.decisions.some(({ cause }) => cause === "question");
  const change = () =>
    feature.update((move) => {
      move.run.enough = true;
      withdraw(move, ({ cause }) => cause === "question");
      if (move.run.stage === "grilling" && !move.run.outside) nextPlanningStage(move, "spec-review");
    });
  await (hasQuestion || feature.run.stage === "grilling" ? driver.whileStopped(feature.id, change) : change());
  await setGoing(driver);
}
