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
  const warnings = drafts.flatMap((draft) => draft.warnings);
  const edges: Edges = new Map(drafts.map((draft) => [draft, new Map()]));
  const reasons = new Map<Draft, string[]>();
  const declaring = new Set<Draft>();
  let count = 0;

  const rows = (o.index ?? []).filter((row) => row.declares);
  for (const source of [...drafts, ...rows]) {
    const draft = edges.has(source)
      ? source
      : source.numbered
        ? directory.find(source.id)
        : directory.titled(source.title);
    if (!draft)
      throw refusal(
        source,
        `the table lists ${quoted(source.numbered ? source.id : source.title)}, but there is no such ticket. Add it, or remove the row.`,
      );
    if (source.declares) declaring.add(draft);
    for (const mention of source.mentions) {
      const reading = readMention(directory, mention, draft);
      warnings.push(...reading.warnings);
      if (reading.explained && !mention.blocks) reasons.set(draft, [...(reasons.get(draft) ?? []), mention.text]);
      for (const other of reading.tickets) {
        // One subtask waiting for another is the ticket's own affair.
        if (other === draft && (mention.loose || draft.parts.some((part) => mention.text.includes(part)))) continue;
        const [waiter, blocker] = mention.blocks ? [other, draft] : [draft, other];
        edges.get(waiter)?.set(blocker, mention);
        if (++count > LIMITS.dependencies) {
          throw refusal(
            mention,
            `the plan has more than ${LIMITS.dependencies} dependencies. Name only direct blockers.`,
          );
        }
      }
    }
  }

  if (drafts.length > 1 && (declaring.size === 0 || o.inOrder)) {
    chain(drafts, edges);
    const why = declaring.size === 0 ? "No ticket says what blocks it" : "This list is meant to be worked from the top";
    warnings.push(
      `${why}, so the tickets run one after another, in number order. Add "Blocked by" lines to run some together.`,
    );
  } else {
    const silent = drafts
      .slice(1)
      .filter((draft) => !declaring.has(draft) && edges.get(draft)?.size === 0 && draft.status === "open");
    if (silent[0]) {
      const ids =
        silent
          .slice(0, 10)
          .map((draft) => draft.id)
          .join(", ") + (silent.length > 10 ? "…" : "");
      warnings.push(
        at(silent[0], `no "Blocked by" field in ${ids}, so nothing holds ${silent.length > 1 ? "them" : "it"} back.`),
      );
    }
  }
  for (const draft of drafts) {
    for (const hint of draft.hints) {
      const other = directory.find(hint.text);
      if (other && other !== draft && !edges.get(draft)?.has(other)) {
        warnings.push(
          at(
            hint,
            `the text speaks of waiting for ${other.id}, which is not among the blockers of ${draft.id}. Add it to "Blocked by" if it is one.`,
          ),
        );
      }
    }
  }

  const position = new Map(drafts.map((draft, index) => [draft, index]));
  const tickets = drafts.map((draft): PlannedTicket => {
    const { id, ownership, verify, noTests, status, model, pipeline, file } = draft;
    const blockers = [...(edges.get(draft)?.keys() ?? [])].sort(
      (a, b) => (position.get(a) ?? 0) - (position.get(b) ?? 0),
    );
    const why = reasons.get(draft)?.join("; ").replace(/\s+/g, " ");
    const body = why ? `${draft.body}\n\nAbout its blockers: ${why}`.trimStart() : draft.body;
    const chosen = { ...(model && { model }), ...(pipeline && { pipeline }) };
    return {
      id,
      title: oneLine(draft.title) || id,
      blockers: blockers.map((blocker) => blocker.id),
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
  return { tickets, warnings, undeclared: drafts.filter((draft) => !declaring.has(draft)).map((draft) => draft.id) };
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
