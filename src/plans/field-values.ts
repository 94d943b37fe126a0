// What the value of each field means. A value that is plainly prose is left in the ticket's text.
import type { TicketStatus } from "../../state/run.ts";
import { at, type Draft, type Place, quoted, refusal } from "./draft.ts";
import { LIMITS } from "./limits.ts";
import { CODE_SPAN, plain } from "./markdown.ts";
import { type FieldName, NONE, RUNNER, statusNamed } from "./vocabulary.ts";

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
  /** `Dependencies` or `Prerequisites`, which beside a `Blocked by` are more likely to list libraries than tickets. */
  vague?: boolean;
}

interface Value {
  field: Field;
  /** Its entries that are surely its own, and the text of the first. */
  entries: Entry[];
  first: string;
  /** The statuses met so far. */
  said: { status?: TicketStatus; label?: TicketStatus };
  /** Gives false, so that a reader can return it. */
  warn(message: string): false;
}

const REMARK = /\s[(（][^()（）]*[)）]|（[^（）]*）|\s[—–-]\s.*$/g;

/** Each sets its field on the draft, and says whether it was a field indeed. */
const READERS: Record<FieldName, (draft: Draft, value: Value) => boolean> = {
  blockers: readEdges,
  blocks: readEdges,
  owns(draft, { entries, warn }) {
    const paths = entries.map(pathsOf);
    if (entries.length === 0) return false;
    if (paths.includes(undefined)) return warn("this is read as prose, not as paths. Put each path in backticks.");
    draft.ownership = [...new Set([...draft.ownership, ...paths.flatMap((each) => each ?? [])])];
    return true;
  },
  verify(draft, { field, entries, warn }) {
    const commands = entries.map((entry) => commandsOf(entry, field.prominent));
    if (entries.length === 0) return false;
    if (commands.includes(undefined))
      return warn("this is read as prose, and will not be run. Put a command alone, in backticks.");
    draft.verify = draft.verify.concat(commands.flatMap((each) => each ?? []));
    return true;
  },
  status(_, { first, said, warn }) {
    const status = statusNamed(first);
    if (said.status)
      return status !== undefined && status !== said.status && warn("a second status; the first one counts.");
    if (!status) return first !== "" && warn(`the status ${quoted(first)} is not known, so the ticket is open.`);
    said.status = status;
    return true;
  },
  // Trackers keep `wontfix` and its like as labels.
  labels(_, { field, entries, said }) {
    const labels = entries.flatMap((entry) => plain(entry.text).split(/[\s,;，、]+/));
    const held = labels.find((label) => field.prominent && /^(?:wontfix|ready-for-human|needs-info)$/i.test(label));
    said.label ??= held ? statusNamed(held) : undefined;
    return held !== undefined;
  },
  tests(draft, { field, first }) {
    const none = field.prominent && /^\p{L}/u.test(plain(first)) && NONE.test(plain(first));
    draft.noTests ||= none;
    return none;
  },
  model(draft, value) {
    const name = nameOf(value);
    if (name === undefined || /\.(?:[jt]sx?|py|rb|go|rs|java|kt|cs|php|prisma)$/.test(name)) return false;
    if (/^(?:default|none)$/i.test(name)) return true;
    if (!/^[^/\s]+\/\S/.test(name))
      return value.warn(`${quoted(name)} is not PROVIDER/ID, so it does not choose the model.`);
    draft.model = name;
    return true;
  },
  pipeline(draft, value) {
    const name = nameOf(value);
    if (name !== undefined && !/^(?:default|none)$/i.test(value.first)) draft.pipeline = name;
    return name !== undefined;
  },
};

/** Sets the fields on the draft, and returns those that were fields indeed. */
export function applyFields<Found extends Field>(draft: Draft, fields: Found[]): Found[] {
  const said: Value["said"] = {};
  const plainlyBlocked = fields.some((field) => field.name === "blockers" && !field.vague);
  const applied = fields.filter((field) => {
    const long = field.entries.find((entry) => entry.text.length > LIMITS.fieldChars);
    if (long) throw refusal(long, `this field is longer than ${LIMITS.fieldChars} characters. Shorten it.`);
    if (field.vague && plainlyBlocked) {
      for (const entry of field.entries) draft.mentions.push({ ...entry, loose: true });
      return false;
    }
    const entries = field.entries.filter((entry) => !entry.loose && entry.text !== "");
    const warn = (message: string) => {
      if (field.prominent) draft.warnings.push(at(field, message));
      return false as const;
    };
    return READERS[field.name](draft, { field, entries, first: entries[0]?.text ?? "", said, warn });
  });
  draft.status = (said.status === "open" ? undefined : said.status) ?? said.label ?? "open";
  return applied;
}

