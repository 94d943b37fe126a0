// What the value of each field means. A value that is plainly prose is left in the ticket's text.
import { at, type Draft, type Place, quoted, refusal } from "./draft.ts";
import { LIMITS } from "./limits.ts";
import { plain } from "./markdown.ts";
import { type FieldName, NONE, statusNamed } from "./vocabulary.ts";

export interface Entry extends Place {
  text: string;
  /** It may be prose that only happens to follow the field. */
  loose?: boolean;
  /** Written as code or data, so meant exactly. */
  exact?: boolean;
}

export interface Field extends Place {
  name: FieldName;
  entries: Entry[];
  /** Written where or how fields are, rather than as a word and a colon somewhere in the text. */
  prominent: boolean;
}

const CODE_SPAN = /(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)/g;
const REMARK = /\s[(（][^()（）]*[)）]|（[^（）]*）|\s[—–-]\s.*$/g;

const codeSpans = (text: string) => [...text.matchAll(CODE_SPAN)].map((span) => (span[2] ?? "").trim());

/** Sets the fields on the draft, and returns those that were fields indeed. */
export function applyFields<Found extends Field>(draft: Draft, fields: Found[]): Found[] {
  let hasStatus = false;
  return fields.filter((field) => {
    const long = field.entries.find((entry) => entry.text.length > LIMITS.fieldChars);
    if (long) throw refusal(long, `this field is longer than ${LIMITS.fieldChars} characters. Shorten it.`);
    const entries = field.entries.filter((entry) => !entry.loose && entry.text !== "");
    const first = entries[0]?.text ?? "";
    const warn = (message: string) => {
      if (field.prominent) draft.warnings.push(at(field, message));
      return false;
    };
    switch (field.name) {
      case "blockers":
      case "blocks":
        draft.declares = true;
        for (const entry of field.entries) draft.mentions.push({ ...entry, blocks: field.name === "blocks" });
        return true;
      case "owns": {
        const paths = entries.map(pathsOf);
        if (paths.includes(undefined)) return warn("this is read as prose, not as paths. Put each path in backticks.");
        draft.ownership = [...new Set([...draft.ownership, ...paths.flatMap((each) => each ?? [])])];
        return true;
      }
      case "verify": {
        const commands = entries.map((entry) => commandsOf(entry, field.prominent));
        if (commands.includes(undefined)) {
          return warn("this is read as prose, and will not be run. Put a command alone, in backticks.");
        }
        draft.verify.push(...commands.flatMap((each) => each ?? []));
        return true;
      }
      case "status": {
        const status = statusNamed(first);
        if (hasStatus)
          return status && status !== draft.status ? warn("a second status; the first one counts.") : false;
        if (!status) return first !== "" && warn(`the status ${quoted(first)} is not known, so the ticket is open.`);
        draft.status = status;
        hasStatus = true;
        return true;
      }
      case "tests":
        if (!field.prominent || !/^[\p{L}]/u.test(plain(first)) || !NONE.test(plain(first))) return false;
        draft.noTests = true;
        return true;
      case "model":
      case "pipeline": {
        if (!field.prominent || first === "") return false;
        const exact = entries[0]?.exact || /^`[^`]+`$/.test(first);
        const name = exact ? first.replace(/^`|`$/g, "") : plain(first.replace(REMARK, ""));
        if (/^(?:default|none)$/i.test(name) && !exact) return true;
        if (!exact && /\s/.test(name)) return false;
        if (field.name === "model" && !/^[^/\s]+\/\S/.test(name)) {
          return warn(`${quoted(name)} is not PROVIDER/ID, so it does not choose the model.`);
        }
        draft[field.name] = name;
        return true;
      }
      default:
        return false;
    }
  });
}

/** Undefined for prose. */
function pathsOf(entry: Entry): string[] | undefined {
  if (NONE.test(entry.text.replace(/^[(_*]+(?=\p{L})/u, ""))) return [];
  const spans: string[] = [];
  // Code spans are set aside, so that what they hold is neither split nor taken for a remark.
  const rest = entry.text.replace(CODE_SPAN, (_, __, code: string) => `\0${spans.push(code.trim()) - 1}\0`);
  const pieces = rest.replace(REMARK, "").match(/(?:\{[^{}]*\}|[^,;，；、\n])+/g) ?? [];
  const paths: string[] = [];
  for (const piece of pieces) {
    const words = piece
      .trim()
      .split(/\s+/)
      .filter((word) => !/^(?:and|&|和|)$/.test(word));
    const pathLike = (word: string) => /[/\\*\0]|\.\w/.test(word);
    if (piece.includes("\0")) {
      for (const word of words.filter(pathLike)) {
        const [, index] = word.split("\0");
        paths.push(index === undefined ? word : (spans[Number(index)] ?? ""));
      }
    } else if (words.length < 2 || words.every(pathLike)) paths.push(...words.map(unmarked));
    else if (
      entry.exact ||
      (words.length < 5 && /[/\\]/.test(piece) && /[*/]$|\.\w+$/.test(piece.trim()) && pathLike(words[0] ?? ""))
    ) {
      paths.push(piece.trim());
    } else return undefined;
  }
  return paths.map((path) => ownedPath(path, entry));
}

const unmarked = (word: string) =>
  word.replace(/\\(?=[*_])(?<=[/*]\\)/g, "").replace(/^["“']|["”']$|(?<=[\w*/])[.。]$/g, "");

export function ownedPath(written: string, place: Place): string {
  const path = written.replace(/\\(?![[\]()])/g, "/").replace(/^(?:\.\/)+(?=.)/, "");
  if (/^(?:\/|~\/|[a-z]:\/)|(?:^|\/)\.\.(?:\/|$)|\p{Cc}/iu.test(path) || path.trim() === "") {
    throw refusal(
      place,
      `owns ${quoted(written)}, which is no path in the repository. Write it from the root, as src/cart/**.`,
    );
  }
  return path;
}

/** Undefined for prose, which must never reach a shell. */
function commandsOf(entry: Entry, prominent: boolean): string[] | undefined {
  const { text } = entry;
  if (NONE.test(text)) return [];
  if (entry.exact) return [text];
  if (text.startsWith("`") || /^run:? `/i.test(text)) {
    const rest = text.replace(CODE_SPAN, "").replace(REMARK, "");
    return /^(?:[\s,;.，；。、&]|and|then|run:?)*$/i.test(rest) ? codeSpans(text) : undefined;
  }
  const prose = /^(?:that|the|an?|it|all|manual(?:ly)?|check|ensure|confirm|run|open|see|by)\s|`|\p{L}[.。]$/iu.test(
    text,
  );
  return prominent && !prose && /^(?:[a-z./(]|[A-Z_][A-Z\d_]*=)/.test(text) ? [text] : undefined;
}
