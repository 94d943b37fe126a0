// Notices a tool call that the server left as text, and says how to mend the server.
import type { Endpoint } from "./endpoint.ts";
import { kindByName, type ServerKind } from "./server-kind.ts";

/** How the common chat templates open a call. A tag that is only mentioned has no call after it. */
const OPENINGS = [
  /<tool_call>\s{0,40}(?:[{[]|<function|<name>|[\w.-]{1,64}\s{0,40}(?:[({]|<arg_key>|<\/tool_call>))/,
  /<function=[\w.-]{1,64}>\s{0,40}(?:\{|<parameter|<\/function>)/,
  /\[TOOL_CALLS\]\s{0,40}(?:\[|[\w.-]{1,64}(?:\[ARGS\]|\{))/,
  /\[TOOL_REQUEST\]\s{0,40}\{/,
  /<\|python_tag\|>\s{0,40}\{/,
  /<[|｜]tool[_▁]calls?[_▁](?:section_)?(?:begin|start)[|｜]>/,
  /<\|channel\|>commentary to=/,
];

const PARSER_MENDS: Record<ServerKind, string> = {
  vLLM: "Start vLLM with --enable-auto-tool-choice and the --tool-call-parser for this model (and its --reasoning-parser, if it reasons).",
  "llama.cpp":
    "Start llama-server with --jinja; if it has that, give it a template with tool support by --chat-template-file.",
  "LM Studio":
    "Update LM Studio and its runtime, and load a model that it marks for tool use, with the model's own prompt template.",
  Ollama: "Update Ollama, and use a model for which `ollama show` lists the tools capability.",
};

export function parserMend(kind: ServerKind | undefined): string {
  return kind
    ? PARSER_MENDS[kind]
    : "Turn on the server's tool-call parser: --enable-auto-tool-choice and --tool-call-parser for vLLM, --jinja for llama.cpp.";
}

/**
 * The diagnosis, when `text` (the content or reasoning of a reply that called no tool) holds a call.
 * What is quoted as code is the model talking about tool calls, as it may when that is its ticket.
 */
export function leakedToolCall(text: string, endpoint: Endpoint, kind = kindByName(endpoint)): string | undefined {
  const spoken = text.replace(/```[\s\S]*?```|`[^`\n]*`/g, "");
  const opening = OPENINGS.map((pattern) => pattern.exec(spoken)?.[0]).find(Boolean);
  if (!opening) return undefined;
  const tag = /^.*?[>\]]/.exec(opening)?.[0];
  return `${endpoint.model} wrote a tool call as ${tag} text, which the server did not parse, so no tool ran. ${parserMend(kind)}`;
}
