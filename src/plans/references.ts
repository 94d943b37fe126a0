// Reads which tickets a `Blocked by` entry names. What it cannot read for certain, it refuses.
import type { Directory, Found, FoundId } from "./directory.ts";
import { at, type Draft, type Mention, quoted, refusal } from "./draft.ts";
import { MARKDOWN } from "./file-names.ts";
import { plain } from "./markdown.ts";
import { JOINER, NONE } from "./vocabulary.ts";

const FILLER = new RegExp(
  String.raw`^(?:\s|${JOINER}|["“”'[\]✅✓✔]|(?:after|requires|needs|both|only|depends on|blocked by)\s)+`,
  "iu",
);
const JOINS = new RegExp(JOINER, "iu");
const REMARK_END = new RegExp(`(?!^[a-zи])(?:${JOINER})|[(（]|$`, "iu");
/** Nothing runs on from the reference before this. */
const ENDS = new RegExp(String.raw`^[ \t"”'\]]*(?:$|[(（]|${JOINER})`, "iu");
const CLAUSE = /^(?:which|whose|where|because|since|as|for|so|once|to)\s|^因为/;
const DASH = /^[ \t]*(?:[—–:：.-]+[ \t]*)?/;
const RANGE = /^\s*(?:[-–—~～]|\.{2,3}|…|to\b|through\b|thru\b|至|到)\s*/i;
const PATH = /^(?:[^\s,;()]{0,300}[/\\])?([^\s,;()/\\]{1,255}\.(?:md|markdown))(?:#\S*)?/i;
const ALL =
  /^(?:(?:all|every(?:thing)?)(?: of)?(?: the)? (previous|prior|preceding|earlier|above|other)s?(?: (?:tickets?|tasks?|issues?|slices?|ones))?|(?:以上|之前|前面)的?(?:所有|全部)(?:任务|工单)?|所有(?:前置|之前的?|前面的?)(?:任务|工单)?|все предыдущие(?: [а-я]+)?)/i;

export interface Reading {
  tickets: Draft[];
  /** The entry gives reasons too. */
  explained: boolean;
  warnings: string[];
}

interface Context {
  directory: Directory;
  mention: Mention;
  self: Draft;
  /** In a reason, or in prose beside the field, only what is plainly a reference is one. */
  inRemark: boolean;
}

export function readMention(directory: Directory, mention: Mention, self: Draft): Reading {
  const listed = mention.text.split(",").map((id) => directory.byId.get(id.trim()));
  if (listed.every((draft) => draft !== undefined)) return { tickets: listed, explained: false, warnings: [] };

  const text = plain(withoutLinks(directory, mention.text)).replace(/[０-９＃]/g, (digit) => digit.normalize("NFKC"));
  const none = NONE.exec(text.replace(/^[(（[]/, ""))?.[0];
  // `None: a new option` may be a title.
  if (!/[\p{L}\p{N}?]/u.test(text) || (none && none.length >= (directory.titleAt(text)?.length ?? 0))) {
    if (/^[^—–(（]{0,40}\b(?:except|but|other than)\b.*\d/i.test(text)) {
      throw refusal(mention, `${quoted(text)} says both none and some. List the tickets alone, or write "None".`);
    }
    return { tickets: [], explained: !mention.loose && text.length > 60, warnings: [] };
  }
  const context = { directory, mention, self, inRemark: mention.loose === true };
  const { found, remarks, bracketed } = scan(
    mention.loose ? text : text.replace(/^[(（]([^()（）]*)[)）]$/, "$1"),
    context,
  );
  if (found.length === 0 && !mention.loose) throw unknown(context, text);

  const tickets = new Set(found.flatMap((each) => each.tickets));
  const spokenOf = [...remarks.join(" ").matchAll(/(?<![\w.-])(?:#\d|0\d|T\d)[\d.]*/g)].flatMap(
    ([id]) => directory.find(id) ?? [],
  );
  const warnings = [...new Set(spokenOf)]
    .filter((other) => other !== self && !tickets.has(other))
    .map(({ id }) => at(mention, `${id} is only mentioned in a remark, so it is no dependency. List it if it is one.`));
  return { tickets: [...tickets], explained: !mention.loose && (bracketed || remarks.length > 0), warnings };
}

/** Splits an entry into references, bracketed reasons, and remarks that run on from a reference. */
function scan(text: string, context: Context): { found: Found[]; remarks: string[]; bracketed: boolean } {
  const { directory, mention } = context;
  const result = { found: [] as Found[], remarks: [] as string[], bracketed: false };
  for (let rest = text; ; ) {
    const filler = directory.titleAt(rest) ? "" : (FILLER.exec(rest)?.[0] ?? "");
    rest = rest.slice(filler.length);
    if (rest === "") return result;
    if (/^[(（]/.test(rest)) {
      const length = bracketLength(rest);
      if (!length && !mention.loose)
        throw refusal(mention, `the bracket in ${quoted(rest)} is never closed. Close it.`);
      rest = rest.slice(length ?? rest.length);
      result.bracketed = true;
      continue;
    }
    const runsOn = result.found.length > 0 && !JOINS.test(filler);
    // In `01 — apart from 02 and 03`, 03 goes with 02.
    const inList =
      context.inRemark && !/[;；.。\n]/.test(filler) && /\s(?:#|T|0)\d+\s*$/.test(result.remarks.at(-1) ?? "");
    context.inRemark ||= runsOn || (result.found.length > 0 && (/[.。\n]/.test(filler) || CLAUSE.test(rest)));
    const found = inList || (runsOn && !directory.idAt(rest)) ? undefined : referenceAt(rest, context);
    const length = found?.length ?? 1 + rest.slice(1).search(REMARK_END);
    if (found) result.found.push(found);
    else if (context.inRemark) result.remarks.push(` ${rest.slice(0, length)}`);
    else throw unknown(context, rest.slice(0, length));
    context.inRemark = !found || mention.loose === true;
    rest = rest.slice(length);
  }
}

function referenceAt(text: string, context: Context): Found | undefined {
  const { directory, self, inRemark } = context;
  const word = /^[\p{L}\p{N}._-]{0,80}[\p{L}\p{N}]/u.exec(text)?.[0] ?? "";
  const exact = directory.byId.get(word);
  const title = directory.titleAt(text);
  if (title && !(exact && title.length <= word.length)) return one(context, title, text);
  if (exact && !inRemark && (ENDS.test(text.slice(word.length)) || /\d-\d/.test(word)))
    return { tickets: [exact], length: word.length };

  const [path, name = ""] = PATH.exec(text) ?? [];
  if (path) {
    const tickets = directory.inFile(name);
    return inRemark && tickets.length === 0 ? undefined : one(context, { tickets, length: path.length }, text);
  }
  const [all, which] = ALL.exec(text) ?? [];
  if (all && !/^[\s,(]*(?:except|but)/i.test(text.slice(all.length))) {
    const end = which?.toLowerCase() === "other" ? undefined : directory.position(self);
    return { tickets: directory.drafts.slice(0, end).filter((draft) => draft !== self), length: all.length };
  }
  const id = directory.idAt(text);
  if (id) return withTitle(text, id, context) ?? range(text, id, context) ?? byId(text, id, context);
  // `The money type (#01)`
  const [whole = "", inner = ""] = /^[^(（,;，；\n]{1,200}[(（]([^()（）]+)[)）]/.exec(text) ?? [];
  const named = directory.idAt(inner);
  return named?.length === inner.length && !inRemark
    ? { ...one(context, named, inner), length: whole.length }
    : undefined;
}

/** `01 — Money type`. Where no ticket is 21, `#21 Money type` starts with a tracker's number. */
function withTitle(text: string, id: FoundId, context: Context): Found | undefined {
  const dash = DASH.exec(text.slice(id.length))?.[0] ?? "";
  const title = context.directory.titleAt(text.slice(id.length + dash.length));
  if (!title) return undefined;
  const length = id.length + dash.length + title.length;
  if (id.tickets.length === 0) return id.written.includes("#") ? one(context, { ...title, length }, text) : undefined;
  const both = id.tickets.filter((ticket) => title.tickets.includes(ticket));
  if (both.length === 0 && dash.includes(".")) return undefined;
  return one(context, { tickets: both.length > 0 ? both : [...id.tickets, ...title.tickets], length }, text);
}

function range(text: string, first: FoundId, context: Context): Found | undefined {
  const { directory, mention } = context;
  const to = RANGE.exec(text.slice(first.length))?.[0];
  const last = to && directory.idAt(text.slice(first.length + to.length));
  if (!to || !last) return undefined;
  const length = first.length + to.length + last.length;
  const ends = ENDS.test(text.slice(length));
  // `04 - 3 columns` and `04-3-columns` are a ticket and its name.
  if (
    !ends &&
    ((!last.marked && /\s/.test(to)) || /^-\p{L}/u.test(text.slice(length)) || (context.inRemark && !first.marked))
  )
    return undefined;
  const [from = 0, end = 0] = [first, last].flatMap((id) =>
    one(context, id, id.written).tickets.map((ticket) => directory.position(ticket)),
  );
  if (from > end) throw refusal(mention, `the range ${quoted(text.slice(0, length))} runs backwards. Turn it round.`);
  return { tickets: directory.drafts.slice(from, end + 1), length };
}

function byId(text: string, id: FoundId, context: Context): Found | undefined {
  const { directory, mention, inRemark } = context;
  const after = text.slice(id.length);
  const next = /^[ \t]/.test(after) ? directory.idAt(after.trimStart()) : undefined;
  // `#21 01 Its title`: the first number is a tracker's.
  if (id.written.includes("#") && next?.tickets.length && !next.written.includes("#")) {
    const length = text.length - after.trimStart().length + next.length;
    one(context, { tickets: [...new Set([...id.tickets, ...next.tickets])], length }, text);
    return referenceAfter(text, length - next.length, context);
  }
  if (!inRemark) return one(context, id, text);
  // `2 screens share it` and `02 can run beside it` are sentences.
  const inSentence =
    !next && !ENDS.test(after) && DASH.exec(after)?.[0].trim() === "" && (!id.marked || /^ \p{Ll}/u.test(after));
  if (inSentence && !id.marked && directory.byId.has(id.written) && !mention.loose) {
    throw refusal(
      mention,
      `${quoted(text)} may name ticket ${id.written} or be part of a reason. Put reasons in brackets.`,
    );
  }
  return inSentence || (id.tickets.length === 0 && (id.foreign || (mention.loose && !id.marked)))
    ? undefined
    : one(context, id, text);
}

function referenceAfter(text: string, skipped: number, context: Context): Found | undefined {
  const found = referenceAt(text.slice(skipped), { ...context, inRemark: false });
  return found && { ...found, length: skipped + found.length };
}

/** Refuses a reference that means no ticket, or several. */
function one(context: Context, found: Found, text: string): Found {
  const written = text.slice(0, found.length);
  if (found.tickets.length === 0) throw unknown(context, written);
  if (found.tickets.length === 1) return found;
  const ids = found.tickets
    .slice(0, 5)
    .map((ticket) => ticket.id)
    .join(" or ");
  throw refusal(context.mention, `${quoted(written)} could be ticket ${ids}. Write the id of the one you mean.`);
}

function unknown({ directory, mention }: Context, written: string): Error {
  const ids = directory.drafts.map((draft) => draft.id);
  const exist = ids.length > 2 ? `${ids[0]} to ${ids.at(-1)} exist` : `only ${ids.join(" and ")}`;
  const mend = /^\W*\d[\d.]*$/.test(written)
    ? ""
    : " Name a ticket by its id or whole title, put reasons in brackets, and list what is no ticket under another label.";
  const relation = mention.blocks ? "blocks" : "blocked by";
  return refusal(mention, `${relation} ${quoted(written)}, but there is no such ticket (${exist}).${mend}`);
}

/** A link to a Markdown file stands for that file; any other, for its text. */
function withoutLinks(directory: Directory, text: string): string {
  return text
    .replace(/\[\[([^[\]|]*)\|[^[\]]*\]\]/g, "$1")
    .replace(/\[([^[\]]*)\]\(<?((?:[^()<>]|\([^()]*\))*)>?\)/g, (_, label: string, target: string) => {
      const name = (target.split("#")[0]?.split("/").at(-1) ?? "").replaceAll("%20", " ");
      const [ticket, another] = directory.inFile(name);
      if (ticket && !another) return ticket.id;
      return MARKDOWN.test(name) && !target.includes("#") && !/%[\dA-F]{2}/.test(name) ? name : label;
    });
}

function bracketLength(text: string): number | undefined {
  let depth = 0;
  for (const mark of text.matchAll(/[()（）]/g)) {
    depth += /[(（]/.test(mark[0]) ? 1 : -1;
    if (depth === 0) return mark.index + 1;
  }
  return undefined;
}
