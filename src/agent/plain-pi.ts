// One session of a plain Pi that has piroom's extension: the lock, the protocol, the ledger and the doctor.

import type { SimpleStreamOptions } from "@mariozechner/pi-ai";
import type {
  BeforeAgentStartEventResult,
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
  ToolCallEvent,
  ToolResultEvent,
} from "@mariozechner/pi-coding-agent";
import type { RoomEvent } from "../../state/events.ts";
import { messageOf, Refusal } from "../../state/refusal.ts";
import { type Settings, settingsSchema } from "../../state/settings.ts";
import { PROTOCOL } from "../models/discipline.ts";
import { examine } from "../models/doctor.ts";
import { type Endpoint, endpointOf } from "../models/endpoint.ts";
import { leakedToolCall } from "../models/leaked-call.ts";
import { figuresOf } from "../models/prompt-cache.ts";
import { PERSON_WAITS } from "../models/queue-order.ts";
import { Servers } from "../models/servers.ts";
import { readSettings } from "../store/settings-file.ts";
import { locate } from "../workspace/locate.ts";
import { piAgentDir } from "../workspace/places.ts";
import { isCheckCommand, projectOf } from "../workspace/stacks.ts";
import { nameOf } from "./catalog.ts";
import type { PiMessage, PiModel } from "./pi.ts";
import { eventsOf, NOTED, type Noted, SESSION_TASK } from "./plain-pi-events.ts";
import { PlainLedger } from "./plain-pi-ledger.ts";
import { tell } from "./plain-pi-notice.ts";
import { type Stream, wrapRequests } from "./plain-pi-streams.ts";
import { callsOf, isWhole, textOf } from "./replies.ts";

export type PlainPi = ExtensionAPI;
export type PiContext = ExtensionContext;
export type CommandContext = ExtensionCommandContext;

const keyOf = (model: PiModel) => `${nameOf(model)} ${model.baseUrl}`;

export class PlainSession {
  readonly #servers: Servers;
  readonly #settings: Settings = settingsSchema.parse({});
  readonly #root: string;
  readonly #endpoints = new Map<string, Endpoint>();
  readonly #wrapped = new Set<string>();
  #verify?: string[];
  #ledger?: PlainLedger;
  /** The person has just spoken, and waits for the first reply. */
  #personWaits = false;
  #status?: string;
  #closed = false;

