// The review gate: the tool through which a reviewer gives its verdict, and what that verdict counts for.

import * as z from "zod";
import { formatCount } from "../../state/amounts.ts";
import type { Judgement } from "../../state/evidence.ts";
import { startOf } from "../../state/text.ts";
import { defineTool, type Tool } from "../agent/tool.ts";
import { oneLine } from "../terminal/sanitize.ts";

const verdictSchema = z.object({
  verdict: z.enum(["approve", "request_changes"]),
  findings: z
    .array(
      z.object({
        severity: z.enum(["blocking", "advisory"]).describe("blocking: it must be mended before the work is accepted"),
        text: z.string().min(1).max(8000).describe("What is wrong, and what would mend it"),
        file: z.string().max(4096).optional(),
        line: z.number().int().optional(),
      }),
    )
    .max(200),
});

export type Verdict = z.output<typeof verdictSchema>;

export function reviewTool(onVerdict: (verdict: Verdict) => void): Tool {
  return defineTool({
    name: "submit_review",
    description:
      "Give your verdict and end the review. Approve only if nothing is blocking. To request changes, give a finding for each.",
    parameters: verdictSchema,
    ends: true,
    async run(verdict) {
      if (verdict.verdict === "request_changes" && verdict.findings.length === 0) {
        throw new Error("request_changes needs at least one finding, so that the writer knows what to change.");
      }
      onVerdict(verdict);
      return "The verdict is recorded.";
    },
  });
}

/** Only an approval with no blocking finding passes. */
export function judgeReview(tree: string, verdict: Verdict | undefined): Judgement {
  const evidence = { gate: "review" as const, tree, at: Date.now() };
  if (!verdict) return { ...evidence, ok: false, summary: "the reviewer gave no verdict" };
  const { findings } = verdict;
  const blocking = findings.filter((finding) => finding.severity === "blocking");
  if (verdict.verdict === "approve" && blocking.length === 0) {
    const notes = findings.length > 0 ? `, ${formatCount(findings.length, "note")}` : "";
    return { ...evidence, ok: true, summary: `approved${notes}`, findings };
  }
  const [first, ...more] = blocking.length > 0 ? blocking : findings;
  const reason = first ? `: ${startOf(oneLine(first.text), 200)}` : "";
  const rest = more.length > 0 ? ` (and ${more.length} more)` : "";
  return { ...evidence, ok: false, summary: `changes requested${reason}${rest}`, findings };
}
