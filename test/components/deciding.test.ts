// Deciding by keys, and the keys that must decide nothing.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { shownDecision } from "../support/memory-room.ts";
import { showRoom } from "../support/screen.ts";
import { NOON, shopRoom } from "../support/shop-room.ts";
import { acceptedRoom, questionRoom, specRoom } from "../support/views.ts";

const decided = ({ room }) => room.sent.map(({ decision, verb, text }) => [decision, verb, text].join(" ").trim());
const [TAX] = shopRoom().view.runs.discounts.decisions;
const GIFT = shownDecision("d5", "discounts/04", { title: "Accept Gift cards?", at: NOON + 1 });

async function shopWith(decisions, options) {
  const screen = await showRoom(shopRoom(), options);
  screen.room.change("discounts", { decisions });
  await screen.settle();
  return screen;
}

describe("a person who means it", () => {
  test("accepts work from its pane, and is told what was done", async () => {
    const screen = await showRoom();
    await screen.press("a");
    expect(decided(screen)).toEqual(["d4 approve"]);
    expect(screen.text()).toContain("Accept Tax rules? → accept");
  });

  test("goes through the inbox with one key, and comes home when it is empty", async () => {
    const screen = await shopWith([TAX, GIFT]);
    await screen.press("i", "i");
    expect(screen.text()).toContain("2 of 2");
    await screen.press("a", "a");
    expect(decided(screen)).toEqual(["d5 approve", "d4 approve"]);
    expect(screen.text()).toContain("╭ Tickets");
  });

  test("sees a spec before approving it", async () => {
    const screen = await showRoom(specRoom());
    await screen.press("a");
    expect(decided(screen)).toEqual([]);
    expect(screen.text()).toContain("Amounts never go below zero.");
    await screen.press("a");
    expect(decided(screen)).toEqual(["d1 approve"]);
  });

  test.each([
    [["2"], "d1 answer No: one or the other"],
    [["a"], "d1 approve"],
    [["A", "Only on Fridays", "enter"], "d1 answer Only on Fridays"],
    [["r", "enter"], "d1 reject"],
  ])("answers a question with %j", async (keys, command) => {
    const screen = await showRoom(questionRoom());
    await screen.press(...keys);
    expect(decided(screen)).toEqual([command]);
  });

  test("sends comments on diff lines back with a request for changes", async () => {
    const screen = await showRoom();
    await screen.press("d", "jjj", "c", "Why a fifth?", "enter", "]", "jj", "c", "Add Spain.", "enter");
    await screen.press("a");
    expect(screen.text()).toContain("Accepting drops your 2 comments.");
    await screen.press("escape", "r", "enter");
    expect(screen.room.sent).toHaveLength(1);
    expect(screen.room.sent[0].comments).toEqual([
      { file: "src/tax.ts", line: 11, text: 'On the removed line "return cents * 0.2;": Why a fifth?' },
      { file: "test/tax.test.ts", line: 2, text: "Add Spain." },
    ]);
  });

  test("loses no text to a refusal, or to Escape", async () => {
    const screen = await showRoom();
    screen.room.refusal = "The disk is full.";
    await screen.press("r", "Round half up.", "enter");
    expect(screen.text()).toContain("The disk is full.");
    await screen.press("escape", "r", "enter");
    expect(decided(screen)).toEqual(["d4 reject Round half up."]);
  });

  test("lands only after confirming", async () => {
    const landed = [];
    const land = async (...what) => `Landed ${landed.push(what)}.`;
    const screen = await showRoom(acceptedRoom(), { land });
    await screen.press("L", "n", "L", "y");
    expect(landed).toEqual([["discounts", false]]);
    expect(screen.text()).toContain("Landed 1.");
  });
});

