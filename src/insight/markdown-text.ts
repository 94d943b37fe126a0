// Puts text from models, tools and people into Markdown so that it stays text.
import { codeSpan } from "../../state/text.ts";
import { oneLine } from "../terminal/sanitize.ts";

/** Words with ordinary punctuation. A dot or a dash within a word could make a link: `www.a.com`, `GH-1`. */
const PLAIN = /^[\p{L}\p{N}](?:[\p{L}\p{N} ,;'"?!%()]|[.:](?= |$)|-(?!\d))*$/u;

/**
 * One line, to follow other text on its line. All but plain words go in a code span: escaping is not enough, since
 * GitHub finds mentions, issue references and addresses after it has read the escapes.
 */
export function inline(text: string): string {
  const line = oneLine(text);
  if (line === "" || (PLAIN.test(line) && !/\b[\da-f]{7,}\b/i.test(line))) return line;
  return codeSpan(line);
}

/** The first row is the header, and the first column the only one whose text comes from outside. */
export function table([header = [], ...rows]: string[][]): string {
  const line = (cells: string[]) => `| ${cells.join(" | ")} |`;
  // Parsers disagree on an escaped bar in a code span, so a look-alike takes its place.
  const body = rows.map(([name = "", ...figures]) => [inline(name.replaceAll("|", "¦")), ...figures]);
  return [header, header.map((_, column) => (column === 0 ? "---" : "--:")), ...body].map(line).join("\n");
}
