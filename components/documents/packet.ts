// A packet before it is sent: its size by section, and its text.
import { alignRight, exactly, expandTabs } from "../../src/terminal/lines.ts";
import { oneLine, reveal } from "../../src/terminal/sanitize.ts";
import { accent, attention, muted, strong } from "../../src/terminal/style.ts";
import { formatShare, formatTokens } from "../../state/amounts.ts";
import type { Packet } from "../../state/view.ts";
import { bar } from "../frame/charts.ts";
import { drawn, type Part, prose, section } from "./part.ts";

export function packetParts({ text, tokens, limit, sections }: Packet): Part[] {
  const most = Math.max(...sections.map((one) => one.tokens));
  const sizes = sections.map(({ name, tokens, cut }) =>
    drawn((width) => {
      const size = `${exactly(oneLine(name), 28)} ${alignRight(formatTokens(tokens), 6)}`;
      return [
        `${size} ${accent(bar(tokens / most, Math.max(1, Math.min(40, width - 41))))}${cut ? attention(" cut") : ""}`,
      ];
    }, name),
  );
  const note = muted(`about ${formatTokens(tokens)} of ${formatTokens(limit)} tokens, ${formatShare(tokens / limit)}`);
  const words = expandTabs(reveal(text))
    .trimEnd()
    .split("\n")
    .map((line) => prose(line.startsWith("#") ? strong(line) : line));
  return [...section("Size", sizes, { note }), ...section("Text", words, { note: muted("as the model gets it") })];
}
