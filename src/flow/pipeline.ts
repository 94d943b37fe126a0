// The implementing stage: runs a ticket's roles in the order of their graph.

import type { Evidence } from "../../state/evidence.ts";
import { hopTicket, log, nodeOf, record } from "../../state/move.ts";
import { closesPipeline, leadWriter, type PipelineNode, upstream } from "../../state/pipeline.ts";
import { blockTicket, type Setback, sendBack } from "../../state/ticket-moves.ts";
import { skillRole } from "../plans/packets.ts";
import { skillsUsed } from "../plans/skills.ts";
import { deliverNote } from "../store/notes.ts";
import { askUserTool } from "./ask-user.ts";
import { recordTree } from "./checkpoints.ts";
import { converse } from "./conversation.ts";
import { modelFor, packetSource, reviewerPacket, writerPacket } from "./packets.ts";
import { findingsText, review } from "./review.ts";
import type { Task } from "./task.ts";
import { failureText, verifyTree } from "./verification.ts";

/** The run keeps this much of what a role said last; its note has the whole. */
const SUMMARY_CHARS = 2000;

/** Runs the roles that are next: all the read-only ones together, or else one writer. */
export async function implement(task: Task): Promise<void> {
  const { ticket } = task;
  const nodes = task.services.rules.nodes(ticket);
  const isDone = (id: string) => ticket.nodes[id]?.done === true;
  const ready = nodes.filter(
    (node) => !isDone(node.id) && !closesPipeline(nodes, node) && node.depends_on.every(isDone),
  );
  const [first] = ready;
  if (!first) {
    await task.updateTicket((move, draft) => {
      if (draft.replies.length > 0) nodeOf(draft, leadWriter(nodes).id).done = false;
      else hopTicket(move, draft, "verifying");
    });
    return;
  }
  const readers = ready.filter((node) => node.read_only);
  const verdicts = await allOrFirstFailure(
    (readers.length > 0 ? readers : [first]).map((node) => runNode(task, nodes, node)),
  );
  const refused = verdicts.flatMap((verdict) => (verdict && !verdict.ok ? [verdict] : []));
  if (refused.length === 0) return;
  await task.updateTicket((move, draft) => {
    for (const verdict of refused) record(draft, verdict);
    sendBack(move, draft, task.services.rules, reviewSetback(refused));
  });
}

/** Waits for every one to end, so that no session is left running behind a failure. */
export async function allOrFirstFailure<Value>(work: Promise<Value>[]): Promise<Value[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

export function reviewSetback(verdicts: readonly Evidence[]): Setback {
  const first = verdicts.flatMap((verdict) => verdict.findings ?? []).find(({ severity }) => severity === "blocking");
  return {
    cause: "review",
    reason: `the review asks for changes${first ? `: ${first.text.split("\n")[0]}` : ""}`,
    feedback: `An independent review asks for changes. Mend what is blocking:\n\n${verdicts.map(findingsText).join("\n")}`,
  };
}

export function reviewTicket(task: Task, node: PipelineNode, tree: string): Promise<Evidence> {
  return review(task, node, tree, () => reviewerPacket(task.feature, task.id, node, tree));
}

async function runNode(task: Task, nodes: PipelineNode[], node: PipelineNode): Promise<Evidence | undefined> {
  if (node.review) {
    const verdict = await reviewTicket(task, node, await recordTree(task));
    if (verdict.ok) await finishNode(task, nodes, node, findingsText(verdict));
    return verdict;
  }
  const { feature } = task;
  const said = await converse(task, {
    node: node.id,
    access: node.read_only ? "read" : "write",
    ...modelFor(feature, task.id, node),
    tools: [askUserTool(task)],
    packet: (checkpoint) => writerPacket(feature, task.id, node, checkpoint),
    versions: async () => skillsUsed(await packetSource(feature, task.id, node), skillRole(node), node),
  });
  if (!node.loop || (await loopEnds(task, nodes, node, node.loop.max_iterations)))
    await finishNode(task, nodes, node, said);
  return undefined;
}

/** The controller, not the role, says whether the tests pass. */
async function loopEnds(task: Task, nodes: PipelineNode[], node: PipelineNode, limit: number): Promise<boolean> {
  const result = await verifyTree(task, await recordTree(task));
  if (result.ok) return true;
  await task.updateTicket((move, ticket) => {
    const state = nodeOf(ticket, node.id);
    state.iterations += 1;
    record(ticket, result.evidence);
    // A read-only role cannot mend anything, so its loop goes through the writer.
    const mender = node.read_only ? nodeOf(ticket, leadWriter(nodes).id) : state;
    Object.assign(mender, { done: false, feedback: failureText(result) });
    if (state.iterations < limit) return;
    blockTicket(move, ticket, `${node.id} used its ${limit} iterations, and ${result.summary}`, {
      detail: result.output,
    });
  });
  return false;
}

async function finishNode(task: Task, nodes: PipelineNode[], node: PipelineNode, said: string): Promise<void> {
  const summary = task.services.mask.text(said);
  const to = nodes.filter((other) => upstream(nodes, other).has(node.id)).map((other) => other.id);
  const file =
    summary && to.length > 0 ? deliverNote(task.feature.dir, task.id, { from: node.id, to, text: summary }) : undefined;
  if (file && nodes.length > 2)
    task.feature.notice(task.id, "info", `Note from ${node.id} to ${to.join(", ")}: ${file}`);
  await task.updateTicket((move, ticket) => {
    Object.assign(nodeOf(ticket, node.id), { done: true, summary: summary.slice(0, SUMMARY_CHARS) });
    if (file) log(move, task.id, { type: "note", payload: { from: node.id, to, file } });
  });
}
