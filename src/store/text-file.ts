// Reads a file that a person wrote.
import { readFileSync, statSync } from "node:fs";
import { Refusal } from "../../state/refusal.ts";

/** The file's text, with no byte order mark and with `\n` line ends. Refuses a file that is too large or not UTF-8. */
export function readText(path: string, limitBytes: number): string {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found?.isFile()) throw new Refusal(`${path}: there is no such file.`);
  const { size } = found;
  if (size > limitBytes) {
    const kb = (bytes: number) => `${Math.ceil(bytes / 1024).toLocaleString("en")} KB`;
    throw new Refusal(`${path}: is ${kb(size)}, and the limit is ${kb(limitBytes)}. Shorten or split it.`);
  }
  const bytes = readFileSync(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new Refusal(`${path}: is not UTF-8 text. Save it again as UTF-8.`);
  }
}
