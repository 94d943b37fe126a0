// A scratch repository with the gates set up on it.
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Checks } from "../../src/gates/checks.ts";
import { judgeScope } from "../../src/gates/scope.ts";
import { Processes } from "../../src/workspace/processes.ts";
import { Repository } from "../../src/workspace/repository.ts";
import { projectOf } from "../../src/workspace/stacks.ts";
import { settingsSchema } from "../../state/settings.ts";
import { makeRepository } from "./repository.ts";

type Files = Record<string, string | null>;

export async function openGates(files: Files, written = {}, moreEnv = {}) {
  const scratch = makeRepository(files);
  // Commands note what they did under $NOTES, which outlives any worktree.
  const env = { ...scratch.env, NOTES: scratch.dir, npm_config_update_notifier: "false", ...moreEnv };
  const repo = await Repository.open(scratch.root, env);
  const settings = settingsSchema.parse({ sandbox: { enabled: false }, ...written });
  const project = projectOf(scratch.root, settings);
  const processes = new Processes(join(scratch.dir, "ledger"));
  const start = () => new Checks({ repo, processes, context: () => ({ settings, project, env }) });
  const checks = start();
  onTestFinished(async () => {
    await checks.close();
    await processes.endAll();
  });
  const base = scratch.git("rev-parse", "HEAD");
  const ran: string[] = [];
  const watch = {
    signal: new AbortController().signal,
    onCommand(command: string) {
      ran.push(command);
      return { output() {}, end() {} };
    },
  };

  /** The base's tree with some files changed. */
  const treeWith = (changed: Files) => {
    scratch.write(changed);
    scratch.git("add", "-A");
    const tree = scratch.git("write-tree");
    scratch.git("reset", "-q", "--hard");
    return tree;
  };
  const changeOf = async (changed: Files) => {
    const tree = treeWith(changed);
    return { base, tree, changes: await repo.changes(base, tree) };
  };
  return {
    ...scratch,
    ...{ repo, project, base, checks, start, watch, ran, treeWith },
    verify: (changed: Files, more = {}) =>
      checks.verify({ gate: "verify", tree: treeWith(changed), base, extra: [], watch, ...more }),
    red: async (changed: Files, more = {}) =>
      checks.red({ ...(await changeOf(changed)), ticket: { verify: [], noTests: false }, watch, ...more }),
    scope: async (changed: Files, more = {}) =>
      judgeScope({ ...(await changeOf(changed)), repo, project, settings, ownership: [], ...more }),
  };
}
