// Reads which tickets a `Blocked by` entry names. What it cannot read for certain, it refuses.
import { at, type Draft, type Mention, quoted, refusal } from "./draft.ts";
import { nameKey, plain } from "./markdown.ts";
import { idKey, NUMBER, TICKET_WORD } from "./ticket-id.ts";
import { NONE } from "./vocabulary.ts";

const JOINER = String.raw`[,;，；、&+/|→\n]|[.。](?=\s|$)|。|(?<![\p{L}\p{N}])(?:and|then|plus|also|и|und|et|y)(?![\p{L}\p{N}])|以及|[和与及]`;
const SKIPPED = new RegExp(
  String.raw`^(?:\s|${JOINER}|["“”'[\]✅✓✔]|(?:after|requires|needs|both|only|depends on|blocked by)\s)+`,
  "iu",
);
const NEXT_JOINER = new RegExp(JOINER, "iu");
const ENDS = new RegExp(String.raw`^[ \t"”'\]]*(?:$|[(（]|${JOINER})`, "iu");
const DASH = /^[ \t]*(?:[—–:：.-]+[ \t]*)?/;
const ID = new RegExp(
  String.raw`^(?:(${TICKET_WORD})[\s_-]*)?([#№]\s?)?(?:([a-z]{1,12})[-_]?)?(${NUMBER})(?![a-z\d])`,
  "iu",
);
const RANGE = /^\s*(?:[-–—~～]|\.{2,3}|…|to\b|through\b|thru\b|至|到)\s*/i;
const ALL =
  /^(?:(?:all|every(?:thing)?)(?: of)?(?: the)? (previous|prior|preceding|earlier|above|other)s?(?: (?:tickets?|tasks?|issues?|slices?|ones))?|(?:以上|之前|前面)的?(?:所有|全部)(?:任务|工单)?|所有(?:前置|之前的?|前面的?)(?:任务|工单)?|все предыдущие(?: \p{L}+)?)/iu;

interface Found {
  tickets: Draft[];
  length: number;
}

interface WrittenId extends Found {
  written: string;
  /** `#3`, `T3`, `03`: it cannot be a quantity. */
  marked: boolean;
}

export interface Reading {
  tickets: Draft[];
  /** The entry gives reasons too. */
  explained: boolean;
  warnings: string[];
}

/** The tickets of a plan, by every name that they may be called. */
export class Directory {
  private readonly ids = new Map<string, Draft>();
  private readonly keys = new Map<string, Draft[]>();
  private readonly files = new Map<string, Draft[]>();
  private readonly titles = new Map<string, Draft[]>();
  private readonly positions: Map<Draft, number>;
  private readonly prefixes = new Set(["t"]);
  private longestTitle = 0;

  constructor(private readonly drafts: readonly Draft[]) {
    this.positions = new Map(drafts.map((draft, index) => [draft, index]));
    const add = (index: Map<string, Draft[]>, key: string, draft: Draft) => {
      const known = index.get(key);
      if (!known) index.set(key, [draft]);
      else if (known.at(-1) !== draft) known.push(draft);
    };
    for (const draft of drafts) {
      this.ids.set(draft.id, draft);
      if (draft.prefix) this.prefixes.add(draft.prefix.toLowerCase());
      for (const name of [draft.id, ...draft.parts, ...draft.aliases]) {
        if (/\.(?:md|markdown)$/i.test(name)) {
          add(this.files, name.toLowerCase(), draft);
          add(this.titles, nameKey(name), draft);
          if (/\p{L}.*\./u.test(name)) add(this.titles, nameKey(name.replace(/\.\w+$/, "")), draft);
        } else add(this.keys, idKey(name), draft);
        this.longestTitle = Math.max(this.longestTitle, name.length);
      }
      if (/\p{L}/u.test(draft.title)) add(this.titles, nameKey(draft.title), draft);
      this.longestTitle = Math.max(this.longestTitle, draft.title.length);
    }
    // `1` finds `T001`, unless some ticket is 1 itself.
    const own = new Set(this.keys.keys());
    for (const draft of drafts) {
      const number = /^[a-z]+(\d.*)$/.exec(idKey(draft.id))?.[1];
      if (number && !own.has(number)) add(this.keys, number, draft);
    }
  }

  /** The ticket that an id alone names, if it names just one. */
  find(text: string): Draft | undefined {
    const tickets = this.idAt(plain(text))?.tickets;
    return tickets?.length === 1 ? tickets[0] : undefined;
  }

