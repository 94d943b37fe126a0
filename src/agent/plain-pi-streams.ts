// Puts a wrapper around every model request of a plain Pi, compaction's too. No hook of either line sees them all.
import type { AssistantMessageEventStream, Context, SimpleStreamOptions } from "@mariozechner/pi-ai";
import type { ExtensionAPI, ModelRegistry } from "@mariozechner/pi-coding-agent";
import type { PiModel } from "./pi.ts";

export type Stream = Pick<AssistantMessageEventStream, "result" | typeof Symbol.asyncIterator>;
type Send = (model: PiModel, context: Context, options?: SimpleStreamOptions) => Stream;
/** `send` makes the request. */
export type Around = (model: PiModel, options: SimpleStreamOptions, send: () => Stream) => Promise<Stream>;

/** The APIs that local servers speak. */
const OLDER_APIS: Record<string, () => Promise<unknown>> = {
  "openai-completions": async () =>
    (await import("@mariozechner/pi-ai/openai-completions")).streamSimpleOpenAICompletions,
  "openai-responses": async () => (await import("@mariozechner/pi-ai/openai-responses")).streamSimpleOpenAIResponses,
  "anthropic-messages": async () => (await import("@mariozechner/pi-ai/anthropic")).streamSimpleAnthropic,
};

/** Pi wants a stream at once, though the request may have to wait for its turn. */
function wrapped(send: Send, around: Around): Send {
  return (model, context, options = {}) => {
    const stream = around(model, options, () => send(model, context, options));
    return {
      result: async () => (await stream).result(),
      async *[Symbol.asyncIterator]() {
        yield* await stream;
      },
    };
  };
}

/** Doing this again, as after /reload or from a second copy of the extension, replaces the wrapper. */
export async function wrapRequests(pi: ExtensionAPI, registry: ModelRegistry, api: string, around: Around) {
  // In the newer line, every request goes through the runtime behind the registry.
  const runtime: Record<string, Send> | undefined = Reflect.get(registry, "runtime");
  if (runtime) {
    for (const method of ["stream", "streamSimple"]) {
      runtime[method] = wrapped(Object.getPrototypeOf(runtime)[method].bind(runtime), around);
    }
    return;
  }
  // The older line lets an extension stand in for a whole API, but not call the code that it replaces.
  const send = await OLDER_APIS[api]?.();
  if (!send)
    throw new Error(`In this Pi, piroom cannot lock requests of the "${api}" API. Use an OpenAI-compatible one.`);
  const streamSimple = wrapped(send as Send, around) as (...request: Parameters<Send>) => AssistantMessageEventStream;
  pi.registerProvider(`piroom-${api}`, { api, streamSimple });
}
