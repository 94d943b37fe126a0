// The commands that make a feature, or set a stored one going.

import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { formatCount } from "../../state/amounts.ts";
import type { Command, Outcomes } from "../../state/commands.ts";
import { decide } from "../../state/decide.ts";
import { checkFeatureName, newRun, unblockFeature } from "../../state/feature-moves.ts";
import { log, type Move, warn, withdraw } from "../../state/move.ts";
import { resumeTask } from "../../state/pausing.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Run } from "../../state/run.ts";
import { type Plan, readPlan } from "../plans/read-plan.ts";
import { type StoredPlan, writePlan } from "../plans/run-folder.ts";
import { RUN_COPY, RUN_FILE } from "../store/runs.ts";
import { Repository } from "../workspace/repository.ts";
import { requireVerify } from "../workspace/stacks.ts";
import { noticeEdits, ticketsApproval } from "./approvals.ts";
import type { Controller } from "./controller.ts";
import type { Driver } from "./driver.ts";
import type { Feature } from "./feature.ts";
import { syncBranch } from "./integration-branch.ts";
import { findModel } from "./model-choice.ts";
import type { Services } from "./services.ts";
import { FEATURE_WORKTREE } from "./task.ts";
import { askAboutTrust } from "./trust.ts";

type Of<Type> = Extract<Command, { type: Type }>;

/** Lets a feature's work go on. Every command that starts or resumes work ends with this. */
export async function setGoing(driver: Driver): Promise<void> {
  driver.feature.services.requireChecksOf(driver.feature.run);
  await driver.feature.services.repo.linkRuns();
  await askAboutTrust(driver.feature);
  driver.activate();
}

/** Refuses before anything is stored, where any work would only block. */
async function requireMeans(services: Services, model: string | undefined): Promise<void> {
  requireVerify(services.project);
  const { roles } = services.settings;
  await findModel(services, model ?? roles.writer?.model);
  // A later role's model would be missed only after every writer had been paid for.
  const later = services.rules.nodes({ id: "" }).map((node) => node.model ?? roles[node.id]?.model);
  for (const named of new Set([roles.reviewer?.model, ...later]))
    if (named && named !== roles.writer?.model) await findModel(services, named);
  services.report("model", undefined);
}

interface Origin {
  name: string;
  /** The checkout that it starts from. */
  root: string;
  stage: "researching" | "ticket-review";
  /** The files that it is imported from, which count whether or not they are committed. */
  sources?: string[];
}

/** Stores a new feature. `prepare` fills its folder, and gives its first move. */
async function create(
  controller: Controller,
  { name, root, stage, sources }: Origin,
  prepare: (feature: Feature) => Promise<(move: Move) => void>,
): Promise<Driver> {
  checkFeatureName(name);
  const { repo, env } = controller.services;
  // A case-blind file system would give both one folder and one branch.
  const twin = [...controller.drivers.keys()].find((id) => id.toLowerCase() === name.toLowerCase());
  if (twin)
    throw new Refusal(
      `There is a feature "${twin}" already. Choose another name, or go on with \`piroom run ${twin}\`.`,
    );
  if ([RUN_FILE, RUN_COPY].some((file) => existsSync(join(controller.runDir(name), file)))) controller.driverOf(name);
  const checkout = root === repo.root ? repo : await Repository.open(root, env);
  const [base, uncommitted, branches] = await Promise.all([
    checkout.currentBase(),
    checkout.uncommitted(sources),
    repo.branches(`piroom/${name}/`),
  ]);
  if (branches.length > 0) {
    const worktrees = dirname(repo.worktreePath(name, FEATURE_WORKTREE));
    const free = existsSync(worktrees) ? `remove ${worktrees}, run \`git worktree prune\`, and ` : "";
    throw new Refusal(
      `There is no feature "${name}", but its branches are here: ${branches.join(" ")}. Choose another name; or, to give up their work, ${free}delete them with \`git branch -D\`.`,
    );
  }
  const driver = controller.add({ ...newRun(name, base, stage, Date.now()), checkout: root });
  try {
    const first = await prepare(driver.feature);
    await driver.feature.update((move) => {
      log(move, name, { type: "task.start", payload: { title: name } });
      const some = `${uncommitted.slice(0, 3).join(", ")}${uncommitted.length > 3 ? ", …" : ""}`;
      if (some)
        warn(
          move,
          name,
          `Uncommitted changes are left out (${some}): ${name} starts from ${base.branch} as committed.`,
        );
      first(move);
    });
  } catch (error) {
    controller.drivers.delete(name);
    throw error;
  }
  return driver;
}

export async function newFeature(controller: Controller, command: Of<"new">, root: string): Promise<Outcomes["new"]> {
  const { feature: name, outside } = command;
  const request = command.request.trim();
  if (!request) throw new Refusal("Say what to build, in a sentence or two.");
  if (!outside) await requireMeans(controller.services, controller.services.settings.roles.planner?.model);
  const driver = await create(controller, { name, root, stage: "researching" }, async () => ({ run }) => {
    Object.assign(run, { request, outside });
  });
  await setGoing(driver);
  const message = outside
    ? `Started ${name}, to be planned in this Pi.`
    : `Planning ${name}. Watch with \`piroom\`, or wait for it with \`piroom run ${name}\`.`;
  return { feature: name, message, warnings: driver.feature.run.warnings };
}