function readEdges(draft: Draft, { field, entries, warn }: Value): true {
  draft.declares = true;
  for (const entry of field.entries) draft.mentions.push({ ...entry, blocks: field.name === "blocks" });
  const below = field.entries.filter((entry) => entry.loose);
  if (
    entries.length === 0 &&
    below.length > 0 &&
    !below.some((entry) => /^\W*T?\d/.test(entry.text) || NONE.test(plain(entry.text)))
  ) {
    warn(
      `this field has no value of its own, and the text below counts only where it names a ticket. Write ids, or "None".`,
    );
  }
  return true;
}

/** One word, or whatever is in backticks. */
function nameOf({ field, entries, first }: Value): string | undefined {
  if (!field.prominent || first === "") return undefined;
  if (entries[0]?.exact || /^`[^`]+`$/.test(first)) return first.replace(/^`|`$/g, "");
  return /^\S+$/.exec(plain(first.replace(REMARK, "")))?.[0];
}

/** Undefined for prose. */
function pathsOf(entry: Entry): string[] | undefined {
  if (NONE.test(entry.text.replace(/^[(_*]+(?=\p{L})/u, "")) && !/^\w+[/.]\S/.test(entry.text)) return [];
  const spans: string[] = [];
  // Code spans are set aside, so that what they hold is neither split nor taken for a remark.
  const rest = entry.text.replace(CODE_SPAN, (_, __, code: string) => `\0${spans.push(code.trim()) - 1}\0`);
  const paths: string[] = [];
  for (const piece of rest.replace(REMARK, "").match(/(?:\{[^{}]*\}|[^,;，；、\n])+/g) ?? []) {
    const words = piece.split(/\s+/).filter((word) => !/^(?:and|&|和|)$/.test(word));
    const looksWhole = (word: string) => /[/*]$|\.\w+\.?$/.test(word);
    if (piece.includes("\0")) {
      for (const word of words) {
        const [, index] = word.split("\0");
        if (index !== undefined) paths.push(spans[Number(index)] ?? "");
        else if (looksWhole(word) || /\w\/\w/.test(word)) paths.push(unmarked(word));
      }
    } else if (words.length < 2 || words.every(looksWhole) || words.every((word) => word.includes("/")))
      paths.push(...words.map(unmarked));
    else if (entry.exact || (words.length < 5 && words[0]?.includes("/") && looksWhole(piece.trim())))
      paths.push(unmarked(piece.trim()));
    else return undefined;
  }
  return paths.map((path) => ownedPath(path, entry));
}

/** Without Markdown's escapes, quotes and a full stop. */
const unmarked = (word: string) =>
  word.replace(/(?<=[/*])\\(?=[*_])/g, "").replace(/^["“']|["”']$|(?<=[\w*/])[.。]$/g, "");

export function ownedPath(written: string, place: Place): string {
  if (written.length > LIMITS.pathChars)
    throw refusal(place, `owns a path of more than ${LIMITS.pathChars} characters. Name a folder above it instead.`);
  const path = written.replace(/\\(?![[\]()])/g, "/").replace(/^(?:\.\/)+(?=.)/, "");
  if (/^(?:\/|~\/|[a-z]:\/)|(?:^|\/)\.\.(?:\/|$)|\p{Cc}/iu.test(path) || path.trim() === "") {
    const mend = "Write it from the repository's root, as src/cart/**.";
    throw refusal(place, `owns ${quoted(written)}, which is no path in the repository. ${mend}`);
  }
  return path;
}

/** Undefined for prose, which must never reach a shell. */
function commandsOf({ text, exact }: Entry, prominent: boolean): string[] | undefined {
  if (NONE.test(text)) return [];
  if (exact) {
    const lines = text
      .replace(/\\\n\s*/g, "")
      .split("\n")
      .map((line) => line.trim().replace(/^\$ /, ""));
    // One command, so that a `cd` holds for the lines after it and any failure counts.
    return [lines.filter((line) => /^[^#]/.test(line)).join(" && ")].filter(Boolean);
  }
  if (/^(?:run:? )?`/i.test(text)) {
    const rest = text.replace(CODE_SPAN, "").replace(REMARK, "");
    const spans = [...text.matchAll(CODE_SPAN)].map((span) => (span[2] ?? "").trim());
    return /^(?:[\s,;.，；。、&]|and|then|run:?)*$/i.test(rest) ? spans : undefined;
  }
  const sentence = /^[a-z]+(?: \p{L}+,?){2}/u.test(text) && !RUNNER.test(text);
  const prose =
    sentence ||
    /^(?:that|the|an?|it|all|manual(?:ly)?|check|ensure|confirm|run|open|see|by)(?:\s|$)|`|\p{L}[.。]$/iu.test(text);
  return prominent && !prose && /^(?:[a-z./(]|[A-Z_][A-Z\d_]*=)/.test(text) ? [text] : undefined;
}
