// Makes text from models, tools and files safe to print: nothing in it can drive the terminal.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: control characters are what this file removes
import { anyOf } from "../../state/text.ts";

const CSI = /(?:\x1b\[|\x9b)[0-?]{0,64}[ -/]{0,4}[@-~]/;
// Bounded and within a line, so that an unfinished sequence cannot swallow the text after it.
const STRING = /(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x90-\x9f\n]{0,4096}(?:\x07|\x1b\\|\x9c)/;
const SHORT = /\x1b(?:[()][0-9A-B]|[78=>cDEM])/;
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\ufff9-\ufffb]/g;
/** Those, and the characters that take no room. The two joiners are part of ordinary words and emoji. */
const HIDDEN = new RegExp(`${CONTROL.source}|(?![\\u200c\\u200d])\\p{Cf}`, "gu");
const UNSAFE = anyOf([CSI, STRING, SHORT, CONTROL], "g");

/** Drops escape sequences, control characters and bidi overrides. Keeps newlines and tabs; `\r` ends a line. */
export function sanitize(text: string): string {
  return text.replace(/\r\n?/g, "\n").replace(UNSAFE, "");
}

export function oneLine(text: string): string {
  return sanitize(text).replace(/\s+/g, " ").trim();
}

/** For what a person approves, a command or a diff: hides nothing, and spells each control character out. */
export function reveal(text: string): string {
  return text.replace(/\r(?=\n)/g, "").replace(HIDDEN, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return code < 32 ? `^${String.fromCharCode(code + 64)}` : `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}
