// How one entry of a session looks, folded and open.
import { clip, expandTabs, spread, wrap } from "../../src/terminal/lines.ts";
import type { Block } from "../../src/terminal/pager.ts";
import { oneLine, reveal, sanitize } from "../../src/terminal/sanitize.ts";
import { accent, attention, bad, good, italic, muted, plain, strong } from "../../src/terminal/style.ts";
import { formatCount, formatDuration } from "../../state/amounts.ts";
import type { Entry } from "../../state/transcript.ts";
import { changeSize, diffStyle } from "./diff.ts";
import { verbatim } from "./part.ts";

export interface EntryBlock extends Block {
  /** The id of the entry that this block opens and folds. */
  folds?: string;
}

type Of<Kind> = Extract<Entry, { kind: Kind }>;

const TOOL_MARKS: Record<string, string> = { edit: "✎", write: "✎", bash: "$" };
const NOTICES = { info: muted, good, warn: attention, bad };
const NOTICE_MARKS = { info: "·", good: "✓", warn: "!", bad: "✗" };
const LIVE_LINES = 3;
const PREVIEW_CHARACTERS = 600;

const linesOf = (text: string) => expandTabs(sanitize(text)).trim().split("\n");
const preview = (text: string) => oneLine(text.slice(0, PREVIEW_CHARACTERS));

function paragraphs(text: string, mark: string, style = plain): Block[] {
  return linesOf(text).map((line, index) => ({
    text: line,
    rows: (width) => wrap(style(`${index === 0 ? mark : " "} ${line}`), width, 2),
  }));
}

function toolOutcome({ status, diff, ms }: Of<"tool">): string {
  if (status === "running") return accent("◐");
  const count = (sign: RegExp) => diff?.match(sign)?.length ?? 0;
  const size = changeSize({ added: count(/^\+(?!\+\+ )/gm), removed: count(/^-(?!-- )/gm) });
  const time = ms !== undefined && ms >= 1000 ? muted(formatDuration(ms)) : "";
  return [size, time, status === "ok" ? (size ? "" : good("✓")) : bad("✗")].filter(Boolean).join(" ");
}

function toolBlocks(entry: Of<"tool">, open: boolean): EntryBlock[] {
  const { id, tool, summary, text, diff = "", status } = entry;
  const name = muted(TOOL_MARKS[tool] ?? oneLine(tool));
  const head = (width: number) => spread(`${name} ${preview(summary)}`, toolOutcome(entry), width);
  if (open) {
    const whole = summary.length > 60 || summary.includes("\n") ? verbatim(reveal(summary), 2, () => accent) : [];
    const changes = diff ? verbatim(reveal(diff), 2, diffStyle) : [];
    const output = text.trim() ? verbatim(sanitize(text), 2, () => muted) : [];
    return [{ folds: id, text: summary, rows: (width) => [head(width)] }, ...whole, ...changes, ...output];
  }
  const rows = (width: number) => {
    const latest = status === "running" ? linesOf(text.slice(-2000)).filter(Boolean).slice(-LIVE_LINES) : [];
    return [head(width), ...latest.map((line) => clip(`  ${muted(line)}`, width))];
  };
  return [{ folds: id, text: `${summary}\n${diff}\n${text}`, rows }];
}

function foldedBlocks({ id, text }: Entry, name: string, open: boolean): EntryBlock[] {
  if (open) return [{ folds: id, text: name, rows: () => [muted(`▾ ${name}`)] }, ...paragraphs(text, " ", muted)];
  const gist = () => (name === "packet" ? formatCount(text.split("\n").length, "line") : italic(preview(text)));
  return [{ folds: id, text, rows: (width) => [clip(muted(`▸ ${name} ${gist()}`), width)] }];
}

/** A model's text is not made here: it streams, through a `MarkdownFlow`. */
export function entryBlocks(entry: Entry, open: boolean): EntryBlock[] {
  switch (entry.kind) {
    case "tool":
      return toolBlocks(entry, open);
    case "notice":
      return paragraphs(entry.text, NOTICE_MARKS[entry.tone], NOTICES[entry.tone]);
    case "told": {
      if (entry.by !== "person") return foldedBlocks(entry, entry.by === "packet" ? "packet" : "piroom says", open);
      const state = entry.pending ? attention("  … waits for the step to end") : muted("  ✓ delivered");
      return [...paragraphs(entry.text, "›", (line) => accent(strong(line))), { text: "", rows: () => [state] }];
    }
    default:
      return foldedBlocks(entry, "thinking", open);
  }
}

/** Marks where another role takes the word. */
export function roleBlock(node: string): EntryBlock {
  return { text: node, rows: (width) => [muted(`── ${oneLine(node)} ${"─".repeat(width)}`.slice(0, width))] };
}
