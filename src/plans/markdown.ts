// Markdown as numbered lines that know what they are, so that every complaint can name its line.
import { Lexer, type MarkedToken, type Token, Tokenizer } from "marked";
import { Refusal } from "../../state/refusal.ts";
import { sanitize } from "../terminal/sanitize.ts";
import { LIMITS } from "./limits.ts";

export interface Line {
  /** Its number in the file. */
  n: number;
  raw: string;
  /** What it says: no comments, indent, bullet, box or heading marks. Empty in a code fence. */
  text: string;
  /** How many list items it lies in. */
  level: number;
  /** It begins a paragraph, a heading or a list item. */
  opens: boolean;
  heading?: number;
  item?: { number?: string; ticked?: boolean };
  fence?: "edge" | "code" | "unclosed";
  /** The cells of a table's row; none in the rule under its header. */
  cells?: string[];
}

type Rule = "def" | "code" | "blockquote" | "list" | "table" | "lheading";

function lex(text: string, without: Rule[]): Token[] {
  const tokenizer = new Tokenizer();
  for (const rule of without) tokenizer[rule] = () => undefined;
  const lexer = new Lexer({ gfm: true, tokenizer });
  // In a list item marked looks for an underline from every line on, which takes quadratic time.
  const underlined = tokenizer.lheading.bind(tokenizer);
  tokenizer.lheading = (source) => (lexer.state.top ? underlined(source) : undefined);
  return lexer.blockTokens(text, []);
}

export const CODE_SPAN = /(?<!`)(`{1,9})(?!`)(.+?)(?<!`)\1(?!`)/g;
const CODE_OR_COMMENT = new RegExp(`${CODE_SPAN.source}|<!--[^]*?(?:-->|$)`, "g");

const filled = (text: string) => text.split("\n").filter((line) => line.trim() !== "").length;
const ITEM = /^\s*(?:[-*+]|(\d+)[.)])\s*(?:\[\s*([xX✓✔~/-]?)\s*\]\*?(?![([]))?\s*/;
/** What is meant as a list item, though Markdown wants a space or another bullet. */
const LOOSE_ITEM = /^\s*(?:-\[[ xX]?\]|[•·]\s)/;
const TOO_DEEP = /^(?:[ \t]*(?:[-*+]|\d+[.)])[ \t]){40}|^[ \t]{400,}[-*+\d]/;

/** Without what comes along with pasted text: terminal colours, and spaces that only look like spaces. */
export const cleaned = (text: string) => sanitize(text.replaceAll("\r", "")).replace(/[\u00a0\u202f\u3000]/g, " ");

/** `first` is the number of the text's first line in `file`. */
export function linesOf(text: string, file: string, first = 1): Line[] {
  const raws = cleaned(text).split("\n");
  if (raws.length > LIMITS.lines)
    throw new Refusal(`${file}: has ${raws.length} lines, and the limit is ${LIMITS.lines}. Split it.`);
  const lines = raws.map((raw, index): Line => {
    if (TOO_DEEP.test(raw)) throw new Refusal(`${file}:${first + index}: lists are nested too deeply. Flatten them.`);
    return { n: first + index, raw, text: "", level: 0, opens: false };
  });
  // marked gives no positions and is loose about blank lines, but keeps every other line: count those.
  const solid = lines.filter((line) => line.raw.trim() !== "");
  const walk = (tokens: Token[], start: number, level: number): void => {
    let at = start;
    for (const token of tokens as MarkedToken[]) {
      const own = solid.slice(at, at + filled(token.raw));
      if (token.type === "list") {
        let next = at;
        for (const item of token.items) {
          const [head, count] = [solid[next], filled(item.raw)];
          if (head) head.text = head.raw;
          walk(item.tokens, next + Math.max(0, count - filled(item.text)), level + 1);
          if (head) markItem(head, level + 1);
          next += count;
        }
      } else mark(token, own, level);
      at += own.length;
    }
  };
  // Chinese is often typed with no space after a heading's marks.
  const typed = raws.join("\n").replace(/^ {0,3}#{1,6}(?=[\u3040-\u9fff])/gm, "$& ");
  // Indented text is more often loose typing than code, and a quoted field is still a field.
  walk(lex(typed, ["def", "code", "blockquote"]), 0, 0);
  // A criterion may mean its no-break space, so the text itself stays as it was written.
  text.split("\n").forEach((raw, index) => {
    const line = lines[index];
    if (line) line.raw = raw;
  });
  return lines;
}

function markItem(line: Line, level: number): void {
  line.level = level;
  // To Markdown, `- [ ] 1. Title` is a list in a list, and the inner one has been here already.
  if (line.item) return;
  const [marks = "", number, box] = ITEM.exec(line.text.replace(/^\s*[•·]/, "-")) ?? [];
  line.text = line.text.slice(marks.length).trim();
  line.item = { number, ticked: box === undefined ? undefined : /[x✓✔]/i.test(box) };
  line.opens = true;
}

function mark(token: MarkedToken, own: Line[], level: number): void {
  const [head, last] = [own[0], own.at(-1)];
  if (!head || !last) return;
  head.opens = true;
  for (const line of own) line.level = level;
  if (token.type === "code") {
    const closed = last !== head && /^\s*(```|~~~)/.test(last.raw);
    for (const line of own) line.fence = closed ? "code" : "unclosed";
    if (closed) head.fence = last.fence = "edge";
    return;
  }
  const source = own.map((line) => line.raw).join("\n");
  if (token.type === "html" && /^\s*<!--/.test(source) && !source.includes("-->")) {
    for (const line of own) line.fence = "unclosed";
    return;
  }
  const visible = source.includes("-->") ? source.replace(CODE_OR_COMMENT, blankComment) : source;
  visible.split("\n").forEach((text, index) => {
    const line = own[index];
    if (!line) return;
    line.text = text.replace(/^[\s>]+/, "").trimEnd();
    if (LOOSE_ITEM.test(text)) markItem(line, Math.max(level, 1));
  });
  if (token.type === "hr") head.text = "";
  if (token.type === "table") {
    [token.header, undefined, ...token.rows].forEach((row, index) => {
      const line = own[index];
      if (line) line.cells = row?.map((cell) => cell.text) ?? [];
    });
  }
  if (token.type === "heading") {
    if (last !== head) last.text = "";
    // `Status: done` above a rule is a field above a rule, though Markdown makes a heading of it.
    if (last !== head && token.depth === 2 && (own.length > 2 || /[:：]/.test(head.text))) return;
    head.heading = token.depth;
    head.text = head.text.replace(/^#+\s*/, "").replace(/\s#+$/, "");
  }
}

