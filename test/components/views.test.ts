// Every view, whole, on a headless terminal. The snapshots are plain text: open them to see the screen.
import { createRequire } from "node:module";
import { renderToString } from "ink";
import { createElement } from "react";
import { describe, expect, test } from "vitest";
import { App } from "../../components/app.tsx";
import { Keymap } from "../../components/bindings.ts";
import { Controller } from "../../components/controller.ts";
import { InputDecoder } from "../../src/terminal/input.ts";
import { memoryRoom } from "../support/memory-room.ts";
import { showRoom, stopClock } from "../support/screen.ts";
import { NOON, shopRoom } from "../support/shop-room.ts";
import { headlessTerminal, keyBytes } from "../support/terminal.ts";
import { VIEWS } from "../support/views.ts";

const views = Object.entries(VIEWS).map(([name, [room, ...keys]]) => ({ name, room, keys }));

describe.each([
  [80, 24],
  [200, 50],
])("at %ix%i", (width, height) => {
  test.each(views)("$name", async ({ name, room, keys }) => {
    const screen = await showRoom(room(), { width, height });
    await screen.press(...keys);
    await expect(`${screen.text()}\n`).toMatchFileSnapshot(`screens/${width}x${height}/${name}.txt`);
  });
});

test("a resized terminal shows what a new one of that size would", async () => {
  const [screen, fresh] = [await showRoom(), await showRoom(shopRoom(), { width: 131, height: 37 })];
  screen.resize(30, 8);
  await screen.settle();
  expect(screen.text()).toContain("piroom needs 40x12");
  screen.resize(131, 37);
  await screen.settle();
  expect(screen.cells()).toEqual(fresh.cells());
});

test.each(views)("$name keeps its header and its keys at any size", async ({ room, keys }) => {
  const screen = await showRoom(room());
  await screen.press(...keys);
  for (const size of [
    [40, 12],
    [69, 15],
    [110, 13],
  ]) {
    screen.resize(...size);
    await screen.settle();
    expect(screen.lines()[0]).toContain("piroom");
    expect(screen.lines().at(-1)).toMatch(/detach|esc|enter/);
  }
});

test("only the terminal's own colours are used, and none under NO_COLOR", async () => {
  const codes = ({ bytes }) => bytes.split("\x1b[").flatMap((piece) => /^([\d;]*)m/.exec(piece)?.[1] ?? []);
  const [usual, none] = [await showRoom(), await showRoom(shopRoom(), { env: { NO_COLOR: "1" } })];
  expect(codes(usual).filter((code) => !/^(\d|3[0-79])$/.test(code))).toEqual([]);
  expect(codes(usual)).toContain("33");
  expect(codes(none).filter((code) => code.length > 1)).toEqual([]);
  expect(none.text()).toBe(usual.text());
});

test("without Unicode, every byte is ASCII", async () => {
  const screen = await showRoom(shopRoom(), { env: { LANG: "C" } });
  await expect(`${screen.text()}\n`).toMatchFileSnapshot("screens/80x24/home-ascii.txt");
  await screen.press("t", "i", "?");
  expect(screen.bytes).toMatch(/^\p{ASCII}+$/u);
});

describe("the frames equal stock Ink's", async () => {
  const stock = await createRequire(import.meta.url)("../support/stock-ink.cjs");

  test("which is another Ink than the one with the swaps", () => {
    expect(stock.renderToString).not.toBe(renderToString);
  });

  test.each(views)("$name", async ({ room: setup, keys }) => {
    stopClock();
    const size = { width: 120, height: 30 };
    const room = memoryRoom(setup());
    const desk = new Controller(room.link, { draw() {} }, new Keymap(), room.view);
    await room.link.follow({}, (update) => desk.update(update));
    const decoder = new InputDecoder((input) => desk.handle(input));
    const app = () => createElement(App, { desk, size, now: NOON });
    for (const key of keys) {
      decoder.feed(keyBytes(key));
      await new Promise(setImmediate);
    }
    const [lean, plain] = [renderToString, stock.renderToString].map((render) => {
      const terminal = headlessTerminal(size.width, size.height);
      terminal.write(render(app(), { columns: size.width }).replaceAll("\n", "\r\n"));
      return terminal.cells();
    });
    expect(lean.join("")).toContain("piroom");
    expect(lean).toEqual(plain);
  });
});
