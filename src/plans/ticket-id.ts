// Ticket ids: where they are written, when two spellings are one id, and which are safe in a branch name.

export const NUMBER = String.raw`\d+(?:\.\d+)*[a-z]?`;
/** Words that may stand before a number without being part of the id. */
export const TICKET_WORD = "tickets?|tasks?|issues?|story|slices?|step|任务|工单|задача|тикет";

export interface Named {
  id: string;
  /** A tracker's key, as `BACK` in `BACK-354`. It joins the id only where a plan has several. */
  prefix?: string;
}

const HEAD = new RegExp(
  String.raw`^[^\p{L}\p{N}]{0,6}(?:(?:${TICKET_WORD})[\s_-]*#?)?(?:([a-z]{1,12})([-_]?))?(${NUMBER})(?![a-z\d])(.*)$`,
  "isu",
);

/** How a folder names its tickets, which no single name shows. */
export interface Naming {
  /** Any word before the number is a prefix, as in `slice-1` and `slice-2`. */
  anyPrefix?: boolean;
  /** Ids have two numbers, as in `1-1-login` and `1-2-logout`. */
  twoNumbers?: boolean;
}

export function namingOf(names: readonly string[]): Naming {
  const ids = names.map((name) => leadingId(name, { anyPrefix: true }));
  const numbered = ids.flatMap((id) => id ?? []);
  const repeats = new Set(numbered.map(({ id }) => id)).size < numbered.length;
  return {
    anyPrefix: names.length > 1 && new Set(ids.map((id) => id?.prefix)).size === 1,
    twoNumbers: repeats && numbered.every(({ rest }) => SECOND_NUMBER.test(rest)),
  };
}

const SECOND_NUMBER = /^-\d+(?![a-z\d])/i;

/** The id at the start of a file name, a heading or a list item, and what follows it. */
export function leadingId(text: string, o: Naming = {}): (Named & { rest: string }) | undefined {
  const [, prefix, joint, first, after = ""] = HEAD.exec(text) ?? [];
  if (first === undefined || /^\d{4}-\d\d-\d\d/.test(text)) return undefined;
  const second = (o.twoNumbers && SECOND_NUMBER.exec(after)?.[0]) || "";
  const [number, rest] = [first + second, after.slice(second.length)];
  if (!prefix) return { id: number, rest };
  // `oauth2` and `add-2-factor` are words.
  if (!o.anyPrefix && prefix !== prefix.toUpperCase() && prefix !== "t") return undefined;
  return joint ? { id: number, prefix, rest } : { id: prefix + number, rest };
}

/** A heading's id and title. A bare number is an id only if marks or zeros set it apart: `3 columns` is a title. */
export function numberedTitle(text: string): (Named & { title: string }) | undefined {
  const found = leadingId(text.replace(/^\*\*(.+?)\*\*/, "$1"));
  if (!found) return undefined;
  const [marks = ""] = /^(?:[\s\]]*(?:[.:)：、．|·—–]+|-+(?=\s)|\])|\s+-)?\s*/.exec(found.rest) ?? [];
  const bare = /^\W*(?:[1-9]\d*[a-z]?|[A-SU-Z]+[1-9]\d*)$/i.test(text.slice(0, text.length - found.rest.length));
  if (marks.trim() === "" && (bare || (marks === "" && found.rest !== "")) && !text.startsWith("#")) return undefined;
  return { id: found.id, prefix: found.prefix, title: found.rest.slice(marks.length).trim() };
}

/** `01`, `1` and `0001` are one id; so are `T-1` and `t01`. */
export const idKey = (id: string) =>
  id
    .toLowerCase()
    .replace(/(?<=^[a-z]+)[-_](?=\d)/, "")
    .replace(/(?<!\d)0+(?=\d)/g, "");

/** The id of a ticket that has none but its place among the others. */
export const positionId = (index: number) => String(index + 1).padStart(2, "0");

/** Number order, without the start-up cost of a collator. */
export const sortKey = (id: string) => id.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(20, "0"));

/** Why an id cannot be part of a branch name and a path. */
export function unsafeId(id: string): string | undefined {
  if (/^(?:integration|planning|none)$/i.test(id)) return "piroom keeps that name for itself";
  if (Buffer.byteLength(id) > 80) return "it is too long";
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]*$/u.test(id) || /\.\.|\.$|\.lock$/.test(id)) {
    return "it becomes part of a branch name, so it may hold only letters, digits, and - _ . between them";
  }
  return undefined;
}

/** A name for a file or a feature, in the text's own script. */
export function slugOf(text: string, length = 40): string {
  const slug = text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, "-");
  return [...slug.replace(/^-/, "")].slice(0, length).join("").replace(/-$/, "");
}

/** A list item or a table's cell may be a whole paragraph; its title is then its bold lead, or its start. */
export function shortTitle(text: string): string {
  const said = text.replace(/^\W*title\W*:\W*/i, "");
  const title = (/^\*\*(.+?)[:：]?\*\*/.exec(said)?.[1] ?? said).replaceAll("**", "").trim();
  return title.length > 200 ? `${[...title.slice(0, 300)].slice(0, 120).join("")}…` : title;
}
