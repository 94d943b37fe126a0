// What each command does.

import { formatCount } from "../../state/amounts.ts";
import type { Command, Outcomes } from "../../state/commands.ts";
import { log, ticketNamed, workOf } from "../../state/move.ts";
import { CheckFailed, Refusal } from "../../state/refusal.ts";
import { interrupted } from "../../state/schedule.ts";
import type { Env } from "../workspace/places.ts";
import { requireVerify } from "../workspace/stacks.ts";
import { noticeEdits } from "./approvals.ts";
import { clean } from "./clean.ts";
import type { Controller } from "./controller.ts";
import { takeDecision } from "./deciding.ts";
import { prepareLanding } from "./landing.ts";
import { findModel } from "./model-choice.ts";
import { recordArtifact } from "./planning.ts";
import { revert } from "./reverting.ts";
import { importFeature, newFeature, runFeature, setGoing } from "./starting.ts";
import { drop, enough, pause, resume, retry, say } from "./steering.ts";
import { takeOver } from "./take-over.ts";

/** Stopping is the room's own business. */
type Performed = Exclude<Command, { type: "stop" }>;

type Handlers = {
  [Type in Performed["type"]]: (
    controller: Controller,
    command: Extract<Command, { type: Type }>,
    /** The client's checkout. */
    root: string,
  ) => Promise<Outcomes[Type] | string>;
};

/** These work whatever state the settings file is in. */
const NEED_NO_SETTINGS = new Set<Command["type"]>(["pause", "drop", "rate", "landed"]);

export async function perform(controller: Controller, command: Performed, client: { root: string; env: Env }) {
  if (!NEED_NO_SETTINGS.has(command.type)) controller.services.refresh(client.env);
  await controller.services.learnSecrets();
  const outcome = await HANDLERS[command.type](controller, command as never, client.root);
  return typeof outcome === "string" ? { message: outcome } : outcome;
}

const unfinished = (controller: Controller) =>
  [...controller.drivers.values()].filter(({ feature }) => feature.run.stage !== "accepted");

