// Text that tries to drive the terminal, and a check that none of it did.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: control characters are what this file looks for

/** A clipboard write, a title, a link, cursor moves, hidden and blinking text, C1 controls, `\r` and bidi overrides. */
export const ATTACK =
  "EVIL\x1b]52;c;cHduZWQ=\x07\x1b]2;pwned\x07\x1b]8;;https://example.com\x1b\\\x1b[9A\x1b[8m\x1b[5mx\x9b2K\x9d52;c;eA==\x9c\x1bc\r\b\u202e\u2066\x07 ";

/** All that the screen itself sends. */
const OWN = [
  /\x1b\[\?(?:1049|25|7|2004|2026|1000|1006)[hl]/,
  /\x1b\[(?:\d+;\d+H|\d+[GX]|2J|2[23];0t|[0-479]m|3[0-79]m)/,
  /\x1b\]2;(?=(?:\(\d+ needs? you\) )?piroom: |\x07)([^\x07]*)\x07/,
  /\x07\x1b\]9;(piroom: [^\x07]*)\x07/,
];
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069].{0,12}/gs;

export const controlsIn = (text: string) => text.match(CONTROLS) ?? [];

/** The control characters in the screen's output that are not its own, each with what follows it. */
export const unsafeIn = (bytes: string) =>
  controlsIn(bytes.replace(new RegExp(OWN.map(({ source }) => source).join("|"), "g"), "$1$2"));
