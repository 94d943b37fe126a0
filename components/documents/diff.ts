// A patch as a document: a section for each file, and a part for each line, which knows its place.
import { chop, expandTabs, spaces } from "../../src/terminal/lines.ts";
import { reveal } from "../../src/terminal/sanitize.ts";
import { accent, bad, good, muted, plain, type Style } from "../../src/terminal/style.ts";
import type { FileChange } from "../../state/run.ts";
import { GAP, heading, type Part, type Place, prose } from "./part.ts";

export const diffStyle = (line: string): Style =>
  line.startsWith("+") ? good : line.startsWith("-") ? bad : line.startsWith("@@") ? muted : plain;

export const pathText = (path: string) => reveal(path).replaceAll("\n", "^J").replaceAll("\t", "^I");

export function changeSize({ added, removed }: { added: number; removed: number }): string {
  return [added > 0 && good(`+${added}`), removed > 0 && bad(`−${removed}`)].filter(Boolean).join(" ");
}

function changeNote(file: FileChange): string {
  const kind = { added: "new", deleted: "deleted", renamed: `was ${pathText(file.from ?? "")}`, modified: "" };
  const marks = [kind[file.status], file.binary && "binary", file.submodule && "submodule"].filter(Boolean);
  return [changeSize(file), muted(marks.join(", "))].filter(Boolean).join(" ");
}

const NUMBER_WIDTH = 5;

function codeLine(text: string, place: Place): Part {
  const rows = (width: number) => {
    const style = diffStyle(text);
    const number = muted((place.removed !== undefined ? "" : String(place.line)).padStart(NUMBER_WIDTH));
    return chop(style(expandTabs(reveal(text.slice(1)))), width - NUMBER_WIDTH - 3).map(
      (row, index) => `${index === 0 ? number : spaces(NUMBER_WIDTH)} ${style(text.charAt(0) || " ")} ${row}`,
    );
  };
  return { text, rows, place };
}

const HUNK = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)/s;
/** Header lines that say nothing which the file's heading does not. */
const REDUNDANT = /^(index |Index: |={10}|--- |\+\+\+ |rename |(dis)?similarity |(new|deleted) file mode 100644|$)/;

/** A name as git prints it in a header: quoted, with octal escapes, when it is unusual. */
function unquote(name: string): string {
  if (!name.startsWith('"')) return name.replace(/\t.*/, "");
  const named: Record<string, string> = { n: "\n", t: "\t", r: "\r", a: "\x07", b: "\b", f: "\f", v: "\v" };
  return name.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/g, (octals, letter?: string) => {
    if (letter) return named[letter] ?? letter;
    const bytes = octals.split("\\").slice(1);
    return new TextDecoder().decode(Uint8Array.from(bytes, (byte) => Number.parseInt(byte, 8)));
  });
}

/** The new name of the file whose header begins at `start`. */
function fileName(lines: string[], start: number): string {
  const first = lines[start] ?? "";
  // With no other line to name it, the file kept its name, and the first line gives it twice.
  let name = unquote(first.slice(Math.ceil(("diff --git ".length + first.length) / 2))).replace(/^b\//, "");
  for (let index = start; index < lines.length; index++) {
    const line = lines[index] ?? "";
    if (line.startsWith("@@") || (index > start && line.startsWith("diff --git "))) break;
    if (line.startsWith("rename to ")) return unquote(line.slice("rename to ".length));
    if (line.startsWith("+++ ") && line !== "+++ /dev/null") name = unquote(line.slice(4)).replace(/^b\//, "");
  }
  return name;
}

export function diffParts(patch: string, files: readonly FileChange[] = []): Part[] {
  const changes = new Map(files.map((file) => [file.path, file]));
  const lines = patch.split(/\r?\n/);
  const parts: Part[] = [];
  let file = "";
  let inHeader = false;
  let [oldLeft, newLeft, next] = [0, 0, 0];
  lines.forEach((line, index) => {
    if ((oldLeft > 0 || newLeft > 0) && !line.startsWith("\\")) {
      const removed = line.startsWith("-");
      parts.push(codeLine(line, { file, line: Math.max(1, next), removed: removed ? line.slice(1) : undefined }));
      if (!line.startsWith("+")) oldLeft--;
      if (!removed) [newLeft, next] = [newLeft - 1, next + 1];
      return;
    }
    const hunk = HUNK.exec(line);
    if (hunk) {
      [oldLeft, next, newLeft] = [Number(hunk[1] ?? 1), Number(hunk[2]), Number(hunk[3] ?? 1)];
      if (next > 1 && (hunk[4] || !inHeader))
        parts.push(prose(muted(`${spaces(NUMBER_WIDTH - 1)}…   ${expandTabs(reveal(hunk[4] ?? ""))}`)));
      inHeader = false;
    } else if (line.startsWith("diff --git ") || (line.startsWith("--- ") && !inHeader)) {
      file = fileName(lines, index);
      const change = changes.get(file);
      parts.push(GAP, { ...heading(pathText(file), { note: change && changeNote(change) }), place: { file } });
      inHeader = true;
    } else if (!REDUNDANT.test(line)) parts.push(prose(accent(spaces(NUMBER_WIDTH + 1) + expandTabs(reveal(line)))));
  });
  return parts;
}

export const placeKey = ({ file, line, removed }: Partial<Place>) => `${removed ?? ""}:${line}:${file}`;

/** `parts` with remarks put under the lines that they are about. */
export function annotate(parts: Part[], remarks: { at: Partial<Place>; part: Part }[]): Part[] {
  if (remarks.length === 0) return parts;
  const byPlace = new Map<string, Part[]>();
  for (const { at, part } of remarks) byPlace.set(placeKey(at), [...(byPlace.get(placeKey(at)) ?? []), part]);
  return parts.flatMap((part) => {
    const { place } = part;
    const found = place && byPlace.get(placeKey(place));
    if (!found) return part;
    byPlace.delete(placeKey(place));
    return [part, ...found.map((remark) => ({ ...remark, place }))];
  });
}

export const placeName = ({ file, line }: Place) => (line ? `${file}:${line}` : file);

/** A comment as the writer gets it. A removed line has no number of its own, so it is quoted. */
export const commentText = ({ removed }: Place, text: string) =>
  removed === undefined ? text : `On the removed line "${removed.trim()}": ${text}`;
