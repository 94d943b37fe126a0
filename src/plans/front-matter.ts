// Parts the YAML at the top of a Markdown file from the rest.

/** The YAML starts with blank lines in place of its opening marks, so that its line numbers are the file's. */
export function splitFrontMatter(text: string): { yaml?: string; markdown: string; firstLine: number } {
  const opening = /^\s*---[ \t]*\n/.exec(text)?.[0] ?? "";
  const closing = opening ? /^ {0,3}(?:---|\.\.\.)[ \t]*$\n?/m.exec(text.slice(opening.length)) : null;
  const yaml = text.slice(opening.length, opening.length + (closing?.index ?? 0));
  // Two rules around some Markdown are not front matter.
  const firstEntry = /^[ \t]*[^#\s].*/m.exec(yaml)?.[0] ?? "";
  if (!closing || !/^\s*[^\s*`>|-][^:：]*[:：]/.test(firstEntry)) return { markdown: text, firstLine: 1 };
  const end = opening.length + yaml.length + closing[0].length;
  return {
    yaml: opening.replace(/[^\n]/g, "") + yaml,
    markdown: text.slice(end),
    firstLine: text.slice(0, end).split("\n").length,
  };
}
