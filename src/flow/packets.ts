// Gathers what the packet of each role is made from.

import type { Evidence, ShownEvidence } from "../../state/evidence.ts";
import { ticketOf, workOf } from "../../state/move.ts";
import { leadWriter, type PipelineNode, upstream } from "../../state/pipeline.ts";
import type { TaskId } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import type { Packet } from "../../state/view.ts";
import { fromFirstFailure } from "../gates/failure-log.ts";
import type { PacketSource } from "../plans/packet-source.ts";
import { reviewPacket, ticketPacket } from "../plans/packets.ts";
import { readBlob } from "../store/blobs.ts";
import { readNote } from "../store/notes.ts";
import type { Feature } from "./feature.ts";
import type { RoleName } from "./model-choice.ts";
import { findModel, modelFor } from "./model-choice.ts";
import { settingsFor } from "./variants.ts";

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
  return evidence.map((item) => {
    const log = item.log ? readBlob(feature.dir, item.log) : undefined;
    // Red's output is there to show why the tests failed, and a packet holds only its start.
    return { ...item, output: log && item.gate === "red" ? fromFirstFailure(log) : log };
  });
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
