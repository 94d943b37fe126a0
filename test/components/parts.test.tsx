// Single components, on ink-testing-library.

import { render } from "ink-testing-library";
import { describe, expect, test } from "vitest";
import { Keymap } from "../../components/bindings.ts";
import { Transcript } from "../../components/documents/transcripts.ts";
import { Header } from "../../components/frame/header.tsx";
import { ModelQueue } from "../../components/home/model-queue.tsx";
import { Pane } from "../../components/home/pane.tsx";
import { TicketList } from "../../components/home/ticket-list.tsx";
import { panesPerPage, tile } from "../../components/home/tiling.ts";
import { Welcome } from "../../components/home/welcome.tsx";
import { widthOf } from "../../src/terminal/cells.ts";
import { unstyled } from "../../src/terminal/lines.ts";
import { findTask, standing } from "../../state/doing.ts";
import { NOON, shopRoom } from "../support/shop-room.ts";
import { crowdedRoom } from "../support/views.ts";

function shown(element) {
  const { lastFrame, unmount } = render(element);
  const frame = lastFrame().split("\n").map(unstyled).join("\n");
  unmount();
  return frame;
}

const { view, tails } = shopRoom();
const run = view.runs.discounts;

function pane(task, { room = view, entries = tails[task] ?? [], width = 70, height = 16, ...more } = {}) {
  const transcript = new Transcript();
  transcript.replace(entries);
  const { mood, text } = standing(room, task, NOON);
  const props = { ...findTask(room, task), mood, doing: text, live: room.live[task], transcript, width, height };
  return shown(<Pane {...props} {...more} />);
}

describe("the header", () => {
  const header = (more, width = 100) =>
    shown(<Header width={width} root="/home/dev/shop" run={{ ...run, ...more }} waiting={2} />);

  test("shows the stages where they fit, and always the present one and what waits", () => {
    expect(header({ request: undefined })).toMatch(/shop › discounts {3}✓ tickets {2}▸ implementing 1\/6 {2}· review/);
    expect(header({}, 70)).toMatch(/discounts {3}▸ implementing 1\/6 +⚑ 2 need you/);
  });

  test("says where a feature is blocked, and that it has landed", () => {
    expect(header({ stage: "blocked", blockedFrom: "reviewing" })).toContain("✗ blocked in reviewing");
    expect(header({ stage: "accepted", landed: { commit: "c" } }, 70)).toContain("✓ landed");
  });
});

describe("the ticket list", () => {
  test("shows the graph: what runs together, the critical path, and what each waits for", () => {
    const list = <TicketList width={48} height={9} view={view} run={run} selected="discounts" now={NOON} />;
    expect(`\n${shown(list)}`).toMatchInlineSnapshot(`
      "
      ╭ Tickets ─────────────────────────────────────╮
      │ ▸ discounts                    1 of 6 merged │
      │ ✓   01 Money type                     merged │
      │ ▸ ╭ 02 Percent coupons ◆   model at work, 3s │
      │ ⚑ ├ 03 Tax rules               ready for you │
      │ ▸ ╰ 04 Gift cards               npm test, 4s │
      │ ·   05 Stacking ◆                waits 02 04 │
      │ ·   06 Receipt ◆                    waits 05 │
      ╰───────────────────────────── ◆ critical path ╯"
    `);
  });

  test("says truly what each ticket does, or why it does not", () => {
    const room = crowdedRoom().view;
    const list = shown(<TicketList width={90} height={21} view={room} run={room.runs.search} now={NOON} />);
    for (const said of [
      /▸ . 01 .* model at work, 3s/,
      /▸ . 02 .* npm run test:integration -- --runInBand --coverage, 4m 05s/,
      /▸ . 03 .* 2nd in the model queue/,
      /▸ . 04 .* retry in 20s: 429 rate limit/,
      /‖ . 05 .* paused/,
      /✗ . 06 .* blocked/,
      /○ . 17 .* no free job/,
      /· . 18 .* waits 03/,
    ])
      expect(list).toMatch(said);
  });
});

