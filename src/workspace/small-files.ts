// The small files that record what git or piroom knows about a repository.

import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { codeOf } from "../../state/refusal.ts";

function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "EISDIR"].includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** Without its last line end. */
export function readIfThere(path: string): string | undefined {
  return unlessMissing(() => readFileSync(path, "utf8").replace(/\n$/, ""));
}

export function namesIn(dir: string): string[] {
  return unlessMissing(() => readdirSync(dir)) ?? [];
}

/** A killed process leaves the old text or the new, never a part. Does nothing when the file already says this. */
export function replaceFile(path: string, line: string): void {
  if (readIfThere(path) === line) return;
  writeFileSync(`${path}.new`, `${line}\n`);
  renameSync(`${path}.new`, path);
}

/** A name for `text` that is safe in a path and in a ref. */
export function fileNameFor(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

export function isExecutable(path: string): boolean {
  // A search of the PATH mostly misses, and an exception costs far more than the look.
  if (!existsSync(path)) return false;
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
