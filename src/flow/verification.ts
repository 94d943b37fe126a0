// The verifying stage: commits a ticket's work, and puts it through the scope, red and verify gates.

import type { Judgement } from "../../state/evidence.ts";
import { hopTicket } from "../../state/move.ts";
import { leadWriter } from "../../state/pipeline.ts";
import { Refusal } from "../../state/refusal.ts";
import type { FileChange, Ticket } from "../../state/run.ts";
import { listSome, startOf } from "../../state/text.ts";
import { type Setback, sendBack } from "../../state/ticket-moves.ts";
import { judgeScope } from "../gates/scope.ts";
import { leftOut } from "./left-out.ts";
import type { Task } from "./task.ts";
import { runGate } from "./watch.ts";

function commitMessage({ id: task, feature, ticket: { id, title }, services }: Task): string {
  const fields = { title, lower_title: title.charAt(0).toLowerCase() + title.slice(1), feature: feature.id, id };
  const subject = services.settings.commit_subject.replace(
    /\{(title|lower_title|feature|id)\}/g,
    (_, name: keyof typeof fields) => fields[name],
  );
  return `${subject}\n\nPiroom-Task: ${task}`;
}

export function failureText({ summary, output }: Pick<Judgement, "summary" | "output">): string {
  return `The controller ran the checks on your work: ${summary}. Find the cause, and mend it.\n\n${output ?? ""}`.trim();
}

export function verifyTree(task: Task, tree: string) {
  const { base, ticket, signal } = task;
  return runGate(task.feature, [task.id], { name: "verify", signal }, (watch) =>
    task.services.checks.verify({ gate: "verify", tree, base, extra: ticket.verify, watch }),
  );
}

export async function verify(task: Task): Promise<void> {
  task.feature.setLive(task.id, { gates: {} });
  const proposal = await commitWork(task);
  if (!proposal) return;
  const { feature, base, ticket, signal } = task;
  const { repo, checks, project, settings, rules } = task.services;
  const { tree } = proposal;
  const changes = await repo.changes(base, tree);
  const { ownership, widened = [], conflicts = [] } = ticket;
  const ignored = await ignoredWork(task, tree, changes);
  const scope = await runGate(feature, [task.id], { name: "scope", signal }, async () => {
    const judged = await judgeScope({
      repo,
      base,
      tree,
      changes,
      ownership,
      widened: [...widened, ...conflicts],
      conflicts,
      project,
      settings,
    });
    return ignored ? { ...judged, summary: `${judged.summary}; ${ignored}` } : judged;
  });
  const baseFails = base === feature.run.failingBase;
  const proveRed = () =>
    runGate(feature, [task.id], { name: "red", signal }, (watch) =>
      checks.red({ base, tree, changes, ticket, baseFails, watch }),
    );
  const [green, red] = scope.mustMend ? [] : await Promise.all([verifyTree(task, tree), proveRed()]);

  await task.updateTicket((move, draft) => {
    draft.proposal = proposal;
    draft.files = changes;
    draft.risks = [...scope.risks, ...(ticket.unmarked ?? []).map((path) => ({ kind: "conflict", path }))];
    draft.evidence = [scope, red, green].flatMap((gate) => gate?.evidence ?? []);
    const said = ticket.nodes[leadWriter(rules.nodes(ticket)).id]?.summary;
    const idle = changes.length === 0 && !ignored;
    if (!green || !red) return sendBack(move, draft, rules, scopeSetback(scope, idle, said));
    draft.conflicts = undefined;
    draft.widened = conflicts.length > 0 ? [...widened, ...conflicts] : ticket.widened;
    if (!green.ok) {
      const summary = ignored ? `${green.summary}; ${ignored}` : green.summary;
      const feedback = failureText({ ...green, summary });
      return sendBack(move, draft, rules, { cause: "verify", reason: summary, feedback });
    }
    // These two go to the writer once, and never at the cost of a block: after that, a person decides.
    const doubts = [
      { gate: "scope" as const, result: scope, ask: SCOPE_ASK },
      { gate: "red" as const, result: red, ask: RED_ASK },
    ].filter(({ gate, result }) => !result.ok && !ticket.asked?.includes(gate));
    const [first] = doubts;
    if (!first || ticket.rounds + 1 >= rules.rounds) return hopTicket(move, draft, "reviewing");
    draft.asked = [...(ticket.asked ?? []), ...doubts.map(({ gate }) => gate)];
    const feedback = doubts
      .map(({ gate, result, ask }) => `The ${gate} gate: ${result.summary}.\n${ask}\n\n${result.output ?? ""}`.trim())
      .join("\n\n");
    sendBack(move, draft, rules, { cause: first.gate, reason: first.result.summary, feedback });
  });
}

/** Names the files that a model wrote and that no commit will hold. Its own checks see them; the controller's do not. */
async function ignoredWork(task: Task, tree: string, changes: readonly FileChange[]): Promise<string | undefined> {
  const ignored = await leftOut(task.services.repo, task.journal, { worktree: task.worktree.path, tree, changes });
  return ignored.length > 0 ? `left out of the work, as git ignores them: ${listSome(ignored, 5)}` : undefined;
}

const SUBJECT_MEND =
  'Give the subject the form that it wants in .pi/piroom.yaml, as in commit_subject: "feat: {lower_title}", then try again.';
const SCOPE_ASK =
  "Undo those changes. If the ticket cannot be done without them, keep them and say why: a person will decide.";
const RED_ASK =
  "Add a test, in a test file, that fails without your change and passes with it. If there can be none, change nothing and say why: a person will decide.";

function scopeSetback(scope: Judgement, unchanged: boolean, said: string | undefined): Setback {
  if (!unchanged) return { cause: "scope", reason: scope.summary, feedback: `${scope.summary}. Mend that first.` };
  const last = startOf(said?.trim().split("\n").at(-1) ?? "", 200);
  return {
    cause: "scope",
    reason: `the writer changed nothing${last ? `, and said: "${last}"` : ""}`,
    feedback:
      "You stopped without changing any file, so the ticket is not done. Do the work with your tools. Nobody reads a question in your reply: to ask one, call ask_user.",
  };
}

async function commitWork(task: Task): Promise<Ticket["proposal"]> {
  const { base, shell, signal, journal } = task;
  // Commit hooks may rewrite files, and a crash among them must not look like a stranger's edit.
  journal.add({ kind: "call", id: "commit" });
  const result = await task.worktree.commit({ base, message: commitMessage(task), shell, signal });
  journal.add({ kind: "tree", tree: result.ok ? result.tree : await task.worktree.snapshot() });
  if (result.ok) return { commit: result.commit, tree: result.tree };
  signal.throwIfAborted();
  // The message is piroom's, so the writer could do nothing about it.
  if (result.cause === "message") throw new Refusal(`${result.message}\n${SUBJECT_MEND}\n\n${result.output}`.trim());
  task.feature.notice(task.id, "bad", result.message);
  const feedback = `Your work could not be committed: ${result.message}\n\n${result.output}`.trim();
  await task.updateTicket((move, draft) =>
    sendBack(move, draft, task.services.rules, { cause: "commit", reason: result.message, feedback }),
  );
  return undefined;
}
