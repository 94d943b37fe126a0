// All the features of one repository, and the view of them that clients get.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import type { Decision } from "../../state/decision.ts";
import type { RoomEvent } from "../../state/events.ts";
import { warn } from "../../state/move.ts";
import { messageOf, Refusal } from "../../state/refusal.ts";
import type { Run, TaskId } from "../../state/run.ts";
import { isLive } from "../../state/stages.ts";
import { splitTask, taskId } from "../../state/task.ts";
import type { Entry } from "../../state/transcript.ts";
import type { RoomView } from "../../state/view.ts";
import { noSuchFeature, readRuns } from "../store/runs.ts";
import { runNotify } from "../workspace/notify.ts";
import { type Env, runsDir } from "../workspace/places.ts";
import type { Repository } from "../workspace/repository.ts";
import { sandboxKind } from "../workspace/sandbox.ts";
import { Driver } from "./driver.ts";
import { Feature } from "./feature.ts";
import { findModel } from "./model-choice.ts";
import { type Audience, Services } from "./services.ts";

export class Controller {
  readonly services: Services;
  readonly drivers = new Map<string, Driver>();
  /** Commands that look before they leap take turns, so that two at once give one result. */
  readonly inTurn = pLimit(1);
  private sandbox: RoomView["sandbox"] = "none";
  private readonly notifying = new Set<Promise<unknown>>();

  constructor(repo: Repository, env: Env, audience: Audience) {
    this.services = new Services(repo, env, audience);
  }

  /** Loads the stored runs. None of them goes on until asked. */
  async open(): Promise<void> {
    const { services } = this;
    await services.processes.endLeftovers();
    const { runs, recovered, problems } = readRuns(runsDir(services.repo.commonDir));
    for (const problem of problems) services.report(problem, problem);
    for (const run of runs) {
      services.lastDecision = Math.max(services.lastDecision, run.lastDecision);
      const { feature } = this.add(run);
      if (!recovered.includes(run.id)) continue;
      const aside = feature.store.setAsideDamaged();
      const message = `run.json was damaged, and its last good copy is in use.${aside ? ` The damaged file is ${aside}.` : ""}`;
      await feature.update((move) => warn(move, run.id, message));
    }
    await this.readSettings(services.env);
  }

  add(run: Run): Driver {
    const dir = this.runDir(run.id);
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    const feature = new Feature(this.services, dir, run);
    feature.on("event", (event) => this.notify(feature, event));
    const driver = new Driver(feature);
    this.drivers.set(run.id, driver);
    return driver;
  }

  runDir(feature: string): string {
    return join(runsDir(this.services.repo.commonDir), feature);
  }

  driverOf(task: TaskId): Driver {
    const { feature } = splitTask(task);
    const driver = this.drivers.get(feature);
    if (driver) return driver;
    const { repo, problems } = this.services;
    throw noSuchFeature(runsDir(repo.commonDir), feature, [...this.drivers.keys()], [...problems.values()]);
  }

  decision(id: string): { driver: Driver; decision: Decision } {
    for (const driver of this.drivers.values()) {
      const decision = driver.feature.run.decisions.find((other) => other.id === id);
      if (decision) return { driver, decision };
    }
    throw new Refusal(
      `No decision ${id} waits: it was decided or withdrawn, or never was. \`piroom inbox\` lists those that do.`,
    );
  }

  /** A bad settings file is a problem to show here; it refuses only the commands that need it. */
  private async readSettings(env: Env): Promise<void> {
    try {
      this.services.refresh(env);
    } catch {}
    this.sandbox = await sandboxKind(this.services.settings);
  }

  /** For a screen that has just opened: finds out, in the background, what would stop any work. */
  lookForProblems(env: Env | undefined): void {
    const { services } = this;
    const model = this.readSettings(env ?? services.env).then(() =>
      findModel(services, services.settings.roles.writer?.model),
    );
    void model.then(() => undefined, messageOf).then((problem) => services.report("model", problem));
  }

  get busy(): boolean {
    return this.notifying.size > 0 || [...this.drivers.values()].some((driver) => driver.busy);
  }

  view(): RoomView {
    const { repo, settings, project, problems, servers } = this.services;
    const drivers = [...this.drivers.values()];
    const idsWhere = (test: (driver: Driver) => boolean) => drivers.filter(test).map((driver) => driver.feature.id);
    return {
      pid: process.pid,
      root: repo.root,
      sandbox: settings.sandbox.enabled ? this.sandbox : "none",
      scripted: settings.model?.startsWith("scripted/") ?? false,
      jobs: settings.jobs,
      units: project.units,
      rounds: settings.rounds,
      problems: [...problems.values()],
      runs: Object.fromEntries(drivers.map(({ feature }) => [feature.id, feature.store.stored])),
      active: idsWhere((driver) => driver.active),
      busy: idsWhere((driver) => driver.busy),
      live: Object.fromEntries(drivers.flatMap(({ feature }) => [...feature.live])),
      servers: servers.view(),
    };
  }

  /** The ends of the transcripts that a screen shows without being asked. */
  tails(): Record<TaskId, Entry[]> {
    const tails = [...this.drivers.values()].flatMap(({ feature }) => {
      const { id, stage, tickets } = feature.run;
      const shown = tickets.filter((ticket) => isLive(ticket) || ticket.stage === "blocked");
      const tasks = stage === "accepted" ? [] : [id, ...shown.map((ticket) => taskId(id, ticket.id))];
      return tasks.map((task) => [task, feature.transcript(task).tail()] as const);
    });
    return Object.fromEntries(tails);
  }

  private notify(feature: Feature, event: RoomEvent): void {
    const { settings, repo, env } = this.services;
    const waits = event.type === "decision.raised" && feature.run.decisions.some(({ id }) => id === event.payload.id);
    const done = event.type === "task.end" && event.task_id === feature.id && event.payload.outcome === "accepted";
    if (!settings.notify || !(waits || done)) return;
    const sending = runNotify(settings.notify, `${JSON.stringify(event)}\n`, repo.root, env).then((failure) => {
      this.notifying.delete(sending);
      this.services.report("notify", failure && `The notify command failed: ${failure}`);
    });
    this.notifying.add(sending);
  }

  async close(): Promise<void> {
    await Promise.all([...this.drivers.values()].map((driver) => driver.close()));
    await Promise.all([this.services.close(), ...this.notifying]);
  }
}
