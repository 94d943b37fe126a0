// Makes a graph of drafts: ids are checked, references matched, and cycles refused.
import { waves } from "../../state/graph.ts";
import type { TicketFields } from "../../state/run.ts";
import { oneLine } from "../terminal/sanitize.ts";
import { Directory } from "./directory.ts";
import { at, type Draft, type Place, quoted, refusal } from "./draft.ts";
import { LIMITS } from "./limits.ts";
import { readMention } from "./references.ts";
import { idKey, sortKey, unsafeId } from "./ticket-id.ts";

export type PlannedTicket = TicketFields & { body: string; file: string };

/** For each ticket, its blockers and where each is written. */
type Edges = Map<Draft, Map<Draft, Place>>;

/**
 * `index` holds the rows of a table that lists the same tickets again, whose dependencies count too.
 * With `inOrder`, the format itself says that tickets run from top to bottom.
 */
export function link(
  written: readonly Draft[],
  o: { index?: readonly Draft[]; inOrder?: boolean } = {},
): { tickets: PlannedTicket[]; warnings: string[]; undeclared: string[] } {
  const drafts = inNumberOrder(written);
  const directory = new Directory(drafts);
  const graph = declaredGraph(
    directory,
    (o.index ?? []).filter((row) => row.declares),
  );
  const { edges, declaring } = graph;
  const undeclared = drafts.filter((draft) => !declaring.has(draft));
  const chained = drafts.length > 1 && (declaring.size === 0 || o.inOrder);
  if (chained) chain(drafts, edges);

  const tickets = drafts.map((draft): PlannedTicket => {
    const { id, ownership, verify, noTests, status, model, pipeline, file } = draft;
    const blockers = [...(edges.get(draft)?.keys() ?? [])]
      .sort((a, b) => directory.position(a) - directory.position(b))
      .map((blocker) => blocker.id);
    const why = graph.reasons.get(draft)?.replace(/\s+/g, " ");
    const body = why ? `${draft.body}\n\nAbout its blockers: ${why}`.trimStart() : draft.body;
    const chosen = { ...(model && { model }), ...(pipeline && { pipeline }) };
    return {
      id,
      title: oneLine(draft.title) || id,
      blockers,
      ownership,
      verify,
      noTests,
      status,
      ...chosen,
      body,
      file,
    };
  });
  refuseCycle(tickets, edges);

  const free = undeclared.filter(
    (draft) => draft !== drafts[0] && edges.get(draft)?.size === 0 && draft.status === "open",
  );
  const warnings = [
    ...drafts.flatMap((draft) => draft.warnings),
    ...graph.warnings,
    ...(chained ? [chainWarning(declaring.size > 0)] : freeWarning(free)),
    ...drafts.flatMap((draft) => hintWarnings(draft, directory, edges)),
  ];
  return { tickets, warnings, undeclared: undeclared.map((draft) => draft.id) };
}

/** The ticket that a row of an index table is about. */
function ticketOfRow(directory: Directory, row: Draft): Draft {
  const ticket = row.numbered ? directory.find(row.id) : directory.titled(row.title);
  if (ticket) return ticket;
  const name = quoted(row.numbered ? row.id : row.title);
  throw refusal(row, `the table lists ${name}, but there is no such ticket. Add it, or remove the row.`);
}

function declaredGraph(directory: Directory, rows: readonly Draft[]) {
  const edges: Edges = new Map(directory.drafts.map((draft) => [draft, new Map()]));
  const reasons = new Map<Draft, string>();
  const declaring = new Set<Draft>();
  const warnings: string[] = [];
  let count = 0;
  for (const source of [...directory.drafts, ...rows]) {
    const draft = edges.has(source) ? source : ticketOfRow(directory, source);
    if (source.declares) declaring.add(draft);
    for (const mention of source.mentions) {
      const reading = readMention(directory, mention, draft);
      warnings.push(...reading.warnings);
      if (reading.explained && !mention.blocks) {
        reasons.set(draft, reasons.has(draft) ? `${reasons.get(draft)}; ${mention.text}` : mention.text);
      }
      count += reading.tickets.length;
      if (count > LIMITS.dependencies) {
        throw refusal(mention, `the plan has over ${LIMITS.dependencies} dependencies. Name only direct blockers.`);
      }
      for (const other of reading.tickets) {
        // One subtask waiting for another is the ticket's own affair.
        if (other === draft && (mention.loose || draft.parts.some((part) => mention.text.includes(part)))) continue;
        const [waiter, blocker] = mention.blocks ? [other, draft] : [draft, other];
        edges.get(waiter)?.set(blocker, mention);
      }
    }
  }
  return { edges, reasons, declaring, warnings };
}

