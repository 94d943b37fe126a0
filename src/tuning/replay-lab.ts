// Where replays run: in the client's process, on scratch copies, within one budget. It shares nothing with a room
// but the model servers' slots and the ledger of processes, which are made for several users at once.
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { totalTokens } from "../../state/amounts.ts";
import type { Happening } from "../../state/events.ts";
import type { Run } from "../../state/run.ts";
import { type Settings, settingsSchema } from "../../state/settings.ts";
import { Agents } from "../agent/agents.ts";
import type { SessionSpec } from "../agent/session.ts";
import { Feature } from "../flow/feature.ts";
import { type Audience, Services } from "../flow/services.ts";
import { Checks } from "../gates/checks.ts";
import { readSettings } from "../store/settings-file.ts";
import { BlindCopies } from "../workspace/blind-copy.ts";
import { dataDir, type Env, piAgentDir } from "../workspace/places.ts";
import { identify } from "../workspace/process-table.ts";
import type { Processes } from "../workspace/processes.ts";
import { Repository } from "../workspace/repository.ts";
import type { Sight } from "../workspace/sight.ts";
import { namesIn, readIfThere } from "../workspace/small-files.ts";
import { projectOf, requireVerify } from "../workspace/stacks.ts";
import { outOfSight } from "./replay-blinds.ts";

export interface Cost {
  tokens: number;
  usd: number;
}

const NOBODY: Audience = { changed() {}, entry() {}, event() {} };
const OWNER_FILE = "owner";

export class Lab extends Services {
  override readonly agents: Agents;
  readonly spent: Cost = { tokens: 0, usd: 0 };
  budget: Partial<Cost> = {};
  private readonly stopper = new AbortController();
  private staged = 0;

  private constructor(
    repo: Repository,
    env: Env,
    readonly dir: string,
    readonly copies: BlindCopies,
  ) {
    super(repo, env, NOBODY);
    this.agents = new LabAgents(this);
  }

  /** `settingsFile` is laid over the repository's settings. */
  static async open(root: string, env: Env, settingsFile?: string): Promise<Lab> {
    const repo = await Repository.open(root, env);
    const settings = readSettings(repo.root, piAgentDir(env), settingsFile);
    const project = projectOf(repo.root, settings);
    requireVerify(project);
    const labs = join(dataDir(env), "replays");
    mkdirSync(labs, { recursive: true, mode: 0o700 });
    const dir = join(realpathSync.native(labs), String(process.pid));
    const lab = Object.assign(new Lab(repo, env, dir, await BlindCopies.of(repo, dir)), { settings, project });
    await lab.processes.endLeftovers();
    await lab.eraseAbandoned();
    mkdirSync(dir);
    writeFileSync(join(dir, OWNER_FILE), (await identify(process.pid)) ?? "");
    return lab;
  }

  /** Aborted, with a few words as its reason, when the budget is used up or the person interrupts. */
  get signal(): AbortSignal {
    return this.stopper.signal;
  }

  stop(why: string): void {
    this.stopper.abort(why);
  }

  /** Counts what a session used. It is heard before that session's next request, so none follows the budget's end. */
  charge({ type, payload }: Happening): void {
    if (type !== "step.end" && type !== "compaction") return;
    const { spent, budget } = this;
    spent.tokens += payload.tokens ? totalTokens(payload.tokens) : 0;
    spent.usd += payload.usd ?? 0;
    if (spent.tokens >= (budget.tokens ?? Infinity) || spent.usd >= (budget.usd ?? Infinity)) {
      this.stop("the budget is used up");
    }
  }

  /** Runs `work` on a throwaway run, whose repository has only the run's base, in a folder that is deleted afterwards. */
  async stage<Result>(run: Run, settings: Settings, work: (feature: Feature) => Promise<Result>): Promise<Result> {
    const folder = join(this.dir, String(++this.staged));
    const services = new TrialServices(this, await this.copies.make(folder, run.base.commit), settings);
    const feature = new Feature(services, join(folder, "run"), run);
    try {
      mkdirSync(feature.dir);
      return await work(feature);
    } finally {
      await Promise.all([services.checks.close(), feature.close()]);
      await this.copies.erase(folder);
    }
  }

  override async close(): Promise<void> {
    await super.close().finally(() => this.copies.erase(this.dir));
  }

  /** What a replay that was killed outright has left. */
  private async eraseAbandoned(): Promise<void> {
    for (const name of namesIn(dirname(this.dir)).filter((name) => /^\d+$/.test(name))) {
      const dir = join(dirname(this.dir), name);
      const running = dir === this.dir ? undefined : await identify(Number(name));
      if (!running || running !== (readIfThere(join(dir, OWNER_FILE)) ?? running)) await this.copies.erase(dir);
    }
  }
}

/** Every session of a lab is charged to its budget, and kept from the accepted tests. */
class LabAgents extends Agents {
  constructor(private readonly lab: Lab) {
    super({ agentDir: piAgentDir(lab.env), env: () => lab.env, settings: () => lab.settings, servers: lab.servers });
  }

  override async open(spec: SessionSpec) {
    const { lab } = this;
    const { hidden, shown } = lab.copies.sight;
    const [own = ""] = spec.cwd.slice(lab.dir.length + 1).split("/");
    const skills = (await this.skills(spec.checkout)).map(({ file }) => dirname(file));
    const sight: Sight = {
      hidden,
      shown: [...shown, ...skills.filter((dir) => !hidden.includes(dir)), join(lab.dir, own)],
    };
    return super.open({
      ...spec,
      // A replay can wait; the room's tickets and its person should not wait for it.
      priority: () => 0,
      beforeTool: async (call, signal) =>
        outOfSight(call, { ...sight, cwd: spec.cwd, env: lab.env }) ?? spec.beforeTool(call, signal),
      emit(happening, step) {
        spec.emit(happening, step);
        lab.charge(happening);
      },
    });
  }
}

/** One trial's own repository, settings and scratch worktrees, with the lab's sessions and processes. */
class TrialServices extends Services {
  override readonly agents: Agents;
  override readonly processes: Processes;
  override readonly checks: Checks;

  constructor(lab: Lab, repo: Repository, settings: Settings) {
    super(repo, lab.env, NOBODY);
    // The user's sinks would take a replay's events for those of the real ticket.
    this.settings = { ...settings, observability: settingsSchema.shape.observability.parse(undefined) };
    this.project = lab.project;
    this.agents = lab.agents;
    this.processes = lab.processes;
    this.checks = new Checks({ repo, processes: lab.processes, context: () => this });
  }
}
