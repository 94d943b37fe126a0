// Keeps a search's confirmed gain, and writes it to the settings file when a person adopts it.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Document, isMap, isScalar, parseDocument } from "yaml";
import * as z from "zod";
import { Refusal } from "../../state/refusal.ts";
import { type Tunables, type Variant, variantSchema } from "../../state/tunables.ts";
import type { SearchResult } from "../insight/search.ts";
import { digest } from "../store/digest.ts";
import { readSettings, settingsPath } from "../store/settings-file.ts";
import type { Location } from "../workspace/locate.ts";
import { type Env, piAgentDir, storeDir } from "../workspace/places.ts";
import { readIfThere, replaceFile } from "../workspace/small-files.ts";

/** `against` is a digest of the tunables that the gain was measured against. */
const gainSchema = z.object({ message: z.string(), variant: variantSchema, against: z.string() });

const gainFile = ({ commonDir }: Location) => join(storeDir(commonDir), "tuned.json");
const digestOf = ({ prompts, packet }: Tunables) => digest(JSON.stringify([prompts, packet]));

/** A later search that reaches no gain takes the earlier one's place too. */
export function keepResult(where: Location, settings: Tunables, { verdict, winner, message }: SearchResult): void {
  if (verdict !== "gain") rmSync(gainFile(where), { force: true });
  else replaceFile(gainFile(where), JSON.stringify({ message, variant: winner?.variant, against: digestOf(settings) }));
}

export interface Adoption {
  /** What the search found. */
  message: string;
  file: string;
  before: string;
  after: string;
}

/** The change that adopting the last gain would make. It writes nothing. */
export function planAdoption(where: Location, env: Env): Adoption {
  const kept = gainSchema.safeParse(parseDocument(readIfThere(gainFile(where)) ?? "").toJS()).data;
  if (!kept) throw new Refusal("There is no confirmed gain to adopt. `piroom tune` searches for one.");
  if (kept.against !== digestOf(readSettings(where.root, piAgentDir(env)))) {
    throw new Refusal("prompts or packet have changed in the settings since the search. Run `piroom tune` again.");
  }
  const file = settingsPath(where.root);
  const before = textOf(file);
  return { message: kept.message, file, before, after: withVariant(before, kept.variant) };
}

export function adopt(where: Location, { file, before, after }: Adoption): void {
  if (textOf(file) !== before) throw new Refusal(`${file} was edited meanwhile. Run \`piroom tune --adopt\`.`);
  mkdirSync(dirname(file), { recursive: true });
  // In place, so that a link to a shared file stays one.
  writeFileSync(file, after);
  rmSync(gainFile(where), { force: true });
}

const textOf = (file: string) => (existsSync(file) ? readFileSync(file, "utf8") : "");

/** Rewrites only the top-level keys that the variant sets; every other byte of the file stays. */
export function withVariant(source: string, variant: Variant): string {
  const lineEnd = source.includes("\r\n") ? "\r\n" : "\n";
  const indent = /^ +(?=[^\s#])/m.exec(source)?.[0].length ?? 2;
  let text = source;
  for (const [key, values] of Object.entries(variant)) {
    const whole = parseDocument(text, { merge: true });
    const wanted = { ...whole.toJS(), [key]: { ...whole.toJS()?.[key], ...values } };
    const [from, to] = spanOf(whole, key, text);
    const part = parseDocument(text.slice(from, to));
    if (!isMap(part.get(key, true))) part.set(key, part.createNode(wanted[key]));
    for (const [name, value] of Object.entries(values)) part.setIn([key, name], value);
    const written = part.toString({ lineWidth: 0, indent }).replaceAll("\n", lineEnd);
    const head = text.slice(0, from);
    text = `${head}${/[^\n\ufeff]$/.test(head) ? lineEnd : ""}${written}${text.slice(to)}`;
    const reread = parseDocument(text, { merge: true });
    if (reread.errors.length > 0 || !isDeepStrictEqual(reread.toJS(), wanted)) {
      throw new Refusal(`The settings file's layout defeats this edit. Set it yourself: ${JSON.stringify(variant)}`);
    }
  }
  return text;
}

/** The whole lines of a top-level key and its value; for a key that is not there, the end of the document. */
function spanOf({ contents, directives }: Document.Parsed, key: string, text: string): [number, number] {
  if (isMap(contents) && contents.flow) return [0, text.length];
  const pair = isMap(contents) && contents.items.find((item) => isScalar(item.key) && item.key.value === key);
  const last = directives.docEnd ? text.lastIndexOf("\n...") + 1 : text.length;
  if (!pair) return [last, last];
  const end = text.indexOf("\n", (pair.value ?? pair.key).range[1] - 1);
  return [pair.key.range[0], end < 0 ? text.length : end + 1];
}
