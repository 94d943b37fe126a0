// Writes text into git's own files so that it stays text.

/** A value, or a subsection's name, in a config file. */
export const configValue = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/** One path from the top folder, as a .gitignore line. */
export const ignoreLine = (path: string) => `/${path.replace(/[\\*?[\]!# ]/g, "\\$&")}`;
