// Brings accepted work onto the integration branch, one commit a ticket. The branch moves only to a verified tree.

import { log, record, ticketOf } from "../../state/move.ts";
import type { Run, Ticket } from "../../state/run.ts";
import { mergeable } from "../../state/schedule.ts";
import { taskId } from "../../state/task.ts";
import { noteProposalSeen, type Setback, sendBack, voidEvidence } from "../../state/ticket-moves.ts";
import { unresolved } from "../gates/scope.ts";
import type { Feature } from "./feature.ts";
import { moveBranch, syncBranch } from "./integration-branch.ts";
import { editedSinceGates } from "./present-tree.ts";
import { failureText } from "./verification.ts";
import { runGate } from "./watch.ts";

interface Link {
  ticket: Ticket;
  commit: string;
  tree: string;
}

/** Merges all that waits as one chain, verified once. When a chain fails, its first half is tried, down to the culprit. */
export async function mergeAccepted(feature: Feature, signal: AbortSignal): Promise<void> {
  let most = Number.POSITIVE_INFINITY;
  await syncBranch(feature);
  while (mergeable(feature.run).length > 0) {
    signal.throwIfAborted();
    const from = feature.run.head;
    const chain = await buildChain(feature, mergeable(feature.run).slice(0, most));
    const [first, ...rest] = chain;
    if (!first) continue;
    const { tree, commit } = rest.at(-1) ?? first;
    const tickets = chain.map((link) => link.ticket);
    const task = ({ ticket }: Link) => taskId(feature.id, ticket.id);
    const extra = checksFor(feature.run, tickets);
    const result = await whileAllWait(feature, tickets, signal, (signal) =>
      runGate(feature, [task(first), ...rest.map(task)], { name: "merge", signal }, (watch) =>
        feature.services.checks.verify({ gate: "merge", tree, base: from, extra, watch }),
      ),
    );
    if (!result) continue;
    most = result.ok || rest.length === 0 ? Number.POSITIVE_INFINITY : Math.ceil(chain.length / 2);
    if (result.ok) {
      const moved = chain.map((link) => ({ id: link.ticket.id, commit: link.commit }));
      await moveBranch(feature, { from, to: commit, tickets: moved, evidence: result.evidence });
    } else if (rest.length === 0) {
      const reason = `it passes alone, but not with the work merged before it: ${result.summary}`;
      const feedback = `Other tickets were merged while you worked, and your worktree now has them too. ${failureText(result)}`;
      await rebase(feature, first.ticket, tree, { cause: "merge", reason, feedback }, (ticket) =>
        record(ticket, result.evidence),
      );
    }
  }
}

/** Ends the checks, and gives nothing, as soon as one of the tickets no longer waits. */
async function whileAllWait<Result>(
  feature: Feature,
  tickets: readonly Ticket[],
  closing: AbortSignal,
  checks: (signal: AbortSignal) => Promise<Result>,
): Promise<Result | undefined> {
  const stop = new AbortController();
  const look = () => tickets.every((ticket) => stillWaits(feature.run, ticket)) || stop.abort();
  feature.on("moved", look);
  try {
    look();
    const result = await checks(AbortSignal.any([closing, stop.signal]));
    return stop.signal.aborted ? undefined : result;
  } catch (error) {
    if (stop.signal.aborted) return undefined;
    throw error;
  } finally {
    feature.off("moved", look);
  }
}

/** A person may have paused, dropped or changed it since. */
function stillWaits(run: Run, ticket: Ticket): boolean {
  return mergeable(run).some(({ id, proposal }) => id === ticket.id && proposal?.commit === ticket.proposal?.commit);
}

/** The tickets' own checks, and those of the tickets that were merged without them having met. */
export function checksFor(run: Run, tickets: readonly Ticket[]): string[] {
  const since = Math.min(...tickets.map((ticket) => ticket.baseAt ?? 0));
  const unmet = run.tickets.filter(
    ({ commit, verify, evidence }) =>
      commit && verify.length > 0 && evidence.some(({ gate, at }) => gate === "merge" && at >= since),
  );
  return [...new Set([...tickets, ...unmet].flatMap((ticket) => ticket.verify))];
}