function chainWarning(someDeclare: boolean): string {
  const why = someDeclare ? "This list is meant to be worked from the top" : "No ticket says what blocks it";
  return `${why}, so the tickets run one after another, in number order. Add "Blocked by" lines to run some together.`;
}

/** A misspelt label, or one in a language that we do not know, looks just like no field at all. */
function freeWarning(free: Draft[]): string[] {
  const ids = [...free.slice(0, 10).map((draft) => draft.id), ...(free.length > 10 ? ["…"] : [])].join(", ");
  const message = `no "Blocked by" field in ${ids}, so nothing holds ${free.length > 1 ? "them" : "it"} back.`;
  return free[0] ? [at(free[0], message)] : [];
}

function hintWarnings(draft: Draft, directory: Directory, edges: Edges): string[] {
  return draft.hints.flatMap((hint) => {
    const other = directory.find(hint.text);
    if (!other || other === draft || edges.get(draft)?.has(other)) return [];
    return at(
      hint,
      `the text speaks of waiting for ${other.id}, which does not block ${draft.id}. List it if it does.`,
    );
  });
}

function inNumberOrder(written: readonly Draft[]): Draft[] {
  const severalTrackers = new Set(written.flatMap((draft) => draft.prefix?.toLowerCase() ?? [])).size > 1;
  const drafts = written.map((draft) =>
    severalTrackers && draft.prefix ? { ...draft, id: `${draft.prefix}-${draft.id}` } : draft,
  );
  const seen = new Map<string, Draft>();
  for (const draft of drafts) {
    const unsafe = unsafeId(draft.id);
    if (unsafe)
      throw refusal(draft, `${quoted(draft.id)} cannot be a ticket's id: ${unsafe}. Give the ticket a number.`);
    if (draft.title.length > LIMITS.titleChars) {
      throw refusal(
        draft,
        `the title is longer than ${LIMITS.titleChars} characters. Move the rest to the lines below it.`,
      );
    }
    const twin = seen.get(idKey(draft.id));
    if (twin)
      throw refusal(
        draft,
        `the id ${draft.id} is used twice; ${twin.file}:${twin.line} has it too. Renumber one of them.`,
      );
    seen.set(idKey(draft.id), draft);
  }
  const keyed = drafts.map((draft) => ({ draft, key: sortKey(draft.id) }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ draft }) => draft);
}

/** Each after the one before. A finished ticket holds nothing back, so the last unfinished one is named as well. */
function chain(drafts: Draft[], edges: Edges): void {
  let previous: Draft | undefined;
  let unfinished: Draft | undefined;
  for (const draft of drafts) {
    if (previous) edges.get(draft)?.set(previous, draft);
    if (draft.status === "wontfix") continue;
    previous = draft;
    if (draft.status === "done") continue;
    if (unfinished) edges.get(draft)?.set(unfinished, draft);
    unfinished = draft;
  }
}

function refuseCycle(tickets: PlannedTicket[], edges: Edges): void {
  const free = new Set(waves(tickets).flat());
  const stuck = (drafts: Iterable<Draft> = []) => [...drafts].find((draft) => !free.has(draft.id));
  const walked = new Set<Draft>();
  let draft = stuck(edges.keys());
  for (; draft && !walked.has(draft); draft = stuck(edges.get(draft)?.keys())) walked.add(draft);
  if (!draft) return;
  const cycle = [...walked].slice([...walked].indexOf(draft));
  const place = edges.get(draft)?.get(cycle[1] ?? draft) ?? draft;
  const ids = [...cycle, draft].map((each) => each.id);
  const shown = ids.length > 12 ? [...ids.slice(0, 6), "…", ...ids.slice(-3)] : ids;
  throw refusal(
    place,
    `these tickets wait for each other in a cycle, so none could start: ${shown.join(" → ")}. Remove one of those blockers.`,
  );
}
