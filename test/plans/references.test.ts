import { expect, test } from "vitest";
import { planOf } from "../support/plans.ts";

const TITLES = ["Money type", "Add search and filters", "Tax: rules, rates", "3 column layout", "优惠券与礼品卡"];

/** Tickets 01 to 05 and 07, with `text` as the rest of ticket 06. */
function withSixth(text) {
  const files = { "issues/06-last.md": `# 06 — Receipt\n\n${text}\n`, "issues/07-z.md": "# Export\nBlocked by: None" };
  TITLES.forEach((title, index) => {
    files[`issues/0${index + 1}-part.md`] = `# 0${index + 1} — ${title}\n\nBlocked by: None\n`;
  });
  return planOf(files);
}

test.each([
  ["01-05", "01 02 03 04 05"],
  ["01–03, 05", "01 02 03 05"],
  ["#1 through #3", "01 02 03"],
  ["02..04", "02 03 04"],
  ["02、03", "02 03"],
  ["０２，０３", "02 03"],
  ["1 2 3", "01 02 03"],
  ["01 and 02 & 05.", "01 02 05"],
  ["01和02", "01 02"],
  ["01 or 02", "01 02"],
  ["Tickets 1, 2", "01 02"],
  ["after T-01", "01"],
  ["[01, 02]", "01 02"],
  ["**01**, `02`, ~~03~~ ✅", "01 02 03"],
  ["All previous tickets", "01 02 03 04 05"],
  ["all other tickets", "01 02 03 04 05 07"],
  ["#0002 — a paraphrase of its title", "02"],
  ["01 — the money, roughly, 02 — search", "01 02"],
  ["01 Money type 02 Add search and filters", "01 02"],
  ["#21 01 Money type", "01"],
  ["#21 01 Money type, #22 02 Something like it", "01 02"],
  ["#21 Money type", "01"],
  ["03 (needs the grid; 2 screens share it)", "03"],
  ["03 (needs the grid;\n2 screens share it), 05", "03 05"],
  ["03 — needs the grid; 2 screens share it", "03"],
  ["03 — needs the grid, 1.5 days", "03"],
  ["01,\n02", "01 02"],
  ["01\n02", "01 02"],
  ["01\n- 02", "01 02"],
  ["01\nA shopper sees 2 totals.", "01"],
  ["01\n2 shoppers can share a cart.", "01"],
  ["\n- 01\n- 02\n  - 3 screens need it\n\nThe work.", "01 02"],
  ["\n\n1. Add search and filters\n2. 05", "02 05"],
  ["\n- [ ] #1\n- [x] #2", "01 02"],
  ["Add search and filters.", "02"],
  ["add search and\nfilters and Money type", "01 02"],
  ["Tax: rules, rates; Money type (for totals)", "01 03"],
  ['"Money type", "3 column layout"', "01 04"],
  ["3 column layout", "04"],
  ["04 - 3 column layout", "04"],
  ["优惠券与礼品卡", "05"],
  ["The search thing (#02)", "02"],
  [".scratch/cart/issues/02-part.md", "02"],
  ["issues\\02-part.md", "02"],
  ["02-part", "02"],
  ["[the search](./02-part.md), [#1](https://example.com/issues/1)", "01 02"],
  ["[[02-part]]", "02"],
  ["[[02-part|SHOP-9]]: search comes first", "02"],
  ["Task 1, which exports the type from `src/money.ts`:", "01"],
  ["01. 02 can run beside it.", "01"],
  ["01 — independent of 02 and 03; 05", "01 05"],
  ["01\n\n## Prerequisites\n\n- Node 20\n- 2 databases\n- #3", "01 03"],
  ["01\n**Blocking:** Yes", "01"],
  ["07", "07"],
  ["None — can run beside 1", ""],
  ["None (01 is nice to have)", ""],
  ["_(none)_", ""],
  ["N/A", ""],
  ["—", ""],
  ["无，可立即开始", ""],
  ["", ""],
  ["\n\nA shopper sees a receipt.\n\n- [ ] 2 totals show", ""],
])("blocked by %j means %j", async (written, ids) => {
  const plan = await withSixth(`**Blocked by:** ${written}`);
  expect(plan.tickets[5].blockers.join(" ")).toBe(ids);
});