const blankComment = (found: string) => (found.startsWith("`") ? found : found.replace(/[^\n]/g, ""));

export const sourceOf = (lines: readonly Line[]) => trimLines(lines.map((line) => line.raw).join("\n"));

/** Without blank lines at either end; the first line keeps its indent. */
export const trimLines = (text: string) => text.replace(/^\s*\n/, "").trimEnd();

/** The lines under the heading at `index`, up to the next heading of its rank or above. */
export function under(lines: readonly Line[], index: number): Line[] {
  const depth = lines[index]?.heading ?? 0;
  let end = index + 1;
  while (end < lines.length && (lines[end]?.heading ?? 7) > depth) end++;
  return lines.slice(index + 1, end);
}

export const startsTable = (lines: readonly Line[], index: number) => lines[index + 1]?.cells?.length === 0;

export interface Section {
  /** Empty for the text before the first heading. */
  title: string;
  depth: number;
  /** With its heading, and without its subsections. */
  text: string;
}

/** A document split at every heading. Lists and tables are not looked into, which makes it quick on a large spec. */
export function sectionsOf(text: string): Section[] {
  const sections: Section[] = [];
  let open = { title: "", depth: 0, start: 0 };
  let at = 0;
  const close = (end: number) => {
    const own = trimLines(text.slice(open.start, end));
    if (own) sections.push({ title: open.title, depth: open.depth, text: own });
  };
  for (const token of lex(text, ["def", "code", "blockquote", "list", "table", "lheading"]) as MarkedToken[]) {
    const start = Math.max(at, text.indexOf(token.raw.split("\n", 1)[0] ?? "", at));
    if (token.type === "heading") {
      close(start);
      open = { title: token.text, depth: token.depth, start };
    }
    at = text.startsWith(token.raw, start) ? start + token.raw.length : start;
  }
  close(text.length);
  return sections;
}

/** Text without emphasis and code marks. */
export const plain = (text: string) =>
  text.replace(/\*\*|`|~~|(?<![\p{L}\p{N}])[*_]+|[*_]+(?![\p{L}\p{N}])/gu, "").trim();

/** What two spellings of one name have in common. */
export const nameKey = (text: string) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, "");
