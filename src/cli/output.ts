// Prints. Text from models, tools and files passes through here, and cannot drive the terminal.
import type { Schedule } from "../../state/view.ts";
import { sanitize } from "../terminal/sanitize.ts";

export function print(text: string): void {
  process.stdout.write(`${sanitize(text)}\n`);
}

export function printError(text: string): void {
  process.stderr.write(`${sanitize(text)}\n`);
}

/** JSON escapes the C0 controls itself. These are the others that a terminal acts on. */
const UNESCAPED = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

export function safeJson(json: string): string {
  return json.replace(UNESCAPED, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${safeJson(JSON.stringify(value))}\n`);
}

/** Options that every command gets. */
export interface Common {
  /** Absolute. */
  dir: string;
  json?: boolean;
}

export function show<Value>({ json }: Common, value: Value, asText: (value: Value) => string): void {
  if (json) printJson(value);
  else print(asText(value));
}

/** Lines of cells, with every column but the last padded to one width. */
export function columns(rows: readonly (readonly string[])[], indent = ""): string {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, cell.length);
  }
  const line = (row: readonly string[]) => row.map((cell, index) => cell.padEnd(widths[index] ?? 0)).join("  ");
  return rows.map((row) => `${indent}${line(row)}`.trimEnd()).join("\n");
}

export function orderText({ waves, criticalPath }: Pick<Schedule, "waves" | "criticalPath">): string {
  const order = waves.map((wave) => wave.join(" ")).join(" → ");
  return `Order, by blockers: ${order}\nCritical path: ${criticalPath.join(" → ")}`;
}