function refuseChangedSources({ id, source }: Run, { digests }: Plan, dir: string): void {
  if (!source)
    throw new Refusal(`There is a feature "${id}" already, and it was not imported. Name this one with --feature.`);
  const differences = Object.keys({ ...source.digests, ...digests }).flatMap((file) => {
    if (source.digests[file] === digests[file]) return [];
    return `  ${file}: ${file in digests ? (file in source.digests ? "changed" : "new") : "gone"}`;
  });
  if (differences.length === 0) return;
  throw new Refusal(
    `These differ from what ${id} was imported from (${source.path}):\n${differences.join("\n")}\nThe copy in ${dir} is the one that counts. Edit that and \`piroom run ${id}\`, or start afresh with --feature NAME.`,
  );
}

export async function importFeature(
  controller: Controller,
  command: Of<"import">,
  root: string,
): Promise<Outcomes["import"]> {
  const { services } = controller;
  const plan = await readPlan(command.path);
  const name = command.feature ?? plan.feature;
  const known = controller.drivers.get(name);
  if (known) refuseChangedSources(known.feature.run, plan, known.feature.dir);
  if (command.approve) await requireMeans(services, command.model ?? known?.feature.run.model);
  // Naming the path approves what is at that path, and no edit made to the copy since.
  function approve(move: Move, stored: StoredPlan): void {
    const waiting = move.run.decisions.find(({ cause }) => cause === "tickets");
    if (!command.approve || !waiting || move.run.lastLook) return;
    decide(move, services.rules, waiting.id, { verb: "approve", text: "", stored: stored.tickets });
  }
  async function prepare(feature: Feature) {
    const stored = await writePlan(feature.dir, plan);
    const ask = await ticketsApproval(feature, stored);
    return (move: Move) => {
      move.run.source = { path: command.path, digests: plan.digests };
      for (const warning of plan.warnings) warn(move, name, warning);
      ask(move);
      for (const ticket of stored.tickets) services.rules.nodes(ticket);
      approve(move, stored);
    };
  }
  const home = realpathSync.native(plan.home);
  const sources = Object.keys(plan.digests).map((file) => join(home, file));
  const driver = known ?? (await create(controller, { name, root, stage: "ticket-review", sources }, prepare));
  const { feature } = driver;
  const warnings = known ? [] : feature.run.warnings;
  const stored = known && (await noticeEdits(feature));
  if (stored && !(stored instanceof Refusal)) await feature.update((move) => approve(move, stored));
  if (command.approve) return { ...(await goOn(driver, command)), warnings };

  await services.repo.linkRuns();
  const id = feature.run.decisions.find(({ cause }) => cause === "tickets")?.id;
  const next = id ? ` \`piroom show ${id}\` shows them, and \`piroom approve ${id}\` starts the work.` : "";
  const message = `${name} has ${formatCount(feature.run.tickets.length, "ticket")}.${next}`;
  return { feature: name, message, warnings, eventsToStdout: false };
}

export async function runFeature(controller: Controller, command: Of<"run">): Promise<Outcomes["run"]> {
  const driver = controller.driverOf(command.feature);
  await requireMeans(controller.services, command.model ?? driver.feature.run.model);
  await noticeEdits(driver.feature);
  return goOn(driver, command);
}

async function goOn(driver: Driver, { jobs, model, autoAccept }: Of<"run" | "import">): Promise<Outcomes["run"]> {
  const { feature } = driver;
  const mended = await takeMendedBase(feature);
  const { stage, landed } = feature.run;
  if (stage === "reviewing" || (stage === "accepted" && !landed)) await driver.onBranch(() => syncBranch(feature));
  await feature.update((move) => {
    const { run } = move;
    Object.assign(run, { jobs: jobs ?? run.jobs, model: model ?? run.model, autoAccept });
    resumeTask(move, run.id);
    if (mended) unblockFeature(move);
    withdraw(move, ({ cause }) => cause === "merge-held");
  });
  await setGoing(driver);
  const eventsToStdout = feature.services.settings.observability.sinks.some((sink) => sink.type === "stdout");
  return { feature: feature.id, message: `Running ${feature.id}.`, warnings: [], eventsToStdout };
}

/** A feature whose base failed its checks has not begun, so it can begin from the base as it has since been mended. */
export async function takeMendedBase(feature: Feature): Promise<boolean> {
  const { baseCheck, base, stage, ticketsApproved, decisions } = feature.run;
  const failed = decisions.some(({ cause }) => cause === "failing-base") || (stage === "blocked" && ticketsApproved);
  if (baseCheck || !failed) return false;
  const commit = (await feature.services.repo.resolve(`refs/heads/${base.branch}`)) ?? base.commit;
  await feature.update((move) => {
    move.run.base.commit = commit;
    move.run.head = commit;
  });
  return true;
}