test.each([
  "Blocked by: 01, 02",
  "**Blocked by**: 01, 02",
  "**Blocked by** 01, 02",
  "__blocked-by:__ 01, 02",
  "**Blocked by: 01, 02**",
  "_Depends on: 01, 02_",
  "BLOCKED BY :01 ,02",
  "Blocked by #1 and #2",
  "- **Dependencies:** 01, 02\n- **Size:** 3",
  "> Depends on: 01, 02",
  "    Blocked by: 01, 02",
  "Type: AFK | Blocked by: 01, 02 | Size: 3",
  "**Status:** open **Blocked by:** 01, 02",
  "Blocked by: 01, 02\n---",
  "Blocked by: 01\nBlocked by: 02",
  "🔒 **Blocked by:** 01, 02",
  "**依赖：** 01、02",
  "**Bloqueado por:** 01 y 02",
  "**Blocked\u00a0by:**\u00a001,\u00a002",
  "## Blocked by\n01\n02\n## Notes\n03",
  "## 依赖 (Blocked by)\n\n* 01\n* 02\n\nBoth must be merged first.",
  "## Blocked by: 01, 02",
  "## Blocked by\n\nThese must land first:\n\n- 01\n- 02",
  "## Blocked by\n\n### Hard\n- 01\n### Soft\n- 02",
  "## Dependencies\n\n- Depends on: 01, 02\n- Blocks: 07",
  "## Blocked by\n\n| Ticket | Why |\n|---|---|\n| 01 | money |\n| 02 | search |",
  "| Field | Value |\n|---|---|\n| **Blocked by** | 01, 02 |",
  "| Status | Blocked by |\n|---|---|\n| open | 01, 02 |",
  "<details>\nBlocked by: 01, 02\n</details>",
  "Blocked by: 01, 02 <!-- 03 -->\n\n```\nBlocked by: 04\n```\n\n<!--\nBlocked by: 05\n-->",
  "Blocked by: 01, 02\n\n- An example:\n\n  ~~~\n  Blocked by: 04\n  ~~~",
])("%j is a field", async (written) => {
  expect((await withSixth(written)).tickets[5].blockers).toEqual(["01", "02"]);
});

test.each([
  ["09", 'blocked by "09", but there is no such ticket (01 to 07 exist).'],
  ["01, the payment thing", '"the payment thing", but there is no such ticket'],
  ["01 — money, 09 — other", '"09", but there is no such ticket'],
  ["ADR-0003", '"ADR-0003", but there is no such ticket'],
  ["02-typo.md", '"02-typo.md", but there is no such ticket'],
  ["[02](../../other/issues/02-else.md)", "no such ticket"],
  ["TBD", "no such ticket"],
  ["?", "no such ticket"],
  ["None of the above, except 02", "no such ticket"],
  ["None, except 02", "says both none and some"],
  ["All previous tickets except 02", "no such ticket"],
  ["03 — Money type", "could be ticket 03 or 01"],
  ["#2 01 Money type", "could be ticket 02 or 01"],
  ["05-02", "runs backwards"],
  ["01-09", '"09", but there is no such ticket'],
  ["01 (why, 02", "never closed"],
  ["06", "in a cycle, so none could start: 06 → 06"],
])("blocked by %j is refused with its file and line", async (written, message) => {
  const reading = withSixth(`**Blocked by:** ${written}`);
  await expect(reading).rejects.toThrow(message);
  await expect(reading).rejects.toThrow(/^issues\/06-last\.md:3: /);
});

test("a title that two tickets have is refused", async () => {
  const files = { "1-a.md": "# Same", "2-b.md": "# Same", "3-c.md": "# C\nBlocked by: Same" };
  await expect(planOf(files)).rejects.toThrow('3-c.md:2: "Same" could be ticket 1 or 2');
});

test("a number that may be a ticket or a quantity is refused", async () => {
  const files = { "1-a.md": "# A", "2-b.md": "# B", "3-c.md": "# C\nBlocked by: 1 — the grid, 2 screens share it" };
  await expect(planOf(files)).rejects.toThrow("Put reasons in brackets");
});

test.each([
  "**Blocked by:** 01 — best after 02 lands",
  "Blocked by: 01\nStatus: blocked by 2",
  "**Blocked by:** 01\n\nThis also depends on #2, really.",
])("a ticket that is only spoken of, as in %j, is a warning", async (written) => {
  const plan = await withSixth(written);
  expect(plan.tickets[5].blockers).toEqual(["01"]);
  expect(plan.warnings).toEqual([expect.stringMatching(/^issues\/06-last\.md:\d: .*02/)]);
});

test("reasons stay in the ticket's text, and so does prose under the field", async () => {
  const plan = await withSixth("**Blocked by:** 03 (needs the grid)\nA shopper sees a receipt.");
  expect(plan.tickets[5].body).toBe("A shopper sees a receipt.\n\nAbout its blockers: 03 (needs the grid)");
  expect((await withSixth("Blocked by: None\nprint the receipt")).tickets[5].body).toBe("print the receipt");
});
