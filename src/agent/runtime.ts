// Pi, loaded, with all that its sessions share.
import { ModelUnusable } from "../../state/refusal.ts";
import type { Settings } from "../../state/settings.ts";
import { Ledger, PROTOCOL } from "../models/discipline.ts";
import { examine } from "../models/doctor.ts";
import type { Endpoint } from "../models/endpoint.ts";
import type { Servers } from "../models/servers.ts";
import { Backoff } from "./backoff.ts";
import { Catalog, nameOf } from "./catalog.ts";
import { loadResources } from "./extensions.ts";
import { loadPi, type Pi, type PiModel } from "./pi.ts";
import type { PiInstall } from "./pi-install.ts";
import { PiSession } from "./pi-session.ts";
import { readPiSettings, sessionSettings } from "./pi-settings.ts";
import { OFF_FOR_WRITERS, ownTool, piTools } from "./pi-tools.ts";
import { Reporter } from "./reporter.ts";
import { type Project, Resources } from "./resources.ts";
import type { Session, SessionSpec } from "./session.ts";
import { openSessionFile } from "./session-file.ts";
import { ToolCalls } from "./tool-calls.ts";
import { installWire } from "./wire.ts";

export interface RuntimeOptions {
  agentDir: string;
  settings(): Settings;
  servers: Servers;
  onSecret(secret: string): void;
}

export class Runtime {
  readonly resources: Resources;
  readonly #backoffs = new Map<string, Backoff>();
  readonly #examined = new Map<string, Promise<void>>();
  readonly #sessions = new Set<Session>();
  readonly #closing = new AbortController();

  static async load(install: PiInstall, options: RuntimeOptions): Promise<Runtime> {
    const pi = await loadPi(install);
    installWire(readPiSettings(options.agentDir).httpProxy);
    // Extensions take their colours from it, terminal or not.
    pi.sdk.initTheme("dark");
    const logins = await pi.openLogins(options.agentDir);
    return new Runtime(pi, new Catalog(pi, logins, options.agentDir, options.onSecret), options);
  }

  private constructor(
    private readonly pi: Pi,
    readonly catalog: Catalog,
    private readonly options: RuntimeOptions,
  ) {
    this.resources = new Resources(pi.sdk, options.agentDir);
  }

  /** Without a project, only the user's own extensions can provide the model. */
  model(name: string | undefined, project?: Project): Promise<PiModel> {
    const within = project ?? { checkout: this.options.agentDir, trusted: false };
    return this.catalog.find(name, async () => (await this.resources.of(within)).extensions);
  }

  async open(spec: SessionSpec): Promise<Session> {
    const { pi, catalog } = this;
    const { sdk } = pi;
    const { agentDir, servers, settings } = this.options;
    const [model, found] = await Promise.all([this.model(spec.model, spec), this.resources.of(spec)]);
    const endpoint = await catalog.endpoint(model);
    const local = await servers.isLocal(endpoint);
    if (local) await this.#examine(endpoint);

    const reporter = new Reporter(spec);
    for (const source of found.missing)
      reporter.warn(`The Pi package ${source} is not installed: run pi once to get it.`);
    const disciplined = local && spec.access === "write";
    const calls = new ToolCalls(spec, reporter, () => settings().timeouts, disciplined ? new Ledger() : undefined);
    const user = readPiSettings(agentDir);
    const settingsManager = sessionSettings(sdk, user);
    // An extension can fail before there is a session to fail.
    let announce: (session: PiSession) => void = () => {};
    const opening = new Promise<PiSession>((resolve) => {
      announce = resolve;
    });
    const resourceLoader = await loadResources({
      pi,
      agentDir,
      spec,
      found,
      settingsManager,
      instructions: local ? [PROTOCOL, spec.instructions] : [spec.instructions],
      reporter,
      calls,
      onError: (extension, error) => void opening.then((session) => session.extensionFailed(extension, error)),
    });
    const { contextWindow } = model;
    const onOutput = calls.output.bind(calls);
    const customTools = [
      ...piTools({ sdk, spec, agentDir, user, contextWindow, onOutput }).map((tool) => calls.supervised(tool, "timed")),
      ...spec.tools.map((tool) => calls.supervised(ownTool(tool), "untimed")),
    ];
    // The installed line has a second shell tool, which would not run in the session's shell.
    const toolLimits =
      spec.access === "read"
        ? { tools: customTools.map(({ name }) => name) }
        : { noTools: "builtin" as const, excludeTools: ["powershell"] };
    const { file, resumed } = openSessionFile(sdk, spec, model);
    const { session } = await sdk.createAgentSession({
      ...catalog.logins.sessionOptions,
      cwd: spec.cwd,
      agentDir,
      model,
      thinkingLevel: spec.thinking,
      ...toolLimits,
      customTools,
      resourceLoader,
      sessionManager: file,
      settingsManager,
    });
    if (spec.access === "write") {
      session.setActiveToolsByName(session.getActiveToolNames().filter((name) => !OFF_FOR_WRITERS.includes(name)));
    }

    const providers = { pi, catalog, servers, backoffOf: (provider: string) => this.#backoffOf(provider) };
    const onClose = () => this.#sessions.delete(opened);
    const opened: PiSession = new PiSession({ providers, session, spec, reporter, calls, model, onClose }, resumed);
    this.#sessions.add(opened);
    announce(opened);
    reporter.update({ model: nameOf(model) });
    return opened;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([...this.#sessions].map((session) => session.close()));
  }

  #backoffOf(provider: string): Backoff {
    const backoff = this.#backoffs.get(provider) ?? new Backoff();
    this.#backoffs.set(provider, backoff);
    return backoff;
  }

  /** Once for each local model, however many sessions start together. A failure is not remembered. */
  #examine(endpoint: Endpoint): Promise<void> {
    const key = `${endpoint.baseUrl} ${endpoint.model}`;
    const known = this.#examined.get(key);
    if (known) return known;
    const examined = examine(endpoint, this.options.servers, this.#closing.signal).then(({ ok, message }) => {
      if (!ok) throw new ModelUnusable(message);
    });
    this.#examined.set(key, examined);
    examined.catch(() => this.#examined.delete(key));
    return examined;
  }
}
