// A live session: runs prompts through Pi's loop until the model has really finished, and takes steering.

import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentSession } from "@mariozechner/pi-coding-agent";
import { messageOf } from "../../state/refusal.ts";
import type { SessionRef } from "../../state/run.ts";
import { shorten } from "../../state/text.ts";
import { onAbort, untilAborted } from "./abort.ts";
import { nameOf } from "./catalog.ts";
import { outsideExtension } from "./extension-scope.ts";
import { extensionUi } from "./extension-ui.ts";
import type { PiModel } from "./pi.ts";
import { callsOf, isEmpty, isWhole, textOf } from "./replies.ts";
import type { ExtensionPrompt, Outcome, Session } from "./session.ts";
import { answeredCalls, makePrivate, wasCutShort } from "./session-file.ts";
import { Steering } from "./steering.ts";
import { Steps, type StepsOptions } from "./steps.ts";
import { summarise } from "./tool-summary.ts";

const GO_ON = "Your reply was cut at its length limit. Go on from where it stopped, in smaller pieces.";
const WAS_EMPTY = "Your reply was empty. Go on with the work, or say what you did if it is complete.";
const EMPTY_REPLIES = 3;
const RECENT_MESSAGES = 8;
/** How long a stop waits for an extension that does not return. */
const GRACE_MS = 10_000;

type AgentEvent = Parameters<Parameters<AgentSession["agent"]["subscribe"]>[0]>[0];

export class PiSession implements Session {
  readonly #steps: Steps;
  readonly #closing = new AbortController();
  readonly #steering: Steering;
  #running?: { stop: AbortController; done: Promise<Outcome> };
  /** An extension's failure between prompts, kept for the next one. */
  #failure?: Outcome;
  #started?: Promise<void>;
  #private = false;
  /** A tool that finishes the prompt has succeeded in this step. */
  #ended = false;

