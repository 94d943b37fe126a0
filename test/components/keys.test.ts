// Steering, reading and rebinding, by keys.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Keymap } from "../../components/bindings.ts";
import { keysPage } from "../../scripts/keys-page.ts";
import { showRoom } from "../support/screen.ts";
import { shopRoom } from "../support/shop-room.ts";
import { crowdedRoom } from "../support/views.ts";

const task = "discounts/02";

test.each([
  [["s", "Use cents.", "enter"], { type: "say", task, text: "Use cents.", now: false }],
  [["S", "Stop", "ctrl+j", "now", "enter"], { type: "say", task, text: "Stop\nnow", now: true }],
  [["s", "\x1b[200~one\r\ntwo\x1b[201~", "enter"], { type: "say", task, text: "one\ntwo", now: false }],
  [["d", "jjjj", "c", "Why?", "enter"], { type: "say", task, text: "src/tax.ts:11: Why?" }],
  [["x"], { type: "pause", task }],
  [["X"], { type: "pause" }],
  [["T", "enter"], { type: "retry", task }],
  [["D", "y"], { type: "drop", task }],
  [["k", "U", "y"], { type: "revert", task: "discounts/01" }],
  [["m", "ctrl+u", "a/b", "enter"], { type: "set-model", task, model: "a/b" }],
  [["J", "8", "enter"], { type: "set-jobs", feature: "discounts", jobs: 8 }],
  [["C", "h", "R", "enter"], { type: "resume", task, checkpoint: 2 }],
  [["Q", "y"], { type: "stop" }],
  [[":", "paus evry", "enter"], { type: "pause" }],
  [["n", "Add gift cards", "enter", "enter"], { type: "new", feature: "gift-cards", request: "Add gift cards" }],
])("%j sends %j", async (keys, command) => {
  const screen = await showRoom();
  screen.room.outcome = { feature: "discounts" };
  await screen.press("k", ...keys);
  expect(screen.room.sent).toEqual([command]);
});

test("a message shows as waiting, and then as delivered", async () => {
  const screen = await showRoom();
  const entry = { id: "m", kind: "told", by: "person", text: "Use cents." };
  const put = (more) =>
    screen.room.update({ entries: [{ task, change: { op: "put", entry: { ...entry, ...more } } }] });
  put({ pending: true });
  await screen.settle();
  expect(screen.text()).toMatch(/› Use cents\..*\n.*waits for the step to end/);
  put({});
  await screen.settle();
  expect(screen.text()).toMatch(/› Use cents\..*\n.*✓ delivered/);
});

test("the real cursor is at the caret, past wide characters, and hidden otherwise", async () => {
  const screen = await showRoom();
  expect(screen.cursor).toBeUndefined();
  await screen.press("k", "s", "礼品 a");
  expect(screen.cursor).toEqual({ x: 2 + 6, y: 20 });
  await screen.press("escape");
  expect(screen.cursor).toBeUndefined();
});

test("panes page, and a digit chooses one", async () => {
  const screen = await showRoom(crowdedRoom());
  await screen.press("]", "2", "x");
  expect(screen.text()).toContain("panes 7-8 of 16");
  expect(screen.room.sent).toEqual([{ type: "pause", task: "search/08" }]);
});

test("the mouse is off unless it is asked for", async () => {
  expect((await showRoom()).term.modes.mouseTrackingMode).toBe("none");
  const screen = await showRoom(shopRoom(), { mouse: true });
  expect(screen.term.modes.mouseTrackingMode).toBe("vt200");
  await screen.press("\x1b[<0;60;4M", "x");
  expect(screen.room.sent).toEqual([{ type: "pause", task }]);
});

describe("another program gets the terminal", () => {
  function scratch() {
    const dir = mkdtempSync(join(tmpdir(), "piroom-keys-"));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    return dir;
  }

  test("the editor, with the file's name as a plain argument; the room then reads the file again", async () => {
    const file = join(scratch(), "03 $(exit 1) 'tax'.md");
    const setup = { ...shopRoom(), answers: { ticket: { text: "", file } } };
    const screen = await showRoom(setup, { env: { VISUAL: "printf edited >" } });
    await screen.press("e");
    await screen.shows("Done: reload.");
    expect(readFileSync(file, "utf8")).toBe("edited");
  });

  test("Pi, in the task's worktree; the session is then handed back", async () => {
    const cwd = scratch();
    const screen = await showRoom();
    screen.room.outcome = { argv: ["touch", "opened"], cwd };
    await screen.press("k", "P");
    await screen.shows("Hand discounts/02 back?");
    await screen.press("y");
    expect(readdirSync(cwd)).toEqual(["opened"]);
    expect(screen.room.sent.map(({ type }) => type)).toEqual(["take-over", "hand-back"]);
  });
});

describe("a session", () => {
  const notice = (index) => ({ id: `n${index}`, kind: "notice", tone: "info", text: `line ${index}` });
  const early = { id: "t", kind: "tool", tool: "bash", summary: "make", status: "ok", text: "a needle here" };
  const transcript = [early, ...Array.from({ length: 1000 }, (_, index) => notice(index))];
  async function zoomed() {
    const shop = shopRoom();
    const screen = await showRoom({ ...shop, tails: { [task]: transcript.slice(-20) }, answers: { transcript } });
    await screen.press("k", "z");
    return screen;
  }

  test("scrolls back to its start, holds still there, and follows again", async () => {
    const screen = await zoomed();
    await screen.press("g");
    screen.room.update({ entries: [{ task, change: { op: "put", entry: notice(1000) } }] });
    await screen.settle();
    expect(screen.text()).toMatch(/\$ make.*\n.*line 0 /);
    await screen.press("G");
    expect(screen.text()).toContain("line 1000");
  });

  test("is searched whole, also in what is folded away", async () => {
    const screen = await zoomed();
    await screen.press("/", "NEEDLE", "enter");
    expect(screen.text()).toContain("a needle here");
    await screen.press("enter");
    expect(screen.text()).not.toContain("a needle here");
  });
});

describe("rebinding", () => {
  test("moves the key, in the footer, the help and the palette too", async () => {
    const screen = await showRoom(shopRoom(), { keys: { approve: ["Ctrl-Y"] } });
    expect(screen.lines().at(-1)).toContain("ctrl+y accept");
    await screen.press("?");
    expect(screen.text()).toMatch(/ctrl\+y +Approve/);
    await screen.press("escape", ":", "approve");
    expect(screen.text()).toMatch(/Approve.* ctrl\+y/);
    await screen.press("escape", "a");
    expect(screen.room.sent).toEqual([]);
    await screen.press("ctrl+y");
    expect(screen.room.sent).toMatchObject([{ decision: "d4", verb: "approve" }]);
  });

  test("takes a key from the action that had it", () => {
    const keymap = new Keymap({ pause: ["shift+p", "Esc"] });
    expect(keymap.actionsFor("P")).toEqual(["pause"]);
    expect(keymap.actionsFor("escape")).toEqual(["pause"]);
    expect(keymap.main("take-over")).toBe(":take-over");
  });

  test.each([
    [{ aprove: ["y"] }, "keys.aprove: there is no such action"],
    [{ approve: ["yes"] }, 'keys.approve: "yes" is no key'],
    [{ approve: ["y"], reject: ["y"] }, 'keys.reject: "y" is given to approve too'],
  ])("refuses %j", (keys, message) => {
    expect(() => new Keymap(keys)).toThrow(message);
  });
});

// `npx vitest run test/components -u` writes the page anew.
test("docs/keys.md has the table of keys as it is", () => expect(keysPage()).toMatchFileSnapshot("../../docs/keys.md"));
