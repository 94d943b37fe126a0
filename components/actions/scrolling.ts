// Moving through a document, and searching it.
import type { Block, Pager } from "../../src/terminal/pager.ts";
import type { Desk, Offers } from "../desk.ts";
import { ask } from "../dialogs/prompt.ts";

/** `found` is called when a search has moved the cursor. */
export function scrollOffers<B extends Block>(desk: Desk, pager: Pager<B>, found?: () => void): Offers {
  const find = (direction: number, here = false) => {
    if (pager.find(direction, here)) found?.();
    else desk.tell("info", `"${pager.needle}" is not here.`);
  };
  const submit = (text: string) => {
    pager.needle = text.toLowerCase();
    // From the end of a live session, the latest match is the one that is wanted.
    if (text) find(pager.following ? -1 : 1, true);
  };
  const endSearch = () => {
    pager.needle = "";
  };
  return {
    down: { run: () => pager.move(1) },
    up: { run: () => pager.move(-1) },
    "page-down": { run: () => pager.page(1) },
    "page-up": { run: () => pager.page(-1) },
    top: { run: () => pager.goTo(0) },
    bottom: { label: pager.mode.live ? "follow" : "end", run: () => pager.toEnd() },
    search: { run: () => ask(desk, { title: "Search", verb: "find", optional: true, submit }) },
    ...(pager.needle && {
      "next-match": { run: () => find(1) },
      "previous-match": { run: () => find(-1) },
      back: { label: "end search", run: endSearch },
    }),
  };
}