export async function mergeOnto(feature: Feature, head: string, { base, proposal }: Ticket) {
  if (!proposal) throw new Error("a ticket with no proposal cannot be merged");
  return base === head
    ? { tree: proposal.tree, conflicts: [] }
    : feature.services.repo.merge(head, proposal.commit, base);
}

async function buildChain(feature: Feature, tickets: Ticket[]): Promise<Link[]> {
  const chain: Link[] = [];
  for (const ticket of tickets) {
    const head = chain.at(-1)?.commit ?? feature.run.head;
    const [edited, { tree, conflicts }] = await Promise.all([
      editedSinceGates(feature, ticket),
      mergeOnto(feature, head, ticket),
    ]);
    if (!stillWaits(feature.run, ticket)) continue;
    if (edited) {
      await feature.update((move) => voidEvidence(move, ticketOf(move.run, ticket.id)));
    } else if (conflicts.length === 0) {
      // Its message is the one that the user's hooks saw, or wrote. On an unmoved branch the commit itself serves.
      const own = ticket.proposal?.commit ?? "";
      const commit = ticket.base === head ? own : await feature.services.repo.copyCommit(own, tree, head);
      chain.push({ ticket, tree, commit });
    } else if (chain.length === 0) {
      const marked = await unresolved({ repo: feature.services.repo, base: head, tree }, conflicts);
      const unmarked = conflicts.filter((path) => !marked.includes(path));
      await rebase(feature, ticket, tree, conflictSetback(ticket, conflicts, unmarked), (draft) => {
        draft.conflicts = conflicts;
        if (unmarked.length > 0) draft.unmarked = [...new Set([...(draft.unmarked ?? []), ...unmarked])];
      });
    }
    // A conflict with this chain waits until the chain is merged, so that its writer gets a base that is real.
  }
  return chain;
}

function conflictSetback({ proposal }: Ticket, conflicts: string[], unmarked: string[]): Setback {
  const oneSided = `\n\nThese have no markers, being binary, or deleted or moved by one side, and hold only one side's version:\n${unmarked.join("\n")}\n\`git show HEAD:FILE\` gives theirs and \`git show ${proposal?.commit.slice(0, 12)}:FILE\` yours, unless that side removed it. Settle each, and say what you chose: a person will check.`;
  return {
    cause: "conflict",
    reason: `it conflicts with merged work in ${conflicts.slice(0, 5).join(", ")}`,
    feedback: `Other tickets were merged while you worked. Your worktree now has their work and yours, with conflicts in:\n${conflicts.join("\n")}\nEdit each so that what both sides meant is kept, and no conflict marker is left. Use no git command that writes.${unmarked.length > 0 ? oneSided : ""}`,
  };
}

/** Sends a ticket back to its writer on the new base, its worktree holding the merge as git left it. */
async function rebase(
  feature: Feature,
  ticket: Ticket,
  content: string,
  setback: Setback,
  more: (ticket: Ticket) => void,
) {
  const task = taskId(feature.id, ticket.id);
  await feature.update((move) => {
    if (!stillWaits(feature.run, ticket)) return;
    const draft = ticketOf(move.run, ticket.id);
    noteProposalSeen(draft);
    Object.assign(draft, {
      base: move.run.head,
      baseAt: move.now,
      restore: { content },
      evidence: [],
      proposal: undefined,
    });
    more(draft);
    if (draft.conflicts)
      log(move, task, { type: "file.conflict", payload: { paths: [...draft.conflicts], cause: "merge" } });
    sendBack(move, draft, feature.services.rules, setback);
  });
  feature.notice(task, "warn", `Sent back: ${setback.reason}`);
}
