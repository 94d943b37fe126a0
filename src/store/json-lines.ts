// A small append-only file of JSON records that survives a torn last line.

import { appendFileSync } from "node:fs";
import { dirname } from "node:path";
import { parseJson } from "../../state/json-shape.ts";
import { readIfThere } from "../workspace/small-files.ts";
import { makeSubfolder } from "./subfolder.ts";

export function readRecords<Item>(path: string): Item[] {
  return (readIfThere(path) ?? "").split("\n").flatMap((line) => (parseJson(line) as Item | undefined) ?? []);
}

/** Each record starts its own line, so a write that a crash cut short spoils only itself. */
export function appendRecords(path: string, records: readonly unknown[], options?: { flush?: boolean }): void {
  makeSubfolder(dirname(path));
  appendFileSync(path, records.map((record) => `\n${JSON.stringify(record)}`).join(""), { mode: 0o600, ...options });
}