const HANDLERS: Handlers = {
  new: (controller, command, root) => controller.inTurn(newFeature, controller, command, root),
  import: (controller, command, root) => controller.inTurn(importFeature, controller, command, root),
  run: (controller, command) => controller.inTurn(runFeature, controller, command),
  decide: (controller, command) => controller.inTurn(takeDecision, controller, command),
  say: (controller, command) => say(controller.driverOf(command.task), command),
  "take-over": (controller, { task }) => takeOver(controller.driverOf(task), task),

  async enough(controller, { feature }) {
    await enough(controller.driverOf(feature));
    return `${feature} asks no more questions.`;
  },
  async pause(controller, { task }) {
    if (task) await pause(controller.driverOf(task), task);
    else await Promise.all(unfinished(controller).map((driver) => pause(driver, driver.feature.id)));
    return `Paused ${task ?? "everything"}.`;
  },
  async resume(controller, { task, ...options }) {
    if (task) {
      const driver = controller.driverOf(task);
      await resume(driver, task, options);
      const { run } = driver.feature;
      const { stage } = ticketNamed(run, task) ?? run;
      if (stage === "blocked" || stage === "dropped")
        return `${task} is still ${stage}: \`piroom retry ${task}\` tries it again.`;
      return `Resumed ${task}${options.checkpoint ? ` from checkpoint ${options.checkpoint}` : ""}.`;
    }
    if (options.checkpoint ?? options.model ?? options.note)
      throw new Refusal("Name the task that this is for, as in cart/03.");
    const stopped = unfinished(controller).filter(({ active, feature: { run } }) => {
      const paused = [run, ...run.tickets].some((work) => work.paused || work.takenOver);
      return run.stage !== "blocked" && (paused || (!active && interrupted(run, []).length > 0));
    });
    await Promise.all(stopped.map((driver) => resume(driver, driver.feature.id, {})));
    return stopped.length > 0
      ? `Resumed ${stopped.map(({ feature }) => feature.id).join(", ")}.`
      : "Nothing was paused or interrupted.";
  },
  async "hand-back"(controller, { task }) {
    await resume(controller.driverOf(task), task, {});
    return `${task} is back with the room.`;
  },
  async retry(controller, { task, note }) {
    await retry(controller.driverOf(task), task, note);
    return `Trying ${task} again.`;
  },
  async drop(controller, { task }) {
    await drop(controller.driverOf(task), task);
    await setGoing(controller.driverOf(task));
    return `Dropped ${task}. Its work is kept, and \`piroom retry ${task}\` takes it up again.`;
  },
  async revert(controller, { task, confirm }) {
    await revert(controller.driverOf(task), task, confirm);
    return `Reverted ${task}.`;
  },
  async "set-model"(controller, { task, model }) {
    const driver = controller.driverOf(task);
    await findModel(controller.services, model);
    await driver.whileStopped(task, () =>
      driver.feature.update(({ run }) => {
        if (task === run.id) run.model = model;
        workOf(run, task).modelChoice = model;
      }),
    );
    return `${task} now uses ${model}.`;
  },
  async "set-jobs"(controller, { feature, jobs }) {
    await controller.driverOf(feature).feature.update(({ run }) => {
      run.jobs = jobs;
    });
    return `${feature} now works on up to ${jobs} at once.`;
  },
  async rate(controller, { task, rating }) {
    await controller.driverOf(task).feature.update((move) => {
      workOf(move.run, task).rating = rating;
      log(move, task, { type: "rating", payload: { value: rating } });
    });
    return `Rated ${task} ${rating} of 5.`;
  },
  async scout(controller, { feature }) {
    const driver = controller.driverOf(feature);
    await driver.feature.update(({ run }) => {
      const open = run.decisions.some(({ cause }) => cause === "tickets") && run.stage === "ticket-review";
      if (!open)
        throw new Refusal(`A scout works on tickets that wait for their first approval, and ${feature} has none.`);
      run.scouting = true;
    });
    await setGoing(driver);
    return "A scout is reading the repository. The tickets will be shown again with its proposal.";
  },
  async reload(controller, { feature: id }) {
    const { feature } = controller.driverOf(id);
    const before = feature.run.lastDecision;
    const plan = await controller.inTurn(noticeEdits, feature);
    if (plan instanceof Refusal) throw plan;
    return feature.run.lastDecision > before ? "The edit waits for your approval." : "Nothing has changed.";
  },
  async record(controller, { feature: id, stage, artifact }, root) {
    const driver = controller.driverOf(id);
    await controller.inTurn(() => driver.whileStopped(id, () => recordArtifact(driver.feature, stage, root, artifact)));
    const waiting = driver.feature.run.decisions.find(({ cause }) => cause === "spec" || cause === "tickets");
    return `${id} is at ${driver.feature.run.stage}${waiting ? `, and waits for a person: piroom approve ${waiting.id}` : ""}.`;
  },
  async "prepare-landing"(controller, { feature, pr = false }) {
    const driver = controller.driverOf(feature);
    return { ...(await driver.onBranch((signal) => prepareLanding(driver.feature, pr, signal))), message: "Verified." };
  },
  async landed(controller, { feature, commit, url }) {
    const { feature: landed } = controller.driverOf(feature);
    await landed.update((move) => {
      move.run.landed = { commit, url, at: move.now };
      log(move, feature, { type: "landed", payload: { commit, url } });
    });
    return url ? `Opened ${url}` : `Landed ${feature} on ${landed.run.base.branch}, at ${commit.slice(0, 8)}.`;
  },
  async "try-checks"({ services: { repo, checks, project } }) {
    requireVerify(project);
    const { commit } = await repo.currentBase();
    const watch = { signal: new AbortController().signal };
    const result = await checks.verify({
      gate: "verify",
      tree: await repo.treeOf(commit),
      base: commit,
      extra: [],
      watch,
    });
    if (!result.ok) throw new CheckFailed(`${result.summary}\n${result.output ?? ""}`);
    return result.summary;
  },
  async clean(controller) {
    const lines: string[] = [];
    let unused = await controller.services.checks.clean();
    for (const driver of controller.drivers.values()) {
      lines.push(...(await driver.onBranch(() => clean(driver.feature, driver.running.size > 0))));
      if (!driver.busy) unused += await driver.spares.clear();
    }
    if (unused > 0) lines.push(`Removed ${formatCount(unused, "worktree")} that held no work.`);
    return lines.join("\n") || "Nothing merged was left to remove.";
  },
};
