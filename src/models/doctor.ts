// Checks that one model is served and can call a tool; if not, says why and how to mend it.
import { randomUUID } from "node:crypto";
import { at, listOf, parseJson, textOf } from "../../state/json-shape.ts";
import { messageOf } from "../../state/refusal.ts";
import { type Endpoint, request, routeOf } from "./endpoint.ts";
import { leakedToolCall, parserMend } from "./leaked-call.ts";
import {
  canProbe,
  type Extra,
  errorIn,
  extrasOf,
  PROBE_TOKENS,
  PROBE_TOOL,
  probe,
  type Rejection,
  type Reply,
} from "./probe.ts";
import { PERSON_WAITS } from "./queue-order.ts";
import { entryFor, factsFrom, kindByName, type ServerKind } from "./server-kind.ts";
import type { Servers } from "./servers.ts";

export interface Diagnosis {
  ok: boolean;
  message: string;
}

const LIST_TIMEOUT_MS = 30_000;
/** The probe may be what makes the server load the model. */
const PROBE_TIMEOUT_MS = 900_000;

const MENDS: Record<ServerKind | "other", { start: string; load: string; context: string }> = {
  "LM Studio": {
    start: "Start it with `lms server start`",
    load: "Load it with `lms load`",
    context: "Load the model with `lms load --context-length N`",
  },
  Ollama: {
    start: "Start it with `ollama serve`",
    load: "Fetch it with `ollama pull`",
    context: "Start Ollama with OLLAMA_CONTEXT_LENGTH=N",
  },
  "llama.cpp": {
    start: "Start llama-server",
    load: "Start llama-server with that model and its name as --alias",
    context: "Start llama-server with a --ctx-size that gives each slot N",
  },
  vLLM: {
    start: "Start it with `vllm serve`",
    load: "Start vLLM with that model and its name as --served-model-name",
    context: "Start vLLM with --max-model-len N",
  },
  other: { start: "Start it", load: "Load it", context: "Serve the model with a context of N" },
};

/** Rejects only when `signal` aborts, or the lock cannot be made. */
export async function examine(endpoint: Endpoint, servers: Servers, signal?: AbortSignal): Promise<Diagnosis> {
  const local = await servers.isLocal(endpoint);
  if (!canProbe(endpoint) || (!local && endpoint.api !== "openai-completions")) {
    const message = `${endpoint.provider}/${endpoint.model} is set up in Pi. It was not probed: the probe is for local and OpenAI-compatible servers.`;
    return { ok: true, message };
  }
  const slot = await servers.take(endpoint, { task: "doctor", session: randomUUID(), priority: PERSON_WAITS, signal });
  const visit = new Visit(endpoint, local, signal);
  try {
    const fault = await visit.findFault();
    return {
      ok: !fault,
      message: fault ?? `${visit.name} ready: ${endpoint.model}; /models and tool-call probe passed.`,
    };
  } catch (error) {
    signal?.throwIfAborted();
    return { ok: false, message: visit.unreachable(error) };
  } finally {
    slot.release();
  }
}

