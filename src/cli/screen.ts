// The screen: joins a link to the room, the Ink views and the terminal, until the person detaches.
import { EventEmitter } from "node:events";
import { type Instance, render } from "ink";
import { createElement } from "react";
import { App, isTooSmall } from "../../components/app.tsx";
import { Keymap } from "../../components/bindings.ts";
import { Controller } from "../../components/controller.ts";
import type { Outside } from "../../components/desk.ts";
import type { RoomLink } from "../../state/view.ts";
import { type Device, processDevice } from "../terminal/device.ts";
import { Terminal } from "../terminal/terminal.ts";
import { type Env, expandPath } from "../workspace/places.ts";
import { runDemo, runEditor, runProgram, runShell, stopJob } from "./screen-programs.ts";

/** What runs in the client, beside the screen. */
export interface Host {
  /** Gives what was done. It has the terminal meanwhile, since signing and pushing may prompt. */
  land(feature: string, pr: boolean): Promise<string>;
}

interface Options {
  keys: Record<string, string[]>;
  mouse: boolean;
  /** For the shell, the editor and Pi. */
  env?: Env;
  device?: Device;
}

/** Ink draws whole frames into this, and the terminal works out what to send. */
function inkStream(terminal: Terminal): NodeJS.WriteStream {
  const stream = Object.assign(new EventEmitter(), { write: (frame: string) => terminal.show(frame) });
  return Object.defineProperty(stream, "columns", { get: () => terminal.size.width }) as unknown as NodeJS.WriteStream;
}

/** Resolves, with the terminal restored, when the person detaches or the room has gone. */
export async function openScreen(link: RoomLink, host: Host, options: Options): Promise<"detached" | "gone"> {
  const keymap = new Keymap(options.keys);
  const { env = process.env, device = processDevice() } = options;
  let desk: Controller | undefined;
  let ink: Instance | undefined;
  let due = false;
  let over = false;
  let lent: Promise<unknown> = Promise.resolve();
  let [end, fail] = [(_how: "detached" | "gone") => {}, (_error: unknown) => {}];
  const ended = new Promise<"detached" | "gone">((resolve, reject) => {
    [end, fail] = [resolve, reject];
  });

  const terminal = new Terminal(device, options.mouse, {
    input: (input) => over || desk?.handle(input),
    redraw: draw,
    ended: () => end("detached"),
  });

  // However many keys and updates come in one turn of the event loop, they make one frame.
  function draw(): void {
    if (due) return;
    due = true;
    setImmediate(() => {
      due = false;
      if (over || !desk || !terminal.held) return;
      terminal.setTitle(desk.title);
      const app = createElement(App, { desk, size: terminal.size, now: Date.now() });
      if (ink) ink.rerender(app);
      else {
        const plainly = { debug: true, patchConsole: false, exitOnCtrlC: false, isScreenReaderEnabled: false };
        ink = render(app, { stdout: inkStream(terminal), ...plainly });
        ink.waitUntilExit().catch(fail);
      }
      desk.drawn(!isTooSmall(terminal.size));
    });
  }

  function lend<Result>(work: () => Promise<Result>, announcement = ""): Promise<Result> {
    const result = terminal.lend(() => {
      device.writeNow(announcement);
      return work();
    });
    lent = result.catch(() => {});
    return result;
  }

  const outside: Outside = {
    draw,
    redraw: () => terminal.startOver(),
    alert: (message) => terminal.alert(message),
    detach() {
      over = true;
      end("detached");
    },
    suspend: () => lend(stopJob),
    shell: (cwd) => lend(() => runShell(env, cwd), "A shell in the task's worktree. Leave it to return to piroom.\n"),
    edit: (file) => lend(() => runEditor(env, file)),
    run: (argv, cwd) => lend(async () => void (await runProgram(argv, env, cwd))),
    demo: () => lend(() => runDemo(env)),
    land: (feature, pr) => lend(() => host.land(feature, pr), "Verifying what would land...\n"),
    resolvePath: (path) => expandPath(path, env),
  };

  link.closed.then(() => end("gone"));
  try {
    terminal.take();
    link
      .follow({ entries: true }, (update) => {
        desk ??= new Controller(link, outside, keymap, update.view);
        if (!over) desk.update(update);
      })
      .catch(fail);
    return await ended;
  } finally {
    over = true;
    await lent;
    desk?.close();
    await terminal.release();
    ink?.unmount();
  }
}
