// The sequences that call a person back: title, bell and desktop notification. Being in-band, they pass through SSH.
import type { Environment } from "./abilities.ts";
import { oneLine } from "./sanitize.ts";

const brief = (text: string) => [...oneLine(text)].slice(0, 200).join("");

export const titleSequence = (title: string) => `\x1b]2;${brief(title)}\x07`;

export function alertSequence(message: string, env: Environment): string {
  const term = env.TERM ?? "";
  const text = brief(message);
  // Terminals that know two of these forms would notify twice, so only one is sent.
  let notice = `\x1b]9;piroom: ${text}\x07`;
  if (term.includes("kitty") || env.KITTY_WINDOW_ID) notice = `\x1b]99;;piroom: ${text}\x1b\\`;
  else if (/^(foot|rxvt)/.test(term) || env.VTE_VERSION) notice = `\x1b]777;notify;piroom;${text}\x07`;
  const inTmux = env.TMUX || term.startsWith("tmux");
  return `\x07${inTmux ? `\x1bPtmux;${notice.replaceAll("\x1b", "\x1b\x1b")}\x1b\\` : notice}`;
}
