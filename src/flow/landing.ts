// Works out, and verifies, what landing a feature would put on its base branch. The client does the landing.

import type { Landing } from "../../state/commands.ts";
import { CheckFailed, Refusal } from "../../state/refusal.ts";
import { startOf } from "../../state/text.ts";
import { evidenceMarkdown } from "../insight/evidence-markdown.ts";
import { noticeEdits } from "./approvals.ts";
import type { Feature } from "./feature.ts";
import { syncBranch } from "./integration-branch.ts";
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
  feature.services.requireChecksOf(run);
  const { branch } = run.base;
  const from = await repo.resolve(`refs/heads/${branch}`);
  if (!from)
    throw new Refusal(
      `${run.id} began on ${branch}, which is gone. Make it again: git branch ${branch} ${run.base.commit}`,
    );
  // After an amend, a rebase or a reset, the feature's branch still has the commits that the person took away.
  const rewritten = !(await repo.isAncestor(run.base.commit, from));
  const offered = pr && (run.landed?.url ? run.landed.commit : !rewritten && run.head);
  const commit = offered || (await resultOn(feature, from, rewritten, signal));
  const title = mask.text(startOf(run.request?.split("\n")[0] ?? "", 72) || run.id);
  return { branch, from, commit, head: run.branch, title, body: evidenceMarkdown(run, mask) };
}

async function resultOn(feature: Feature, from: string, rewritten: boolean, signal: AbortSignal): Promise<string> {
  const { run } = feature;
  const { repo, checks } = feature.services;
  if (!rewritten && (await repo.isAncestor(from, run.head))) return run.head;
  if (await repo.isAncestor(run.landed?.commit ?? run.head, from)) return from;
  const { branch, commit: began } = run.base;
  const moved = `${branch} ${rewritten ? "was rewritten" : "has moved"} since ${run.id} began`;
  const mend = rewritten
    ? `Nothing was changed. On ${branch}, run \`git cherry-pick ${began.slice(0, 8)}..${run.branch}\` and mend the result.`
    : `Nothing was changed. Switch to ${run.branch}, merge ${branch} into it and mend the result, switch back, and run \`piroom run ${run.id}\`.`;
  const { tree, conflicts, commit } = rewritten
    ? await repo.rebase(began, run.head, from)
    : { ...(await repo.merge(from, run.head)), commit: undefined };
  if (conflicts.length > 0) throw new CheckFailed(`${moved}, and they conflict in ${conflicts.join(", ")}. ${mend}`);
  // Signed copies of the commits may be there already.
  if (tree === (await repo.treeOf(from))) return from;
  const result = await runGate(feature, [run.id], { name: "land", signal }, (watch) =>
    checks.verify({ gate: "merge", tree, base: from, extra: allChecks(run), watch }),
  );
  if (!result.ok)
    throw new CheckFailed(`${moved}, and with both, ${result.summary}. ${mend}\n\n${result.output ?? ""}`);
  return commit ?? repo.commitTree(tree, [from, run.head], `Merge ${run.id}`);
}
