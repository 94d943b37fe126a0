// Works out, and verifies, what landing a feature would put on its base branch. The client does the landing.

import type { Landing } from "../../state/commands.ts";
import { CheckFailed, Refusal } from "../../state/refusal.ts";
import { startOf } from "../../state/text.ts";
import { evidenceMarkdown } from "../insight/evidence-markdown.ts";
import { noticeEdits } from "./approvals.ts";
import type { Feature } from "./feature.ts";
import { syncBranch } from "./merge-queue.ts";
import { runGate } from "./watch.ts";
import { allChecks } from "./whole-feature.ts";

export async function prepareLanding(feature: Feature, pr: boolean, signal: AbortSignal): Promise<Landing> {
  if (feature.run.stage === "accepted" && !feature.run.landed) await noticeEdits(feature);
  if (feature.run.stage === "accepted") await syncBranch(feature);
  const { run } = feature;
  const { repo, mask } = feature.services;
  if (run.stage !== "accepted") {
    const waits = run.decisions.slice(0, 5).map(({ id, title }) => `\n  ${id} waits: ${title}`);
    throw new Refusal(
      `${run.id} is at ${run.stage}, and only an accepted feature lands. See \`piroom status ${run.id}\`.${waits.join("")}`,
    );
  }
  const { branch } = run.base;
  const from = await repo.resolve(`refs/heads/${branch}`);
  if (!from)
    throw new Refusal(
      `${run.id} began on ${branch}, which is gone. Make it again: git branch ${branch} ${run.base.commit}`,
    );
  const commit = pr ? run.head : await resultOn(feature, from, signal);
  const title = mask.text(startOf(run.request?.split("\n")[0] ?? "", 72) || run.id);
  return { branch, from, commit, head: run.branch, title, body: evidenceMarkdown(run, mask) };
}

async function resultOn(feature: Feature, from: string, signal: AbortSignal): Promise<string> {
  const { run } = feature;
  const { repo, checks } = feature.services;
  if (await repo.isAncestor(from, run.head)) return run.head;
  if (await repo.isAncestor(run.landed?.commit ?? run.head, from)) return from;
  const moved = `${run.base.branch} has moved since ${run.id} began`;
  const mend = `Nothing was changed. Switch to ${run.branch}, merge ${run.base.branch} into it and mend the result, switch back, and run \`piroom run ${run.id}\`.`;
  const { tree, conflicts } = await repo.merge(from, run.head);
  if (conflicts.length > 0) throw new CheckFailed(`${moved}, and they conflict in ${conflicts.join(", ")}. ${mend}`);
  // Signed copies of the commits may be there already.
  if (tree === (await repo.treeOf(from))) return from;
  const result = await runGate(feature, [run.id], { name: "land", signal }, (watch) =>
    checks.verify({ gate: "merge", tree, base: from, extra: allChecks(run), watch }),
  );
  if (!result.ok)
    throw new CheckFailed(`${moved}, and with both, ${result.summary}. ${mend}\n\n${result.output ?? ""}`);
  return repo.commitTree(tree, [from, run.head], `Merge ${run.id}`);
}
