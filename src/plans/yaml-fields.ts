// Reads a ticket's fields from its front matter. Loaded only for a ticket that has some: the YAML parser is large.
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { refusal } from "./draft.ts";
import type { Entry, Field } from "./field-values.ts";
import { cleaned } from "./markdown.ts";
import { fieldNamed } from "./vocabulary.ts";

export interface FrontMatter {
  id?: string;
  title?: string;
  fields: Field[];
  /** The YAML of the keys that mean nothing to piroom. */
  others: string;
}

export function readFrontMatter(written: string, file: string): FrontMatter {
  const yaml = cleaned(written);
  const lineCounter = new LineCounter();
  // Every value stays text: 01 is not 1, and 2.10 is not 2.1.
  const document = parseDocument(yaml, {
    schema: "failsafe",
    lineCounter,
    prettyErrors: false,
  });
  const place = (offset = 0) => ({ file, line: lineCounter.linePos(offset).line });
  const [error] = document.errors;
  if (error || !isMap(document.contents)) {
    throw refusal(
      place(error?.pos[0]),
      `the front matter is not valid YAML (${error?.message ?? "expected key: value"}). Put a space after each key's colon, and quotes around a value that holds : or #.`,
    );
  }
  const found: FrontMatter = { fields: [], others: "" };
  const pairs = document.contents.items;
  pairs.forEach(({ key, value }, index) => {
    const label = String(key).toLowerCase();
    const start = key.range[0];
    const source = yaml.slice(start, pairs[index + 1]?.key.range[0]);
    const name = /^(?:needs|requires|after)$/.test(label) ? "blockers" : fieldNamed(label);
    if (label === "id" || label === "title")
      found[label] =
        String(value ?? "")
          .replace(/\s+/g, " ")
          .trim() || undefined;
    else if (!name || name === "labels" || name === "tests") found.others += source;
    if (name) {
      const edge = name === "blockers" || name === "blocks";
      if (edge && /[\s,[]#\d/.test(source.replace(/"[^"]*"|'[^']*'/g, ""))) {
        throw refusal(
          place(start),
          `YAML reads # as the start of a comment, which would lose this dependency. Put it in quotes.`,
        );
      }
      const entries = (isSeq(value) ? value.items : value ? [value] : []).map((item): Entry => {
        if (isScalar(item))
          return { ...place(item.range?.[0]), text: cleaned(String(item.value ?? "")).trim(), exact: true };
        throw refusal(
          place(isNode(item) ? item.range?.[0] : start),
          `${label} takes text or a list of texts. Put quotes around this value.`,
        );
      });
      found.fields.push({ ...place(start), name, entries, prominent: true });
    }
  });
  return found;
}
