// What reaches the terminal, and how it is given back.
import { describe, expect, test } from "vitest";
import { ATTACK, unsafeIn } from "../support/escapes.ts";
import { showRoom } from "../support/screen.ts";
import { shopRoom } from "../support/shop-room.ts";
import { acceptedRoom, VIEWS } from "../support/views.ts";

const TEXTS =
  /^(title|text|summary|body|reason|label|path|file|command|branch|worktree|sessionId|model|root|name|why|provider|tool|diff|output|recommended|options|ownership|problems|paths|setup|verify|node)$/;

/** The same room, with the attack in every text that a model, a tool or a file could have given. */
function poisoned(value, key = "") {
  if (typeof value === "string") {
    if (key === "patch" || key === "sinceLastLook") return value.replace(/^(\+.*|diff .*)$/gm, `$1${ATTACK}`);
    return TEXTS.test(key) ? `${ATTACK}${value}` : value;
  }
  if (Array.isArray(value)) return value.map((item) => poisoned(item, key));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, poisoned(inner, name)]));
}

describe("escape sequences never reach the terminal", () => {
  test.each(Object.entries(VIEWS))("from %s", async (_, [room, ...keys]) => {
    const screen = await showRoom(poisoned(room()), { width: 200, height: 50 });
    await screen.press(...keys);
    expect(screen.bytes).toContain("EVIL");
    expect(unsafeIn(screen.bytes)).toEqual([]);
    expect(screen.cursor !== undefined).toBe(/enter (send|choose|request)/.test(screen.lines().at(-1)));
  });

  test("from a stream that splits them, or from Markdown's entities and links", async () => {
    const screen = await showRoom();
    const change = (change) => screen.room.update({ entries: [{ task: "discounts/02", change }] });
    change({ op: "put", entry: { id: "s", kind: "text", text: "&#27;[2J &#x202e; [a](https://example.com) " } });
    for (const text of ATTACK) {
      change({ op: "append", id: "s", text });
      await screen.settle();
    }
    expect(screen.text()).toContain("EVIL");
    expect(unsafeIn(screen.bytes)).toEqual([]);
  });

  test("from a notification, a refusal or a paste", async () => {
    const screen = await showRoom();
    const [decision] = screen.room.view.runs.discounts.decisions;
    screen.room.change("discounts", { decisions: [{ ...decision, id: "d9", title: ATTACK }] });
    screen.room.refusal = ATTACK;
    await screen.press("r", `\x1b[200~${ATTACK}\x1b[201~`, "enter");
    expect(screen.bytes).toMatch(/\]9;piroom: discounts\/03: .*EVIL/);
    expect(unsafeIn(screen.bytes)).toEqual([]);
  });

  test("and a diff spells them out, so that nothing is accepted unseen", async () => {
    const shop = shopRoom();
    const patch = "--- a/a.ts\n+++ b/a.ts\n@@ -0,0 +1 @@\n+ok\r\x1b[2Krm\u202e\u200b\u{e0041}\n";
    const screen = await showRoom({ ...shop, answers: { diff: { files: [], patch } } });
    await screen.press("k", "d");
    expect(screen.text()).toContain("ok^M^[[2Krm<U+202E><U+200B><U+E0041>");
  });
});

describe("the terminal is restored", () => {
  function state({ term, raw, cursor, title }) {
    const { bracketedPasteMode: paste, mouseTrackingMode: mouse, wraparoundMode: wraps } = term.modes;
    return { buffer: term.buffer.active.type, raw, cursor: cursor !== undefined, title, paste, mouse, wraps };
  }
  const FOUND = { buffer: "normal", raw: false, cursor: true, title: "", paste: false, mouse: "none", wraps: true };

  test.each([
    ["q", (screen) => screen.press("q"), "detached"],
    ["Ctrl-C", (screen) => screen.press("ctrl+c"), "detached"],
    ["a signal", (screen) => screen.hangUp(), "detached"],
    ["the room's end", (screen) => screen.room.vanish(), "gone"],
  ])("after %s", async (_, leave, how) => {
    const screen = await showRoom(shopRoom(), { mouse: true });
    expect(state(screen)).toMatchObject({ buffer: "alternate", raw: true, paste: true });
    await leave(screen);
    expect(await screen.ended).toBe(how);
    expect(state(screen)).toEqual(FOUND);
  });

  test("at once when the process crashes", async () => {
    const screen = await showRoom();
    screen.crash();
    expect(state(screen)).toEqual(FOUND);
    screen.room.vanish();
  });

  test("when a view cannot be drawn, and the error is passed on", async () => {
    const screen = await showRoom();
    screen.room.update({ view: { ...screen.room.view, problems: [null] } });
    await expect(screen.ended).rejects.toThrow(TypeError);
    expect(state(screen)).toEqual(FOUND);
  });

  test("for as long as another program has it, even one that fails", async () => {
    const states = [];
    async function land() {
      states.push(state(screen));
      throw new Error("The push was refused.");
    }
    const screen = await showRoom(acceptedRoom(), { land });
    await screen.press("M", "y");
    expect(states).toEqual([FOUND]);
    expect(screen.text()).toMatch(/╭ Tickets.*The push was refused/s);
  });
});

describe("bytes", () => {
  const say = (screen, text) =>
    screen.room.update({ entries: [{ task: "discounts/02", change: { op: "append", id: "7", text } }] });

  test("an idle room sends none", async () => {
    const screen = await showRoom(acceptedRoom());
    screen.bytes = "";
    await screen.wait(60_000);
    expect(screen.bytes).toBe("");
  });

  test("a new word sends little more than the word", async () => {
    const screen = await showRoom(shopRoom(), { width: 200, height: 50 });
    screen.bytes = "";
    say(screen, "\nDone.");
    await screen.settle();
    expect(screen.bytes).toContain("Done.");
    expect(screen.bytes.length).toBeLessThan(50);
  });

  test("a terminal that stops reading for a minute is owed one write, and then shows the present", async () => {
    const screen = await showRoom();
    const readAgain = screen.stall();
    for (let second = 0; second < 60; second++) {
      say(screen, `\n\nsecond ${second}`);
      await screen.wait(1000);
    }
    expect(readAgain()).toBe(1);
    await screen.settle();
    expect(screen.text()).toContain("second 59");
    expect(screen.bytes).not.toContain("second 30");
  });
});
