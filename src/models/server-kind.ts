// Tells which server is behind an endpoint, by its name or its own answer, and what it reports of itself.
import { isIP } from "node:net";
import { at, countOf, listOf, parseJson, textOf } from "../../state/json-shape.ts";
import { type Endpoint, nativeRouteOf, request, routeOf } from "./endpoint.ts";

export type ServerKind = "LM Studio" | "Ollama" | "llama.cpp" | "vLLM";

export interface ServerFacts {
  kind?: ServerKind;
  /** Requests that it says it serves at once. */
  slots?: number;
  /** The context that the model is loaded with, in tokens. */
  context?: number;
}

const SIGNS: { kind: ServerKind; name: RegExp; owner: string }[] = [
  { kind: "LM Studio", name: /lm[-_. ]?studio/i, owner: "organization_owner" },
  { kind: "Ollama", name: /ollama/i, owner: "library" },
  { kind: "llama.cpp", name: /llama[-_. ]?(cpp|server)/i, owner: "llamacpp" },
  { kind: "vLLM", name: /vllm/i, owner: "vllm" },
];

export function kindByName(endpoint: Endpoint): ServerKind | undefined {
  return SIGNS.find(({ name }) => name.test(endpoint.provider))?.kind;
}

const hostOf = ({ baseUrl }: Endpoint) => (URL.canParse(baseUrl) ? new URL(baseUrl).hostname : "");

/** Ollama also runs models in its cloud, reached directly or through the local server. */
export function isOllamaCloud(endpoint: Endpoint): boolean {
  return /(^|\.)ollama\.com$/.test(hostOf(endpoint)) || /:(.*-)?cloud$/.test(endpoint.model);
}

/** Whether the address is on this machine or a private network. Judged from its text: nothing is looked up. */
export function isNearby(endpoint: Endpoint): boolean {
  const host = hostOf(endpoint);
  if (host.startsWith("[")) return /^\[(::1?\]|f[cd][0-9a-f]{2}:)/.test(host);
  if (!isIP(host)) return /^[^.]+$|\.(localhost|local|lan|internal|home\.arpa|ts\.net)$/.test(host);
  const [a, b = 0] = host.split(".").map(Number);
  const tailnet = a === 100 && b >= 64 && b < 128;
  return a === 0 || a === 127 || a === 10 || (a === 172 && b >= 16 && b < 32) || (a === 192 && b === 168) || tailnet;
}

/** The entry of a `/v1/models` answer that serves this model. */
export function entryFor(models: unknown[], model: string): unknown {
  const names = (entry: unknown) => [at(entry, "id"), ...listOf(at(entry, "aliases"))];
  return models.find((entry) => names(entry).some((name) => name === model || name === `${model}:latest`));
}

/** Asks the server. Rejects when it is down or not yet ready, since nothing is known then. */
export async function askServer(endpoint: Endpoint, signal: AbortSignal): Promise<ServerFacts> {
  const response = await request(endpoint, routeOf(endpoint, "models"), signal);
  const models = listOf(at(parseJson(await response.text()), "data"));
  if (response.status === 503) throw new Error("The server is not ready.");
  return factsFrom(endpoint, models, signal);
}

/** What can be learned, given the server's list of models. */
export async function factsFrom(endpoint: Endpoint, models: unknown[], signal: AbortSignal): Promise<ServerFacts> {
  const ask = (route: string) =>
    request(endpoint, nativeRouteOf(endpoint, route), signal)
      .then((response) => response.text())
      .catch(() => "");
  const entry = entryFor(models, endpoint.model);
  // A gateway lists many owners, so the model's own entry counts before any other.
  const owners = (entry ? [entry] : models).map((model) => at(model, "owned_by"));
  let kind = SIGNS.find(({ owner }) => owners.includes(owner))?.kind ?? kindByName(endpoint);
  // Ollama's owner is the model's namespace, which can be anything; but all its ids have a tag.
  const tagged = models.length > 0 && models.every((model) => textOf(at(model, "id")).includes(":"));
  if (!kind && tagged && (await ask("")) === "Ollama is running") kind = "Ollama";

  switch (kind) {
    case "llama.cpp": {
      // As a router, it would load a model just to answer this.
      const props = parseJson(await ask(`props?${new URLSearchParams({ model: endpoint.model, autoload: "false" })}`));
      const context = countOf(at(props, "default_generation_settings", "n_ctx"));
      return { kind, slots: countOf(at(props, "total_slots")), context };
    }
    case "LM Studio": {
      const loaded = listOf(at(parseJson(await ask("api/v1/models")), "models")).flatMap((model) =>
        listOf(at(model, "loaded_instances")),
      );
      const config = at(entryFor(loaded, endpoint.model), "config");
      if (config)
        return { kind, slots: countOf(at(config, "parallel")), context: countOf(at(config, "context_length")) };
      const before04 = entryFor(listOf(at(parseJson(await ask("api/v0/models")), "data")), endpoint.model);
      return { kind, context: countOf(at(before04, "loaded_context_length")) };
    }
    case "Ollama": {
      const running = listOf(at(parseJson(await ask("api/ps")), "models")).map((model) => ({
        id: at(model, "name"),
        context: at(model, "context_length"),
      }));
      return { kind, context: countOf(at(entryFor(running, endpoint.model), "context")) };
    }
    default:
      return { kind, context: countOf(at(entry, "max_model_len")) };
  }
}
