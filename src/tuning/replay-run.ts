// The throwaway run of a replay: a ticket's feature as it stood before that ticket began.

import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { newRun } from "../../state/feature-moves.ts";
import { newWork } from "../../state/move.ts";
import type { Run, Ticket } from "../../state/run.ts";
import type { Settings } from "../../state/settings.ts";
import { ANSWERS_FILE } from "../plans/answers.ts";
import { EVIDENCE_FILE } from "../plans/evidence.ts";
import { SPEC_FILE, TICKETS_FOLDER, ticketText } from "../plans/run-folder.ts";
import type { Subject } from "./replay-subjects.ts";

/** What a replay is run with. `model` is a person's choice for the ticket, as `resume --model` makes one. */
export interface Trial {
  settings: Settings;
  model?: string;
  /** The feature is researched again, so that a research prompt has a say. */
  research?: boolean;
}

/** An imported feature never was researched. */
export const wasResearched = ({ run }: Subject) => run.request !== undefined;

/** A model that the settings name takes the place of the one that the feature first ran on. */
const modelOf = (run: Run, settings: Settings) => (settings.model === undefined ? run.model : undefined);

export function runBeforeResearch({ run }: Subject, { settings }: Trial): Run {
  return {
    ...newRun(run.id, run.base, "researching", Date.now()),
    request: run.request,
    model: modelOf(run, settings),
  };
}

/** The replaying agent can read this run, so it holds nothing that the ticket's first attempt, or a later one, made. */
export function runBefore({ run, ticket: own, base }: Subject, { settings, model }: Trial): Run {
  const tickets = run.tickets.map((ticket): Ticket => {
    const { id, title, blockers, ownership, verify, noTests, pipeline, file, digest } = ticket;
    const fields = { id, title, blockers, ownership, verify, noTests, pipeline, file, digest, ...newWork() };
    if (ticket === own) {
      const { widened } = own;
      return { ...fields, status: "open", stage: "ready", widened, model: own.model, modelChoice: model };
    }
    const stage = ticket.stage === "dropped" ? "dropped" : "accepted";
    const delivered = own.blockers.includes(id) && { files: ticket.files, nodes: ticket.nodes };
    return { ...fields, status: ticket.status, stage, ...delivered };
  });
  return {
    ...newRun(run.id, { ...run.base, commit: base }, "ticket-review", Date.now()),
    stage: "implementing",
    specStatus: run.specStatus === "none" ? "none" : "approved",
    ticketsApproved: true,
    baseCheck: "passed",
    failingBase: run.failingBase,
    model: modelOf(run, settings),
    tickets,
  };
}

/** Copies what packets are made from. A ticket's file goes without the evidence that was recorded in it. */
export function copyPlan({ dir: from, run }: Subject, to: string): void {
  mkdirSync(join(to, TICKETS_FOLDER), { recursive: true });
  const isThere = (file: string) => existsSync(join(from, file));
  for (const file of [SPEC_FILE, EVIDENCE_FILE, ANSWERS_FILE].filter(isThere)) {
    copyFileSync(join(from, file), join(to, file));
  }
  for (const file of run.tickets.map(({ file }) => file).filter(isThere)) {
    writeFileSync(join(to, file), `${ticketText(from, file)}\n`);
  }
}
