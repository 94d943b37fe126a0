// What all the features of one repository share.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { RoomEvent } from "../../state/events.ts";
import { pipelineNodes } from "../../state/pipeline.ts";
import { messageOf, Refusal } from "../../state/refusal.ts";
import type { Run, TaskId } from "../../state/run.ts";
import { type Settings, settingsSchema } from "../../state/settings.ts";
import type { Rules } from "../../state/ticket-moves.ts";
import type { EntryChange } from "../../state/transcript.ts";
import { Agents } from "../agent/agents.ts";
import { Checks } from "../gates/checks.ts";
import { Servers } from "../models/servers.ts";
import { Mask } from "../store/mask.ts";
import { readSettings } from "../store/settings-file.ts";
import { locate } from "../workspace/locate.ts";
import { type Env, piAgentDir, storeDir } from "../workspace/places.ts";
import { Processes } from "../workspace/processes.ts";
import type { Repository } from "../workspace/repository.ts";
import { type Project, projectOf } from "../workspace/stacks.ts";

/** How the flow tells the room what happens. */
export interface Audience {
  changed(): void;
  entry(task: TaskId, change: EntryChange): void;
  event(event: RoomEvent): void;
}

export class Services {
  settings: Settings = settingsSchema.parse({});
  project: Project;
  /** The highest decision number of any feature. */
  lastDecision = 0;
  /** What stands in the way of work, by its source. */
  readonly problems = new Map<string, string>();
  readonly mask = new Mask();
  readonly processes: Processes;
  readonly servers: Servers;
  readonly agents: Agents;
  readonly checks: Checks;
  /** The one of whoever started the room: its sessions and its lock files are bound to it. */
  private readonly agentDir: string;
  private secretsLearnt: Promise<void> | undefined;

  constructor(
    readonly repo: Repository,
    public env: Env,
    readonly audience: Audience,
  ) {
    const agentDir = piAgentDir(env);
    this.agentDir = agentDir;
    this.project = projectOf(repo.root, this.settings);
    this.processes = new Processes(join(storeDir(repo.commonDir), "processes"));
    this.servers = new Servers({
      lockDir: agentDir,
      settings: () => this.settings.servers,
      onChange: audience.changed,
    });
    this.agents = new Agents({ agentDir, env: () => this.env, settings: () => this.settings, servers: this.servers });
    this.checks = new Checks({ repo, processes: this.processes, context: () => this });
  }

  /** Takes a client's environment, and the settings as they now stand in the user's checkout. */
  refresh(env: Env): void {
    this.env = env;
    this.repo.env = env;
    try {
      this.settings = readSettings(this.repo.root, this.agentDir);
      this.project = projectOf(this.repo.root, this.settings);
      this.report("settings", undefined);
    } catch (error) {
      this.report("settings", messageOf(error));
      throw error;
    }
  }

  /** A command can log a person's words before any task has opened its worktree or its session, which add their own. */
  learnSecrets(): Promise<void> {
    const learn = async () => {
      this.mask.add(this.agents.secrets());
      this.mask.add(await this.repo.secrets());
    };
    // What cannot be read here fails the task that needs it, with its cause.
    this.secretsLearnt ??= learn().catch(() => {});
    return this.secretsLearnt;
  }

  /** The room has the settings of the checkout that started it, which must not let off a feature of another. */
  requireChecksOf({ id, checkout }: Run): void {
    const { root, commonDir } = this.repo;
    if (!checkout || checkout === root || !existsSync(join(checkout, ".git"))) return;
    if (locate(checkout).commonDir !== commonDir) return;
    const { verify } = projectOf(checkout, readSettings(checkout, this.agentDir));
    const missing = verify.filter((command) => !this.project.verify.includes(command));
    if (missing.length === 0) return;
    throw new Refusal(
      `${id} began in ${checkout}, but this room has the settings of ${root}, and would not run: ${missing.join("; ")}. Run \`piroom stop\`, and then \`piroom run ${id}\` in ${checkout}.`,
    );
  }

  report(source: string, problem: string | undefined): void {
    if (problem === undefined) this.problems.delete(source);
    else this.problems.set(source, problem);
    this.audience.changed();
  }

  get rules(): Rules {
    const { rounds, pipeline, pipelines } = this.settings;
    return {
      rounds,
      nodes(ticket) {
        if (ticket.pipeline === undefined) return pipelineNodes(pipeline?.nodes);
        if (Object.hasOwn(pipelines, ticket.pipeline)) return pipelineNodes(pipelines[ticket.pipeline]?.nodes);
        const known = Object.keys(pipelines).join(", ") || "none";
        throw new Refusal(
          `Ticket ${ticket.id} names the pipeline "${ticket.pipeline}". Add it under pipelines in .pi/piroom.yaml (now there: ${known}).`,
        );
      },
    };
  }

  async close(): Promise<void> {
    await this.checks.close();
    await this.agents.close();
    this.servers.close();
    await this.processes.endAll();
  }
}
