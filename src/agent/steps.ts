// Stands between Pi's loop and the model: each request that the loop makes becomes a step.
import { setMaxListeners } from "node:events";
import { PassThrough } from "node:stream";
import type { AssistantMessage, AssistantMessageEvent, Context, SimpleStreamOptions } from "@mariozechner/pi-ai";
import type { AgentSession } from "@mariozechner/pi-coding-agent";
import { contextLimit } from "../../state/events.ts";
import { messageOf } from "../../state/refusal.ts";
import { leakedToolCall } from "../models/leaked-call.ts";
import { onAbort } from "./abort.ts";
import { nameOf } from "./catalog.ts";
import { canCompact, compact, contextTokens } from "./compaction.ts";
import { copyContextOnlyForListeners, type PiMessage, type PiModel, type StreamFunction } from "./pi.ts";
import { callsOf, isEmpty, isWhole, textOf } from "./replies.ts";
import type { Reporter } from "./reporter.ts";
import { type Answer, noReply, nothingSpent, type Providers, type Request, Requests, type Spent } from "./requests.ts";
import type { Outcome, SessionSpec, Step } from "./session.ts";
import type { ToolCalls } from "./tool-calls.ts";

const TRUNCATED =
  "Not run: the reply reached its length limit, so this call may be incomplete. Send it again, smaller.";
const LENGTH_CUTS = 4;

interface OpenStep {
  model: PiModel;
  start: number;
  spent: Spent;
  stop: AbortController;
  unlisten(): void;
  reply?: AssistantMessage;
}

export interface StepsOptions {
  providers: Providers;
  session: AgentSession;
  spec: SessionSpec;
  reporter: Reporter;
  calls: ToolCalls;
}

export class Steps {
  /** Why the prompt in progress is over. While it is set, no request goes out. */
  outcome?: Outcome;
  /** The last reply that was asked for. */
  reply?: AssistantMessage;
  compactionWanted = false;
  #open?: OpenStep;
  #lengthCuts = 0;
  /** The array that Pi's loop builds its requests from. */
  #loopMessages: PiMessage[] = [];

  constructor(
    private readonly options: StepsOptions,
    /** The model has taken in a request, and begins to answer. */
    private readonly onReply: () => void,
  ) {
    const { providers, session, spec, reporter } = options;
    const { agent } = session;
    copyContextOnlyForListeners(session);
    const transform = agent.transformContext;
    agent.transformContext = async (messages, signal) => {
      this.#loopMessages = messages;
      return (await transform?.(messages, signal)) ?? messages;
    };
    providers.pi.wrapStream(session, (inner) => {
      const requests = new Requests(providers, inner, { id: session.sessionId, spec, reporter });
      return (model, context, given = {}) => this.#stream(requests, model, context, given);
    });
  }

  /** Makes ready for a new prompt. */
  reset(): void {
    this.outcome = undefined;
    this.reply = undefined;
    this.#lengthCuts = 0;
  }

  /** Aborts with the step in progress. */
  get signal(): AbortSignal | undefined {
    return this.#open?.stop.signal;
  }

  /** Ends the reply or the tool in progress. The model is told `reason`. */
  interrupt(reason: string): void {
    this.#open?.stop.abort(reason);
  }

  /** Closes the step in progress, and gives its calls if its reply was whole. */
  end(): Step["calls"] | undefined {
    const { spec, reporter, calls, session } = this.options;
    const step = this.#open;
    if (!step) return undefined;
    this.#open = undefined;
    step.unlisten();
    const done = calls.drain();
    const context = { tokens: this.#tokens(session.messages), window: step.model.contextWindow };
    const ms = Math.round(performance.now() - step.start);
    const stop = step.reply?.stopReason ?? "aborted";
    reporter.emit({
      type: "step.end",
      payload: { node: spec.node, model: nameOf(step.model), ms, stop, ...step.spent, context },
    });
    reporter.update({ context });
    return step.reply && isWhole(step.reply) ? done : undefined;
  }

  #stream(
    requests: Requests,
    model: PiModel,
    context: Context,
    given: SimpleStreamOptions,
  ): ReturnType<StreamFunction> {
    const { session, reporter } = this.options;
    // Pi's loop needs only the result. Every token would cost it several promises, so it gets them only for a listener.
    const listened = session.extensionRunner.hasHandlers("message_update");
    const events = new PassThrough({ objectMode: true });
    let started = false;
    const onEvent = (event: AssistantMessageEvent) => {
      reporter.streamed(event);
      if (event.type === "start" || event.type === "done") this.onReply();
      if (!listened || event.type === "done" || event.type === "error" || (event.type === "start" && started)) return;
      started = true;
      events.write(event);
    };
    const reply = this.#step(requests, model, context, given, onEvent).finally(() => events.end());
    return Object.assign(events, { result: () => reply }) as unknown as ReturnType<StreamFunction>;
  }

