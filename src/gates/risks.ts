// Finds the parts of a change that a person must look at.

import { posix } from "node:path";
import pLimit from "p-limit";
import type { Risk } from "../../state/evidence.ts";
import { matches } from "../../state/ownership.ts";
import { risksOfPath } from "../../state/risk.ts";
import type { FileChange } from "../../state/run.ts";
import { pathsOf } from "../../state/run.ts";
import type { Settings } from "../../state/settings.ts";
import type { Repository } from "../workspace/repository.ts";
import type { Project } from "../workspace/stacks.ts";
import { scriptsIn } from "../workspace/stacks-commands.ts";
import { checkFilesOf } from "./check-files.ts";
import { type Revision, weakenedTests } from "./weakened-tests.ts";

export interface Change {
  repo: Repository;
  base: string;
  tree: string;
  changes: FileChange[];
  project: Project;
  settings: Settings;
}

const READS_AT_ONCE = 8;

function revisionsOf({ repo, base, tree }: Change, changes: readonly FileChange[]): Promise<Revision[]> {
  const limit = pLimit(READS_AT_ONCE);
  const read = (treeish: string, path: string) => limit(async () => (await repo.readFile(treeish, path)) ?? "");
  return Promise.all(
    changes.map(async ({ path, from, status }) => {
      const [before, after] = await Promise.all([
        status === "added" ? "" : read(base, from ?? path),
        status === "deleted" ? "" : read(tree, path),
      ]);
      return { path, before, after };
    }),
  );
}

async function changedChecks(change: Change): Promise<string[]> {
  const { repo, base, changes, project } = change;
  const manifests = changes.filter(({ path }) => posix.basename(path) === "package.json");
  const [{ files, used }, revisions] = await Promise.all([
    checkFilesOf(repo, base, [...project.setup, ...project.verify], project.tests),
    revisionsOf(change, manifests),
  ]);
  const rescripted = revisions.filter((revision) => {
    const [before, after] = [scriptsIn(revision.before), scriptsIn(revision.after)];
    const names = ["test", ...used].flatMap((name) => [`pre${name}`, name, `post${name}`]);
    return revision.before !== "" && names.some((name) => before[name] !== after[name]);
  });
  return [...pathsOf(changes).filter((path) => files.has(path)), ...rescripted.map(({ path }) => path)];
}

async function lostTests(change: Change): Promise<string[]> {
  const { changes, project } = change;
  const fits = (path: string) => project.tests.filter((pattern) => matches([pattern], path)).length;
  // A test renamed to `cart.test.js.bak` is still in the test folder, but no runner finds it.
  const gone = changes.filter(({ path, from, status }) => (status === "deleted" ? 0 : fits(path)) < fits(from ?? path));
  // Rust keeps tests inside source files.
  const holdsTests = ({ path, binary, submodule }: FileChange) =>
    !binary && !submodule && (matches(project.tests, path) || path.endsWith(".rs"));
  const revisions = await revisionsOf(change, changes.filter(holdsTests));
  return [...gone.map(({ path, from }) => from ?? path), ...weakenedTests(revisions)];
}

export async function risksOf(change: Change): Promise<Risk[]> {
  const [checks, tests] = await Promise.all([changedChecks(change), lostTests(change)]);
  const risks = [
    ...pathsOf(change.changes).flatMap((path) => risksOfPath(path, change.settings).map((kind) => ({ kind, path }))),
    ...change.changes.filter(({ submodule }) => submodule).map(({ path }) => ({ kind: "dependencies", path })),
    ...checks.map((path) => ({ kind: "checks", path })),
    ...tests.map((path) => ({ kind: "removed-tests", path })),
  ];
  return [...new Map(risks.map((risk) => [`${risk.kind} ${risk.path}`, risk])).values()];
}
