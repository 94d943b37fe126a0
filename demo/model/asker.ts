// Tells a scripted model who is asking, from the line that ends every packet.
import type { ScriptRequest } from "./server.ts";

const LINE = /^Task: (\S+) · Role: (.+) · Stage: (\S+)$/m;

/** `turn` counts the replies since the stage's first packet. */
export function askerOf({ messages }: Pick<ScriptRequest, "messages">) {
  const packets = messages.map(({ role, text }) => (role === "user" ? LINE.exec(text) : null));
  const [, task = "", role = "", stage = ""] = packets.findLast(Boolean) ?? [];
  const began = packets.findIndex((packet) => packet?.[3] === stage);
  return { task, role, stage, turn: messages.slice(began).filter((message) => message.role === "assistant").length };
}
