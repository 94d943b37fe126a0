// A small append-only file of JSON records that survives a torn last line.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { makeSubfolder } from "./subfolder.ts";

export function readRecords<Item>(path: string): Item[] {
  if (!existsSync(path)) return [];
  return readFileSync(path, "utf8")
    .split("\n")
    .flatMap((line) => {
      try {
        return [JSON.parse(line) as Item];
      } catch {
        return [];
      }
    });
}

/** Each record starts its own line, so a write that a crash cut short spoils only itself. */
export function appendRecords(path: string, records: readonly unknown[], options?: { flush?: boolean }): void {
  makeSubfolder(dirname(path));
  appendFileSync(path, records.map((record) => `\n${JSON.stringify(record)}`).join(""), { mode: 0o600, ...options });
}
