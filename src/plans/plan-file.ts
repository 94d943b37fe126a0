// Reads a Markdown file that holds many tickets: as sections, as a list, or as a table.
import { at, type Draft, newDraft, refusal } from "./draft.ts";
import type { Field } from "./field-values.ts";
import { readFields, refuseSwallowed } from "./fields.ts";
import { splitFrontMatter } from "./front-matter.ts";
import { namesBlockers } from "./labels.ts";
import { refuseLargeTicket, refuseTooMany } from "./limits.ts";
import { type Line, linesOf, sourceOf } from "./markdown.ts";
import { type Span, ticketSpans } from "./plan-layout.ts";
import { numberedTitle, positionId, shortTitle } from "./ticket-id.ts";
import { tableRows } from "./ticket-table.ts";

export interface PlanFile {
  drafts: Draft[];
  /** Rows of a table that lists the same tickets again. */
  index: Draft[];
  inOrder: boolean;
  /** The file's prose that belongs to no ticket. */
  shared: string;
  warnings: string[];
}

/** `(depends on T012, T013)` or `— blocked by 2` in a title. */
const IN_TITLE =
  /\s?(?:[(（[]|[—–,;.-]\s)[*_]{0,2}(?:depends on|blocked by|deps?(?=:)|(?:after|needs|requires)(?=:? (?:#|T?\d[\d,&\sT.and]*[)\]]))|依赖于?|阻塞于)[*_\s:：]*([^()（）[\]]+)[)）\]]?/i;
/** spec-kit's marks for a task that may run in parallel, and for its user story. */
const SPEC_KIT_MARKS = /^(?:\[(?:P|US\d+)\]\s*)+/;

/** Undefined when the file is one ticket, or none. */
export function readPlanFile(text: string, file: string): PlanFile | undefined {
  const { markdown, firstLine } = splitFrontMatter(text);
  const lines = linesOf(markdown, file, firstLine);
  refuseSwallowed(file, lines);
  const rows = tableRows(lines, file);
  const spans = ticketSpans(lines, rows.length > 0);
  refuseTooMany(spans.length, file);
  if (spans.length === 0 && rows.length === 0) return undefined;

  const inTickets = new Set(spans.flatMap((span) => [span.head, ...span.lines]));
  const outside = lines.filter((line) => !inTickets.has(line));
  const prose = outside.filter((line) => !line.cells || spans.length > 0);
  const index = spans.length > 0 ? tableRows(outside, file) : [];
  const titles = spans.map((span) => numberedTitle(span.head.text)?.title ?? "");
  return {
    drafts: spans.length > 0 ? withIds(spans, file).map((span) => draftOf(span, file)) : rows,
    index,
    // A spec-kit list is in working order, and names only the dependencies that this order does not show.
    inOrder:
      titles.some((title) => SPEC_KIT_MARKS.test(title)) && !spans.some((span) => span.lines.some(namesBlockers)),
    shared: prose.some((line) => line.text && !line.heading) ? sourceOf(prose) : "",
    warnings: strayWarnings(
      prose,
      file,
      rows.some((row) => row.declares),
    ),
  };
}

function strayWarnings(prose: Line[], file: string, hasTable: boolean): string[] {
  const edges = prose.find(
    (line) => !hasTable && (namesBlockers(line) || (line.heading && /^dependenc/i.test(line.text))),
  );
  const box = prose.find((line) => line.item?.ticked === false && line.level === 1);
  const warn = (line: Line | undefined, message: string) => (line ? [at({ file, line: line.n }, message)] : []);
  return [
    ...warn(
      edges,
      `these dependencies belong to no ticket, and are not read. Write them as "Blocked by" in the tickets.`,
    ),
    ...warn(box, "this box belongs to no ticket, so nobody will work on it. Number it like the tickets if it is one."),
  ];
}

/** Where the file numbers none, or leaves the counting to Markdown with `1.` on each, the position is the id. */
function withIds(spans: Span[], file: string): (Span & { id: string })[] {
  const unnumbered = spans.every((span) => span.id === undefined);
  const allOnes = spans.every((span) => span.head.item?.number === "1" && span.id === "1");
  return spans.map((span, index) => {
    const id = unnumbered ? positionId(index) : allOnes ? String(index + 1) : span.id;
    if (id === undefined)
      throw refusal({ file, line: span.head.n }, "this ticket has no number, and the others have. Number it.");
    return { ...span, id };
  });
}

function draftOf({ head, lines, id }: Span & { id: string }, file: string): Draft {
  const place = { file, line: head.n };
  const named = numberedTitle(head.text);
  const written = named?.title ?? head.text;
  const whole = written.replace(IN_TITLE, "").replace(SPEC_KIT_MARKS, "");
  const titleBelow = lines.map((line) => /^\W*(?:title|标题)\W*[:：]\W*(.+)/iu.exec(line.text)?.[1]).find(Boolean);
  const draft = { ...newDraft(place, id, shortTitle(whole || titleBelow || id)), prefix: named?.prefix };

  const field = (name: Field["name"], text: string | undefined): Field[] =>
    text ? [{ ...place, name, entries: [{ ...place, text }], prominent: true }] : [];
  const done = head.item?.ticked || /^\[x\]|^✅|✅$/iu.test(head.text);
  const stated = [...field("blockers", IN_TITLE.exec(written)?.[1]), ...field("status", done ? "done" : undefined)];
  const indent = lines.reduce((least, { raw }) => (raw.trim() ? Math.min(least, raw.search(/\S/)) : least), 99);
  const source = lines.map(({ raw }) => raw.slice(indent)).join("\n");
  refuseLargeTicket(source, place);
  readFields(draft, head.item ? linesOf(source, file, head.n + 1) : lines, stated);
  if (whole && whole.replaceAll("**", "").trim() !== draft.title) draft.body = `${whole}\n\n${draft.body}`.trim();
  return draft;
}
