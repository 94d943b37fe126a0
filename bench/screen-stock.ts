// The baseline: the same views and keys, drawn by stock Ink on the real stdout. Takes the place of src/cli/screen.ts.
import { render } from "ink";
import { createElement } from "react";
import { App } from "../components/app.tsx";
import { Keymap } from "../components/bindings.ts";
import { Controller } from "../components/controller.ts";
import type { Outside } from "../components/desk.ts";
import { InputDecoder } from "../src/terminal/input.ts";
import type { RoomLink } from "../state/view.ts";

export async function openScreen(link: RoomLink): Promise<void> {
  let desk: Controller | undefined;
  const ink = render(null);
  function draw() {
    // One row short: at full height, Ink clears the whole terminal for every frame.
    const size = { width: process.stdout.columns, height: process.stdout.rows - 1 };
    if (desk) ink.rerender(createElement(App, { desk, size, now: Date.now() }));
    desk?.drawn(true);
  }
  const decoder = new InputDecoder((input) => desk?.handle(input));
  process.stdin.setEncoding("utf8").setRawMode(true);
  process.stdin.on("data", (text: string) => decoder.feed(text));
  await link.follow({ entries: true }, (update) => {
    desk ??= new Controller(link, { draw } as Outside, new Keymap(), update.view);
    desk.update(update);
  });
  await link.closed;
  process.exit();
}
