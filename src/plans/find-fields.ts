// Finds the fields in a ticket's Markdown, each with the text, list or section that is its value.
import type { Field } from "./field-values.ts";
import { isEdge, isExempt, type Label, labelsOf, namesField } from "./labels.ts";
import { cleaned, type Line, plain, sourceOf, startsTable } from "./markdown.ts";
import { type FieldName, fieldNamed, isPartHeading, NONE } from "./vocabulary.ts";

export interface WrittenField extends Field {
  label: Line;
  /** The lines that hold nothing but this field. */
  lines: Line[];
}

const METADATA = /^\W*(?:meta(?:data)?|fields)\W*$/i;
/** As headings these introduce prose. */
const PROSE_HEADINGS: FieldName[] = ["verify", "model", "pipeline"];

export function findFields(file: string, lines: readonly Line[]): WrittenField[] {
  const fields: WrittenField[] = [];
  let inHeader = true;
  // `The job then shows:` makes an example of the `Status: done` below it.
  let inExample = false;
  lines.forEach((line, index) => {
    const labels = labelsOf(line);
    const place = { file, line: line.n };
    if (line.heading) inExample = false;
    if (line.heading && !labels[0]?.name && !METADATA.test(line.text)) inHeader = false;
    if (labels.length === 0)
      fields.push(...columnFields(file, lines, index).filter(({ name }) => inHeader || isEdge(name)));
    for (const label of labels) {
      if (!label?.name || (label.name !== "blockers" && (line.level > 1 || (inExample && !label.bold)))) continue;
      const { name, value } = label;
      const prominent = label.bold || (line.heading ? !PROSE_HEADINGS.includes(name) : inHeader);
      if ((!prominent && isLikelyProse(label, line)) || (name === "blocks" && /^(?:yes|true|false)\b/i.test(value)))
        continue;
      const alone = !line.cells && labels.every((each) => each?.name);
      const field = {
        ...place,
        name,
        prominent,
        vague: name === "blockers" && /^\W*(?:dependencies|prereq)/i.test(line.text),
        label: line,
        lines: alone ? [line] : [],
        entries: value ? [{ ...place, text: value }] : [],
      };
      if (label === labels.at(-1) && !line.cells) follow(field, lines, index);
      fields.push(field);
    }
    if (line.text && line.level === 0)
      inExample = !labels[0]?.name && /\s\S+\s.*:$|\p{sc=Han}{5}：$/u.test(line.text.slice(-80)) && !labels[0]?.bold;
  });
  return fields;
}

/** Deep in a ticket's text, `Blocks: the main thread` and `- State: closed` are not about the ticket. */
function isLikelyProse({ name, value }: Label, line: Line): boolean {
  if (name === "status") return line.item !== undefined || line.cells !== undefined;
  return (name === "blocks" || name === "owns") && !/^\W*T?\d|\//.test(value);
}

/** A table of one row, with the fields as its columns. */
function columnFields(file: string, lines: readonly Line[], index: number): WrittenField[] {
  const [label, row] = [lines[index], lines[index + 2]];
  if (!label?.cells || !startsTable(lines, index) || !row?.cells || lines[index + 3]?.cells || isExempt(label))
    return [];
  return label.cells.flatMap((cell, column) => {
    const name = fieldNamed(cell);
    const entries = [{ file, line: row.n, text: row.cells?.[column] ?? "" }];
    return name ? [{ file, line: label.n, name, entries, prominent: true, lines: [], label }] : [];
  });
}

/** Adds to a field what follows its label. What may be either its value or the ticket's prose is a loose entry. */
function follow(field: WrittenField, lines: readonly Line[], index: number): void {
  const { label, entries, name } = field;
  const inline = entries.length > 0;
  const takesMany = isEdge(name) || name === "owns" || name === "verify";
  let gap = false;
  let inSubsection = false;
  for (let next = index + 1, line = lines[next]; line && (takesMany || entries.length === 0); line = lines[++next]) {
    if (line.text === "" && !line.fence) {
      gap = true;
      continue;
    }
    if (endsField(field, line)) return;
    inSubsection ||= line.heading !== undefined;
    const last = entries.at(-1);
    if (line.fence) {
      if (line.fence !== "edge" || isEdge(name) || !takesMany || (last && !label.heading)) return;
      next = takeFence(field, lines, next);
    } else if (last && wraps(field, last.text, line, inline)) {
      last.text += `\n${line.text}`;
      if (!last.loose) field.lines.push(line);
    } else if (!line.heading && line.cells?.length !== 0 && !startsTable(lines, next)) {
      const isBox = line.item?.ticked !== undefined;
      const apart = inline ? isBox || (gap && !entries[0]?.text.endsWith(":")) : gap && last && !line.item;
      if (apart && !label.heading) return;
      const listed = line.cells || (line.item && !isBox && line.level <= label.level + 1);
      const opening = !last && !line.item && (!gap || label.heading) && !line.text.endsWith(":");
      const loose = inline || inSubsection || !(listed || opening);
      entries.push({ file: field.file, line: line.n, text: line.cells?.[0] ?? line.text, loose });
      if (!loose && !line.cells) field.lines.push(line);
    }
    gap = false;
  }
}

function endsField({ label, name }: WrittenField, line: Line): boolean {
  if (namesField(line)) return true;
  if (line.heading) return !isEdge(name) || line.heading <= (label.heading ?? 6) || isPartHeading(line.text);
  if (label.item && line.item) return line.level <= label.level;
  // Another label, such as `Priority: high`; but `01: Money type` is a blocker.
  const [other] = labelsOf(line);
  return (
    !label.heading &&
    !line.item &&
    other !== undefined &&
    !/^\W*T?\d/.test(line.text) &&
    (other.bold || /^\p{L}[\p{L} ]{0,20}[:：]/u.test(line.text))
  );
}

function wraps({ name }: WrittenField, before: string, line: Line, inline: boolean): boolean {
  if (line.opens || line.cells || name === "verify" || before.length > 5000) return false;
  const count = (marks: RegExp) => before.match(marks)?.length ?? 0;
  if (count(/[(（]/g) > count(/[)）]/g) || /(?:[,;，；、&]|\sand)$/.test(before.slice(-5))) return true;
  return !NONE.test(plain(before)) && (!inline || (isEdge(name) && /^\p{Ll}/u.test(line.text)));
}

/** Gives the index of the fence's last line. */
function takeFence(field: WrittenField, lines: readonly Line[], start: number): number {
  let end = start + 1;
  while (lines[end]?.fence === "code") end++;
  field.entries.push({
    file: field.file,
    line: lines[start]?.n ?? field.line,
    text: cleaned(sourceOf(lines.slice(start + 1, end))),
    exact: true,
  });
  field.lines = field.lines.concat(lines.slice(start, end + 1));
  return end;
}
