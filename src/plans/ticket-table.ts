// Reads tickets from the rows of Markdown tables.
import { type Draft, newDraft, type Place, refusal } from "./draft.ts";
import { applyFields } from "./field-values.ts";
import { refuseTooMany } from "./limits.ts";
import { type Line, nameKey, plain, startsTable } from "./markdown.ts";
import { leadingId, positionId, shortTitle } from "./ticket-id.ts";
import { fieldNamed } from "./vocabulary.ts";

const ID_COLUMN = /^(?:|id|no|nr|num|number|(?:ticket|task|issue)(?:id)?|编号|序号)$/;
const TITLE_COLUMN = /^(?:title|name|task|ticket|issue|summary|description|what|标题|任务|名称)$/;

const unlinked = (cell = "") => cell.replace(/\[([^[\]]*)\]\([^()]*\)/g, "$1");
const titleColumn = (header: string[]) =>
  header.findIndex((label, column) => column > 0 && TITLE_COLUMN.test(nameKey(label)));

/** From each table that has a column of blockers, or one of ids and one of titles. */
export function tableRows(lines: readonly Line[], file: string): Draft[] {
  const drafts: Draft[] = [];
  lines.forEach(({ cells: header }, index) => {
    if (!header || !startsTable(lines, index) || fieldNamed(header[0] ?? "")) return;
    const hasIds = ID_COLUMN.test(nameKey(header[0] ?? "")) && titleColumn(header) > 0;
    if (!hasIds && !header.some((label) => fieldNamed(label) === "blockers")) return;
    const rows: { cells: string[]; place: Place; named: ReturnType<typeof leadingId> }[] = [];
    for (let next = index + 2, row = lines[next]; row?.cells; row = lines[++next]) {
      const { cells } = row;
      const named = leadingId(plain(unlinked(cells[0])));
      // A row of one bold cell, such as `**Phase 2**`, only divides the table.
      const divides = !named && !cells.slice(1).some(Boolean) && !/^[^*]/.test(cells[0] ?? "");
      if (!divides) rows.push({ cells, place: { file, line: row.n }, named });
    }
    refuseTooMany(drafts.length + rows.length, file);
    const numbered = rows.some((row) => row.named);
    if (!numbered && (rows.length < 2 || !header.some((label) => fieldNamed(label) === "blockers"))) return;
    for (const { cells, place, named } of rows) {
      if (numbered && !named) throw refusal(place, "this row has no id, and the others have. Number it.");
      const draft = newDraft(place, named?.id ?? positionId(drafts.length), "");
      const firstCell = named ? named.rest.replace(/^[\s.:—–-]+/, "") : unlinked(cells[0]);
      drafts.push(filled({ ...draft, prefix: named?.prefix, numbered }, header, cells, firstCell));
    }
  });
  return drafts;
}

function filled(draft: Draft, header: string[], cells: string[], firstCell: string): Draft {
  const place = { file: draft.file, line: draft.line };
  const titled = firstCell
    ? 0
    : titleColumn(header) > 0
      ? titleColumn(header)
      : header.findIndex((label, column) => column > 0 && !fieldNamed(label));
  const written = firstCell || unlinked(cells[titled]);
  draft.title = shortTitle(written) || draft.id;
  const fields = header.flatMap((label, column) => {
    const name = fieldNamed(label);
    const entries = [{ ...place, text: (cells[column] ?? "").replace(/<br ?\/?>/g, ", ") }];
    return name ? [{ ...place, name, entries, prominent: true, column }] : [];
  });
  const taken = new Set(applyFields(draft, fields).map((field) => field.column));
  if (draft.title === written.replaceAll("**", "")) taken.add(titled);
  if (titled !== 0) taken.add(0);
  const rest = header.flatMap((label, column) =>
    taken.has(column) || !cells[column] ? [] : [`**${plain(label)}:** ${cells[column]}`],
  );
  return { ...draft, body: rest.join("\n\n") };
}
