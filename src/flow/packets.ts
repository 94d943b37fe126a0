// Gathers what the packet of each role is made from, and picks each role's model.

import type { Evidence, ShownEvidence } from "../../state/evidence.ts";
import { ticketNamed, ticketOf, workOf } from "../../state/move.ts";
import { leadWriter, type PipelineNode, upstream } from "../../state/pipeline.ts";
import type { TaskId } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import type { Packet } from "../../state/view.ts";
import type { PacketSource } from "../plans/packet-source.ts";
import { reviewPacket, ticketPacket } from "../plans/packets.ts";
import { readBlob } from "../store/blobs.ts";
import { readNote } from "../store/notes.ts";
import type { Feature } from "./feature.ts";
import { findModel } from "./trust.ts";
import { settingsFor } from "./variants.ts";

export const PLANNING_ROLE = { id: "planner", review: false };
export const FEATURE_REVIEWER = { id: "reviewer", review: true };
export const SCOUT = { id: "scout", review: false };

type RoleName = Pick<PipelineNode, "id" | "review" | "model" | "thinking">;

/** The most particular choice wins. A choice for a task or a ticket is about its writers, and leaves the reviewer's alone. */
export function modelFor(feature: Feature, task: TaskId, node: RoleName): Pick<PipelineNode, "model" | "thinking"> {
  const { run } = feature;
  const { settings } = feature.services;
  const ticket = ticketNamed(run, task);
  const kind = node.review ? "reviewer" : ticket ? "writer" : "planner";
  const role = { ...settings.roles[kind], ...settings.roles[node.id] };
  const chosen = (ticket ?? run).modelChoice ?? ticket?.model;
  const configured = node.model ?? role.model;
  return {
    model: (node.review ? (configured ?? chosen) : (chosen ?? configured)) ?? run.model ?? settings.model,
    thinking: node.thinking ?? role.thinking,
  };
}

export async function packetSource(feature: Feature, task: TaskId, node: RoleName): Promise<PacketSource> {
  const { run, dir } = feature;
  const { agents, repo, project } = feature.services;
  const [model, userSkills] = await Promise.all([
    findModel(feature.services, modelFor(feature, task, node).model),
    agents.skills(repo.root),
  ]);
  const { verify, stacks } = project;
  const { worktree } = workOf(run, task);
  return {
    dir,
    worktree,
    checkout: repo.root,
    run,
    settings: settingsFor(feature, task),
    contextWindow: model.contextWindow,
    verify,
    stacks,
    userSkills,
  };
}

export function withOutput(feature: Feature, evidence: readonly Evidence[]): ShownEvidence[] {
  return evidence.map((item) => ({ ...item, output: item.log ? readBlob(feature.dir, item.log) : undefined }));
}

/** What is in a role's inbox. */
function notesFor(feature: Feature, task: TaskId, nodes: readonly PipelineNode[], node: PipelineNode) {
  return nodes.flatMap(({ id }) => {
    const text = readNote(feature.dir, task, node.id, id);
    return text ? [{ from: id, text }] : [];
  });
}

export async function writerPacket(
  feature: Feature,
  task: TaskId,
  node: PipelineNode,
  checkpoint?: string,
): Promise<Packet> {
  const ticket = ticketOf(feature.run, splitTask(task).ticket ?? "");
  const nodes = feature.services.rules.nodes(ticket);
  const notes = notesFor(feature, task, nodes, node);
  const later = nodes.filter((other) => !other.review && upstream(nodes, other).has(node.id));
  return ticketPacket({ ...(await packetSource(feature, task, node)), ticket, node, notes, later, checkpoint });
}

export async function reviewerPacket(
  feature: Feature,
  task: TaskId,
  node: PipelineNode,
  tree: string,
): Promise<Packet> {
  const ticket = ticketOf(feature.run, splitTask(task).ticket ?? "");
  const nodes = feature.services.rules.nodes(ticket);
  const lead = leadWriter(nodes).id;
  const [source, patch] = await Promise.all([
    packetSource(feature, task, node),
    feature.services.repo.patch(ticket.base ?? feature.run.head, tree),
  ]);
  return reviewPacket({
    ...source,
    ticket,
    node,
    patch,
    notes: notesFor(feature, task, nodes, node).filter((note) => note.from !== lead),
    evidence: withOutput(
      feature,
      ticket.evidence.filter((evidence) => evidence.tree === tree && evidence.gate !== "review"),
    ),
    risks: ticket.risks ?? [],
    writerSaid: ticket.nodes[lead]?.summary,
  });
}
