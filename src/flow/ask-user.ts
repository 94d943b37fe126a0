// The tool through which a model asks a person.
import * as z from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import { replyText } from "./replies.ts";
import type { Task } from "./task.ts";

const parameters = z.object({
  question: z.string().min(1).max(2000).describe("One question, complete in itself."),
  evidence: z
    .string()
    .max(8000)
    .describe("What you looked at, and why it does not settle this. Start with the unknown's id, if it has one."),
  options: z.array(z.string().max(500)).max(9).optional().describe("Possible answers, the one you recommend first."),
});

export type Asked = z.output<typeof parameters>;

/** `vet` may throw the question back at the model before any person sees it. */
export function askUserTool(task: Task, vet?: (asked: Asked) => void | Promise<void>): Tool {
  return defineTool({
    name: "ask_user",
    description: "Ask the person what only they can decide, and wait for the answer. Look in the repository first.",
    parameters,
    async run(asked, signal) {
      await vet?.(asked);
      const options = asked.options?.length ? asked.options : undefined;
      const reply = await task.ask(
        {
          cause: "question",
          title: asked.question,
          body: asked.evidence,
          options,
          open: true,
          recommended: options?.[0],
          approve: options && "take the recommended answer",
          reject: "mark as needless",
        },
        signal,
      );
      return reply ? replyText(reply) : "The question was withdrawn. Go on without an answer.";
    },
  });
}
