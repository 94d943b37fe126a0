// The room with no feature in it yet.
import type { Size } from "../../src/terminal/device.ts";
import { exactly, spaces, wrap } from "../../src/terminal/lines.ts";
import { accent, muted, strong } from "../../src/terminal/style.ts";
import type { Keymap } from "../bindings.ts";
import { inner, Panel } from "../frame/panel.tsx";

const TEXT_WIDTH = 68;
const KEY_WIDTH = 8;

interface Props extends Readonly<Size> {
  readonly keymap: Keymap;
  readonly watching: boolean;
}

export function Welcome({ width, height, keymap, watching }: Props) {
  const room = inner({ width, height });
  const way = (key: string, text: string) => exactly(accent(key), KEY_WIDTH) + text;
  const ways = [
    way(
      keymap.main("new"),
      "Describe a feature in a sentence. piroom researches it, asks what it must, and writes a spec and tickets for you to approve.",
    ),
    way(keymap.main("import"), "Import a spec and tickets that you already have."),
    way(
      keymap.main("open"),
      "Try the demo: a whole feature in a scratch repository, on a scripted model. It needs no key and no network.",
    ),
  ];
  const text = [strong("No feature here yet."), ...(watching ? [muted("It appears when someone starts one.")] : ways)];
  const rows = text.flatMap((line) => [...wrap(line, Math.min(TEXT_WIDTH, room.width), KEY_WIDTH), ""]);
  const above = Array<string>(Math.max(0, Math.floor((room.height - rows.length) / 2))).fill("");
  const lines = [...above, ...rows.map((row) => spaces(Math.floor((room.width - TEXT_WIDTH) / 2)) + row)];
  return <Panel width={width} height={height} title="" lines={lines} />;
}
