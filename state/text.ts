// Cutting, listing and matching text, for messages, packets and reports alike.

/** The first `chars` UTF-16 units, or one fewer where the cut would part a character. */
export const startOf = (text: string, chars: number) => text.slice(0, chars).replace(/[\ud800-\udbff]$/, "");

/** At most `chars` long, ending in an ellipsis where it was cut. For a width in terminal cells, use `clip`. */
export function shorten(text: string, chars: number): string {
  return text.length > chars ? `${startOf(text, chars - 1)}…` : text;
}

/** `a, b, c and 4 more`. */
export function listSome(items: readonly string[], most: number): string {
  return items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");
}

/** A Markdown code span that no backtick in `text` can end. */
export function codeSpan(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const ticks = "`".repeat(longest + 1);
  return longest > 0 ? `${ticks} ${text} ${ticks}` : `${ticks}${text}${ticks}`;
}

/** One pattern that matches where any of these does. Their own flags are dropped. */
export function anyOf(patterns: readonly RegExp[], flags = ""): RegExp {
  return new RegExp(patterns.map((pattern) => pattern.source).join("|"), flags);
}

/** A set, written as words with white space between them. */
export const wordSet = (text: string) => new Set(text.split(/\s+/));
