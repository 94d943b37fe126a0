// Takes a person's word on a decision, after making sure that what they were shown still stands.

import { join } from "node:path";
import type { Command } from "../../state/commands.ts";
import { checkWord, decide, type Word } from "../../state/decide.ts";
import type { Decision } from "../../state/decision.ts";
import { ticketOf } from "../../state/move.ts";
import { resumeTask } from "../../state/pausing.ts";
import { Refusal } from "../../state/refusal.ts";
import { splitTask } from "../../state/task.ts";
import { startOf } from "../../state/text.ts";
import { voidEvidence } from "../../state/ticket-moves.ts";
import { addAnswer } from "../plans/answers.ts";
import { readStoredPlan, TICKETS_FOLDER } from "../plans/run-folder.ts";
import { ticketFileName, ticketForm } from "../plans/ticket-form.ts";
import { writePrivate } from "../store/private-file.ts";
import { noticeEdits } from "./approvals.ts";
import type { Controller } from "./controller.ts";
import type { Driver } from "./driver.ts";
import type { Feature } from "./feature.ts";
import { syncBranch } from "./integration-branch.ts";
import { editedSinceGates } from "./present-tree.ts";
import { findingsText } from "./review.ts";
import { setGoing, takeMendedBase } from "./starting.ts";
import { rememberTrust } from "./trust.ts";

export async function takeDecision(
  controller: Controller,
  command: Extract<Command, { type: "decide" }>,
): Promise<string> {
  const { driver, decision } = controller.decision(command.decision);
  const { feature } = driver;
  const comments = (command.comments ?? []).map(
    ({ file, line, text }) => `- ${file}${line ? `:${line}` : ""}: ${text}`,
  );
  const word = checkWord(decision, command.verb, [command.text, ...comments].filter(Boolean).join("\n"));
  const stored = await prepare(driver, decision, word);
  await feature.update((move) => {
    if (decision.task === feature.id) move.run.paused = undefined;
    else resumeTask(move, decision.task);
    decide(move, feature.services.rules, decision.id, { ...word, stored });
  });
  if (word.verb === "reject" && word.text) feature.notice(decision.task, "warn", `${decision.reject}: ${word.text}`);
  if (decision.cause === "trust") {
    for (const other of controller.drivers.values()) if (other.active) await setGoing(other);
  }
  await setGoing(driver);
  const what = word.verb === "answer" ? word.text : decision[word.verb];
  return `${decision.id} (${decision.task}): ${what}.`;
}

/** Does what must be done in files before the word is stored. All of it may be done twice. */
async function prepare(driver: Driver, decision: Decision, { verb, text }: Word): Promise<Word["stored"]> {
  const { feature } = driver;
  const { id, cause, task, title, body = "", subject = "" } = decision;
  const ticket = splitTask(task).ticket;
  const stale = (why: string) => new Refusal(`${id} is void: ${why}. \`piroom inbox\` lists what waits now.`);
  const gone = () => !feature.run.decisions.some((other) => other.id === id);

  if (cause === "question") {
    await addAnswer(feature.dir, {
      question: title,
      citation: body,
      answer: text,
      needless: verb === "reject",
      ticket,
    });
  } else if (cause === "trust") {
    rememberTrust(feature.services, subject, verb === "approve");
  } else if (cause === "ticket-work" && ticket !== undefined && verb === "approve") {
    await requireSameText(feature, ticket);
    if (!(await editedSinceGates(feature, ticketOf(feature.run, ticket)))) return undefined;
    await feature.update((move) => voidEvidence(move, ticketOf(move.run, ticket)));
    await setGoing(driver);
    throw stale("its worktree or branch was edited after the gates ran, so they are running again");
  } else if (cause === "feature-work" || ((cause === "spec" || cause === "tickets") && verb === "approve")) {
    const plan = await noticeEdits(feature);
    if (plan instanceof Refusal) throw plan;
    if (cause === "feature-work" && verb === "approve") await driver.onBranch(() => syncBranch(feature));
    if (gone()) await setGoing(driver);
    if (gone()) throw stale("what it showed has changed since");
    return verb === "approve" ? plan.tickets : addTicketFor(feature, text);
  } else if (cause === "blocked" && ticket === undefined) {
    await takeMendedBase(feature);
  }
  return undefined;
}

/** Work that was judged against a ticket's old text is not accepted for its new one. */
async function requireSameText(feature: Feature, id: string): Promise<void> {
  const plan = await noticeEdits(feature);
  if (plan instanceof Refusal) throw plan;
  if (plan.tickets.find((ticket) => ticket.id === id)?.digest === ticketOf(feature.run, id).digest) return;
  const edit = feature.run.decisions.find(({ cause }) => cause === "tickets")?.id;
  throw new Refusal(
    `The text of ${feature.id}/${id} changed after this work was done. \`piroom approve ${edit}\` has it reworked to match; or undo the edit.`,
  );
}

/** Changes to a whole feature become a ticket, so that they go through every gate. The person wrote it, which approves it. */
async function addTicketFor(feature: Feature, text: string): Promise<Word["stored"]> {
  const { tickets, evidence } = feature.run;
  const id = String(
    Math.max(tickets.length, ...tickets.map((ticket) => Number.parseInt(ticket.id, 10) || 0)) + 1,
  ).padStart(2, "0");
  const verify = evidence.some(({ gate, ok }) => gate === "verify" && !ok)
    ? tickets.flatMap((ticket) => ticket.verify)
    : [];
  const found = evidence
    .filter(({ ok }) => !ok)
    .map((item) => `The ${item.gate} gate on the whole feature:\n\n${findingsText(item)}`);
  const title = startOf(text.split("\n")[0] ?? "", 70);
  const fields = {
    id,
    title,
    blockers: [],
    ownership: [],
    verify: [...new Set(verify)],
    noTests: false,
    status: "open" as const,
  };
  await writePrivate(
    join(feature.dir, TICKETS_FOLDER, ticketFileName(fields)),
    ticketForm({ ...fields, body: [text, ...found].join("\n\n") }),
  );
  return (await readStoredPlan(feature.dir)).tickets;
}
