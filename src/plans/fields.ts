// Parts a ticket's Markdown into its fields and its body.
import { at, type Draft, refusal } from "./draft.ts";
import { applyFields, type Field } from "./field-values.ts";
import { findFields, type WrittenField } from "./find-fields.ts";
import { isEdge, isExempt, NOT_A_FIELD, namesBlockers } from "./labels.ts";
import { type Line, sourceOf } from "./markdown.ts";
import { numberedTitle } from "./ticket-id.ts";

const HINT =
  /(?:blocked by|depends on|阻塞于|依赖于)[\s:：*]{0,4}((?:(?:tickets? |tasks? |issues? |T|#)#?\d|0\d|\d+(?!\d| [a-z])).{0,20})/i;

/** `stated` are the fields that were written elsewhere: in front matter, or in the title. */
export function readFields(draft: Draft, lines: readonly Line[], stated: Field[] = []): void {
  refuseSwallowed(draft.file, lines);
  const applied = applyFields<Field | WrittenField>(draft, [...stated, ...findFields(draft.file, lines)]);
  const taken = new Set(applied.flatMap((field) => ("lines" in field ? field.lines : [])));
  const kept: Line[] = [];
  lines.forEach((line, index) => {
    const before = lines[index - 1];
    const doubledGap = line.raw.trim() === "" && before && taken.has(before) && !kept.at(-1)?.raw.trim();
    if (!taken.has(line) && !doubledGap) kept.push(line);
  });
  draft.body = sourceOf(kept).replaceAll(NOT_A_FIELD, "");

  for (const line of kept) {
    const part = line.item || line.heading ? numberedTitle(line.text)?.id : undefined;
    if (part?.startsWith(`${draft.id}.`)) draft.parts.push(part);
  }
  for (const line of lines) {
    const hint = HINT.exec(line.text)?.[1];
    if (hint && !isExempt(line)) draft.hints.push({ file: draft.file, line: line.n, text: hint });
  }
  const boxes = kept.flatMap((line) => line.item?.ticked ?? []);
  if (draft.status === "open" && boxes.length > 0 && boxes.every(Boolean)) {
    const mend = `If it is finished, write "Status: done".`;
    draft.warnings.push(at(draft, `every box of ${draft.id} is ticked, but it is open and will be run. ${mend}`));
  }
}

/** The lines that would be read as fields, or refused. */
export function fieldLines(draft: Draft, lines: readonly Line[]): Line[] {
  const counts = (field: Field) =>
    isEdge(field.name) || field.name === "owns" || applyFields(draft, [field]).length > 0;
  const labels = findFields(draft.file, lines)
    .filter(counts)
    .map((field) => field.label);
  return [...labels, ...swallowed(lines)];
}

/** Blockers and tickets that a fence or a comment hides because it is never closed. */
function swallowed(lines: readonly Line[]): Line[] {
  return lines.filter((line) => {
    if (line.fence !== "unclosed" || isExempt(line)) return false;
    const text = line.raw.replace(/^\s*(?:#+|[-*+](?: \[.\])?)\s/, "").trim();
    const heading = line.raw.startsWith("#") ? 2 : undefined;
    return namesBlockers({ ...line, text, heading }) || /^(?:#{2,}|- \[.\]) \W*T?\d/.test(line.raw);
  });
}

export function refuseSwallowed(file: string, lines: readonly Line[]): void {
  const [lost] = swallowed(lines);
  if (!lost) return;
  const line = lines.find((each) => each.fence === "unclosed")?.n ?? lost.n;
  throw refusal({ file, line }, `this code fence or comment is never closed, so it hides line ${lost.n}. Close it.`);
}
