// What each planning stage must leave behind, and whether it is well formed.

import { existsSync, statSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import { readText } from "../store/text-file.ts";
import { isReallyWithin } from "../workspace/places.ts";
import { withoutAnswers } from "./answers.ts";
import { EVIDENCE_FILE, evidenceFaults, type ParsedEvidence, parseEvidence } from "./evidence.ts";
import { listFolder } from "./file-names.ts";
import { LIMITS } from "./limits.ts";
import type { PlannedTicket } from "./link.ts";
import { linesOf, sectionsOf, under } from "./markdown.ts";
import { readTickets } from "./read-plan.ts";
import { SPEC_FILE, TICKETS_FOLDER } from "./run-folder.ts";
import { CRITERIA, SEAMS } from "./vocabulary.ts";

/** Where the planner writes, within its worktree. It is laid out as the run folder is, and never committed. */
export const PLAN_FOLDER = "piroom-plan";
export const TERMS_FILE = "CONTEXT.md";
export const ADR_FOLDER = "docs/adr";

export const ARTIFACTS = {
  researching: `${PLAN_FOLDER}/${EVIDENCE_FILE}`,
  grilling: `${PLAN_FOLDER}/${EVIDENCE_FILE}`,
  "spec-review": `${PLAN_FOLDER}/${SPEC_FILE}`,
  "ticket-review": `${PLAN_FOLDER}/${TICKETS_FOLDER}`,
};
export type PlanningStage = keyof typeof ARTIFACTS;

/** All that a planner may write, as ownership patterns. */
export const PLANNER_OWNS = [`${PLAN_FOLDER}/**`, TERMS_FILE, `${ADR_FOLDER}/**`];

export type Artifact =
  | { ok: true; kind: "evidence"; text: string; evidence: ParsedEvidence }
  | { ok: true; kind: "spec"; text: string }
  | { ok: true; kind: "tickets"; tickets: PlannedTicket[]; warnings: string[] }
  | { ok: false; reason: string };

const MOST_FAULTS = 12;

/** `path` is from `root`, a worktree or the checkout. By default it is where the planner is told to write. */
export async function checkArtifact(
  stage: PlanningStage,
  root: string,
  path: string = ARTIFACTS[stage],
): Promise<Artifact> {
  const malformed = (faults: string[]): Artifact => {
    const more = faults.length > MOST_FAULTS ? [`and ${faults.length - MOST_FAULTS} more of the like.`] : [];
    return {
      ok: false,
      reason: `${path} is not well formed:\n${[...faults.slice(0, MOST_FAULTS), ...more].map((fault) => `- ${fault}`).join("\n")}`,
    };
  };
  try {
    const full = resolve(root, path);
    refuseMisplaced(root, full, path, stage);
    if (stage === "ticket-review") {
      const { tickets, warnings, undeclared, unread } = await readTickets(full);
      const faults = [...unread, ...tickets.flatMap((ticket) => ticketFaults(ticket, undeclared.includes(ticket.id)))];
      return faults.length > 0 ? malformed(faults) : { ok: true, kind: "tickets", tickets, warnings };
    }
    const text = readText(full, LIMITS.documentBytes);
    if (text.trim() === "") return { ok: false, reason: `${path} is empty. Write it.` };
    if (stage === "spec-review") {
      return namesSeams(text)
        ? { ok: true, kind: "spec", text }
        : malformed([
            `it names no test seams. Add a section "## Test seams" that lists the public interfaces through which the feature will be tested.`,
          ]);
    }
    const evidence = parseEvidence(withoutAnswers(text));
    const faults = evidenceFaults(evidence);
    return faults.length > 0 ? malformed(faults) : { ok: true, kind: "evidence", text, evidence };
  } catch (error) {
    if (error instanceof Refusal) return { ok: false, reason: error.message };
    throw error;
  }
}

function refuseMisplaced(root: string, full: string, path: string, stage: PlanningStage): void {
  const outside = (name: string) =>
    new Refusal(
      `${name} is outside the repository, or a link that leads there. Write it as a file inside, such as ${ARTIFACTS[stage]}.`,
    );
  if (!existsSync(full)) {
    throw full.startsWith(resolve(root) + sep) ? new Refusal(`${path} does not exist. Write it.`) : outside(path);
  }
  if (!isReallyWithin(root, full)) throw outside(path);
  const stats = statSync(full);
  if (stats.isFile()) return;
  if (!stats.isDirectory() || stage !== "ticket-review")
    throw new Refusal(`${path} is not a file. Write it as one Markdown file.`);
  const walk = (folder: string, shown: string, depth: number) => {
    for (const name of listFolder(folder)) {
      const inner = join(folder, name);
      if (!existsSync(inner)) throw new Refusal(`${join(shown, name)} is a link that leads nowhere. Remove it.`);
      if (!isReallyWithin(root, inner)) throw outside(join(shown, name));
      if (depth > 0 && statSync(inner).isDirectory()) walk(inner, join(shown, name), depth - 1);
    }
  };
  // Tickets are read from the folder, or from an `issues/` directly in it.
  walk(full, path, 1);
}

function namesSeams(text: string): boolean {
  const sections = sectionsOf(text);
  return sections.some((section, index) => {
    const said = section.text
      .replace(/^.*/, "")
      .replace(/<!--[\s\S]*?-->/g, "")
      .trim();
    const filled = said !== "" && !/^\W*(?:tbd|todo|none|n\/a|待定|无)[\W。]*$/i.test(said);
    return SEAMS.test(section.title) && (filled || (sections[index + 1]?.depth ?? 0) > section.depth);
  });
}

function ticketFaults(ticket: PlannedTicket, undeclared: boolean): string[] {
  if (ticket.status === "done" || ticket.status === "wontfix") return [];
  const lines = linesOf(ticket.body, ticket.file);
  const hasCriteria = lines.some((line, index) => {
    if (line.item?.ticked !== undefined) return line.text !== "";
    return (
      CRITERIA.test(line.text.slice(0, 40)) &&
      (line.heading ? under(lines, index) : lines.slice(index + 1, index + 3)).some(
        (next) => next.text && (line.heading || next.item),
      )
    );
  });
  return [
    ...(undeclared ? [`add "**Blocked by:**" with the ids that it waits for, or "None".`] : []),
    ...(ticket.ownership.length === 0 && ticket.status === "open"
      ? [`add "**Owns:**" with the files and folders that it may change, its tests too.`]
      : []),
    ...(hasCriteria ? [] : [`add acceptance criteria, each on a line that starts with "- [ ]".`]),
  ].map((fault) => `${ticket.file} (ticket ${ticket.id}): ${fault}`);
}