  constructor(
    private readonly options: StepsOptions & { model: PiModel; onClose(): void },
    readonly resumed: boolean,
  ) {
    const { session } = options;
    const { agent } = session;
    this.#steering = new Steering(agent);
    this.#steps = new Steps(options, () => this.#steering.heard());
    // A reply's calls are meant in order: a test after the edit before it, one question for a person at a time.
    agent.toolExecution = "sequential";
    agent.subscribe((event) => this.#onEvent(event));
    const askExtensions = agent.beforeToolCall;
    agent.beforeToolCall = async (context, signal) => {
      const stop = this.#steps.signal;
      if (!askExtensions || !stop || stop.aborted) return undefined;
      return untilAborted(askExtensions(context, signal), stop).catch((error: unknown) => {
        if (!stop.aborted) this.extensionFailed("a tool_call handler", error);
        throw error;
      });
    };
    // An extension's ctx.compact() would abort the run and bypass the model queue.
    session.compact = async () => {
      this.#steps.compactionWanted = true;
      throw new Error("In piroom, compaction waits for the next step.");
    };
  }

  ref(): SessionRef {
    const { session, model } = this.options;
    return { id: session.sessionId, file: basename(session.sessionFile ?? ""), model: nameOf(session.model ?? model) };
  }

  wasCutShort(): boolean {
    return wasCutShort(this.options.session.messages);
  }

  answeredCalls(): Set<string> {
    return answeredCalls(this.options.session.sessionManager);
  }

  async prompt(text: string, signal: AbortSignal): Promise<Outcome> {
    if (this.#running) return { kind: "fault", class: "state", message: "The session is already at work." };
    const stop = new AbortController();
    const stopped = () => this.#finish({ kind: "stopped" });
    this.#steps.reset();
    const done = Promise.resolve().then(() => this.#run(text, stop.signal));
    this.#running = { stop, done };
    if (this.#failure) this.#finish(this.#failure);
    this.#failure = undefined;
    const unlisten = [signal, this.#closing.signal].map((source) => onAbort(source, stopped));
    try {
      return await done;
    } finally {
      for (const undo of unlisten) undo();
    }
  }

  steer(text: string, now: boolean): Promise<boolean> {
    if (!this.#running || this.#running.stop.signal.aborted) return Promise.resolve(false);
    const delivered = this.#steering.add(text);
    if (now) this.#steps.interrupt("Interrupted: a message for you follows.");
    return delivered;
  }

  waitingForPerson(): void {
    this.options.providers.servers.letGo(this.options.session.sessionId);
  }

  async close(): Promise<void> {
    if (this.#closing.signal.aborted) return;
    const { session, onClose } = this.options;
    this.#closing.abort();
    await this.#running?.done;
    if (this.#started) {
      const shutdown = session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
      await Promise.race([shutdown, sleep(GRACE_MS, undefined, { ref: false })]);
    }
    session.dispose();
    onClose();
  }

  extensionFailed(extension: string, error: unknown): void {
    const message = `A Pi extension failed (${extension}): ${messageOf(error)}. Mend or remove it, then retry.`;
    if (this.#running) outsideExtension(() => this.#finish({ kind: "fault", class: "tool", message }));
    else this.#failure ??= { kind: "fault", class: "tool", message };
  }

  /** Ends the prompt in progress now. */
  #finish(outcome: Outcome): void {
    this.#steps.outcome ??= outcome;
    this.#running?.stop.abort();
    this.#steering.drop();
    this.options.session.agent.abort();
  }

  async #run(text: string, stop: AbortSignal): Promise<Outcome> {
    const abandoned = new Promise<Outcome>((resolve) =>
      onAbort(stop, () => setTimeout(resolve, GRACE_MS, { kind: "stopped" }).unref()),
    );
    const outcome = await Promise.race([this.#converse(text), abandoned]).catch(
      (error: unknown): Outcome => ({ kind: "fault", class: "state", message: messageOf(error) }),
    );
    // Set between prompts too, so that an extension cannot start a run that nobody watches.
    this.#steps.outcome ??= outcome;
    this.#running = undefined;
    this.#steps.interrupt("The session was stopped.");
    this.#steps.end();
    this.#steering.drop();
    this.waitingForPerson();
    this.options.reporter.doing(undefined);
    return this.#steps.outcome;
  }

  /** Prompts again for as long as Pi's loop ends on something that is not the model's last word. */
  async #converse(first: string): Promise<Outcome> {
    const { session, providers, reporter, model } = this.options;
    const steps = this.#steps;
    if (steps.outcome) return steps.outcome;
    await providers.catalog.refresh();
    this.#started ??= this.#startExtensions();
    await this.#started;
    let text = first;
    let said = "";
    let empties = 0;
    while (!steps.outcome) {
      steps.reply = undefined;
      await session.prompt(text, { expandPromptTemplates: false });
      await providers.pi.stored(session);
      // An extension may have answered the run's end with a prompt of its own.
      await session.agent.waitForIdle();
      const reply = steps.reply as Steps["reply"];
      if (steps.outcome) break;

      const interruption = reply?.stopReason === "aborted" ? this.#steering.takeForPrompt() : undefined;
      if (interruption !== undefined) {
        text = interruption;
      } else if (!reply || !isWhole(reply) || session.agent.state.errorMessage) {
        const cause = session.agent.state.errorMessage ?? "an extension took the prompt or aborted the reply";
        return {
          kind: "fault",
          class: "state",
          message: `The session stopped early: ${cause}. Mend that, then retry.`,
        };
      } else if (reply.stopReason === "length") {
        said += textOf(reply.content);
        text = GO_ON;
        reporter.notice("warn", "The reply was cut at its length limit: asked the model to go on.");
      } else if (!isEmpty(reply)) {
        return { kind: "finished", text: said + textOf(reply.content) };
      } else if (++empties < EMPTY_REPLIES) {
        text = WAS_EMPTY;
        reporter.notice("warn", "The reply was empty: asked the model to go on.");
      } else {
        const name = nameOf(model);
        const message = `${name} gave ${empties} empty replies. Check it with \`piroom doctor --model ${name}\`, or choose another model, then retry.`;
        return { kind: "fault", class: "model", message };
      }
    }
    return steps.outcome;
  }

  /** Left until the first prompt: an extension may ask a person something as it starts, and that must be stoppable. */
  #startExtensions(): Promise<void> {
    const { session, reporter } = this.options;
    const inert = session.extensionRunner.getUIContext();
    return session.bindExtensions({
      // What the installed line tells extensions when they have dialogs and no terminal.
      ...{ mode: "rpc" },
      uiContext: extensionUi(inert, (prompt, signals) => this.#ask(prompt, signals), reporter),
      onError: ({ extensionPath, event, error }) => this.extensionFailed(`${extensionPath}, on ${event}`, error),
    });
  }

  async #ask(prompt: ExtensionPrompt, signals: AbortSignal[]): Promise<string | undefined> {
    const { spec, calls } = this.options;
    const stop = new AbortController();
    const sources = [...signals, this.#steps.signal, this.#running?.stop.signal, this.#closing.signal];
    const unlisten = sources.map((source) => onAbort(source, () => stop.abort()));
    this.waitingForPerson();
    try {
      stop.signal.throwIfAborted();
      return await calls.awaitPerson(untilAborted(spec.ask(prompt, stop.signal), stop.signal));
    } catch (error) {
      if (stop.signal.aborted) return undefined;
      throw error;
    } finally {
      for (const undo of unlisten) undo();
    }
  }

  /** Pi's loop waits for this, so a reply is in the session's file before its tools run. */
  async #onEvent(event: AgentEvent): Promise<void> {
    const { providers, session, spec, reporter, calls } = this.options;
    const steps = this.#steps;
    if (event.type === "tool_execution_start") calls.began(event.toolCallId, event.toolName, event.args);
    if (event.type === "tool_execution_end") {
      calls.ended(event.toolCallId, !event.isError, textOf(event.result?.content ?? []));
      // Pi itself ends the run only when every call of the reply asks it to.
      this.#ended ||= !event.isError && spec.tools.some(({ name, ends }) => ends && name === event.toolName);
    }
    if (event.type === "message_end") {
      await providers.pi.stored(session);
      this.#private ||= makePrivate(session.sessionManager);
      if (event.message.role === "user") this.#steering.entered(event.message);
    }
    if (event.type === "turn_end") {
      const done = steps.end();
      const leaf = session.sessionManager.getLeafId() ?? undefined;
      if (this.#ended && !this.#steering.waits) {
        steps.outcome ??= { kind: "finished", text: textOf(steps.reply?.content ?? []) };
      }
      this.#ended = false;
      if (done)
        spec.afterStep({ number: reporter.step, ref: { ...this.ref(), leaf }, calls: done, recent: this.#recent() });
    }
  }

  #recent(): string[] {
    const { session, spec } = this.options;
    return session.messages.slice(-RECENT_MESSAGES).flatMap((message) => {
      if (message.role !== "user" && message.role !== "assistant" && message.role !== "toolResult") return [];
      const calls = message.role === "assistant" ? callsOf(message) : [];
      const named = calls.map((call) => ` [${call.name} ${summarise(call.name, call.arguments, spec.cwd)}]`).join("");
      const who =
        message.role === "toolResult" ? `${message.toolName}${message.isError ? " failed" : ""}` : message.role;
      return `${who}: ${(shorten(textOf(message.content), 300) + named).replace(/\s+/g, " ").trim()}`;
    });
  }
}
