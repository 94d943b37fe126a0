// The implementing stage: runs a ticket's roles in the order of their graph.

import { formatCount } from "../../state/amounts.ts";
import type { Evidence } from "../../state/evidence.ts";
import { addFeedback, hopTicket, log, nodeOf, record } from "../../state/move.ts";
import { closesPipeline, leadWriter, type PipelineNode, upstream } from "../../state/pipeline.ts";
import { startOf } from "../../state/text.ts";
import { blockTicket, type Setback, sendBack, tellWriter } from "../../state/ticket-moves.ts";
import { skillRole } from "../plans/packets.ts";
import { skillsUsed } from "../plans/skills.ts";
import { deliverNote } from "../store/notes.ts";
import { askUserTool } from "./ask-user.ts";
import { recordTree } from "./checkpoints.ts";
import { converse } from "./conversation.ts";
import { modelFor } from "./model-choice.ts";
import { packetSource, reviewerPacket, writerPacket } from "./packets.ts";
import { findingsText, review } from "./review.ts";
import type { Task } from "./task.ts";
import { failureText, verifyTree } from "./verification.ts";

/** The run keeps this much of what a role said last; its note has the whole. */
const SUMMARY_CHARS = 2000;

/** How a role's turn ended. `refusal` is a reviewer's request for changes. */
interface Turn {
  node: PipelineNode;
  said: string;
  refusal?: Evidence;
}

/** Runs the roles that are next: all the read-only ones together, or else one writer. */
export async function implement(task: Task): Promise<void> {
  const { ticket } = task;
  const nodes = task.services.rules.nodes(ticket);
  const isDone = (id: string) => ticket.nodes[id]?.done === true;
  const ready = nodes.filter(
    (node) => !isDone(node.id) && !closesPipeline(nodes, node) && [...upstream(nodes, node)].every(isDone),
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
  const turns = await allOrFirstFailure(
    (readers.length > 0 ? readers : [first]).map(async (node) => {
      const turn = await runNode(task, node);
      if (!turn.refusal && !node.loop) await finishNode(task, nodes, turn);
      return turn;
    }),
  );
  const refused = turns.flatMap(({ refusal }) => refusal ?? []);
  if (refused.length > 0) {
    return task.updateTicket((move, draft) => {
      for (const verdict of refused) record(draft, verdict);
      sendBack(move, draft, task.services.rules, reviewSetback(refused));
    });
  }
  const looping = turns.filter(({ node }) => node.loop);
  if (looping.length === 0 || !(await loopsEnd(task, looping))) return;
  for (const turn of looping) await finishNode(task, nodes, turn);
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

async function runNode(task: Task, node: PipelineNode): Promise<Turn> {
  if (node.review) {
    const verdict = await reviewTicket(task, node, await recordTree(task));
    return { node, said: findingsText(verdict), refusal: verdict.ok ? undefined : verdict };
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
  return { node, said };
}

/** The controller, not a role, says whether the tests pass. */
async function loopsEnd(task: Task, turns: Turn[]): Promise<boolean> {
  const result = await verifyTree(task, await recordTree(task));
  if (result.ok) return true;
  const looping = turns.map(({ node }) => node);
  await task.updateTicket((move, ticket) => {
    record(ticket, result.evidence);
    for (const { id } of looping) nodeOf(ticket, id).iterations += 1;
    const writer = looping.find((node) => !node.read_only);
    // A read-only role cannot mend anything, so its loop goes through the lead writer.
    if (writer) nodeOf(ticket, writer.id).feedback = failureText(result);
    else tellWriter(ticket, task.services.rules, failureText(result));
    const spent = looping.find(({ id, loop }) => nodeOf(ticket, id).iterations >= (loop?.max_iterations ?? 1));
    if (!spent) return;
    const used = formatCount(nodeOf(ticket, spent.id).iterations, "iteration");
    blockTicket(move, ticket, `${spent.id} used its ${used}, and ${result.summary}`, { detail: result.output });
  });
  return false;
}

async function finishNode(task: Task, nodes: PipelineNode[], { node, said }: Turn): Promise<void> {
  const summary = task.services.mask.text(said);
  const kept = startOf(summary, SUMMARY_CHARS);
  const to = nodes.filter((other) => upstream(nodes, other).has(node.id)).map((other) => other.id);
  const file =
    summary && to.length > 0 ? deliverNote(task.feature.dir, task.id, { from: node.id, to, text: summary }) : undefined;
  if (file && nodes.length > 2)
    task.feature.notice(task.id, "info", `Note from ${node.id} to ${to.join(", ")}: ${file}`);
  await task.updateTicket((move, ticket) => {
    Object.assign(nodeOf(ticket, node.id), { done: true, summary: kept });
    if (!file) return;
    log(move, task.id, { type: "note", payload: { from: node.id, to, file } });
    // A packet holds the notes, but a session that is under way has had its packet. A reviewer gets a fresh one.
    for (const reader of nodes.filter(({ id, review }) => to.includes(id) && !review && ticket.nodes[id]?.session)) {
      addFeedback(nodeOf(ticket, reader.id), `A new note from ${node.id}:\n\n${kept}`.trim());
    }
  });
}
