// The tickets of a plan, by every name that they may be called.
import type { Draft } from "./draft.ts";
import { MARKDOWN } from "./file-names.ts";
import { nameKey, plain } from "./markdown.ts";
import { idKey, NUMBER, TICKET_WORD } from "./ticket-id.ts";
import { JOINER } from "./vocabulary.ts";

/** The tickets that the first `length` characters of a text may mean. */
export interface Found {
  tickets: Draft[];
  length: number;
}

export interface FoundId extends Found {
  written: string;
  /** `#3`, `T3`, `03`: it cannot be a quantity. */
  marked: boolean;
  /** `ADR-0003` is not ticket 3. */
  foreign: boolean;
}

const ID = new RegExp(
  String.raw`^(?:(${TICKET_WORD})[\s_-]*)?([#№]\s?)?(?:([a-z]{1,12})[-_]?)?(${NUMBER})(?![a-z\d])`,
  "iu",
);
const TITLE_END = new RegExp(String.raw`${JOINER}|[(（:：—–]|\s-\s|\s(?=#\d|0\d)|$`, "giu");

function add(index: Map<string, Draft[]>, key: string, draft: Draft): void {
  const known = index.get(key);
  if (!known) index.set(key, [draft]);
  else if (known.at(-1) !== draft) known.push(draft);
}

export class Directory {
  readonly byId: Map<string, Draft>;
  private readonly positions: Map<Draft, number>;
  private readonly keys = new Map<string, Draft[]>();
  private readonly files = new Map<string, Draft[]>();
  private readonly titles = new Map<string, Draft[]>();
  private readonly prefixes = new Set(["t"]);
  private longestTitle = 0;

  constructor(readonly drafts: readonly Draft[]) {
    this.byId = new Map(drafts.map((draft) => [draft.id, draft]));
    this.positions = new Map(drafts.map((draft, index) => [draft, index]));
    for (const draft of drafts) {
      if (draft.prefix) this.prefixes.add(draft.prefix.toLowerCase());
      this.addTitle(draft.title, draft);
      for (const name of [draft.id, ...draft.aliases]) {
        if (!MARKDOWN.test(name)) add(this.keys, idKey(name), draft);
        else {
          add(this.files, name.toLowerCase(), draft);
          for (const title of [name, name.replace(MARKDOWN, "")]) this.addTitle(title, draft);
        }
      }
    }
    // `1` finds `T001`, and `2.1` the ticket with that subtask, unless some ticket has that id itself.
    const own = new Set(this.keys.keys());
    for (const draft of drafts) {
      for (const key of [idKey(draft.id).replace(/^[a-z]+(?=\d)/, ""), ...draft.parts.map(idKey)]) {
        if (!own.has(key)) add(this.keys, key, draft);
      }
    }
  }

  private addTitle(title: string, draft: Draft): void {
    if (/\p{L}/u.test(title)) add(this.titles, nameKey(title), draft);
    this.longestTitle = Math.max(this.longestTitle, title.length);
  }

  position(draft: Draft): number {
    return this.positions.get(draft) ?? 0;
  }

  inFile(name: string): Draft[] {
    return this.files.get(name.toLowerCase()) ?? [];
  }

  /** The ticket that the id at the start of a text names, if it names just one. */
  find(text: string): Draft | undefined {
    const [ticket, another] = this.idAt(plain(text))?.tickets ?? [];
    return another ? undefined : ticket;
  }

  titled(title: string): Draft | undefined {
    const [ticket, another] = this.titles.get(nameKey(title)) ?? [];
    return another ? undefined : ticket;
  }

  idAt(text: string): FoundId | undefined {
    const [written, word, hash, prefix = "", number = ""] = ID.exec(text) ?? [];
    if (written === undefined) return undefined;
    const foreign = prefix !== "" && !this.prefixes.has(prefix.toLowerCase());
    const tickets = this.keys.get(idKey(prefix + number)) ?? (foreign ? undefined : this.keys.get(idKey(number))) ?? [];
    const marked = Boolean(word || hash || prefix) || /^0\d/.test(number);
    return { written, tickets, length: written.length, foreign, marked };
  }

  /** The longest title or file name that a text starts with, up to a comma, a bracket, a dash or its end. */
  titleAt(text: string): Found | undefined {
    if (!/^(?![\s,;，；、(（]).{0,12}\p{L}/su.test(text)) return undefined;
    const head = text.slice(0, this.longestTitle + 20);
    let found: Found | undefined;
    let [key, from] = ["", 0];
    for (const { index } of head.matchAll(TITLE_END)) {
      if (index === head.length && index < text.length) break;
      const more = nameKey(head.slice(from, index));
      [key, from] = [key + more, index];
      // Marks after its last word may join it to the next reference; only a closing bracket is its own.
      const tickets = more === "" ? undefined : this.titles.get(key);
      if (tickets) found = { tickets, length: head.slice(0, index).trimEnd().length };
    }
    return found;
  }
}
