// Has a read-only session judge a tree.

import type { Evidence } from "../../state/evidence.ts";
import { nodeOf } from "../../state/move.ts";
import type { PipelineNode } from "../../state/pipeline.ts";
import type { Packet } from "../../state/view.ts";
import { judgeReview, reviewTool, type Verdict } from "../gates/review.ts";
import { skillsUsed } from "../plans/skills.ts";
import { converse, Fault } from "./conversation.ts";
import { modelFor } from "./model-choice.ts";
import { packetSource } from "./packets.ts";
import type { Task } from "./task.ts";

const REMINDER = "You gave no verdict. Call submit_review now.";
/** A crash may have come between a verdict and its being stored. */
const UNRECORDED = "No verdict of yours is on record. Finish your review, and call submit_review.";

/** Each tree gets a fresh session, and one verdict. A reviewer that gives none is reminded once. */
export async function review(
  task: Task,
  node: Pick<PipelineNode, "id" | "review" | "model" | "thinking">,
  tree: string,
  packet: () => Promise<Packet>,
): Promise<Evidence> {
  const { feature } = task;
  const state = () => task.work.nodes[node.id];
  if (state()?.tree !== tree) {
    await task.update((_, work) => {
      work.nodes[node.id] = { done: false, iterations: 0, tree };
    });
  }
  const known = state()?.verdict;
  if (known) return known;

  const started = Date.now();
  const given: { verdict?: Verdict } = {};
  const role = {
    node: node.id,
    access: "read" as const,
    independent: true,
    ...modelFor(feature, task.id, node),
    tools: [reviewTool((verdict) => Object.assign(given, { verdict }))],
    packet,
    versions: async () => skillsUsed(await packetSource(feature, task.id, node), "review"),
  };
  try {
    while (!given.verdict && (state()?.iterations ?? 0) < 2) {
      await converse(task, role, { opening: state()?.iterations ? REMINDER : UNRECORDED });
      if (given.verdict) break;
      await task.update((_, work) => {
        nodeOf(work, node.id).iterations += 1;
      });
    }
  } finally {
    await task.closeSession(node.id);
  }

  const evidence = feature.judged(task.id, judgeReview(tree, given.verdict), Date.now() - started);
  if (!given.verdict) {
    throw new Fault(
      "The reviewer gave no verdict, even when reminded. Try again, or set roles.reviewer.model.",
      "model",
    );
  }
  await task.update((_, work) => {
    Object.assign(nodeOf(work, node.id), { verdict: evidence, summary: findingsText(evidence) });
  });
  return evidence;
}

export function findingsText({ summary, findings = [] }: Evidence): string {
  const lines = findings.map(({ severity, text, file, line }) => {
    const where = file ? ` ${file}${line ? `:${line}` : ""}` : "";
    return `- ${severity}${where}: ${text}`;
  });
  return lines.join("\n") || summary;
}
