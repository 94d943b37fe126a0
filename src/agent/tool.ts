// A tool that piroom gives a model, beside Pi's own.
import type { z } from "zod";

export interface Tool<Parameters extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  parameters: Parameters;
  /** A successful call finishes the prompt, with no further request. */
  ends?: boolean;
  /** Throwing makes an error result. It has no timeout, since it may wait for a person. */
  run(input: z.output<Parameters>, signal: AbortSignal): Promise<string>;
}

/** Types `run`'s input from `parameters`. */
export function defineTool<Parameters extends z.ZodObject>(tool: Tool<Parameters>): Tool {
  return tool;
}
