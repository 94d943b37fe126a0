// Works out which headings or list items of one Markdown file are its tickets.
import { namesBlockers, namesField } from "./labels.ts";
import { type Line, under } from "./markdown.ts";
import { numberedTitle } from "./ticket-id.ts";
import { isPartHeading, isTicketPart } from "./vocabulary.ts";

/** A heading or a list item, with the lines that belong to it. */
export interface Span {
  head: Line;
  lines: Line[];
  /** The id in its text, or its number in a list. */
  id: string | undefined;
}

const isBox = (line: Line) => line.item?.ticked !== undefined;
const idInText = (line: Line) => numberedTitle(line.text)?.id;
const parentId = (id = "") => id.slice(0, Math.max(0, id.lastIndexOf(".")));

/** A section's lines before its first subsection that is more than a part of it. */
function ownLines({ lines }: Span): Line[] {
  const end = lines.findIndex((line) => line.heading && !isPartHeading(line.text));
  return end < 0 ? lines : lines.slice(0, end);
}

const declares = (section: Span) =>
  ownLines(section).some((line) => line.level <= (line.item ? 1 : 0) && namesBlockers(line));

/** The clearest sign wins: blockers, then ids, then boxes, then any list or sections. Empty if the file is one ticket, or a table. */
export function ticketSpans(lines: Line[], hasTable: boolean): Span[] {
  const items = listItems(lines);
  const ranks = [1, 2, 3, 4, 5, 6].map((depth) => sectionsAt(lines, depth));
  const [title] = ranks[0]?.length === 1 ? (ranks.shift() ?? []) : [];
  /** The sections of the depth at which most pass the test. */
  const rankWith = (test: (section: Span) => unknown) => {
    const counts = ranks.map(
      (rank) => rank.filter((section) => !isPartHeading(section.head.text) && test(section)).length,
    );
    return counts.some(Boolean) ? ranks[counts.indexOf(Math.max(...counts))] : undefined;
  };

  const ids = new Set(ranks.flat().map((section) => section.id));
  const numbered = rankWith(({ id }) => id && !ids.has(parentId(id)));
  const declaringItems = items.filter((item) => item.id && item.lines.some(namesBlockers));
  const declaring = rankWith(declares);
  const inItems = new Set(declaringItems.flatMap((item) => item.lines));
  // Blockers under each of several list items are theirs, though a heading stands above them all.
  const listDeclares =
    declaringItems.length > (declaring?.filter(declares).length ?? 0) &&
    declaringItems.some((item) => item.id !== declaringItems[0]?.id);
  if (declaring && !listDeclares) return ticketsAmong(declaring);

  const boxes = items.filter((item) => isBox(item.head));
  const boxesWithIds = boxes.filter((item) => idInText(item.head));
  const titleDeclares = title && ownLines(title).some((line) => !inItems.has(line) && namesBlockers(line));
  const oneTicket =
    title?.id || titleDeclares || lines.some((line) => line.heading && isTicketPart(line.text) && !namesField(line));
  const ownedBySections = (item: Span) => ids.has(parentId(item.id)) || /^\W*step\b/i.test(item.head.text);
  if (numbered && !listDeclares && boxesWithIds.every(ownedBySections)) return ticketsAmong(numbered);
  if (listDeclares || boxesWithIds.some((item) => parentId(item.id) !== title?.id)) {
    return withSubtasks(items.filter((item) => item.id && (isBox(item.head) || boxesWithIds.length === 0)));
  }
  if (hasTable) return [];

  const ticked = rankWith((section) => ownLines(section).some(isBox));
  const numberedBoxes = boxes.filter((item) => item.id);
  const countsOn = new Set(numberedBoxes.map((item) => item.id)).size === numberedBoxes.length;
  if (numberedBoxes.length > 0 && !oneTicket && (countsOn || !ticked)) return numberedBoxes;
  if (ticked && ticketsAmong(ticked).length > 1) return ticketsAmong(ticked);
  if (oneTicket) return [];
  if (boxes.length > 0) return boxes;
  const sections = ranks.map(ticketsAmong).find((rank) => rank.length > 1);
  return sections ?? items.filter((item) => item.id);
}

function sectionsAt(lines: Line[], depth: number): Span[] {
  const sections: Span[] = [];
  lines.forEach((head, index) => {
    if (head.heading !== depth) return;
    const before = sections.at(-1);
    const adjoins = before && (before.lines.at(-1) ?? before.head) === lines[index - 1];
    // `## Acceptance criteria` belongs to the `## 01 — Money` above it, though they are of one rank.
    if (adjoins && isTicketPart(head.text)) before.lines = before.lines.concat(head, under(lines, index));
    else sections.push({ head, lines: under(lines, index), id: idInText(head) });
  });
  return sections;
}

/** Without the overview, the notes and their like. */
function ticketsAmong(sections: Span[]): Span[] {
  const candidates = sections.filter(
    (section) => !isPartHeading(section.head.text) || (declares(section) && !namesField(section.head)),
  );
  const someNumbered = candidates.some((section) => section.id);
  const someDeclare = candidates.some(declares);
  return candidates.filter((section) => {
    if (section.id || declares(section)) return true;
    return !someNumbered && (!someDeclare || section.lines.some((line) => isBox(line) || namesField(line)));
  });
}

function listItems(lines: Line[]): Span[] {
  const idOf = (line: Line) => idInText(line) ?? line.item?.number;
  const endOf = (start: number, ends: (line: Line) => unknown) => {
    let end = start;
    for (let line = lines[end]; line && !ends(line); line = lines[end]) end++;
    return end;
  };
  return lines.flatMap((head, index) => {
    if (!head.item || head.level !== 1 || namesField(head)) return [];
    const id = idOf(head);
    const indented = endOf(
      index + 1,
      (line) => line.raw.trim() && (line.level === 0 || (line.level === 1 && line.item)),
    );
    // Fields below a numbered item are its own, even where they are not indented.
    const next = id
      ? endOf(indented, (line) => line.heading || (line.item && line.level === 1 && idOf(line)))
      : indented;
    return [
      { head, id, lines: lines.slice(index + 1, lines.slice(indented, next).some(namesField) ? next : indented) },
    ];
  });
}

/** `2.1` belongs to `2`, even where it is not indented. */
function withSubtasks(items: Span[]): Span[] {
  const tickets: Span[] = [];
  for (const item of items) {
    const parent = tickets.at(-1);
    if (parent && item.id?.startsWith(`${parent.id}.`)) parent.lines = parent.lines.concat(item.head, item.lines);
    else tickets.push(item);
  }
  return tickets;
}