  read(mention: Mention, self: Draft): Reading {
    const reading: Reading = { tickets: [], explained: false, warnings: [] };
    const listed = mention.text.split(",").map((id) => this.ids.get(id.trim()));
    if (listed.every((draft) => draft !== undefined)) return { ...reading, tickets: listed };

    let rest = plain(this.withoutLinks(mention.text));
    const none = NONE.exec(rest.replace(/^[(（[](?=\p{L})/u, ""));
    if (none && !this.titleAt(rest)) return this.none(mention, rest, reading);
    if (/^[(（][^()（）]*[)）]$/.test(rest) && !mention.loose) rest = rest.slice(1, -1);

    const remarks: string[] = [];
    let inRemark = mention.loose === true;
    for (;;) {
      const skipped = this.titleAt(rest) ? "" : (SKIPPED.exec(rest)?.[0] ?? "");
      rest = rest.slice(skipped.length);
      if (rest === "") break;
      if (/^[(（]/.test(rest)) {
        const length = bracketLength(rest);
        if (!length) throw refusal(mention, `the bracket in ${quoted(rest)} is never closed. Close it.`);
        rest = rest.slice(length);
        reading.explained ||= !mention.loose;
        continue;
      }
      const afterTicket = reading.tickets.length > 0;
      // Text that runs on from a reference, with no comma between, describes it.
      if (afterTicket && (!NEXT_JOINER.test(skipped) || /[.。\n]/.test(skipped))) inRemark = true;
      const adjoins = afterTicket && !NEXT_JOINER.test(skipped) && !this.idAt(rest);
      const found = adjoins ? undefined : this.referenceAt(rest, mention, self, inRemark);
      if (found) {
        for (const ticket of found.tickets) reading.tickets.push(ticket);
        rest = rest.slice(found.length);
        inRemark = false;
        continue;
      }
      const joiner = NEXT_JOINER.exec(rest.slice(1))?.index ?? rest.length;
      const length = 1 + Math.min(joiner, /[(（]/.exec(rest.slice(1))?.index ?? rest.length);
      if (!inRemark) throw this.unknown(mention, rest.slice(0, length));
      remarks.push(rest.slice(0, length));
      rest = rest.slice(length);
      reading.explained ||= !mention.loose;
    }
    if (
      reading.tickets.length === 0 &&
      !mention.loose &&
      /[\p{L}\p{N}?]/u.test(mention.text) &&
      !ALL.test(plain(mention.text))
    ) {
      throw this.unknown(mention, mention.text);
    }
    for (const [word] of remarks.join(" ").matchAll(/(?<![\w.-])(?:#\d|0\d|T\d)[\d.]*/g)) {
      const other = this.find(word);
      if (other && other !== self && !reading.tickets.includes(other)) {
        reading.warnings.push(
          at(mention, `${other.id} is only mentioned in a remark here, so it is no dependency. List it if it is one.`),
        );
      }
    }
    return reading;
  }

  private none(mention: Mention, text: string, reading: Reading): Reading {
    if (!/^[^—–(（]*\b(?:except|but|other than)\b.*\d/i.test(text)) return reading;
    throw refusal(mention, `${quoted(text)} says both none and some. List the tickets alone, or write "None".`);
  }

  private referenceAt(text: string, mention: Mention, self: Draft, inRemark: boolean): Found | undefined {
    const one = (found: Found, written = text.slice(0, found.length)): Found => {
      if (found.tickets.length === 0) throw this.unknown(mention, written);
      if (found.tickets.length === 1) return found;
      const ids = found.tickets.slice(0, 5).map((ticket) => ticket.id);
      throw refusal(
        mention,
        `${quoted(written)} could be ticket ${ids.join(" or ")}. Write the id of the one you mean.`,
      );
    };
    const word = /^[\p{L}\p{N}._-]*[\p{L}\p{N}]/u.exec(text)?.[0] ?? "";
    const exact = this.ids.get(word);
    const title = this.titleAt(text);
    if (title && !(exact && title.length <= word.length)) return one(title);
    if (exact && !inRemark && ENDS.test(text.slice(word.length))) return { tickets: [exact], length: word.length };

    const path = /^(?:[^\s,;()]*[/\\])?([^\s,;()/\\]+\.(?:md|markdown))(?:#\S*)?/i.exec(text);
    if (path) {
      const tickets = this.files.get(path[1]?.toLowerCase() ?? "") ?? [];
      return inRemark && tickets.length === 0 ? undefined : one({ tickets, length: path[0].length });
    }
    const all = ALL.exec(text);
    if (all && !/^\s*(?:except|but)/i.test(text.slice(all[0].length).replace(/^[\s,(]+/, ""))) {
      const others = all[1]?.toLowerCase() === "other";
      const tickets = others
        ? this.drafts.filter((draft) => draft !== self)
        : this.drafts.slice(0, this.positions.get(self));
      return { tickets, length: all[0].length };
    }
    const id = this.idAt(text);
    if (!id) {
      // `The money type (#01)`
      const [whole = "", inner = ""] = /^[^(（,;，；\n]+[(（]([^()（）]+)[)）]/.exec(text) ?? [];
      const named = this.idAt(inner);
      return named?.length === inner.length && !inRemark ? one({ ...named, length: whole.length }, inner) : undefined;
    }

    const after = text.slice(id.length);
    const dash = DASH.exec(after)?.[0] ?? "";
    const named = this.titleAt(after.slice(dash.length));
    if (named) {
      const length = id.length + dash.length + named.length;
      const same = id.tickets.filter((ticket) => named.tickets.includes(ticket));
      if (same.length > 0) return one({ tickets: same, length });
      if (id.tickets.length === 0 && id.written.includes("#")) return one({ ...named, length });
      if (id.tickets.length > 0 && !dash.includes("."))
        throw this.twoMeanings(mention, text.slice(0, length), id, named);
    }
    const to = RANGE.exec(after)?.[0];
    const end = to === undefined ? undefined : this.idAt(after.slice(to.length));
    if (
      to !== undefined &&
      end &&
      (end.marked || ENDS.test(after.slice(to.length + end.length)) || !/[\s]/.test(to)) &&
      !/^-\p{L}/u.test(after.slice(to.length + end.length))
    ) {
      const length = id.length + to.length + end.length;
      if (inRemark && !id.marked && !ENDS.test(text.slice(length))) return undefined;
      const [first = 0, last = 0] = [id, end].map((each) =>
        this.positions.get(one(each, each.written).tickets[0] as Draft),
      );
      if (first > last)
        throw refusal(mention, `the range ${quoted(text.slice(0, length))} runs backwards. Turn it round.`);
      return { tickets: this.drafts.slice(first, last + 1), length };
    }
    // `#21 01 Its title`: the first number is a tracker's.
    const second = id.written.includes("#") && dash.trim() === "" ? this.idAt(after.slice(dash.length)) : undefined;
    if (second && !second.written.includes("#") && second.tickets.length > 0) {
      if (id.tickets.length > 0 && id.tickets[0] !== second.tickets[0])
        throw this.twoMeanings(mention, text, id, second);
      return { tickets: [], length: id.length };
    }
    const runsOn = dash.trim() === "" && !ENDS.test(after) && !this.idAt(after.trimStart());
    if (inRemark && !id.marked && runsOn) {
      if (!this.ids.has(id.written) || mention.loose) return undefined;
      throw refusal(
        mention,
        `${quoted(text)} may name ticket ${id.written} or be part of a reason. Put reasons in brackets.`,
      );
    }
    if (inRemark && id.tickets.length === 0 && (id.foreign || (mention.loose && !id.marked))) return undefined;
    return one(id, id.written);
  }

  private idAt(text: string): (WrittenId & { foreign: boolean }) | undefined {
    const [written, word, hash, prefix = "", number = ""] = ID.exec(text) ?? [];
    if (written === undefined) return undefined;
    // `ADR-0003` is not ticket 3.
    const foreign = prefix !== "" && !this.prefixes.has(prefix.toLowerCase());
    const tickets = this.keys.get(idKey(prefix + number)) ?? (foreign ? undefined : this.keys.get(idKey(number))) ?? [];
    return {
      written,
      tickets,
      length: written.length,
      foreign,
      marked: !!(word || hash || prefix) || /^0\d/.test(number),
    };
  }

  /** The longest title or file name that the text starts with, up to a comma, a bracket, a dash or its end. */
  private titleAt(text: string): Found | undefined {
    if (!/^[\s\S]{0,12}\p{L}/u.test(text)) return undefined;
    const head = text.slice(0, this.longestTitle + 20);
    const cuts = [...head.matchAll(new RegExp(String.raw`${JOINER}|[(（:：—–]|\s-\s|$`, "giu"))].map(
      (cut) => cut.index,
    );
    for (const length of cuts.reverse()) {
      if (length === head.length && head.length < text.length) continue;
      const tickets = this.titles.get(nameKey(head.slice(0, length)));
      if (tickets && !/^[\s,;，；、(（]/.test(head)) {
        // Leave the marks after its last word, which may join it to the next reference.
        return { tickets, length: head.slice(0, length).replace(/[\s,;，；、]+$/, "").length };
      }
    }
    return undefined;
  }

  /** A link stands for the ticket that it leads to, or else for its text. */
  private withoutLinks(text: string): string {
    return text.replace(/\[([^[\]]*)\]\(<?((?:[^()<>]|\([^()]*\))*)>?\)/g, (_, label: string, target: string) => {
      const name = (target.split("#")[0]?.split("/").at(-1) ?? "").replaceAll("%20", " ").toLowerCase();
      const [ticket, another] = this.files.get(name) ?? [];
      return ticket && !another ? ticket.id : label;
    });
  }

  private twoMeanings(mention: Mention, text: string, first: Found, second: Found) {
    const [a, b] = [first, second].map((found) => found.tickets[0]?.id);
    return refusal(mention, `${quoted(text)} could be ticket ${a} or ${b}. Write the id of the one you mean.`);
  }

  private unknown(mention: Mention, written: string) {
    const ids = this.drafts.map((draft) => draft.id);
    const exist = ids.length > 2 ? `${ids[0]} to ${ids.at(-1)} exist` : `only ${ids.join(" and ")}`;
    const mend = /^\W*\d[\d.]*$/.test(written)
      ? ""
      : " Name a ticket by its id or whole title, and put reasons in brackets.";
    return refusal(
      mention,
      `${mention.blocks ? "blocks" : "blocked by"} ${quoted(written)}, but there is no such ticket (${exist}).${mend}`,
    );
  }
}

function bracketLength(text: string): number | undefined {
  let depth = 0;
  for (const mark of text.matchAll(/[()（）]/g)) {
    depth += /[(（]/.test(mark[0]) ? 1 : -1;
    if (depth === 0) return mark.index + 1;
  }
  return undefined;
}
