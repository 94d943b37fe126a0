// Reads a Markdown file that holds many tickets: as sections, as a list, or as a table.
import { at, type Draft, newDraft, refusal } from "./draft.ts";
import { applyFields, type Field } from "./field-values.ts";
import { namesBlockers, namesField, readFields, refuseSwallowed } from "./fields.ts";
import { splitFrontMatter } from "./front-matter.ts";
import { LIMITS } from "./limits.ts";
import { refuseTooMany } from "./link.ts";
import { type Line, linesOf, nameKey, plain, sourceOf, under } from "./markdown.ts";
import { leadingId, numberedTitle } from "./ticket-id.ts";
import { fieldNamed, isPartHeading } from "./vocabulary.ts";

export interface PlanFile {
  drafts: Draft[];
  /** Rows of a table that lists the same tickets again. */
  index: Draft[];
  inOrder: boolean;
  /** The file's prose that belongs to no ticket. */
  shared: string;
  warnings: string[];
}

/** A ticket's first line, and those that belong to it. */
interface Span {
  head: Line;
  lines: Line[];
}

const IN_TITLE =
  /\s*(?:[(（[]|[—–,;.-]\s)\s*[*_]*(?:depends on|blocked by|deps?(?=:)|(?:after|needs|requires)(?=:? (?:#|T?\d[\d,&\sT.and]*[)\]]))|依赖于?|阻塞于)[*_\s:：]*([^()（）[\]]+)[)）\]]?/i;

/** Undefined when the file is one ticket, or none. */
export function readPlanFile(text: string, file: string): PlanFile | undefined {
  const { markdown, firstLine } = splitFrontMatter(text);
  const lines = linesOf(markdown, file, firstLine);
  refuseSwallowed(file, lines);
  const spans = ticketSpans(lines);
  refuseTooMany(spans.length, file);
  const inTickets = new Set(spans.flatMap((span) => [span.head, ...span.lines]));
  const outside = lines.filter((line) => !inTickets.has(line));
  const rows = tableRows(outside, file);
  if (spans.length === 0 && rows.length === 0) return undefined;

  const numbered = spans.some((span) => numberedTitle(span.head.text));
  const drafts = spans.map((span, position) => draftOf(span, file, numbered ? undefined : position + 1));
  const prose = outside.filter((line) => spans.length > 0 || !line.cells);
  const stray = prose.find(
    (line) => !line.cells && (namesBlockers(line) || (line.heading && /^dependenc/i.test(line.text))),
  );
  const unticketed = prose.find((line) => line.item?.ticked === false && line.level === 1);
  return {
    drafts: spans.length > 0 ? drafts : rows,
    index: spans.length > 0 ? rows : [],
    // spec-kit marks the few tasks that need no particular order, and names only unusual dependencies.
    inOrder:
      spans.some(({ head }) => /^T\d{3} \[(?:P|US\d+)\]/.test(head.text)) &&
      !spans.some((span) => span.lines.some(namesBlockers)),
    shared: prose.some((line) => line.text && !line.heading) ? sourceOf(prose) : "",
    warnings: [
      ...(stray && rows.length === 0
        ? [
            at(
              { file, line: stray.n },
              `these dependencies belong to no ticket, and are not read. Write them as "Blocked by" in the tickets.`,
            ),
          ]
        : []),
      ...(unticketed
        ? [
            at(
              { file, line: unticketed.n },
              "this box belongs to no ticket, so nobody will work on it. Number it like the tickets if it is one.",
            ),
          ]
        : []),
    ],
  };
}

function ticketSpans(lines: Line[]): Span[] {
  const items = lines.flatMap((head, index) =>
    head.item && head.level === 1 && !namesField(head) ? [itemSpan(lines, index)] : [],
  );
  const sections = lines.flatMap((head, index) =>
    head.heading && !isPartHeading(head.text) ? [{ head, lines: under(lines, index) }] : [],
  );
  const idOf = (span: Span) => numberedTitle(span.head.text)?.id ?? span.head.item?.number;
  const ranks = [1, 2, 3, 4, 5, 6].map((depth) => sections.filter((span) => span.head.heading === depth));
  const isTitle = (rank: Span[]) => rank.length === 1 && rank[0] === sections[0] && rank[0]?.head.heading === 1;
  const best = (test: (span: Span) => unknown) => {
    const counts = ranks.map((rank) => (isTitle(rank) ? 0 : rank.filter(test).length));
    return Math.max(...counts) > 0 ? ranks[counts.indexOf(Math.max(...counts))] : undefined;
  };
  const ownLines = (span: Span) => {
    const end = span.lines.findIndex((line) => line.heading && !isPartHeading(line.text));
    return end < 0 ? span.lines : span.lines.slice(0, end);
  };
  const declares = (span: Span) =>
    ownLines(span).some((line) => line.level <= (line.item ? 1 : 0) && namesBlockers(line));
  const keep = (rank: Span[]) => {
    const numbered = rank.some(idOf);
    return rank.filter(
      (span) =>
        idOf(span) ||
        declares(span) ||
        (!numbered &&
          (span.lines.some(namesField) ||
            span.lines.some((line) => line.item?.ticked !== undefined) ||
            !rank.some(declares))),
    );
  };

  const declaring = best(declares);
  if (declaring) return keep(declaring);
  const title = sections[0];
  if (
    title &&
    isTitle(ranks[0] ?? []) &&
    declares(title) &&
    !best(idOf) &&
    !items.some((item) => item.head.item?.ticked !== undefined && numberedTitle(item.head.text))
  )
    return [];

  const boxes = items.filter((item) => item.head.item?.ticked !== undefined);
  const listed = items.filter((item) => idOf(item) && (boxes.includes(item) || item.lines.some(namesBlockers)));
  const headed = best(
    (span) => idOf(span) && !sections.some((other) => other !== title && idOf(span)?.startsWith(`${idOf(other)}.`)),
  );
  const headedIds = new Set(headed?.map(idOf));
  const subtasks = listed.every((item) => !numberedTitle(item.head.text) || headedIds.has(idOf(item)?.split(".")[0]));
  if (headed && subtasks) return keep(headed);
  if (listed.length > 0)
    return nestSubtasks(
      items.filter(
        (item) =>
          (boxes.length > 0 && listed.some((each) => boxes.includes(each)) ? boxes.includes(item) : true) && idOf(item),
      ),
    );
  if (tableRows(lines, "").length > 0) return [];
  const withBoxes = best((span) => ownLines(span).some((line) => line.item?.ticked !== undefined));
  if (withBoxes && withBoxes.length > 1) return keep(withBoxes);
  if (lines.some((line) => line.heading && /acceptance|what to build|验收/i.test(line.text))) return [];
  if (boxes.length > 0) return boxes;
  const ordered = items.filter(idOf);
  if (ordered.length > 1) return ordered;
  return ranks.find((rank) => rank.length > 1) ?? [];
}

function itemSpan(lines: Line[], index: number): Span {
  let end = index + 1;
  for (
    let line = lines[end];
    line && (line.raw.trim() === "" || line.level > 1 || (line.level === 1 && !line.item));
    line = lines[end]
  )
    end++;
  return { head: lines[index] as Line, lines: lines.slice(index + 1, end) };
}

/** `2.1` belongs to `2`, even where it is not indented. */
function nestSubtasks(spans: Span[]): Span[] {
  const tickets: Span[] = [];
  for (const span of spans) {
    const parent = tickets.at(-1);
    if (parent && numberedTitle(span.head.text)?.id.startsWith(`${numberedTitle(parent.head.text)?.id}.`)) {
      parent.lines.push(span.head, ...span.lines);
    } else tickets.push(span);
  }
  return tickets;
}

/** `position` numbers the ticket where the file numbers none. */
function draftOf({ head, lines }: Span, file: string, position: number | undefined): Draft {
  const place = { file, line: head.n };
  const [, box, text = ""] = /^(?:\[([ xX])\]\s*)?(.*)$/s.exec(head.text) ?? [];
  const named = numberedTitle(text);
  const id = named?.id ?? head.item?.number ?? position?.toString().padStart(2, "0");
  if (id === undefined) throw refusal(place, "this ticket has no number, and the others have. Number it.");
  const written = named?.title ?? text;
  const inTitle = IN_TITLE.exec(written);
  const whole = written.replace(IN_TITLE, "").replace(/^(?:\[(?:P|US\d+)\]\s*)+/, "");
  const title = titleOf(whole) || id;
  const draft = { ...newDraft(place, id, title), prefix: named?.prefix };

  const stated: Field[] = [];
  const state = (name: Field["name"], value: string) =>
    stated.push({ ...place, name, entries: [{ ...place, text: value }], prominent: true });
  if (inTitle) state("blockers", inTitle[1] ?? "");
  if (head.item?.ticked || /x/i.test(box ?? "") || /^✅|✅$/u.test(text)) state("status", "done");
  const source = lines.map((line) => line.raw);
  if (Buffer.byteLength(source.join("\n")) > LIMITS.ticketBytes) {
    throw refusal(place, `this ticket is larger than ${LIMITS.ticketBytes / 1024} KB. Split it.`);
  }
  const indent = source.reduce((least, raw) => (raw.trim() ? Math.min(least, raw.search(/\S/)) : least), 99);
  readFields(
    draft,
    head.item ? linesOf(source.map((raw) => raw.slice(indent)).join("\n"), file, head.n + 1) : lines,
    stated,
  );
  if (whole.replace(/\*\*/g, "").trim() !== title) draft.body = `${whole}\n\n${draft.body}`.trim();
  return draft;
}

/** A list item may be a whole paragraph; its title is then its bold lead, or its start. */
function titleOf(text: string): string {
  const title = (/^\*\*(.+?)[:：]?\*\*/.exec(text)?.[1] ?? text)
    .replace(/\*\*/g, "")
    .replace(/^(?:title|标题)[:：]?$/i, "");
  const said = title.trim() || text.replace(/^\*\*.+?\*\*[:：\s]*/, "");
  return said.length > 200 ? `${[...said].slice(0, 120).join("")}…` : said;
}

/** The tickets in tables that have a column of ids and one of titles or blockers. */
export function tableRows(lines: Line[], file: string): Draft[] {
  const drafts: Draft[] = [];
  let header: string[] = [];
  lines.forEach((line, index) => {
    if (!line.cells?.length) return;
    if (lines[index + 1]?.cells?.length === 0) {
      header = line.cells;
      return;
    }
    const { cells } = line;
    const idColumn = /^(?:|id|no|nr|num|number|(?:ticket|task|issue)(?:id)?|编号|序号)$/.test(nameKey(header[0] ?? "?"))
      ? 0
      : -1;
    const titleColumn = header.findIndex(
      (label, column) =>
        column > 0 && /^(?:title|name|task|ticket|issue|summary|description|what|标题|任务|名称)$/.test(nameKey(label)),
    );
    if (idColumn < 0 || (titleColumn < 0 && !header.some((label) => fieldNamed(label) === "blockers"))) return;
    const place = { file, line: line.n };
    const unlinked = (cell = "") => cell.replace(/\[([^[\]]*)\]\([^()]*\)/g, "$1");
    const named = leadingId(plain(unlinked(cells[0])));
    if (!named) {
      if (cells.some(Boolean) && drafts.length > 0)
        throw refusal(place, "this row has no id, and the others have. Number it.");
      return;
    }
    const title = titleOf(unlinked(cells[titleColumn]) || named.rest.replace(/^[\s.:—–-]+/, "")) || named.id;
    const draft = { ...newDraft(place, named.id, title), prefix: named.prefix };
    const fields = header.flatMap((label, column) => {
      const name = fieldNamed(label);
      return name
        ? [{ ...place, name, entries: [{ ...place, text: cells[column] ?? "" }], prominent: true, column }]
        : [];
    });
    const taken = [
      0,
      ...(title.endsWith("…") ? [] : [titleColumn]),
      ...applyFields(draft, fields).map((field) => field.column),
    ];
    draft.body = header
      .flatMap((label, column) =>
        taken.includes(column) || !cells[column] ? [] : [`**${plain(label)}:** ${cells[column]}`],
      )
      .join("\n\n");
    drafts.push(draft);
  });
  refuseTooMany(drafts.length, file);
  return drafts;
}
