// Reads tickets from the rows of Markdown tables.
import { type Draft, newDraft, type Place, refusal } from "./draft.ts";
import { applyFields } from "./field-values.ts";
import { refuseTooMany } from "./limits.ts";
import { type Line, nameKey, plain, startsTable } from "./markdown.ts";
import { leadingId, shortTitle } from "./ticket-id.ts";
import { fieldNamed } from "./vocabulary.ts";

const ID_COLUMN = /^(?:|id|no|nr|num|number|(?:ticket|task|issue)(?:id)?|编号|序号)$/;
const TITLE_COLUMN = /^(?:title|name|task|ticket|issue|summary|description|what|标题|任务|名称)$/;

const unlinked = (cell = "") => cell.replace(/\[([^[\]]*)\]\([^()]*\)/g, "$1");
const titleColumn = (header: string[]) =>
  header.findIndex((label, column) => column > 0 && TITLE_COLUMN.test(nameKey(label)));

/** From each table that starts with a column of ids, and has one of titles or blockers. */
export function tableRows(lines: readonly Line[], file: string): Draft[] {
  const drafts: Draft[] = [];
  let header: string[] | undefined;
  let hasIds = false;
  lines.forEach(({ cells, n }, index) => {
    if (!cells?.some(Boolean)) return;
    if (startsTable(lines, index)) {
      const listsTickets = titleColumn(cells) > 0 || cells.some((label) => fieldNamed(label) === "blockers");
      header = listsTickets && ID_COLUMN.test(nameKey(cells[0] ?? "")) ? cells : undefined;
      hasIds = false;
    } else if (header) {
      const draft = rowDraft(header, cells, { file, line: n });
      // A row of one cell, such as `Phase 2`, only divides the table.
      if (!draft && hasIds && cells.filter(Boolean).length > 1)
        throw refusal({ file, line: n }, "this row has no id, and the others have. Number it.");
      if (draft) drafts.push(draft);
      hasIds ||= draft !== undefined;
    }
  });
  refuseTooMany(drafts.length, file);
  return drafts;
}

function rowDraft(header: string[], cells: string[], place: Place): Draft | undefined {
  const named = leadingId(plain(unlinked(cells[0])));
  if (!named) return undefined;
  const written = unlinked(cells[titleColumn(header)]) || named.rest.replace(/^[\s.:—–-]+/, "");
  const draft = { ...newDraft(place, named.id, shortTitle(written) || named.id), prefix: named.prefix };
  const fields = header.flatMap((label, column) => {
    const name = fieldNamed(label);
    const entries = [{ ...place, text: (cells[column] ?? "").replace(/<br ?\/?>/g, ", ") }];
    return name ? [{ ...place, name, entries, prominent: true, column }] : [];
  });
  const taken = new Set([0, ...applyFields(draft, fields).map((field) => field.column)]);
  if (draft.title === written.replaceAll("**", "")) taken.add(titleColumn(header));
  const rest = header.flatMap((label, column) =>
    taken.has(column) || !cells[column] ? [] : [`**${plain(label)}:** ${cells[column]}`],
  );
  return { ...draft, body: rest.join("\n\n") };
}
