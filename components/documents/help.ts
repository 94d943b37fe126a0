// The key table as a document, with the reason beside each key that cannot be used now.
import { widthOf } from "../../src/terminal/cells.ts";
import { exactly } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent, muted } from "../../src/terminal/style.ts";
import { actionsOf, BINDINGS, GROUPS, type Keymap } from "../bindings.ts";
import type { Offers } from "../desk.ts";
import { MOODS } from "../tasks.ts";
import { type Part, prose, section } from "./part.ts";

const MEANINGS: Record<keyof typeof MOODS, string> = {
  asks: "needs you",
  blocked: "blocked",
  working: "at work",
  stopped: "paused or interrupted",
  ready: "in the frontier: may start now",
  waiting: "waits for other tickets, or for approval",
  done: "accepted and merged",
  dropped: "dropped",
};

export function helpParts(keymap: Keymap, offers: Offers): Part[] {
  const keysOf = (action: keyof typeof BINDINGS) => keymap.shown(action).join(" ") || keymap.main(action);
  // Most people know how to move, so those keys come last.
  const { Move, ...others } = GROUPS;
  const groups = Object.entries({ ...others, Move }).flatMap(([name, group]) => {
    const column = 2 + Math.max(8, ...actionsOf(group).map((action) => widthOf(keysOf(action))));
    const rows = actionsOf(group).map((action) => {
      const offer = offers[action];
      const why = typeof offer === "string" ? muted(`  ${oneLine(offer)}`) : "";
      return prose(exactly(accent(keysOf(action)), column) + BINDINGS[action].does + why, column);
    });
    return section(name, rows);
  });
  const marks = Object.entries(MOODS).map(([mood, { mark, style }]) =>
    prose(`${style(mark)}  ${MEANINGS[mood as keyof typeof MOODS]}`),
  );
  return [...groups, ...section("Marks", [...marks, prose(`${accent("◆")}  on the critical path`)])];
}
