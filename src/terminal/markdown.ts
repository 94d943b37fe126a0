// Markdown as blocks for a pager. Text is cut into paragraphs as it arrives, so only the last is ever rendered again.
import { Markdown } from "@mariozechner/pi-tui/dist/components/markdown.js";
import { setCapabilities } from "@mariozechner/pi-tui/dist/terminal-image.js";
import { Lexer, type Token } from "marked";
import { chop, expandTabs, spaces, unstyled, wrap } from "./lines.ts";
import type { Block } from "./pager.ts";
import { sanitize } from "./sanitize.ts";
import { accent, italic, muted, plain, strong, struck, underlined } from "./style.ts";

/** The step of pi-tui's renderer before it wraps and pads. Those two cost ten times the rest, and indent no list. */
interface TokenRenderer {
  renderToken(token: Token, width: number, nextType: string | undefined): string[];
}

let renderer: TokenRenderer | undefined;

function createRenderer(): TokenRenderer {
  // A link's address is shown, not hidden behind its text.
  setCapabilities({ images: null, trueColor: false, hyperlinks: false });
  return new Markdown("", 0, 0, {
    heading: plain,
    link: underlined,
    linkUrl: muted,
    code: accent,
    codeBlock: accent,
    codeBlockBorder: muted,
    quote: plain,
    quoteBorder: muted,
    hr: muted,
    listBullet: muted,
    bold: strong,
    italic,
    strikethrough: struck,
    underline: underlined,
  }) as unknown as TokenRenderer;
}

const ITEM = /^ *(?:[-*+]|\d+[.)]) /;
const FENCE = /^\s*(`{3,}(?!.*`)|~{3,})/;
/** Parsing takes more than linear time on odd input, so a longer paragraph is shown as plain text. */
const PARAGRAPH_LIMIT = 8000;

function renderParagraph(source: string, width: number): string[] {
  const indent = Math.min(source.search(/[^ ]|$/), Math.floor(width / 2));
  const text = source.replace(new RegExp(`^ {0,${indent}}`, "gm"), "");
  renderer ??= createRenderer();
  const from = renderer;
  // The renderer would drop the boxes of a checklist.
  const tokens = text.length > PARAGRAPH_LIMIT ? [] : Lexer.lex(text.replace(/^( *[-*+] )\[(?=[ xX]\])/gm, "$1\\["));
  const lines = tokens.flatMap((token) => from.renderToken(token, width - indent, undefined));
  const rows = (lines.length > 0 ? lines : [text]).flatMap((line) => {
    const hang = ITEM.exec(unstyled(line.slice(0, 40)))?.[0].length ?? 0;
    return line.split("\n").flatMap((part, index) => wrap(spaces(index > 0 ? hang : 0) + part, width - indent, hang));
  });
  return indent > 0 ? rows.map((row) => spaces(indent) + row) : rows;
}

const BLANK: Block = { text: "", rows: () => [""] };

export class MarkdownFlow {
  private done: Block[] = [];
  private paragraph = "";
  private unfinishedLine = "";
  private fence: string | undefined;
  private gap = false;
  private started = false;

  add(text: string): this {
    const lines = (this.unfinishedLine + text).split("\n");
    this.unfinishedLine = lines.pop() ?? "";
    for (const line of lines) this.takeLine(line);
    return this;
  }

  /** The blocks as they would be if the text ended here. */
  blocks(): Block[] {
    const ended: MarkdownFlow = Object.assign(new MarkdownFlow(), this, { done: [] });
    if (this.unfinishedLine) ended.takeLine(this.unfinishedLine);
    ended.endParagraph();
    return this.done.concat(ended.done);
  }

  private takeLine(raw: string): void {
    for (const line of expandTabs(sanitize(raw.replace(/\r$/, ""))).split("\n")) this.take(line);
  }

  private take(line: string): void {
    const fence = FENCE.exec(line)?.[1];
    if (this.fence) {
      if (fence?.startsWith(this.fence) && line.trim() === fence) this.fence = undefined;
      else this.push({ text: line, rows: (width) => chop(line, width - 2).map((row) => `${muted("│")} ${row}`) });
      return;
    }
    const blank = line.trim() === "";
    const startsBlock = /^(?:[-*+]|\d+[.)]|#{1,6}) /.test(line);
    if (fence || blank || startsBlock || this.paragraph.length + line.length > PARAGRAPH_LIMIT) this.endParagraph();
    if (fence) this.fence = fence;
    else if (blank) this.gap = this.started;
    else this.paragraph += this.paragraph ? `\n${line}` : line;
  }

  private endParagraph(): void {
    const text = this.paragraph;
    if (text) this.push({ text, rows: (width) => renderParagraph(text, width) });
    this.paragraph = "";
  }

  private push(block: Block): void {
    if (this.gap) this.done.push(BLANK);
    this.done.push(block);
    this.gap = false;
    this.started = true;
  }
}

export const markdownBlocks = (text: string) => new MarkdownFlow().add(text).blocks();
