// Reads piroom.yaml: the user's defaults, then the repository's over them.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import { isRecord } from "../../state/json-shape.ts";
import { pipelineNodes } from "../../state/pipeline.ts";
import { Refusal } from "../../state/refusal.ts";
import { type Settings, settingsSchema } from "../../state/settings.ts";
import { readText } from "./text-file.ts";

const LIMIT_BYTES = 256 * 1024;
const ROLES = ["writer", "reviewer", "planner", "scout", "tuner"];

export const settingsPath = (root: string) => join(root, ".pi", "piroom.yaml");

/** `over` is one more file, laid over both. */
export function readSettings(root: string, agentDir: string, over?: string): Settings {
  const defaults = join(agentDir, "piroom.yaml");
  const paths = [...[defaults, settingsPath(root)].filter(isThere), ...(over === undefined ? [] : [over])];
  const layers = paths.map(readLayer);
  const known = new Set(ROLES);
  for (const [index, layer] of layers.entries()) {
    const { pipeline, pipelines, roles } = settingsSchema.parse(layer);
    for (const written of [pipeline, ...Object.values(pipelines)])
      for (const { id } of pipelineNodes(written?.nodes)) known.add(id);
    // A user's defaults may be for the nodes of some other repository's pipeline.
    const unknown = paths[index] !== defaults && Object.keys(roles).find((role) => !known.has(role));
    if (unknown)
      throw new Refusal(`${paths[index]}: there is no role "${unknown}". Use one of: ${[...known].join(", ")}.`);
  }
  return settingsSchema.parse(layers.reduce(overlay, {}));
}

/** Settings saved as `.yml` would otherwise be passed over without a word. */
function isThere(path: string): boolean {
  const misnamed = path.replace(/yaml$/, "yml");
  if (existsSync(path) || !existsSync(misnamed)) return existsSync(path);
  throw new Refusal(`${misnamed}: piroom reads piroom.yaml. Rename it.`);
}

/** Maps merge key by key; anything else, a list too, replaces. */
function overlay(under: unknown, over: unknown): unknown {
  if (!isRecord(under) || !isRecord(over)) return over;
  return {
    ...under,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, overlay(under[key], value)])),
  };
}

/** `verify:` with nothing after it sets nothing. A bare server name still lists that server. */
function withoutBlanks(value: unknown, parent?: string): unknown {
  if (Array.isArray(value)) return value.filter((item) => item !== null).map((item) => withoutBlanks(item));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, inner]) => inner !== null || parent === "servers");
  return Object.fromEntries(entries.map(([key, inner]) => [key, withoutBlanks(inner, key)]));
}

function readLayer(path: string): unknown {
  const lines = new LineCounter();
  // Text copied from a web page has no-break spaces, which neither YAML nor a shell takes for spaces.
  const text = readText(path, LIMIT_BYTES).replaceAll("\u00a0", " ");
  if (text.trimStart().startsWith("```"))
    throw new Refusal(`${path}: is inside a Markdown code fence. Remove its \`\`\` lines.`);
  const document = parseDocument(text, { lineCounter: lines, prettyErrors: false, merge: true });
  const at = (offset = 0) => `${path}:${lines.linePos(offset).line}`;
  const [broken] = [...document.errors, ...document.warnings];
  if (broken) throw new Refusal(`${at(broken.pos[0])}: this is not valid YAML: ${broken.message}.`);
  let layer: unknown;
  try {
    layer = withoutBlanks(document.toJS() ?? {});
  } catch (error) {
    throw new Refusal(`${path}: ${(error as Error).message}. Put quotes around a value that starts with *.`);
  }
  const issues = settingsSchema.safeParse(layer).error?.issues ?? [];
  if (issues.length === 0) return layer;

  const offsetOf = (keys: PropertyKey[]): number | undefined => {
    const parent = document.getIn(keys.slice(0, -1), true);
    const pair = isMap(parent) && parent.items.find(({ key }) => isScalar(key) && String(key.value) === keys.at(-1));
    const node = pair ? pair.key : document.getIn(keys, true);
    return isNode(node) ? node.range?.[0] : keys.length > 0 ? offsetOf(keys.slice(0, -1)) : 0;
  };
  const messages = issues.flatMap((issue) =>
    issue.code === "unrecognized_keys"
      ? issue.keys.map((key) => `${at(offsetOf([...issue.path, key]))}: ${unknownKey(issue.path, key)}`)
      : `${at(offsetOf(issue.path))}: ${issue.path.join(".") || "the file"}: ${issue.message}.`,
  );
  throw new Refusal(messages.slice(0, 10).join("\n"));
}

function unknownKey(path: PropertyKey[], key: string): string {
  const known = keysAt(settingsSchema, path);
  const hint = known.length > 0 ? `Use one of: ${known.join(", ")}` : "Remove it";
  return `there is no setting "${[...path, key].join(".")}". ${hint}.`;
}

type Definition = {
  innerType?: z.ZodType;
  element?: z.ZodType;
  valueType?: z.ZodType;
  shape?: Record<string, z.ZodType>;
};

function keysAt(schema: z.ZodType | undefined, path: PropertyKey[]): string[] {
  const { innerType, element, valueType, shape } = (schema?.def ?? {}) as Definition;
  if (innerType) return keysAt(innerType, path);
  if (path.length === 0 || !schema) return Object.keys(shape ?? {});
  return keysAt(element ?? valueType ?? shape?.[String(path[0])], path.slice(1));
}
