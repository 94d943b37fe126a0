// What a terminal can show, read from its environment, and the stand-ins for what it cannot.

export type Environment = Record<string, string | undefined>;

export interface Abilities {
  colour: boolean;
  unicode: boolean;
}

export function abilitiesOf(env: Environment): Abilities {
  const locale = env.LC_ALL || env.LC_CTYPE || env.LANG;
  const old = /^(vt\d|dumb)/.test(env.TERM ?? "");
  return {
    colour: !env.NO_COLOR && !old,
    // Containers and SSH sessions often set no locale at all, in front of a terminal that speaks UTF-8.
    unicode: !old && env.TERM !== "linux" && (!locale || /utf-?8/i.test(locale)),
  };
}

const STAND_INS: Record<string, string> = {
  "+": "┌┐└┘┤┬┴┼",
  "-": "─−–—▃",
  "|": "│├",
  ">": "▸›→▌",
  "<": "←",
  "^": "↑",
  v: "↓▾✓",
  x: "✗×",
  "!": "⚑",
  "*": "◆●•✎▆",
  o: "○",
  "~": "…◐",
  ".": "·░▂╭╮",
  ":": "▒",
  _: "▁",
  "=": "‖▄▅",
  "%": "▓▇",
  "#": "█▀",
  "'": "‘’╯",
  "`": "╰",
  '"': "“”",
};

/** One ASCII character for a cell. */
export function asciiFor(text: string): string {
  if (text.length === 1 && text < "\x7f") return text;
  const found = text && Object.keys(STAND_INS).find((standIn) => STAND_INS[standIn]?.includes(text));
  return found || (/^[ -~]/.exec(text.normalize("NFKD"))?.[0] ?? "?");
}
