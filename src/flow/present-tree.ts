// What a ticket's worktree holds now, beside what its gates judged.

import { existsSync } from "node:fs";
import type { Ticket } from "../../state/run.ts";
import type { Feature } from "./feature.ts";

/** What a ticket's worktree holds now, if it has one. */
export async function presentTree(
  feature: Feature,
  { id, branch, base, worktree }: Ticket,
): Promise<string | undefined> {
  if (!base || !worktree || !existsSync(worktree)) return undefined;
  return (await feature.services.repo.worktree({ feature: feature.id, name: id, branch, at: base })).snapshot();
}

/** Whether someone changed the ticket's worktree after its gates ran, or deleted its branch and had git prune it. */
export async function editedSinceGates(feature: Feature, ticket: Ticket): Promise<boolean> {
  const { proposal } = ticket;
  const [tree, commit] = await Promise.all([
    presentTree(feature, ticket),
    proposal && feature.services.repo.resolve(proposal.commit),
  ]);
  return commit !== proposal?.commit || (tree !== undefined && tree !== proposal?.tree);
}