  constructor(
    private readonly pi: PlainPi,
    context: PiContext,
  ) {
    const lockDir = piAgentDir(process.env);
    this.#root = rootOf(context.cwd);
    try {
      this.#settings = readSettings(this.#root, lockDir);
    } catch (error) {
      tell(context, `${messageOf(error)}\nUntil that is mended, piroom uses its defaults here.`, "warning");
    }
    this.#servers = new Servers({
      lockDir,
      settings: () => this.#settings.servers,
      onChange: () => this.#showWait(context),
    });
  }

  /** From now on, requests to a local model take a slot. */
  async queueRequests(context: PiContext): Promise<undefined> {
    const { model, modelRegistry } = context;
    if (!model || this.#wrapped.has(model.api)) return;
    // A model with no address of its own routes to others, which may be local.
    if (model.baseUrl && !(await this.#isLocal(context))) return;
    this.#wrapped.add(model.api);
    await wrapRequests(this.pi, modelRegistry, model.api, async (sentTo, options, send) =>
      this.#closed || !sentTo.baseUrl
        ? send()
        : this.#inTurn(await this.#endpoint(sentTo, modelRegistry), options, send),
    );
  }

  async begin(systemPrompt: string, context: PiContext): Promise<BeforeAgentStartEventResult | undefined> {
    this.#personWaits = context.hasUI;
    // Read anew for each prompt, since the person may have moved to another branch of the session.
    this.#ledger = (await this.#isLocal(context)) ? this.ledgerOf(context) : undefined;
    if (!this.#ledger) return undefined;
    const note = this.#ledger.ledger.note();
    return {
      systemPrompt: systemPrompt.includes(PROTOCOL) ? undefined : `${systemPrompt}\n\n${PROTOCOL}`,
      message: note ? { customType: "piroom-ledger", content: note, display: false } : undefined,
    };
  }

  async beforeTool(call: ToolCallEvent): Promise<undefined> {
    await this.#ledger?.beforeTool(call);
  }

  async afterTool(result: ToolResultEvent) {
    const text = await this.#ledger?.afterTool(result);
    return text ? { content: [...result.content, { type: "text" as const, text: `\n${text}` }] } : undefined;
  }

  async end(messages: PiMessage[], context: PiContext): Promise<void> {
    this.#servers.letGo(SESSION_TASK);
    const last = messages.at(-1);
    const endpoint = context.model && this.#endpoints.get(keyOf(context.model));
    if (!this.#ledger || !endpoint || last?.role !== "assistant" || callsOf(last).length > 0) return;
    const leak = leakedToolCall(`${textOf(last.content)}\n${textOf(last.content, "thinking")}`, endpoint);
    if (leak) tell(context, leak, "error");
    const { ledger } = this.#ledger;
    const changedNow = messages.some(
      (message) => message.role === "toolResult" && textOf(message.content).includes("[ledger]"),
    );
    const note = changedNow && ledger.note();
    if (note) tell(context, note, "warning");
  }

  async doctor(context: PiContext): Promise<void> {
    const { model, modelRegistry } = context;
    if (!model) throw new Refusal("No model is selected. Choose one with /model.");
    this.#endpoints.delete(keyOf(model));
    const diagnosis = await examine(await this.#endpoint(model, modelRegistry), this.#servers);
    this.pi.appendEntry("local-doctor", { model: nameOf(model), ...diagnosis });
    tell(context, diagnosis.message, diagnosis.ok ? "info" : "error");
  }

  /** The session's present branch. */
  events({ sessionManager, modelRegistry, cwd }: PiContext): Iterable<RoomEvent> {
    return eventsOf(sessionManager.getBranch(), {
      cwd,
      isCheck: this.#isCheck,
      windowOf: ({ provider, model }) => modelRegistry.find(provider, model)?.contextWindow ?? 0,
    });
  }

  ledgerOf(context: PiContext): PlainLedger {
    return new PlainLedger(this.pi, context.cwd, this.#isCheck, this.events(context));
  }

  close(): void {
    this.#closed = true;
    this.#servers.close();
  }

  #isCheck = (command: string) => {
    this.#verify ??= projectOf(this.#root, this.#settings).verify;
    return isCheckCommand(command, { verify: this.#verify });
  };

  async #isLocal({ model, modelRegistry }: PiContext): Promise<boolean> {
    return model !== undefined && this.#servers.isLocal(await this.#endpoint(model, modelRegistry));
  }

  /** Kept, since a key may come from a command. A key that cannot be had is for Pi's own request to report. */
  async #endpoint(model: PiModel, registry: PiContext["modelRegistry"]): Promise<Endpoint> {
    const known = this.#endpoints.get(keyOf(model));
    if (known) return known;
    const auth = await registry.getApiKeyAndHeaders(model);
    const endpoint = endpointOf(model, auth.ok ? auth : {});
    this.#endpoints.set(keyOf(model), endpoint);
    return endpoint;
  }

  async #inTurn(endpoint: Endpoint, { signal }: SimpleStreamOptions, send: () => Stream): Promise<Stream> {
    const priority = this.#personWaits ? PERSON_WAITS : 0;
    this.#personWaits = false;
    let stoodInLine = false;
    const onPosition = () => {
      stoodInLine = true;
    };
    const wish = { task: SESSION_TASK, session: SESSION_TASK, priority, signal, onPosition };
    const slot = await this.#servers.take(endpoint, wish).catch((error: unknown) => {
      if (!signal?.aborted) throw error;
    });
    // Aborted while it waited: Pi then sends nothing, and makes its own record of the abort.
    if (!slot) return send();
    try {
      if (stoodInLine) this.pi.appendEntry<Noted>(NOTED, { waitedMs: slot.waitedMs });
      const sentAt = performance.now();
      const stream = send();
      let firstTokenMs: number | undefined;
      stream.result().then(
        (reply) => {
          if (!isWhole(reply)) slot.release({ error: reply.errorMessage ?? "" });
          // A summary is not streamed to anyone, so its times say nothing.
          else if (firstTokenMs === undefined) slot.release();
          else slot.release({ ...figuresOf(reply.usage, firstTokenMs), hold: callsOf(reply).length > 0 });
        },
        () => slot.release(),
      );
      return {
        result: () => stream.result(),
        async *[Symbol.asyncIterator]() {
          for await (const event of stream) {
            if (event.type !== "start") firstTokenMs ??= performance.now() - sentAt;
            yield event;
          }
        },
      };
    } catch (error) {
      slot.release();
      throw error;
    }
  }

  #showWait(context: PiContext): void {
    const busy = this.#servers.view().find(({ heldBy }) => heldBy !== undefined);
    const status = busy && `waiting for ${busy.provider}, in use by process ${busy.heldBy}`;
    if (status !== this.#status && !this.#closed) context.ui.setStatus("piroom", status);
    this.#status = status;
  }
}

function rootOf(cwd: string): string {
  try {
    return locate(cwd).root;
  } catch {
    // Pi runs outside repositories too.
    return cwd;
  }
}