describe("nothing is decided", () => {
  test("by a key that comes as the decision appears", async () => {
    const screen = await shopWith([]);
    await screen.press("/", "03", "enter");
    await screen.wait(5000);
    screen.room.change("discounts", { decisions: [TAX] });
    await screen.wait(250);
    screen.send("a");
    await screen.wait(5000);
    expect(decided(screen)).toEqual([]);
    await screen.press("a");
    expect(decided(screen)).toEqual(["d4 approve"]);
  });

  test.each([250, 500, 660])("by a held key, which repeats after %i ms", async (delay) => {
    const screen = await showRoom(questionRoom());
    const { decisions } = screen.room.view.runs.discounts;
    screen.room.change("discounts", { decisions: [] });
    await screen.wait(1000);
    screen.send("a");
    screen.room.change("discounts", { decisions });
    await screen.wait(delay);
    await screen.type("a".repeat(60), 33);
    await screen.wait(1000);
    expect(decided(screen)).toEqual([]);
  });

  test("by a key that stays down after it accepted the decision before", async () => {
    const screen = await shopWith([TAX, GIFT]);
    await screen.press("i", "a");
    await screen.wait(450);
    await screen.type("a".repeat(60), 33);
    await screen.wait(1000);
    expect(decided(screen)).toEqual(["d4 approve"]);
  });

  test("by a paste, whether or not the terminal brackets it", async () => {
    const screen = await showRoom(questionRoom());
    await screen.press("\x1b[200~a\x1b[201~", "\x1b[200~1\rA yes\r\x1b[201~", "a 1\r");
    expect(screen.room.sent).toEqual([]);
  });

  test("by a paste with a line break into a prompt", async () => {
    const screen = await showRoom(questionRoom());
    await screen.press("A", "\x1b[200~Yes\ra\r\x1b[201~");
    expect(screen.room.sent).toEqual([]);
  });

  test.each(["also fix a rare quirk. And Drop y\r", "yes, And say x\r"])(
    "by %j, typed with no prompt open",
    async (text) => {
      const screen = await showRoom();
      await screen.wait(1000);
      await screen.type(text);
      await screen.wait(1000);
      expect(screen.room.sent).toEqual([]);
      expect(screen.raw).toBe(true);
    },
  );

  test("by any run of letters and digits at typing speed", async () => {
    const letters = fc.array(fc.constantFrom(..."aaay12 dijk"), { minLength: 2, maxLength: 8 });
    for (const [typed, gap] of fc.sample(fc.tuple(letters, fc.integer({ min: 0, max: 140 })), {
      seed: 5,
      numRuns: 25,
    })) {
      const screen = await showRoom(questionRoom());
      await screen.wait(1000);
      await screen.type(typed.join(""), gap);
      await screen.wait(1000);
      expect(screen.room.sent, `${typed} every ${gap} ms`).toEqual([]);
      screen.hangUp();
    }
  });

  test("when the decision is replaced between the key and its effect", async () => {
    const screen = await showRoom();
    await screen.wait(1000);
    screen.send("a");
    screen.room.change("discounts", { decisions: [{ ...TAX, id: "d6" }] });
    await screen.wait(1000);
    expect(decided(screen)).toEqual([]);
  });

  test("before its diff has loaded, or on a terminal too small to show it", async () => {
    const shop = shopRoom();
    const screen = await showRoom({ ...shop, answers: { ...shop.answers, dossier: () => new Promise(() => {}) } });
    await screen.press("i", "a", "escape");
    screen.resize(30, 8);
    await screen.press("a");
    expect(decided(screen)).toEqual([]);
  });

  test("on a screen that watches", async () => {
    const screen = await showRoom({ ...questionRoom(), readOnly: true });
    await screen.press("a", "1", "x", "E", "i", "jjj", "enter");
    expect(screen.room.sent).toEqual([]);
    expect(screen.text()).toContain("This screen only watches.");
  });
});

describe("a new decision calls the person back", () => {
  test("with a bell, a notification and the title, once", async () => {
    const screen = await shopWith([]);
    expect(screen.title).toBe("piroom: shop");
    screen.bytes = "";
    screen.room.change("discounts", { decisions: [TAX] });
    await screen.settle();
    screen.room.change("discounts", { head: "moved" });
    await screen.settle();
    expect(screen.bytes.split("\x07\x1b]9;piroom: discounts/03: Accept Tax rules?\x07")).toHaveLength(2);
    expect(screen.title).toBe("(1 needs you) piroom: shop");
  });

  test("through tmux", async () => {
    const screen = await shopWith([GIFT], { env: { TMUX: "/tmp/tmux-1000/default,1,0" } });
    expect(screen.bytes).toContain("\x07\x1bPtmux;\x1b\x1b]9;piroom: discounts/04: Accept Gift cards?\x07\x1b\\");
  });
});