describe("a pane", () => {
  test("folds thinking away, and gives each tool call one line", () => {
    expect(`\n${pane("discounts/02")}`).toMatchInlineSnapshot(`
      "
      ╭ 02 Percent coupons ───────────────────────────── model at work, 3s ╮
      │ piroom/discounts/02 · step 14 · ctx 41% · $0.15                    │
      │ ▸ thinking The money type rounds half up, so a coupon should reus… │
      │ read src/money.ts                                                ✓ │
      │ ✎ test/coupon.test.ts                                           +3 │
      │ $ npm test -- coupon                                        1.8s ✗ │
      │ › Keep the codes case-insensitive.                                 │
      │   ✓ delivered                                                      │
      │ Red, as expected. Rounding belongs in money.ts, so I will:         │
      │                                                                    │
      │ - take the percentage in whole cents, and round once at the very   │
      │   end                                                              │
      │ - [ ] look codes up in lower case                                  │
      │                                                                    │
      │ │ const off = round(total * percent / 100);                        │
      ╰─────────────────── /home/dev/.local/share/piroom/shop/discounts/02 ╯"
    `);
  });

  test("keeps a long command's time when it cuts the command", () => {
    const room = crowdedRoom().view;
    for (const width of [38, 50, 70]) expect(pane("search/02", { room, width })).toMatch(/npm run.*…, 4m 05s/);
  });

  test("shows the latest output of a command that runs", () => {
    const entries = [{ id: "1", kind: "tool", tool: "bash", summary: "make", status: "running", text: "a\nb\nc\nd\n" }];
    expect(pane("discounts/02", { entries })).toMatch(/\$ make +◐ │\n│ {3}b +│\n│ {3}c +│\n│ {3}d /);
  });

  test("tracks the gates of this round, not those of the last", () => {
    const failed = { gate: "verify", ok: false, tree: "t1" };
    const tickets = run.tickets.map((ticket) => ({ ...ticket, evidence: [failed] }));
    const room = { ...view, runs: { discounts: { ...run, tickets } } };
    const track = (gates) => pane("discounts/04", { room, live: { gates } });
    expect(track({})).toContain("◐ scope  · red  · verify  · review");
    expect(track({ scope: true })).toContain("✓ scope  ◐ red  ◐ verify  · review");
    expect(track({ scope: true, red: true, verify: false })).toContain("✓ scope  ✓ red  ✗ verify  · review");
  });

  test("names the keys that decide it only where they would act", () => {
    expect(pane("discounts/03", { keymap: new Keymap({ approve: ["y"] }) })).toContain("y accept  r request changes");
    expect(pane("discounts/03")).not.toContain("request changes");
  });

  test("holds only what can fill it, however long the session", () => {
    const transcript = new Transcript();
    for (let step = 0; step < 500; step++) {
      transcript.apply({ op: "put", entry: { id: `${step}`, kind: "text", text: "" } });
      transcript.apply({ op: "append", id: `${step}`, text: `- one\n- two\n- step ${step}` });
    }
    expect(transcript.blocks().length).toBeLessThan(170);
    expect(transcript.tail.window(40, 120).filter((row) => row.includes("step"))).toHaveLength(40);
  });

  test("keeps its borders straight around wide characters", () => {
    const entries = [{ id: "1", kind: "text", text: "礼品卡の残高 🎉 👩‍👩‍👧 é ".repeat(9) }];
    for (const width of [38, 39]) {
      const rows = pane("discounts/02", { entries, width }).split("\n");
      expect(new Set(rows.map(widthOf))).toEqual(new Set([width]));
    }
  });
});

test("the model queue says who holds the server, and who has waited for how long", () => {
  const queue = <ModelQueue width={34} height={4} server={view.servers[0]} feature="discounts" now={NOON} />;
  expect(`\n${shown(queue)}`).toMatchInlineSnapshot(`
    "
    ╭ Model lmstudio 1/1 ────────────╮
    │ ▸ 02                generating │
    │ 1 04                  waits 2s │
    ╰────────── 38 tok/s · cache 91% ╯"
  `);
});

test("an empty room says what to do next, unless the screen only watches", () => {
  const welcome = (watching) => shown(<Welcome width={80} height={20} keymap={new Keymap()} watching={watching} />);
  expect(welcome(false)).toMatch(/n +Describe a feature.*I +Import.*enter +Try the demo/s);
  expect(welcome(true)).not.toContain("Describe");
});

test("panes cover their area exactly, and none is too small to read", () => {
  for (const area of [
    { width: 48, height: 21 },
    { width: 152, height: 47 },
    { width: 351, height: 97 },
  ]) {
    for (let count = 1; count <= panesPerPage(area); count++) {
      const tiles = tile(count, area).flat();
      expect(tiles).toHaveLength(count);
      expect(tiles.reduce((sum, { width, height }) => sum + width * height, 0)).toBe(area.width * area.height);
      expect(tiles.filter(({ width, height }) => width < 38 || height < 7)).toEqual([]);
    }
  }
});
