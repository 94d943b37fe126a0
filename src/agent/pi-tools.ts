// The tools that a session offers its model, as Pi's tool definitions.

import type { ToolDefinition } from "@mariozechner/pi-coding-agent";
import * as z from "zod";
import { LONGEST_TIMER_MS } from "../../state/amounts.ts";
import type { Sdk } from "./pi.ts";
import type { PiSettings } from "./pi-settings.ts";
import { findTool, grepTool } from "./search-tools.ts";
import type { SessionSpec } from "./session.ts";
import type { Tool } from "./tool.ts";

/** The call's own signal carries the time limit, so that the shell's never comes first. */
const NO_TIMEOUT = LONGEST_TIMER_MS;

const PI_RESULT_BYTES = 50 * 1024;

/** As in plain Pi, a writer has these only once an extension turns them on. */
export const OFF_FOR_WRITERS = ["grep", "find", "ls"];

export interface Toolbox {
  sdk: Sdk;
  spec: SessionSpec;
  agentDir: string;
  user: PiSettings;
  contextWindow: number;
  onOutput(call: string, text: string): void;
}

export function piTools(box: Toolbox): ToolDefinition[] {
  const { sdk, spec, agentDir } = box;
  const { cwd } = spec;
  const reading = [readTool(box), grepTool(sdk, cwd, agentDir), findTool(sdk, cwd), sdk.createLsToolDefinition(cwd)];
  const writing = () => [bashTool(box), sdk.createEditToolDefinition(cwd), sdk.createWriteToolDefinition(cwd)];
  return (spec.access === "read" ? reading : [...reading, ...writing()]) as unknown as ToolDefinition[];
}

/** Pi's own limit, or about a quarter of a small context. */
const resultBytes = (contextWindow: number) => Math.min(PI_RESULT_BYTES, contextWindow);

function readTool({ sdk, spec, user, contextWindow }: Toolbox) {
  const read = sdk.createReadToolDefinition(spec.cwd, { autoResizeImages: user.images?.autoResize });
  const maxBytes = resultBytes(contextWindow);
  if (maxBytes === PI_RESULT_BYTES) return read;
  const execute: typeof read.execute = async (id, input, ...rest) => {
    const result = await read.execute(id, input, ...rest);
    const content = result.content.map((part) => {
      if (part.type !== "text") return part;
      const cut = sdk.truncateHead(part.text, { maxBytes, maxLines: Number.POSITIVE_INFINITY });
      if (!cut.truncated || cut.outputLines === 0) return part;
      const next = (input.offset || 1) + cut.outputLines;
      return { ...part, text: `${cut.content}\n\n[Cut to fit your context. Use offset=${next} to continue.]` };
    });
    return { ...result, content };
  };
  return { ...read, execute };
}

/** Pi's bash, run through piroom's shell. Pi's own would also spill a long output into a file that all can read. */
function bashTool({ sdk, spec, user, contextWindow, onOutput }: Toolbox) {
  const { name, label, parameters: pis, promptSnippet } = sdk.createBashToolDefinition(spec.cwd);
  const timeout = { type: "number", description: "Seconds, to end it sooner than its time limit. Usually left out." };
  const parameters = { ...pis, properties: { ...pis.properties, timeout } };
  const maxBytes = resultBytes(contextWindow);
  const description =
    "Run a bash command in the working directory, and get its stdout and stderr. Long output is cut to its end. " +
    "Every command has a time limit, so put a server in the background.";
  async function execute(id: string, { command }: { command: string }, signal?: AbortSignal) {
    const line = user.shellCommandPrefix ? `${user.shellCommandPrefix}\n${command}` : command;
    const ran = await spec.shell.run(line, { timeoutMs: NO_TIMEOUT, signal, onOutput: (text) => onOutput(id, text) });
    const { content, truncated } = sdk.truncateTail(ran.output, { maxBytes });
    const text = truncated ? `[Earlier output is left out. Send it to a file to search it.]\n${content}` : content;
    if (signal?.aborted) throw new Error(text);
    const ending = ran.exit === null ? "Command was ended by a signal" : `Command exited with code ${ran.exit}`;
    if (ran.exit !== 0) throw new Error(`${text}\n\n${ending}`.trimStart());
    return { content: [{ type: "text", text: text || "(no output)" }], details: undefined };
  }
  return { name, label, parameters, promptSnippet, description, execute };
}

export function ownTool(tool: Tool): ToolDefinition {
  const { $schema: _, ...parameters } = z.toJSONSchema(tool.parameters, { io: "input" });
  return {
    name: tool.name,
    label: tool.name,
    description: tool.description,
    parameters,
    async execute(_id, input, signal = new AbortController().signal) {
      const parsed = tool.parameters.safeParse(input);
      if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
      const text = await tool.run(parsed.data, signal);
      return { content: [{ type: "text", text }], details: undefined, terminate: tool.ends };
    },
  };
}
