// The way in to Pi. Light to import: Pi itself is loaded on first use.
import { join } from "node:path";
import type { Settings } from "../../state/settings.ts";
import type { Endpoint } from "../models/endpoint.ts";
import type { Servers } from "../models/servers.ts";
import type { Env } from "../workspace/places.ts";
import { findPi, type PiInstall } from "./pi-install.ts";
import { projectExtensions, readFirst } from "./pi-settings.ts";
import type { Project } from "./resources.ts";
import type { Runtime } from "./runtime.ts";
import type { Session, SessionSpec } from "./session.ts";

/** Anything shorter is a placeholder such as "lm-studio", and masking it would mangle ordinary text. */
const SHORTEST_SECRET = 12;
const SECRET_FIELD = /"(?:apiKey|key|access|refresh|authorization|x-api-key)"\s*:\s*"(?:Bearer )?([^"!\\]+)"/gi;

export interface AgentsOptions {
  agentDir: string;
  env(): Env;
  settings(): Settings;
  servers: Servers;
}

export interface ModelFacts {
  /** PROVIDER/ID. */
  name: string;
  contextWindow: number;
  endpoint: Endpoint;
  /** Dollars per million tokens. */
  cost: { input: number; output: number; cacheRead: number; cacheWrite: number };
}

export class Agents {
  #install?: PiInstall;
  #runtime?: Promise<Runtime>;
  /** What `process.env` held, for each variable taken from a client. */
  readonly #own = new Map<string, string | undefined>();
  readonly #keysInUse = new Set<string>();

  constructor(private readonly options: AgentsOptions) {}

  /** Which Pi is driven, and why. Does not load it. */
  async about(): Promise<PiInstall> {
    this.#adoptEnv();
    return this.#install ?? findPi(process.env);
  }

  /** By default, Pi's own default. `project` lets a trusted repository's extensions provide it. */
  async model(name?: string, project?: Project): Promise<ModelFacts> {
    const runtime = await this.#load();
    const model = await runtime.model(name, project);
    const { provider, id, contextWindow, cost } = model;
    return { name: `${provider}/${id}`, contextWindow, cost, endpoint: await runtime.catalog.endpoint(model) };
  }

  /** The keys and tokens in Pi's files, and every key that a model has been reached with. */
  secrets(): string[] {
    const files = ["auth.json", "models.json"].map((name) => readFirst(join(this.options.agentDir, name)) ?? "");
    const written = files.flatMap((text) => [...text.matchAll(SECRET_FIELD)].map(([, value = ""]) => value));
    const isVariable = (value: string) => /^\$|^[A-Z]+(_[A-Z\d]+)+$/.test(value);
    const values = written.map((value) => process.env[value.replace(/^\$\{?|\}$/g, "")] ?? value);
    return [...new Set([...values, ...this.#keysInUse])].filter(
      (value) => value.length >= SHORTEST_SECRET && !isVariable(value),
    );
  }

  /** The user's Pi skills, and those in the checkout, tracked or not. */
  async skills(checkout: string): Promise<{ name: string; file: string }[]> {
    const { skills } = await (await this.#load()).resources.of({ checkout, trusted: false });
    return skills.map(({ name, filePath }) => ({ name, file: filePath }));
  }

  /** What would run from the repository once it is trusted. */
  projectExtensions(checkout: string): string[] {
    return projectExtensions(checkout);
  }

  async open(spec: SessionSpec): Promise<Session> {
    return (await this.#load()).open(spec);
  }

  /** Stops and closes every session. */
  async close(): Promise<void> {
    const runtime = await this.#runtime?.catch(() => undefined);
    await runtime?.close();
    for (const [name, value] of this.#own) setVariable(name, value);
  }

  async #load(): Promise<Runtime> {
    this.#adoptEnv();
    this.#install ??= findPi(process.env);
    const install = this.#install;
    const options = { ...this.options, onSecret: (secret: string) => this.#keysInUse.add(secret) };
    this.#runtime ??= import("./runtime.ts")
      .then(({ Runtime }) => Runtime.load(install, options))
      .catch((error: unknown) => {
        this.#install = undefined;
        this.#runtime = undefined;
        throw error;
      });
    return this.#runtime;
  }

  /** Pi and its extensions read keys from `process.env`, and the room's own is as old as the room. */
  #adoptEnv(): void {
    const env: Env = { ...this.options.env(), PI_CODING_AGENT_DIR: this.options.agentDir };
    for (const name of new Set([...this.#own.keys(), ...Object.keys(env)])) {
      if (!this.#own.has(name)) this.#own.set(name, process.env[name]);
      setVariable(name, env[name]);
    }
  }
}

function setVariable(name: string, value: string | undefined): void {
  if (value === undefined) delete process.env[name];
  else process.env[name] = value;
}
