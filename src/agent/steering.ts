// A person's messages on their way to the model. One counts as delivered once the model answers a request that held it.
import type { AgentSession } from "@mariozechner/pi-coding-agent";
import type { PiMessage } from "./pi.ts";

interface Steer {
  text: string;
  message: PiMessage;
  stage: "queued" | "prompted" | "entered";
  settle(delivered: boolean): void;
}

export class Steering {
  #steers: Steer[] = [];

  constructor(private readonly agent: AgentSession["agent"]) {}

  get waits(): boolean {
    return this.#steers.length > 0;
  }

  add(text: string): Promise<boolean> {
    const message: PiMessage = { role: "user", content: [{ type: "text", text }], timestamp: Date.now() };
    this.agent.steer(message);
    return new Promise((settle) => this.#steers.push({ text, message, stage: "queued", settle }));
  }

  /** An interrupted reply ends Pi's loop, so the first message in its queue must start it again. */
  takeForPrompt(): string | undefined {
    const [first, ...rest] = this.#steers.filter(({ stage }) => stage === "queued");
    if (!first) return undefined;
    first.stage = "prompted";
    this.agent.clearSteeringQueue();
    for (const { message } of rest) this.agent.steer(message);
    return first.text;
  }

  /** A user message has entered the conversation. */
  entered(message: PiMessage): void {
    const steer = this.#steers.find((steer) => steer.stage === "prompted" || steer.message === message);
    if (steer) steer.stage = "entered";
  }

  heard(): void {
    for (const { stage, settle } of this.#steers) if (stage === "entered") settle(true);
    this.#steers = this.#steers.filter(({ stage }) => stage !== "entered");
  }

  /** The prompt is over. */
  drop(): void {
    this.agent.clearAllQueues();
    for (const { settle } of this.#steers.splice(0)) settle(false);
  }
}
