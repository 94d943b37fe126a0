// The scope gate: a ticket changed something, left no conflict behind, and kept to what it owns.

import { posix } from "node:path";
import { formatCount } from "../../state/amounts.ts";
import type { Judgement, Risk } from "../../state/evidence.ts";
import { LOCKFILES, owns } from "../../state/ownership.ts";
import { pathsOf } from "../../state/run.ts";
import { listSome } from "../../state/text.ts";
import { type Change, risksOf } from "./risks.ts";

export type ScopeJudgement = Judgement & {
  risks: Risk[];
  /** No person can waive the failure: nothing changed, or conflict markers are left. */
  mustMend: boolean;
};

interface Scope {
  ownership: string[];
  /** Paths that a person allowed. */
  widened?: string[] | undefined;
  /** Files that were handed to the writer with conflict markers. */
  conflicts?: string[] | undefined;
}

const MARKER = /^(<{7,}|>{7,})( |\r?$)/gm;
const PATHS_NAMED = 3;

/** The conflicts that have markers in `tree`. */
export async function unresolved(
  { repo, base, tree }: Pick<Change, "repo" | "base" | "tree">,
  conflicts: readonly string[],
): Promise<string[]> {
  const markers = async (treeish: string, path: string) =>
    (await repo.readFile(treeish, path))?.match(MARKER)?.length ?? 0;
  const left: string[] = [];
  // A file about git may hold such lines by right.
  for (const path of conflicts) if ((await markers(tree, path)) > (await markers(base, path))) left.push(path);
  return left;
}

function strays({ changes, project }: Change, { ownership, widened = [] }: Scope): string[] {
  if (ownership.length === 0) return [];
  const paths = pathsOf(changes);
  const allowed = new Set(widened);
  const inScope = (path: string) => allowed.has(path) || owns(ownership, path, project.units);
  // A workspace's one lockfile follows from the manifest of each package in it.
  const manifests = paths.filter((path) => Object.hasOwn(LOCKFILES, posix.basename(path)) && inScope(path));
  const follows = (path: string) => owns(manifests, path);
  return paths.filter((path) => !inScope(path) && !follows(path));
}

export async function judgeScope(change: Change & Scope): Promise<ScopeJudgement> {
  const evidence = { gate: "scope" as const, tree: change.tree, at: Date.now() };
  if (change.changes.length === 0) {
    return { ...evidence, ok: false, summary: "nothing was changed", risks: [], mustMend: true };
  }
  const [risks, marked] = await Promise.all([risksOf(change), unresolved(change, change.conflicts ?? [])]);
  if (marked.length > 0) {
    const summary = `conflict markers are left in ${listSome(marked, PATHS_NAMED)}`;
    return { ...evidence, ok: false, summary, paths: marked, risks, mustMend: true };
  }
  const paths = strays(change, change);
  if (paths.length > 0) {
    const summary = `changes outside what the ticket owns: ${listSome(paths, PATHS_NAMED)}`;
    return { ...evidence, ok: false, summary, paths, risks, mustMend: false };
  }
  return { ...evidence, ok: true, summary: formatCount(change.changes.length, "file"), risks, mustMend: false };
}
