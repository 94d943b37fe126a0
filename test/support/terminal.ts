// A headless xterm that stands where the real terminal would.
import xterm from "@xterm/headless";
import type { Device, DeviceListener } from "../../src/terminal/device.ts";

function styledLine(line, columns: number): string {
  let [text, look] = ["", ""];
  for (let x = 0; x < columns; x++) {
    const cell = line.getCell(x);
    const attributes = [cell.isBold(), cell.isDim(), cell.isItalic(), cell.isUnderline(), cell.isInverse()];
    const own = `‹${cell.getFgColor()} ${attributes.map((set) => (set ? 1 : 0)).join("")}›`;
    text += (own === look ? "" : own) + (cell.getChars() || " ");
    look = own;
  }
  return text;
}

export function headlessTerminal(width = 80, height = 24, env = {}) {
  const term = new xterm.Terminal({
    cols: width,
    rows: height,
    allowProposedApi: true,
    logLevel: "off",
    scrollback: 0,
  });
  const core = (term as unknown as { _core })._core;
  // xterm's own tables are Unicode 6, where emoji are narrow. The painter must cope with that, so they stay.
  let listener: DeviceListener | undefined;
  let stalled: (() => void)[] | undefined;
  const terminal = {
    term,
    /** Everything that was written. */
    bytes: "",
    title: "",
    write(text: string) {
      terminal.bytes += text;
      core.writeSync(text);
    },
    lines: () =>
      Array.from(
        { length: term.rows },
        (_, y) => term.buffer.active.getLine(y)?.translateToString(true).trimEnd() ?? "",
      ),
    text: () => terminal.lines().join("\n"),
    /** The lines, with each change of colour or attribute marked. */
    cells: () => Array.from({ length: term.rows }, (_, y) => styledLine(term.buffer.active.getLine(y), term.cols)),
    send: (text: string) => listener?.data(text),
    hangUp: () => listener?.ended(),
    crash: () => listener?.exiting(),
    resize(columns: number, rows: number) {
      term.resize(columns, rows);
      listener?.disturbed();
    },
    /** Stops reading, until the function that it returns is called. */
    stall() {
      stalled = [];
      return () => {
        const held = stalled ?? [];
        stalled = undefined;
        for (const write of held) write();
        return held.length;
      };
    },
    get raw() {
      return listener !== undefined;
    },
    /** Where the real cursor is, if it is shown. */
    get cursor() {
      const { cursorX: x, cursorY: y } = term.buffer.active;
      return core.coreService.isCursorHidden ? undefined : { x, y };
    },
    device: {
      env,
      size: () => ({ width: term.cols, height: term.rows }),
      listen(next) {
        listener = next;
        return () => {
          listener = undefined;
        };
      },
      write(text, done) {
        const write = () => {
          terminal.write(text);
          done();
        };
        if (stalled) stalled.push(write);
        else write();
      },
      writeNow: (text) => terminal.write(text),
    } satisfies Device,
  };
  term.onTitleChange((title) => {
    terminal.title = title;
  });
  return terminal;
}

const KEY_BYTES = { enter: "\r", escape: "\x1b", tab: "\t", space: " ", up: "\x1b[A", down: "\x1b[B" };

/** What a terminal sends for a key of the key table. Any other text stands for itself. */
export function keyBytes(name: string): string {
  const letter = /^ctrl\+([a-z])$/.exec(name)?.[1];
  return letter ? String.fromCharCode(letter.charCodeAt(0) - 96) : (KEY_BYTES[name] ?? name);
}