/** One examination, which learns on the way what kind of server it is talking to. */
class Visit {
  #kind: ServerKind | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly local: boolean,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#kind = kindByName(endpoint);
  }

  get name(): string {
    return this.#kind ?? this.endpoint.provider;
  }

  async findFault(): Promise<string | undefined> {
    const { endpoint } = this;
    const response = await request(endpoint, routeOf(endpoint, "models"), this.#within(LIST_TIMEOUT_MS));
    const body = await response.text();
    const list = at(parseJson(body), "data");
    if (!response.ok || !(Array.isArray(list) || list === null)) return this.#noList(response.status, errorIn(body));
    const models = listOf(list);
    const facts = () => factsFrom(endpoint, models, this.#within(LIST_TIMEOUT_MS));
    if (this.local) this.#kind = (await facts()).kind;
    if (!entryFor(models, endpoint.model)) return this.#notListed(models);

    // Pi knows the quirks of cloud providers itself, and would not send them all that it sends to others.
    const extras = this.local ? extrasOf(endpoint) : extrasOf(endpoint).filter(({ id }) => id === "limit");
    const reply = await this.#probe(extras);
    if ("error" in reply) return this.#rejected(reply, extras);
    // Asked again now, since the probe may have loaded the model.
    return this.#noCall(reply) ?? (this.local ? this.#tooSmall((await facts()).context) : undefined);
  }

  unreachable(error: unknown): string {
    const where = `${this.name} at ${this.#address}`;
    const cause = at(error, "cause") ?? error;
    const why = textOf(at(cause, "code")) || this.#quote(messageOf(cause));
    // Node's fetch has limits of its own on a server's silence.
    if (at(error, "name") === "TimeoutError" || /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(why))
      return `${where} did not answer in time. If it is loading the model, try again when it has; else look at its log.`;
    return `${where} is not reachable (${why}): the server is down, or the address is wrong. ${this.#mends.start}, or correct baseUrl in Pi's models.json.`;
  }

  get #mends() {
    return MENDS[this.#kind ?? "other"];
  }

  get #address(): string {
    return this.endpoint.baseUrl.replace(/\/\/[^/]*@/, "//");
  }

  #within(ms: number): AbortSignal {
    return AbortSignal.any([AbortSignal.timeout(ms), ...(this.signal ? [this.signal] : [])]);
  }

  #probe(extras: readonly Extra[]) {
    return probe(this.endpoint, extras, this.#within(PROBE_TIMEOUT_MS));
  }

  /** A server's or a model's words: short, on one line, and without the key, which some servers repeat. */
  #quote(text: string): string {
    const { apiKey = "" } = this.endpoint;
    const masked = apiKey.length >= 8 ? text.replaceAll(apiKey, "***") : text;
    return masked
      .trim()
      .slice(0, 300)
      .replace(/[\s\p{C}]+/gu, " ");
  }

  #badKey(status: number): string | undefined {
    if (status !== 401 && status !== 403) return undefined;
    return `${this.name} refused the API key (HTTP ${status}). Set apiKey for "${this.endpoint.provider}" in Pi's models.json to the key that the server expects.`;
  }

  #noList(status: number, error: string): string {
    const said = `HTTP ${status}: ${this.#quote(error)}`;
    if (status >= 500)
      return `${this.name} is not ready (${said}). If it is loading the model, try again when it has; else look at its log.`;
    return (
      this.#badKey(status) ??
      `${this.name} gave no list of models at ${this.#address} (${said}). Correct baseUrl in Pi's models.json; for an OpenAI-compatible server it ends in /v1.`
    );
  }

  #notListed(models: unknown[]): string {
    const ids = this.#quote(models.map((model) => textOf(at(model, "id"))).join(", ")) || "none";
    return `${this.endpoint.model} is not listed by ${this.name}'s /v1/models (it lists ${ids}). ${this.#mends.load}, or use a listed id in Pi's models.json.`;
  }

  async #rejected({ status, error }: Rejection, extras: Extra[]): Promise<string> {
    const badKey = this.#badKey(status);
    if (badKey) return badKey;
    const said = `HTTP ${status}: ${this.#quote(error)}`;
    if (/--jinja|tool-call-parser|does not support tools/i.test(error)) {
      return `${this.name} takes no tool calls for ${this.endpoint.model} (${said}). ${parserMend(this.#kind)}`;
    }
    const refused = [200, 400, 422, 500].includes(status) ? await this.#refusedOf(extras) : [];
    if (refused.length === 0) return `${this.name} failed the probe (${said}). Look at the server's log for the cause.`;
    const compat = JSON.stringify(Object.fromEntries(refused.map(({ flag, off }) => [flag, off])));
    return `${this.name} rejects ${refused.map(({ what }) => what).join(" and ")}, which Pi sends (${said}). Add "compat": ${compat} to "${this.endpoint.provider}" in Pi's models.json.`;
  }

  /** Servers word their refusals in any way and name only the first, so each extra is tried alone. */
  async #refusedOf(extras: Extra[]): Promise<Extra[]> {
    if (extras.length === 0 || "error" in (await this.#probe([]))) return [];
    const refused: Extra[] = [];
    for (const extra of extras) if ("error" in (await this.#probe([extra]))) refused.push(extra);
    return refused;
  }

  #noCall({ calls, text, reasoning, cut }: Reply): string | undefined {
    if (calls.includes(PROBE_TOOL)) return undefined;
    const { model } = this.endpoint;
    // The probe gives no cause to quote a call, so one in a code block has leaked too.
    const leak = (words: string) => leakedToolCall(words.replaceAll("`", ""), this.endpoint, this.#kind);
    const leaked = leak(text) ?? leak(reasoning)?.replace(" text,", " text in its reasoning,");
    if (leaked) return leaked;
    const mend = parserMend(this.#kind);
    if (calls.length > 0)
      return `${model} called ${this.#quote(calls.join(", "))} instead of ${PROBE_TOOL}. Choose a model that is trained for tool use.`;
    if (text.includes(PROBE_TOOL) && /"(name|arguments)"\s*:/.test(text)) {
      return `${model} wrote its tool call as JSON text, which the server did not parse, so no tool ran. ${mend}`;
    }
    if (text.trim()) {
      return `${model} did not call ${PROBE_TOOL}; it answered "${this.#quote(text)}". Choose a model that is trained for tool use. If this one is: ${mend}`;
    }
    if (cut && reasoning)
      return `${model} was still reasoning after ${PROBE_TOKENS} tokens, and called no tool. Limit its reasoning on the server, or choose another model.`;
    return `${model} gave an empty reply${reasoning.trim() ? ", apart from its reasoning" : ""}: no text and no tool call. Its chat template or the server's parser does not fit it. ${mend}`;
  }

  #tooSmall(served: number | undefined): string | undefined {
    const { model, contextWindow } = this.endpoint;
    if (served === undefined || served >= contextWindow) return undefined;
    const mend = this.#mends.context.replace(/\bN$|\bN(?=`)/, String(contextWindow));
    return `${this.name} serves ${model} with a context of ${served} tokens, but Pi's models.json declares ${contextWindow}, so long prompts would be cut or refused. ${mend}, or set contextWindow to ${served}.`;
  }
}
