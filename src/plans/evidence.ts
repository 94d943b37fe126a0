// evidence.md: what research found, what it could not find, and what is still unknown.
import { type Line, linesOf, plain, startsTable, under } from "./markdown.ts";
import { NONE } from "./vocabulary.ts";

export const EVIDENCE_FILE = "evidence.md";

export interface EvidenceItem {
  /** `U1` for an unknown, `L1` for a failed look-up. */
  id?: string;
  /** Whole, with its id. */
  text: string;
  line: number;
}

const HEADINGS = {
  lookups:
    /^(?:failed|unsuccessful) (?:look[ -]?ups?|search)|^look[ -]?ups? that failed|(?:失败|失敗|未成功|未果)的?(?:查[找询詢阅证]|检索|搜索)|(?:查[找询詢阅证]|检索|搜索)(?:失败|失敗|未果)|未(?:找|查)到/i,
  facts: /^(?:key |known |established )?facts?\b|事实|事實/i,
  unknowns: /^(?:open |remaining )?unknowns?\b|未知|不确定|不確定/i,
  questions: /^(?:open |remaining )?questions?\b|问题|問題|提问/i,
};
export type EvidenceSection = keyof typeof HEADINGS;

/** A section that is absent is undefined; one that says "None" is empty. */
export type ParsedEvidence = Partial<Record<EvidenceSection, EvidenceItem[]>>;

const OWN_ID = /^[[(（【]?\s*([A-Z]{1,2}|未知项?|查找)[- ]?0*(\d+)(?![\da-z])/i;
const idOf = (letters: string, number: string) =>
  (letters.startsWith("未知") ? "U" : letters === "查找" ? "L" : letters.toUpperCase()) + number;

export function parseEvidence(text: string): ParsedEvidence {
  const lines = linesOf(text, EVIDENCE_FILE);
  const parsed: ParsedEvidence = {};
  let readTo = 0;
  lines.forEach((line, index) => {
    if (!line.heading || index < readTo) return;
    const title = plain(line.text).replace(/^[^\p{L}]+|^[一二三四五六]、/u, "");
    const section = (Object.keys(HEADINGS) as EvidenceSection[]).find((name) => HEADINGS[name].test(title));
    const body = under(lines, index);
    // A title such as `# 登录问题调研` stands above the sections, and is not one of them.
    if (!section || (line.heading === 1 && lines.filter((other) => other.heading === 1).length === 1)) return;
    parsed[section] = [...(parsed[section] ?? []), ...itemsOf(body)];
    readTo = index + 1 + body.length;
  });
  return parsed;
}

/** Each list item, table row, or paragraph or subheading that has an id, with all that hangs from it. */
function itemsOf(lines: Line[]): EvidenceItem[] {
  const items: EvidenceItem[] = [];
  const listed = lines.some((line) => line.item || line.cells);
  let open: { item: EvidenceItem; heading: boolean } | undefined;
  lines.forEach((line, index) => {
    const text = line.cells ? line.cells.join(" — ") : line.fence ? line.raw : line.text;
    if (text.trim() === "" || startsTable(lines, index)) return;
    const [, letters, number] = line.fence ? [] : (OWN_ID.exec(plain(text).normalize("NFKC")) ?? []);
    const id = letters && number ? idOf(letters, number) : undefined;
    const starts =
      line.level <= 1 &&
      (id || (!open?.heading && (line.cells || line.item || (!listed && line.opens && !line.heading && !line.fence))));
    if (starts) {
      open = { item: { id, text, line: line.n }, heading: line.heading !== undefined };
      items.push(open.item);
    } else if (line.heading) open = undefined;
    else if (open) open.item.text += `\n  ${text}`;
  });
  return items.filter(
    (item) =>
      !NONE.test(plain(item.text).replace(/^[(（]/, "")) &&
      !/^no (?:\S+ ){0,2}(?:unknowns|questions|look-?ups)\b/i.test(item.text),
  );
}

/** The unknowns and failed look-ups that a citation names, by id or by quoting one. */
export function cited(evidence: ParsedEvidence, citation: string): EvidenceItem[] {
  const items = [...(evidence.unknowns ?? []), ...(evidence.lookups ?? [])];
  const said = citation.normalize("NFKC");
  const ids = [...said.matchAll(/(?<![a-z\d])([A-Z]{1,2}|未知项?|查找)[- ]?0*(\d+)(?![\da-z])/gi)].map(
    ([, letters = "", number = ""]) => idOf(letters, number),
  );
  const words = (text: string) =>
    plain(text)
      .normalize("NFKC")
      .replace(OWN_ID, "")
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, "");
  const quote = words(said);
  // Long enough to be a quotation in Chinese or in English, and not a word that happens to occur.
  const telling = (text: string) => Buffer.byteLength(text) >= 18;
  return items.filter((item) => {
    const own = words(item.text);
    return (
      (item.id && ids.includes(item.id)) ||
      (telling(own) && quote.includes(own)) ||
      (telling(quote) && own.includes(quote))
    );
  });
}

export const cites = (evidence: ParsedEvidence, citation: string) => cited(evidence, citation).length > 0;

/** A label, a path, a file name, a link, a command in backticks or a commit. */
const SOURCE =
  /\b(?:sources?|from|see|per)\s*[:：]|来源|來源|出处|出處|依据|`[^`]+`|https?:\/\/|[\w.-]\/[\w.-]+[./]|\w\.[a-z]{2,5}\b|\b(?:README|Makefile|Dockerfile)\b|\b(?=[a-f]*\d)[\da-f]{7,40}\b/;

/** What keeps evidence from being well formed, in words that its writer can act on. */
export function evidenceFaults(evidence: ParsedEvidence): string[] {
  const { facts = [], lookups = [], unknowns = [], questions = [] } = evidence;
  const names = { facts: "Facts", lookups: "Failed look-ups", unknowns: "Unknowns", questions: "Questions" };
  const each = (items: EvidenceItem[], fault: string) => items.map((item) => `line ${item.line}: ${fault}`);
  const ids = [...unknowns, ...lookups].filter((item) => item.id);
  const first = new Map(ids.toReversed().map((item) => [item.id, item]));
  return [
    ...Object.entries(names).flatMap(([key, name]) =>
      key in evidence
        ? []
        : [`add the section "## ${name}"${key === "facts" ? "" : `; write "None" under it if there are none`}.`],
    ),
    ...(evidence.facts?.length === 0 ? [`"Facts" is empty. List what you found, each with its source.`] : []),
    ...each(
      facts.filter((fact) => !SOURCE.test(fact.text) && !/source\s*[:：]/i.test(plain(fact.text))),
      `this fact has no source. End it with "(source: path or URL)", or move it to Unknowns.`,
    ),
    ...each(
      unknowns.filter((item) => !item.id),
      `this unknown has no id. Start it with one, as in "- U1: …".`,
    ),
    ...each(
      ids.filter((item) => first.get(item.id) !== item),
      "this id is used twice. Give the item one of its own.",
    ),
    ...each(
      questions.filter((item) => !cites(evidence, item.text)),
      `this question cites no unknown or failed look-up. Add the id behind it, as in "(U1)", or remove it.`,
    ),
  ];
}
