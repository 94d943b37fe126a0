// How a tool call looks in a transcript: one line, and for an edit or a write its diff.

import { readFile, stat } from "node:fs/promises";
import { relative, resolve } from "node:path";
import { structuredPatch } from "diff";
import { shorten } from "../../state/text.ts";

const SUMMARY_CHARS = 200;
const DIFF_CHARS = 20_000;
const DIFFED_BYTES = 1024 * 1024;
/** Bounds the time that a diff can take from the room. */
const MOST_EDITS = 1000;

type Input = Record<string, unknown>;

export function withinWorktree(path: unknown, cwd: string): string {
  const inside = relative(cwd, resolve(cwd, String(path ?? ".")));
  return inside === ".." || inside.startsWith("../") ? String(path) : inside || ".";
}

export function summarise(tool: string, input: Input, cwd: string): string {
  return shorten(describe(tool, input, cwd).slice(0, 2000).replace(/\s+/g, " ").trim(), SUMMARY_CHARS);
}

function describe(tool: string, input: Input, cwd: string): string {
  const path = withinWorktree(input.path, cwd);
  switch (tool) {
    case "bash":
      return String(input.command ?? "").replace(`cd ${cwd} && `, "");
    case "read":
      return input.offset ? `${path}:${input.offset}` : path;
    case "edit":
    case "write":
    case "ls":
      return path;
    case "grep":
    case "find":
      return path === "." ? String(input.pattern) : `${input.pattern} in ${path}`;
    default:
      return Object.values(input).find((value) => typeof value === "string") ?? JSON.stringify(input);
  }
}

/** The text to diff: empty for a file that is not there, and nothing for one that is too large or no plain file. */
export async function diffable(path: string): Promise<string | undefined> {
  const found = await stat(path).catch(() => undefined);
  if (!found) return "";
  return found.isFile() && found.size <= DIFFED_BYTES ? readFile(path, "utf8").catch(() => undefined) : undefined;
}

/** Unified hunks, with no file header. */
export function diffOf(before: string, after: string): string | undefined {
  const hunks = before
    ? structuredPatch("", "", before, after, "", "", { maxEditLength: MOST_EDITS })?.hunks
    : whole(after);
  const text = hunks?.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  return text && shorten(text.join("\n"), DIFF_CHARS);
}

function whole(text: string) {
  const lines = text.replace(/\n$/, "").split("\n");
  return [{ oldStart: 0, oldLines: 0, newStart: 1, newLines: lines.length, lines: lines.map((line) => `+${line}`) }];
}
