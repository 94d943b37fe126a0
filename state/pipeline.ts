// A ticket's work as a graph of roles. The default writer and reviewer are one such graph.
import * as z from "zod";
import { countUpTo, modelName, textList, thinkingLevel } from "./setting-values.ts";

const nodeSchema = z.strictObject({
  id: z.string().regex(/^[\p{L}\p{N}][\p{L}\p{N}_-]{0,39}$/u, "expected a short name of letters, digits, - and _"),
  role: z.string().min(1),
  depends_on: textList.default([]),
  model: modelName.optional(),
  thinking: thinkingLevel.optional(),
  skills: textList.default([]),
  read_only: z.boolean().optional(),
  /** The node gives a verdict. By default, a node whose id holds "review" does. */
  review: z.boolean().optional(),
  loop: z.strictObject({ max_iterations: countUpTo(20).default(3), until: z.literal("tests_pass") }).optional(),
});
type WrittenNode = z.output<typeof nodeSchema>;

export type PipelineNode = WrittenNode & { read_only: boolean; review: boolean };

const reviews = (node: WrittenNode) => node.review ?? /(?<!p)review/i.test(node.id);
const readsOnly = (node: WrittenNode) => reviews(node) || node.read_only === true;

export const pipelineSchema = z.strictObject({
  nodes: z
    .array(nodeSchema)
    .max(32)
    .default([])
    .superRefine((nodes, context) => {
      const refuse = (path: (string | number)[], message: string) =>
        context.addIssue({ code: "custom", path, message });
      const ids = nodes.map((node) => node.id);
      nodes.forEach((node, index) => {
        if (ids.indexOf(node.id) !== index) refuse([index, "id"], `two nodes are called "${node.id}"; rename one`);
        for (const missing of node.depends_on.filter((id) => !ids.includes(id))) {
          refuse([index, "depends_on"], `there is no node "${missing}" (${ids.join(", ")} exist)`);
        }
        if (upstream(nodes, node).has(node.id)) {
          refuse([index, "depends_on"], `"${node.id}" is in a cycle, and would wait for itself; remove an edge`);
        }
      });
      if (nodes.length > 0 && nodes.every(readsOnly)) refuse([], "every node is read-only; add one that writes");
    }),
});

/** The ids of all that a node waits for, directly or not. */
export function upstream(nodes: readonly WrittenNode[], node: WrittenNode): Set<string> {
  const found = new Set(node.depends_on);
  for (const id of found) for (const next of nodes.find((other) => other.id === id)?.depends_on ?? []) found.add(next);
  return found;
}

const WRITER = { id: "writer", role: "Implement the ticket, test first.", depends_on: [], skills: [] };
const REVIEWER = { id: "reviewer", role: "Review the change against the ticket and the spec.", skills: [] };

/** The nodes to run. A pipeline with no reviewer gets the default one: no pipeline can remove a gate. */
export function pipelineNodes(written: readonly WrittenNode[] = []): PipelineNode[] {
  const nodes: WrittenNode[] = written.length > 0 ? [...written] : [WRITER];
  if (!nodes.some(reviews)) {
    const id = nodes.some((node) => node.id === REVIEWER.id) ? "final reviewer" : REVIEWER.id;
    nodes.push({ ...REVIEWER, id, depends_on: nodes.map((node) => node.id) });
  }
  return nodes.map((node) => ({ ...node, review: reviews(node), read_only: readsOnly(node) }));
}

/** The writer that failures go back to: the last one whose work the first reviewer sees. */
export function leadWriter(nodes: readonly PipelineNode[]): PipelineNode {
  const depth = (node: PipelineNode) => upstream(nodes, node).size;
  const ordered = nodes.toSorted((a, b) => depth(a) - depth(b));
  const writers = ordered.filter((node) => !node.read_only);
  const reviewer = ordered.find((node) => node.review);
  const seen = reviewer ? upstream(nodes, reviewer) : new Set();
  const lead = writers.findLast((node) => seen.has(node.id)) ?? writers[0];
  if (!lead) throw new Error("a pipeline has no writer");
  return lead;
}

/** A reviewer with only reviewers after it runs once the other gates have judged the tree, and sees their evidence. */
export function closesPipeline(nodes: readonly PipelineNode[], node: PipelineNode): boolean {
  return node.review && nodes.every((other) => other.review || !upstream(nodes, other).has(node.id));
}
