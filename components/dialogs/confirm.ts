// Asks before something that is hard to take back.
import { wrap } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { attention, strong } from "../../src/terminal/style.ts";
import type { Desk } from "../desk.ts";
import { hint } from "../frame/hint.ts";
import { inner, panelRows } from "../frame/panel.tsx";

export function confirm(desk: Desk, title: string, detail: string, work: () => unknown): void {
  const run = () => {
    desk.dialog = undefined;
    return work();
  };
  desk.dialog = {
    hints: [hint(desk.keymap.main("confirm"), "yes"), hint("esc", "no")],
    rows(size) {
      const lines = wrap(oneLine(detail), inner(size).width).slice(0, inner(size).height);
      const height = lines.length + 2;
      return panelRows({ width: size.width, height, title: strong(oneLine(title)), border: attention, lines });
    },
    handle(input) {
      if (input.kind === "key" && desk.keymap.keysOf("confirm").includes(input.name)) return { run, commits: title };
      desk.dialog = undefined;
      return undefined;
    },
  };
}
