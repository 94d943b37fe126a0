// Finds the fields in a ticket's Markdown: as `**Label:** value`, under a heading, or in a table.
import { at, type Draft, refusal } from "./draft.ts";
import { applyFields, type Entry, type Field } from "./field-values.ts";
import { type Line, plain, sourceOf } from "./markdown.ts";
import { numberedTitle } from "./ticket-id.ts";
import { type FieldName, fieldNamed } from "./vocabulary.ts";

/** Ends a line that looks like a field and is not one. */
export const NOT_A_FIELD = " <!-- text -->";

interface Written extends Field {
  /** The lines that hold nothing but this field. */
  lines: Line[];
  label: Line;
}

const LABEL =
  /^(?:[^\p{L}\p{N}*_`"“]{0,4})([*_]{0,3})([^:：*`\n]{1,60}?)(?:\s*[:：]\s*\1|\1\s*[:：]|(?<=\S)\1(?<=\*\*)(?:\s+[—–-])?)\s*(.*)$/su;
const NO_COLON =
  /^[*_]*(blocked[ -]by|depends on|阻塞于|依赖于)[*_]*\s*[—–=-]?\s*((?:none\b|[#[`]|(?:tickets? |tasks? |issues? |T)?#?\d).*)$/isu;
const BETWEEN_FIELDS =
  /\s[|·•]\s+(?=[*_]*\p{L}[\p{L} -]{0,30}[*_]*[:：])|(?<=[^\s*])[\s,;]+(?=\*\*\p{L}[\p{L} -]{0,30}(?:[:：]\*\*|\*\*[:：]))|<br ?\/?>/u;
const HINT = /(?:blocked by|depends on|阻塞于|依赖于)[\s:：*]+((?:tickets? |tasks? |issues? |T)?#?\d.{0,200})/i;

const isEdge = (name: FieldName | undefined) => name === "blockers" || name === "blocks";

interface Labelled {
  name: FieldName | undefined;
  value: string;
  bold: boolean;
}

function labelled(text: string): Labelled | undefined {
  const [, marks = "", label, value = ""] = LABEL.exec(text) ?? [];
  const name = label === undefined ? undefined : fieldNamed(label);
  if (name) return { name, value, bold: marks.length > 1 };
  // The whole line in emphasis: `_Depends on: 2_`.
  const whole = /^([*_]{1,2})([^*_].*[^*_])\1$/.exec(text)?.[2];
  if (whole && /[:：]/.test(whole)) return labelled(whole);
  const bare = NO_COLON.exec(text);
  if (bare) return { name: "blockers", value: bare[2] ?? "", bold: false };
  return label === undefined ? undefined : { name, value, bold: marks.length > 1 };
}

/** Every `label: value` of a line. */
function labelsOf(line: Line): (Labelled | undefined)[] {
  if (line.text === "" || line.raw.trimEnd().endsWith(NOT_A_FIELD)) return [];
  if (line.cells) {
    const [label = "", value = ""] = line.cells;
    return line.cells.length === 2 && !fieldNamed(value) ? [{ name: fieldNamed(label), value, bold: false }] : [];
  }
  const alone = line.heading ? fieldNamed(line.text) : undefined;
  if (alone) return [{ name: alone, value: "", bold: false }];
  const found = line.text.split(BETWEEN_FIELDS).map((part) => labelled(part.trim()));
  // `- [ ] Verify: …` is a criterion.
  return line.item?.ticked === undefined ? found : found.filter((each) => each?.name === "blockers");
}

export const namesBlockers = (line: Line) => labelsOf(line).some((each) => isEdge(each?.name));
export const namesField = (line: Line) => labelsOf(line).some((each) => each?.name);

/** Reads a ticket's fields into its draft, and makes its body of what is left. */
export function readFields(draft: Draft, lines: Line[], stated: Field[] = []): void {
  refuseSwallowed(draft.file, lines);
  const taken = new Set(
    applyFields<Field | Written>(draft, [...stated, ...findFields(draft.file, lines)]).flatMap((field) =>
      "lines" in field ? field.lines : [],
    ),
  );
  const kept = lines.filter((line, index) => {
    const before = lines[index - 1];
    if (line.raw.trim() === "" && before && taken.has(before) && !taken.has(line)) {
      // Leave one blank line where a field stood between two.
      let first = index - 1;
      while (taken.has(lines[first - 1] as Line)) first--;
      if ((lines[first - 1]?.raw.trim() ?? "") === "") return false;
    }
    return !taken.has(line);
  });
  draft.body = sourceOf(kept).replaceAll(NOT_A_FIELD, "");
  for (const line of kept) {
    const part = line.item || line.heading ? numberedTitle(line.text)?.id : undefined;
    if (part?.startsWith(`${draft.id}.`)) draft.parts.push(part);
    const hint = line.raw.trimEnd().endsWith(NOT_A_FIELD) ? undefined : HINT.exec(line.text)?.[1];
    if (hint) draft.hints.push({ file: draft.file, line: line.n, text: hint });
  }
  const boxes = kept.flatMap((line) => line.item?.ticked ?? []);
  if (draft.status === "open" && boxes.length > 0 && boxes.every(Boolean)) {
    draft.warnings.push(
      at(
        draft,
        `every box of ${draft.id} is ticked, but its status is open, so it will be run. If it is finished, write "Status: done".`,
      ),
    );
  }
}

/** The lines of `lines` that would be read as fields. */
export function fieldLines(draft: Draft, lines: Line[]): Line[] {
  const fields = findFields(draft.file, lines);
  // Bad ownership is refused when read, so it is not tried.
  const sure = fields.filter((field) => isEdge(field.name) || field.name === "owns");
  const others = fields.filter((field) => !sure.includes(field));
  return [...sure, ...others.filter((field) => applyFields(draft, [field]).length > 0)].map((field) => field.label);
}

/** A fence or comment that is never closed hides the rest of the file, and with it any blockers or tickets. */
export function refuseSwallowed(file: string, lines: Line[]): void {
  const hidden = lines.filter((line) => line.fence === "unclosed");
  const lost = hidden.find(({ raw, ...line }) => {
    const text = raw.replace(/^\s*(?:#+|[-*+](?: \[.\])?)\s/, "").trim();
    return (
      namesBlockers({ ...line, raw, text, heading: raw.startsWith("#") ? 2 : undefined }) ||
      /^(?:#{2,}|- \[.\]) \W*T?\d/.test(raw)
    );
  });
  if (lost && hidden[0] && !lost.raw.endsWith(NOT_A_FIELD)) {
    throw refusal(
      { file, line: hidden[0].n },
      `this code fence or comment is never closed, so it hides line ${lost.n}. Close it.`,
    );
  }
}

export function findFields(file: string, lines: Line[]): Written[] {
  const fields: Written[] = [];
  let inHeader = true;
  lines.forEach((line, index) => {
    const labels = labelsOf(line);
    if (line.heading && !labels[0]?.name && !/^(?:meta(?:data)?|fields)$/i.test(line.text)) inHeader = false;
    const place = { file, line: line.n };
    const row = lines[index + 2];
    if (
      line.cells &&
      labels.length === 0 &&
      lines[index + 1]?.cells?.length === 0 &&
      row?.cells &&
      !line.raw.endsWith(NOT_A_FIELD)
    ) {
      // A table of one row, with the fields as its columns.
      if (lines[index + 3]?.cells) return;
      line.cells.forEach((label, column) => {
        const name = fieldNamed(label);
        const entries = [{ file, line: row.n, text: row.cells?.[column] ?? "" }];
        if (name && (inHeader || isEdge(name)))
          fields.push({ ...place, name, entries, prominent: true, lines: [], label: line });
      });
    }
    for (const label of labels) {
      if (!label?.name) continue;
      const { name, value } = label;
      if (line.level > 1 && name !== "blockers") continue;
      const prominent =
        label.bold ||
        (inHeader && !line.heading) ||
        (!!line.heading && name !== "verify" && name !== "model" && name !== "pipeline");
      if (
        !prominent &&
        (name === "blocks" || name === "owns" || (name === "status" && (line.item || line.cells))) &&
        !/^\W*T?\d|\//.test(value)
      )
        continue;
      const field: Written = { ...place, name, entries: [], prominent, lines: [], label: line };
      if (labels.every((each) => each?.name) && !line.cells) field.lines.push(line);
      if (value) field.entries.push({ ...place, text: value });
      if (label === labels.at(-1) && !line.cells) follow(field, lines, index);
      fields.push(field);
    }
  });
  return fields;
}

/** Adds to a field what follows its label: wrapped text, a list, or a heading's section. */
function follow(field: Written, lines: Line[], index: number): void {
  const { label, entries, name } = field;
  const hadValue = entries.length > 0;
  const single = !isEdge(name) && name !== "owns" && name !== "verify";
  let last = entries.at(-1);
  let gap = false;
  for (let next = index + 1; next < lines.length; next++) {
    const line = lines[next] as Line;
    if (line.text === "" && !line.fence) {
      gap = true;
      continue;
    }
    if (line.heading || (single && entries.length > 0)) break;
    const own = labelsOf(line)[0];
    if (
      own?.name ||
      (own?.bold && !line.item && !label.heading) ||
      (label.item && line.level <= label.level && line.item)
    )
      break;
    const place = { file: field.file, line: line.n };
    if (line.fence) {
      if (isEdge(name) || single || line.fence !== "edge" || (entries.length > 0 && !label.heading)) break;
      let end = next + 1;
      while (lines[end] && lines[end]?.fence !== "edge") end++;
      const code = sourceOf(lines.slice(next + 1, end))
        .replace(/\\\n\s*/g, "")
        .split("\n")
        .map((each) => each.trim().replace(/^\$ /, ""))
        .filter((each) => /^[^#]/.test(each));
      // One command, so that a `cd` holds for the lines after it and any failure counts.
      entries.push({ ...place, text: code.join(name === "verify" ? " && " : "\n"), exact: true });
      field.lines.push(...lines.slice(next, end + 1));
      next = end;
      continue;
    }
    if (last && !line.opens && !line.cells) {
      const wrapped = name !== "verify" && unfinished(last.text);
      if (!wrapped && own && !/^\W*T?\d/.test(line.text)) break;
      if (
        wrapped ||
        (!hadValue && !last.loose && name !== "verify") ||
        (isEdge(name) && !last.loose && /^\p{Ll}/u.test(line.text))
      ) {
        last.text += `\n${line.text}`;
        if (!last.loose) field.lines.push(line);
        continue;
      }
    }
    const started = entries.length > 0;
    if (!label.heading && gap && (hadValue ? !entries[0]?.text.endsWith(":") : started && !line.item)) break;
    if (!label.heading && hadValue && line.item?.ticked !== undefined) break;
    if (line.cells && (line.cells.length === 0 || lines[next + 1]?.cells?.length === 0)) continue;
    const nested = line.level > (label.item ? label.level : 0) + 1 || (line.level > 0 && !line.item && started);
    const listed = line.item && line.item.ticked === undefined && !nested;
    const loose =
      hadValue ||
      !(listed || line.cells || (!started && !line.item && (!gap || !!label.heading) && !line.text.endsWith(":")));
    // `1. Money type` is a list's first item, not ticket 1.
    last = { ...place, text: line.cells?.[0] ?? line.text, loose } satisfies Entry;
    entries.push(last);
    if (!loose && !line.cells) field.lines.push(line);
    gap = false;
  }
}

function unfinished(text: string): boolean {
  const count = (pattern: RegExp) => text.match(pattern)?.length ?? 0;
  return count(/[(（]/g) > count(/[)）]/g) || /(?:[,;，；、&]|\sand)$/.test(plain(text.slice(-10)));
}
