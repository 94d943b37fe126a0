// Loads either line of Pi, and hides where the two differ. The built-in line's types stand for both.
import { existsSync } from "node:fs";
import module from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Api, Model } from "@mariozechner/pi-ai";
import type {
  AgentSession,
  CreateAgentSessionOptions,
  ExtensionFactory,
  ModelRegistry,
} from "@mariozechner/pi-coding-agent";
import { messageOf, Refusal } from "../../state/refusal.ts";
import { dependencyDir, type PiInstall } from "./pi-install.ts";

export type Sdk = Omit<typeof import("./built-in-pi.ts"), "AuthStorage" | "ModelRegistry">;
export type PiModel = Model<Api>;
export type PiMessage = AgentSession["messages"][number];
export type StreamFunction = AgentSession["agent"]["streamFn"];

/** The user's models and logins, shared by all sessions: opened apart, they would race for the lock on auth.json. */
export interface Logins {
  registry: ModelRegistry;
  sessionOptions: CreateAgentSessionOptions;
  /** Reads models.json and auth.json again. */
  reload(): Promise<void>;
  /** Puts `wrap` around the lookup of a model's key. */
  wrapKeys(wrap: <Key>(model: PiModel, lookUp: () => Promise<Key>) => Promise<Key>): void;
  /** Makes known a provider that Pi's own command line adds, and its SDK does not. */
  addProvider(name: string): Promise<void>;
}

export interface Pi extends PiInstall {
  sdk: Sdk;
  openLogins(agentDir: string): Promise<Logins>;
  wrapStream(session: AgentSession, wrap: (inner: StreamFunction) => StreamFunction): void;
  /** Whether this Pi takes a stream of the model's that merely stops for a finished reply. */
  missesCutStreams(model: PiModel): boolean;
  /** Resolves once the session's file has every message so far. */
  stored(session: AgentSession): Promise<void>;
  /** The extensions through which Pi's own command line offers the user's MCP servers. */
  mcpExtensions(agentDir: string): ExtensionFactory[];
}

const CONTEXT_EVENTS = ["context", "context_with_system"];

/** Before each request Pi copies the whole conversation for extensions to change, even when none listens. */
export function copyContextOnlyForListeners({ extensionRunner: runner }: AgentSession): void {
  const emit = runner.emitContext.bind(runner);
  runner.emitContext = async (messages) =>
    CONTEXT_EVENTS.some((event) => runner.hasHandlers(event)) ? emit(messages) : [...messages];
}

export const loadPi = (install: PiInstall) => (install.line === "built-in" ? builtIn(install) : installed(install));

async function builtIn(install: PiInstall): Promise<Pi> {
  const sdk = await import("./built-in-pi.ts");
  return {
    ...install,
    sdk,
    async openLogins(agentDir) {
      const authStorage = sdk.AuthStorage.create(join(agentDir, "auth.json"));
      const registry = sdk.ModelRegistry.create(authStorage, join(agentDir, "models.json"));
      return {
        registry,
        sessionOptions: { authStorage, modelRegistry: registry },
        async reload() {
          authStorage.reload();
          registry.refresh();
        },
        wrapKeys(wrap) {
          const lookUp = registry.getApiKeyAndHeaders.bind(registry);
          registry.getApiKeyAndHeaders = (model) => wrap(model, () => lookUp(model));
        },
        async addProvider() {},
      };
    },
    wrapStream({ agent }, wrap) {
      agent.streamFn = wrap(agent.streamFn);
    },
    // This line stores messages from a private queue that its loop does not wait for. Its version is pinned.
    stored: (session) => Reflect.get(session, "_agentEventQueue"),
    missesCutStreams: ({ api }) => /^(openai|azure-openai|google|mistral)-/.test(api),
    mcpExtensions: () => [],
  };
}

interface ModelRuntime {
  refresh(options: { allowNetwork: boolean; providers?: string[] }): Promise<unknown>;
  getAuth(model: PiModel | string, overrides?: object): Promise<unknown>;
  registerNativeProvider(provider: unknown): void;
}

type InstalledSdk = Sdk & {
  ModelRuntime: { create(options: { authPath: string; modelsPath: string }): Promise<ModelRuntime> };
  ModelRegistry: new (runtime: ModelRuntime) => ModelRegistry;
} & Record<"createMcpExtension" | "createCodemodeExtension" | "createToolSearchExtension", () => ExtensionFactory>;

async function installed(install: PiInstall): Promise<Pi> {
  const load = (dir: string, file: string) => import(/* @vite-ignore */ pathToFileURL(join(dir, file)).href);
  (module as { enableCompileCache?(): void }).enableCompileCache?.();
  // The bundle is what Pi's own command runs, and loads in a fraction of the time.
  const entry = existsSync(join(install.dir, "dist/bundle/index.js")) ? "dist/bundle/index.js" : "dist/index.js";
  const [main, { isContextOverflow }] = await Promise.all([
    load(install.dir, entry),
    load(dependencyDir(install.dir, "@earendil-works/pi-ai"), "dist/utils/overflow.js"),
  ]).catch((error: unknown) => {
    throw new Refusal(
      `Pi in ${install.dir} does not load: ${messageOf(error)}. Install it again, or set PIROOM_PI=built-in.`,
    );
  });
  const sdk: InstalledSdk = { ...main, isContextOverflow };
  return {
    ...install,
    sdk,
    async openLogins(agentDir) {
      const paths = { authPath: join(agentDir, "auth.json"), modelsPath: join(agentDir, "models.json") };
      const modelRuntime = await sdk.ModelRuntime.create(paths);
      return {
        registry: new sdk.ModelRegistry(modelRuntime),
        sessionOptions: { modelRuntime } as CreateAgentSessionOptions,
        async reload() {
          await modelRuntime.refresh({ allowNetwork: false });
        },
        wrapKeys(wrap) {
          const lookUp = modelRuntime.getAuth.bind(modelRuntime);
          modelRuntime.getAuth = (model, overrides) =>
            typeof model === "string" ? lookUp(model, overrides) : wrap(model, () => lookUp(model, overrides));
        },
        async addProvider(name) {
          if (name !== "llama.cpp") return;
          const { createLlamaProvider } = await load(install.dir, "dist/extensions/llama/provider.js");
          modelRuntime.registerNativeProvider(createLlamaProvider().provider);
          // Registering starts an offline refresh, which would cancel one begun beside it.
          await modelRuntime.refresh({ allowNetwork: false });
          await modelRuntime.refresh({ providers: [name], allowNetwork: true });
        },
      };
    },
    wrapStream(session, wrap) {
      const agent = session.agent as unknown as { streamFunction: StreamFunction };
      agent.streamFunction = wrap(agent.streamFunction);
    },
    async stored() {},
    missesCutStreams: () => false,
    mcpExtensions: (agentDir) =>
      existsSync(join(agentDir, "mcp.json"))
        ? [sdk.createCodemodeExtension(), sdk.createToolSearchExtension(), sdk.createMcpExtension()]
        : [],
  };
}
