// Gathers all that a person needs to take one decision.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Decision } from "../../state/decision.ts";
import { criticalPath, waves } from "../../state/graph.ts";
import { ticketNamed } from "../../state/move.ts";
import { overlap } from "../../state/ownership.ts";
import { risksOfOwnership } from "../../state/risk.ts";
import type { Ticket } from "../../state/run.ts";
import { isSettled } from "../../state/stages.ts";
import type { Diff, Dossier, Schedule } from "../../state/view.ts";
import { SPEC_FILE, specText, ticketText } from "../plans/run-folder.ts";
import { sinceLastLook } from "./approvals.ts";
import type { Feature } from "./feature.ts";
import { withOutput } from "./packets.ts";
import { presentTree } from "./present-tree.ts";
import { FEATURE_WORKTREE } from "./task.ts";

/** More pairs than this tell a person nothing new, and finding all is quadratic. */
const OVERLAPS_SHOWN = 50;

export async function diffOf({ services: { repo } }: Feature, from: string, to: string): Promise<Diff> {
  const [files, patch] = await Promise.all([repo.changes(from, to), repo.patch(from, to)]);
  return { files, patch };
}

/** A proposal is shown as it was judged, and work in motion as it is this moment. */
export async function taskDiff(feature: Feature, ticket: Ticket | undefined): Promise<Diff> {
  const { base, head } = feature.run;
  if (!ticket) return diffOf(feature, base.commit, head);
  if (ticket.commit) return diffOf(feature, `${ticket.commit}^`, ticket.commit);
  const judged = ticket.stage === "proposed" || ticket.stage === "merging";
  const tree = (judged ? undefined : await presentTree(feature, ticket)) ?? ticket.proposal?.tree;
  return ticket.base && tree ? diffOf(feature, ticket.base, tree) : { files: [], patch: "" };
}

function documentsOf(feature: Feature, tickets: readonly Ticket[], withSpec: boolean): Dossier["documents"] {
  const spec = withSpec && specText(feature.dir);
  const present = tickets.filter(({ file }) => existsSync(join(feature.dir, file)));
  return [
    ...(spec ? [{ title: "Spec", text: spec, file: join(feature.dir, SPEC_FILE) }] : []),
    ...present.map(({ id, title, file }) => ({
      title: `${id} ${title}`,
      text: ticketText(feature.dir, file),
      file: join(feature.dir, file),
    })),
  ];
}

export async function dossier(feature: Feature, { cause, task, subject }: Decision): Promise<Dossier> {
  const { run } = feature;
  const ticket = ticketNamed(feature.run, task);
  if (cause === "spec" || cause === "tickets") {
    const look = { evidence: [], sinceLastLook: sinceLastLook(feature, cause, subject) };
    if (cause === "spec") return { ...look, documents: documentsOf(feature, [], true) };
    const diff = run.docs && !run.baseCheck ? await diffOf(feature, `${run.docs}^`, run.docs) : undefined;
    return {
      ...look,
      documents: documentsOf(feature, run.tickets, run.specStatus === "draft"),
      schedule: schedule(feature),
      diff,
    };
  }
  if (cause === "changed-worktree" && subject) {
    const documents = documentsOf(feature, ticket ? [ticket] : [], false);
    const tree = ticket ? await presentTree(feature, ticket) : await plannersTree(feature);
    return { documents, evidence: [], diff: await diffOf(feature, subject, tree ?? subject) };
  }
  if (!ticket) {
    const whole = cause === "feature-work";
    const diff = whole ? await taskDiff(feature, undefined) : undefined;
    return { documents: documentsOf(feature, [], whole), evidence: withOutput(feature, run.evidence), diff };
  }
  return {
    documents: documentsOf(feature, [ticket], false),
    evidence: withOutput(feature, ticket.evidence),
    diff: await taskDiff(feature, ticket),
    sinceLastLook: cause === "ticket-work" ? await rework(feature, ticket) : undefined,
  };
}

async function plannersTree({ run, services: { repo } }: Feature): Promise<string | undefined> {
  if (!run.worktree || !existsSync(run.worktree)) return undefined;
  return (await repo.worktree({ feature: run.id, name: FEATURE_WORKTREE, at: run.head })).snapshot();
}

/** What changed since the proposal that the person saw, leaving out what a new base brought. */
async function rework(
  { services: { repo } }: Feature,
  { lastSeen, base, proposal }: Ticket,
): Promise<string | undefined> {
  // No ref holds a proposal that was replaced, so git may have pruned it.
  if (!lastSeen || !base || !proposal || !(await repo.resolve(lastSeen.commit))) return undefined;
  const before =
    lastSeen.base === base ? lastSeen.commit : (await repo.merge(base, lastSeen.commit, lastSeen.base)).tree;
  return repo.patch(before, proposal.tree);
}

function schedule(feature: Feature): Schedule {
  const { project, settings } = feature.services;
  const open = feature.run.tickets.filter((ticket) => !isSettled(ticket));
  const owning = open.filter((ticket) => ticket.ownership.length > 0);
  const overlaps: Schedule["overlaps"] = [];
  for (const [index, one] of owning.entries()) {
    for (const other of overlaps.length < OVERLAPS_SHOWN ? owning.slice(index + 1) : []) {
      const paths = overlap(one.ownership, other.ownership, project.units);
      if (paths.length > 0) overlaps.push({ tickets: [one.id, other.id], paths });
    }
  }
  return {
    waves: waves(open),
    criticalPath: criticalPath(open),
    overlaps: overlaps.slice(0, OVERLAPS_SHOWN),
    risky: owning
      .map(({ id, ownership }) => ({ ticket: id, kinds: risksOfOwnership(ownership, settings) }))
      .filter(({ kinds }) => kinds.length > 0),
    setup: project.setup,
    verify: [...new Set([...project.verify, ...open.flatMap((ticket) => ticket.verify)])],
  };
}
