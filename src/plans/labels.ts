// Which fields a line of Markdown names, and what it says after each label.
import { CODE_SPAN, type Line } from "./markdown.ts";
import { type FieldName, fieldNamed } from "./vocabulary.ts";

/** Ends a line that looks like a field and is not one. */
export const NOT_A_FIELD = " <!-- text -->";

export interface Label {
  /** Undefined for a label that means nothing to piroom, as in `Priority: high`. */
  name: FieldName | undefined;
  value: string;
  bold: boolean;
}

/** `Label: value`, `**Label:** value`, `**Label**: value` or `**Label** value`, perhaps after an emoji. */
const LABEL =
  /^[^\p{L}\p{N}*_`"“]{0,4}([*_]{0,3})([^:：*`]{1,60}?)(?:\s?[:：]\s?\1|\1\s?[:：]|(?<=\S)\1(?<=\*\*)(?:\s[—–-])?)(.*)$/su;
/** `Blocked by #3`, but not `Depends on 3 factors`. */
const NO_COLON =
  /^(?:[Bb]locked[ -][Bb]y|BLOCKED BY|Depends [Oo]n|阻塞于|依赖于)\s?[—–=-]?\s?((?:[Nn]one\b|\[|(?:[Tt]ickets? |[Tt]asks? |[Ii]ssues? |T|#)#?\d|0\d|\d+(?!\d| (?!and)\p{L})).*)$/su;
const BETWEEN_LABELS =
  /\s[|·•]\s(?= ?[*_]{0,2}\p{L}[\p{L} -]{0,30}[*_]{0,2}[:：])|[\s,;](?=\*\*\p{L}[\p{L} -]{0,30}(?:[:：]\*\*|\*\*[:：]))|<br ?\/?>/gu;

export const isEdge = (name: FieldName | undefined) => name === "blockers" || name === "blocks";
export const isExempt = (line: Line) => line.raw.trimEnd().endsWith(NOT_A_FIELD.trim());

function labelIn(text: string): Label | undefined {
  const [, marks = "", label, value = ""] = LABEL.exec(text) ?? [];
  const found =
    label === undefined ? undefined : { name: fieldNamed(label), value: value.trim(), bold: marks.length > 1 };
  if (found?.name) return found;
  // The whole line in emphasis: `_Depends on: 2_`.
  const inner = /^([*_]{1,2})([^*_]+)\1$/.exec(text)?.[2];
  const bare = NO_COLON.exec(inner ?? text)?.[1];
  return bare ? { name: "blockers", value: bare, bold: false } : inner ? labelIn(inner) : found;
}

/** One line may hold several fields: `Type: bug | Blocked by: 01`. */
function stretches(text: string): string[] {
  const masked = text.includes("`") ? text.replace(CODE_SPAN, (span) => "`".repeat(span.length)) : text;
  const found: string[] = [];
  let start = 0;
  for (const between of masked.matchAll(BETWEEN_LABELS)) {
    found.push(text.slice(start, between.index));
    start = between.index + between[0].length;
  }
  return [...found, text.slice(start)].map((each) => each.trim()).filter((each) => /[\p{L}\p{N}]/u.test(each));
}

/** Undefined stands for a stretch of the line that has no label. */
export function labelsOf(line: Line): (Label | undefined)[] {
  if (line.text === "" || isExempt(line)) return [];
  if (line.cells) {
    const [label = "", value = ""] = line.cells;
    return line.cells.length === 2 && !fieldNamed(value) ? [{ name: fieldNamed(label), value, bold: false }] : [];
  }
  const alone = line.heading ? fieldNamed(line.text) : undefined;
  if (alone) return [{ name: alone, value: "", bold: false }];
  if (!/[:：]|\*\*|locked|LOCKED|epends|于/.test(line.text)) return [];
  const labels = stretches(line.text).map(labelIn);
  // `- [ ] Verify: …` is a criterion.
  return line.item?.ticked === undefined
    ? labels
    : labels.map((label) => (label?.name === "blockers" ? label : undefined));
}

export const namesBlockers = (line: Line) => labelsOf(line).some((label) => isEdge(label?.name));
export const namesField = (line: Line) => labelsOf(line).some((label) => label?.name);
