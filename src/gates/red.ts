// The red gate: with a ticket's test changes alone on its base, the tests fail.

import { lstatSync, readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { matches } from "../../state/ownership.ts";
import { MANIFESTS, risksOfPath } from "../../state/risk.ts";
import type { FileChange, TicketFields } from "../../state/run.ts";
import { pathsOf } from "../../state/run.ts";
import type { Repository } from "../workspace/repository.ts";
import type { Project } from "../workspace/stacks.ts";
import { followScripts, purposeOf, type Scripts, scriptsIn, withoutLint } from "../workspace/stacks-commands.ts";
import { checkFilesOf } from "./check-files.ts";
import { BROKEN_CODE, FAILED_TEST, LINT_FAILURE, NO_RESULT } from "./failure-signs.ts";
import { howItFailed, type Ran } from "./run-command.ts";
import type { Scratch } from "./scratch-pool.ts";
import { failedSetup, type Outcome } from "./verify.ts";

/** `unprovable`: the tests were not shown to be wrong, only nothing could be shown. That is for a person to weigh. */
export type RedOutcome = Outcome & { unprovable?: boolean };

interface Candidate {
  command: string;
  /** All it runs is tests and their build, so a failure needs no reading to be theirs. */
  onlyTests: boolean;
}

export interface RedTrial {
  /** The base with the ticket's tests, and with what it takes to run them. */
  tree: string;
  tests: string[];
  candidates: Candidate[];
}

const DOCS = [
  "*.{md,mdx,markdown,rst,adoc}",
  "{doc,docs}/**/*.{txt,html,pdf,png,jpg,jpeg,gif,svg,webp}",
  "**/{README,LICENSE,LICENCE,COPYING,NOTICE,AUTHORS,CHANGELOG,CHANGES,CONTRIBUTING}{,.txt}",
];

const cannotShow = (summary: string): RedOutcome => ({ ok: false, unprovable: true, summary });

function candidatesOf(project: Project, ticket: Pick<TicketFields, "verify">, scripts: Scripts): Candidate[] {
  const all = [...new Set([...project.verify, ...ticket.verify])].map((command) => {
    const purposes = followScripts(command, scripts).leaves.map(purposeOf);
    return { command, has: (...wanted: string[]) => purposes.some((purpose) => wanted.includes(purpose)) };
  });
  // A ticket's own `test -f src/cart.js` would fail on the base too, and says nothing of its tests.
  const kept = all.filter(
    ({ command, has }) => has("test") || (project.verify.includes(command) && has("build", "other")),
  );
  const noKnownRunner = kept.length === 1 && !kept[0]?.has("test");
  return kept.map(({ command, has }) => ({
    command: withoutLint(command),
    onlyTests: noKnownRunner || (has("test") && !has("other", "install")),
  }));
}

/** What to run for the proof; or the outcome, where there is nothing to run. */
export async function planRed(
  repo: Repository,
  project: Project,
  change: { base: string; tree: string; changes: FileChange[]; ticket: Pick<TicketFields, "verify" | "noTests"> },
): Promise<RedTrial | RedOutcome> {
  const { base, tree, changes, ticket } = change;
  if (ticket.noTests) return { ok: true, summary: "not needed: the ticket says Tests: none" };
  const paths = pathsOf(changes);
  const isTest = (path: string) => matches(project.tests, path);
  const code = paths.filter((path) => !isTest(path) && (!matches(DOCS, path) || matches(MANIFESTS, path)));
  if (code.length === 0)
    return { ok: true, summary: `not needed: only ${paths.some(isTest) ? "tests" : "docs"} changed` };

  const written = changes.filter(
    ({ status, added, removed, binary }) => status !== "deleted" && (binary || added + removed > 0),
  );
  const tests = written.map(({ path }) => path).filter(isTest);
  if (tests.length === 0) return cannotShow("cannot be shown: code changed, but no test file did");

  // Without its new test dependency or runner config, a test would fail for a reason that proves nothing.
  const { files, scripts } = await checkFilesOf(repo, tree, project.verify, project.tests);
  const supports = (path: string) =>
    files.has(path) || risksOfPath(path, { risk: {} }).some((kind) => kind === "dependencies" || kind === "checks");
  if (code.every(supports)) return cannotShow("cannot be shown: beside tests, only manifests or test settings changed");

  const candidates = candidatesOf(project, ticket, scripts);
  if (candidates.length === 0) return cannotShow("cannot be shown: no verify command runs tests");
  const overlaid = paths.filter((path) => isTest(path) || supports(path));
  return { tree: await repo.overlay(base, tree, overlaid), tests, candidates };
}

/** Takes linters out of the package scripts near the tests, so that `eslint . && vitest` gets to its tests. */
function dropLintScripts(dir: string, tests: readonly string[]): void {
  const folders = new Set(tests.map((path) => posix.dirname(path)));
  for (const folder of folders) {
    folders.add(posix.dirname(folder));
    const file = join(dir, folder, "package.json");
    if (!lstatSync(file, { throwIfNoEntry: false })?.isFile()) continue;
    const text = readFileSync(file, "utf8").trim();
    const before = Object.entries(scriptsIn(text));
    const scripts = Object.fromEntries(before.map(([name, line]) => [name, withoutLint(line)]));
    if (before.some(([name, line]) => scripts[name] !== line)) {
      writeFileSync(file, JSON.stringify({ ...JSON.parse(text), scripts }, null, 2));
    }
  }
}

const showsFailure = (output: string) => FAILED_TEST.test(output) || BROKEN_CODE.test(output);

/** Why a failed command is no failed test, if it is not. */
function notRed(ran: Ran, { onlyTests }: Candidate): string | undefined {
  const { record, output } = ran;
  if (record.timedOut || record.exit === null || record.exit === 126 || record.exit === 127) return howItFailed(ran);
  const other = LINT_FAILURE.test(output)
    ? "on lint or formatting"
    : NO_RESULT.test(output)
      ? "with no test result"
      : "";
  // A linter's cross looks like a test runner's.
  if (FAILED_TEST.test(other ? output.replace(/^\s*[✖✗✘×✕] .*$/gm, "") : output)) return undefined;
  if (other) return `${record.command} failed ${other}`;
  return onlyTests || BROKEN_CODE.test(output) ? undefined : `${record.command} failed, but not in a test`;
}

export async function redIn(
  scratch: Scratch,
  { tree, tests, candidates }: RedTrial,
  base: { tree: string; fails: boolean },
): Promise<RedOutcome> {
  const setup = await scratch.prepare(tree);
  if (setup) return { ...failedSetup(setup), ...cannotShow(`cannot be shown: setup: ${howItFailed(setup)}`) };
  dropLintScripts(scratch.path, tests);
  const ran: Ran[] = [];
  const failures: { ran: Ran; doubt: string | undefined }[] = [];
  const evidence = (shown?: Ran) => ({ commands: ran.map(({ record }) => record), output: shown?.output });
  const red = (failed: Ran) => ({ ok: true, summary: "the tests fail without the change", ...evidence(failed) });

  for (const candidate of candidates) {
    const result = await scratch.run(candidate.command);
    ran.push(result);
    if (result.ok) continue;
    let doubt = notRed(result, candidate);
    const plain = tests.some((path) => result.output.includes(posix.parse(path).name)) && showsFailure(result.output);
    if (!doubt && plain && !base.fails) return red(result);
    if (!doubt && !plain && (await scratch.run(candidate.command)).ok) {
      result.record.flaky = true;
      doubt = `${candidate.command} is flaky: it failed and then passed`;
    }
    failures.push({ ran: result, doubt });
    if (result.record.timedOut) break;
  }

  // The output does not show that the ticket's tests are the cause, so the base must: a runner may fail to start.
  const likely = failures.filter(({ doubt }) => !doubt);
  if (likely.length > 0 && !(await scratch.prepare(base.tree))) {
    dropLintScripts(scratch.path, tests);
    for (const failure of likely) if ((await scratch.run(failure.ran.record.command)).ok) return red(failure.ran);
  }
  const [first] = failures;
  if (!first) return { ok: false, summary: "the tests pass without the change, so they do not test it", ...evidence() };
  const doubt = first.doubt ?? `${first.ran.record.command} already fails on the base`;
  return { ...cannotShow(`cannot be shown: ${doubt}`), ...evidence(first.ran) };
}
