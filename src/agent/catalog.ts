// The user's models: which one a name means, and how to reach it. Never settles for another.
import { join } from "node:path";
import pLimit from "p-limit";
import { ModelUnusable } from "../../state/refusal.ts";
import { type Endpoint, endpointOf } from "../models/endpoint.ts";
import type { Logins, Pi, PiModel } from "./pi.ts";
import { readPiSettings, sessionSettings, stampOf } from "./pi-settings.ts";

/** Pi runs a `!command` key on every request, synchronously, which would stall the whole room each time. */
const COMMAND_KEY_MS = 60_000;

const KEYLESS = 'For a server that needs no key, write "apiKey": "none".';

export const nameOf = (model: PiModel) => `${model.provider}/${model.id}`;

export class Catalog {
  #stamp: string;
  #reloaded = Promise.resolve();
  /** Loading extensions for their providers takes turns, so that sessions which open together do it once. */
  readonly #inTurn = pLimit(1);
  #piDefault?: PiModel;
  readonly #commandKeys = new Map<string, { until: number; key: Promise<unknown> }>();

  constructor(
    private readonly pi: Pi,
    readonly logins: Logins,
    private readonly agentDir: string,
    private readonly onSecret: (secret: string) => void,
  ) {
    this.#stamp = this.#stampNow();
    logins.wrapKeys(<Key>(model: PiModel, lookUp: () => Promise<Key>) => {
      if (logins.registry.getProviderAuthStatus(model.provider).source !== "models_json_command") return lookUp();
      const known = this.#commandKeys.get(nameOf(model));
      if (known && known.until > Date.now()) return known.key as Promise<Key>;
      const key = lookUp();
      this.#commandKeys.set(nameOf(model), { until: Date.now() + COMMAND_KEY_MS, key });
      return key;
    });
  }

  /** Takes in a new login, key or model, if there is one. */
  refresh(): Promise<void> {
    const stamp = this.#stampNow();
    if (stamp !== this.#stamp) {
      this.#stamp = stamp;
      this.#piDefault = undefined;
      this.forgetKeys();
      this.#reloaded = this.logins.reload();
    }
    return this.#reloaded;
  }

  forgetKeys(): void {
    this.#commandKeys.clear();
  }

  /** `extensions` are loaded only when the model is not known without them, since one of them may provide it. */
  async find(wanted: string | undefined, extensions: () => Promise<string[]>): Promise<PiModel> {
    await this.refresh();
    const { defaultProvider, defaultModel } = readPiSettings(this.agentDir);
    const name = wanted ?? (defaultProvider && defaultModel ? `${defaultProvider}/${defaultModel}` : undefined);
    const { registry } = this.logins;
    if (!name) {
      const chosen = await this.#inTurn(async () => {
        this.#piDefault ??= await this.#askPi(await extensions());
        return this.#piDefault;
      });
      return chosen ?? this.#refuse("No model is set up.");
    }

    const [provider = "", ...id] = name.split("/");
    const lookUp = () => registry.find(provider, id.join("/"));
    if (!lookUp()) {
      await this.#inTurn(async () => {
        if (!lookUp()) await this.logins.addProvider(provider);
        if (!lookUp()) await this.#askPi(await extensions());
      });
    }
    const model = lookUp() ?? this.#refuse(`Pi knows no model ${name}${wanted ? "" : ", its own default"}.`, provider);
    if (!registry.hasConfiguredAuth(model)) {
      this.#distrust();
      throw new ModelUnusable(`Pi has no key or login for ${name}. ${this.keyMend(model)} ${KEYLESS}`);
    }
    return model;
  }

  async endpoint(model: PiModel): Promise<Endpoint> {
    const auth = await this.logins.registry.getApiKeyAndHeaders(model);
    if (!auth.ok) {
      this.forgetKeys();
      throw new ModelUnusable(`No key for ${nameOf(model)}: ${auth.error}. ${this.keyMend(model)}`);
    }
    this.#checkSpelling(model, [auth.apiKey ?? "", ...Object.values(auth.headers ?? {})]);
    if (auth.apiKey) this.onSecret(auth.apiKey);
    return endpointOf(model, auth);
  }

  keyMend({ provider }: PiModel): string {
    return `Run \`${this.#command()}\` and /login, or mend the key of "${provider}" in your environment or in ${this.#modelsFile()}.`;
  }

  /** The two lines name a variable differently, and each would send the other's spelling as the key itself. */
  #checkSpelling({ provider }: PiModel, values: string[]): void {
    const builtIn = this.pi.line === "built-in";
    for (const value of values) {
      const variable = (builtIn ? /^\$\{?([A-Za-z_]\w*)\}?$/ : /^([A-Z][A-Z\d]*_\w+)$/).exec(value)?.[1];
      if (!variable || !(builtIn || process.env[variable])) continue;
      throw new ModelUnusable(
        `${this.#modelsFile()}: provider "${provider}" has "${value}", which Pi ${this.pi.version} (${this.pi.line}) ` +
          `would send as it stands. To mean the variable, write "${builtIn ? "" : "$"}${variable}".`,
      );
    }
  }

  /** Opens an empty session, which registers the extensions' providers, and gives the model that Pi would start on. */
  async #askPi(extensions: string[]): Promise<PiModel | undefined> {
    const { sdk } = this.pi;
    const shared = { cwd: this.agentDir, agentDir: this.agentDir, settingsManager: sessionSettings(sdk, {}) };
    const nothingElse = { noExtensions: true, noSkills: true, noPromptTemplates: true, noThemes: true };
    const resourceLoader = new sdk.DefaultResourceLoader({
      ...shared,
      ...nothingElse,
      additionalExtensionPaths: extensions,
    });
    await resourceLoader.reload();
    const sessionManager = sdk.SessionManager.inMemory(this.agentDir);
    const { session } = await sdk.createAgentSession({
      ...shared,
      ...this.logins.sessionOptions,
      resourceLoader,
      sessionManager,
    });
    const { model } = session;
    session.dispose();
    return model && this.logins.registry.find(model.provider, model.id);
  }

  #refuse(what: string, provider?: string): never {
    this.#distrust();
    const { registry } = this.logins;
    const error = registry.getError()?.replace(/\s*\n\s*/g, " ");
    if (error) {
      const keyless = error.includes('"apiKey" is required') ? ` ${KEYLESS}` : "";
      throw new ModelUnusable(`${what} Pi ${this.pi.version} cannot use its models file: ${error}.${keyless}`);
    }
    const available = registry.getAvailable();
    const near = available.filter((model) => model.provider === provider);
    const names = (near.length > 0 ? near : available).map(nameOf);
    const choose = names.length > 0 ? `Choose one that is ready (${names.slice(0, 6).join(", ")}), log` : "Log";
    throw new ModelUnusable(
      `${what} ${choose} in with \`${this.#command()}\` and /login, set a key such as ANTHROPIC_API_KEY, ` +
        `or add a server to ${this.#modelsFile()}.`,
    );
  }

  /** auth.json reads as empty while another Pi holds its lock, so after a refusal it is read again. */
  #distrust(): void {
    this.#stamp = "";
  }

  #command(): string {
    return this.pi.line === "installed" ? "pi" : `node ${this.pi.cli[1]}`;
  }

  #modelsFile(): string {
    return join(this.agentDir, "models.json");
  }

  #stampNow(): string {
    return stampOf([this.#modelsFile(), join(this.agentDir, "auth.json")]) + JSON.stringify(process.env);
  }
}