  async #step(
    requests: Requests,
    model: PiModel,
    context: Context,
    given: SimpleStreamOptions,
    onEvent: Request["onEvent"],
  ): Promise<AssistantMessage> {
    if (this.outcome || given.signal?.aborted) return noReply(model, "aborted");
    let answer: Answer;
    try {
      const { stop, spent } = this.#begin(model, given.signal);
      const options = { ...given, signal: stop.signal };
      answer = await this.#answer(requests, { model, context, options, activity: "model", spent, onEvent });
    } catch (error) {
      this.outcome ??= { kind: "fault", class: "state", message: messageOf(error) };
      answer = { reply: noReply(model, "error", messageOf(error)) };
    }
    const { reply, overflow, fault } = answer;
    if (overflow) this.outcome ??= { kind: "overflow" };
    if (fault) this.outcome ??= { kind: "fault", class: "model", message: fault };
    this.reply = reply;
    if (this.#open) {
      this.#open.reply = reply;
      const refusal = reply.stopReason === "length" ? TRUNCATED : undefined;
      this.options.calls.batch = { signal: this.#open.stop.signal, refusal, lastCall: callsOf(reply).at(-1)?.id };
    }
    return reply;
  }

  #begin(model: PiModel, signal: AbortSignal | undefined): OpenStep {
    const { spec, reporter } = this.options;
    const stop = new AbortController();
    // Providers leave a listener on it for each attempt, and an outage takes many.
    setMaxListeners(0, stop.signal);
    const unlisten = onAbort(signal, () => stop.abort("The session was stopped."));
    reporter.step = spec.nextStep();
    this.#open = { model, start: performance.now(), spent: nothingSpent(), stop, unlisten };
    reporter.emit({ type: "step.begin", payload: { node: spec.node, model: nameOf(model) } });
    return this.#open;
  }

  async #answer(requests: Requests, request: Request): Promise<Answer> {
    const { model } = request;
    const full = this.#tokens(this.#loopMessages) > contextLimit(model.contextWindow);
    const early = (full || this.compactionWanted) && canCompact(this.#loopMessages);
    let answer = early ? await this.#compactAndSend(requests, request) : await requests.send(request);
    if (answer.overflow && !early) {
      if (!canCompact(this.#loopMessages)) return { reply: answer.reply, fault: tooSmall(model, answer.overflow) };
      answer = await this.#compactAndSend(requests, request);
    }
    const leak = await this.#leak(answer.reply, model);
    if (leak) return { ...answer, fault: leak };

    if (isWhole(answer.reply)) this.#lengthCuts = answer.reply.stopReason === "length" ? this.#lengthCuts + 1 : 0;
    if (this.#lengthCuts < LENGTH_CUTS) return answer;
    const fault =
      `${nameOf(model)} reached its length limit in ${LENGTH_CUTS} replies in a row. ` +
      "Raise its maxTokens in Pi's models.json, lower its thinking level or choose another model, then retry.";
    return { ...answer, fault };
  }

  async #compactAndSend(requests: Requests, request: Request): Promise<Answer> {
    const { providers, session, spec, reporter } = this.options;
    const { model, options } = request;
    const { signal } = options;
    this.compactionWanted = false;
    const anchor = await spec.anchor();
    const obstacle = await compact(
      { sdk: providers.pi.sdk, session, requests, reporter, model, anchor, signal },
      spec.node,
    );
    if (obstacle) return obstacle;

    const { agent } = session;
    const messages = this.#loopMessages;
    messages.splice(0, messages.length, ...agent.state.messages);
    if (this.#tokens(messages) > contextLimit(model.contextWindow)) {
      return { reply: noReply(model, "error", "The context is full."), overflow: "still full after compaction" };
    }
    const transformed = (await agent.transformContext?.(messages, signal)) ?? messages;
    return requests.send({
      ...request,
      context: { ...request.context, messages: await agent.convertToLlm(transformed) },
    });
  }

  async #leak(reply: AssistantMessage, model: PiModel): Promise<string | undefined> {
    if (!isWhole(reply) || callsOf(reply).length > 0) return undefined;
    const { catalog, servers } = this.options.providers;
    const endpoint = await catalog.endpoint(model);
    if (!(await servers.isLocal(endpoint))) return undefined;
    // Beside a real answer, a call in the reasoning is only a thought.
    return leakedToolCall(textOf(reply.content, isEmpty(reply) ? "thinking" : "text"), endpoint);
  }

  #tokens(messages: PiMessage[]): number {
    return contextTokens(this.options.providers.pi.sdk, messages);
  }
}

/** A fresh session would start from the same packet, so rolling over cannot help. */
function tooSmall(model: PiModel, reason: string): string {
  return (
    `The first message alone does not fit ${nameOf(model)}: ${reason}. Make its contextWindow in Pi's models.json ` +
    "what the server really has, lower packet.share, or choose a model with a larger context; then retry."
  );
}
