// Decodes what a terminal sends into keys, pastes and mouse events, however the bytes are split or joined.
import { parseKey } from "@mariozechner/pi-tui/dist/keys.js";
import { StdinBuffer } from "@mariozechner/pi-tui/dist/stdin-buffer.js";

export type Input =
  /** `name` is as in the key table: `a`, `G`, `enter`, `ctrl+p`. */
  | { kind: "key"; name: string; sequence: string }
  | { kind: "paste"; text: string }
  | { kind: "wheel"; by: number }
  | { kind: "click"; x: number; y: number };

/** How long a lone escape waits to become an arrow. A sequence that has got further waits for longer. */
const ESCAPE_MS = 30;
const SEQUENCE_MS = 500;
const ESCAPE = "\x1b";

/** Home and End as tmux, screen and the Linux console send them, which pi-tui's parser does not know. */
const MORE_KEYS = new Map([
  ["\x1b[1~", "home"],
  ["\x1b[4~", "end"],
]);

const nameOf = (sequence: string) => parseKey(sequence) ?? MORE_KEYS.get(sequence) ?? sequence;

export class InputDecoder {
  private readonly buffer = new StdinBuffer({ timeout: SEQUENCE_MS });
  private timer: NodeJS.Timeout | undefined;
  private highSurrogate = "";

  constructor(private readonly listener: (input: Input) => void) {
    this.buffer.on("data", (sequence) => this.decode(sequence));
    this.buffer.on("paste", (text) => listener({ kind: "paste", text }));
  }

  feed(text: string): void {
    clearTimeout(this.timer);
    // Escape twice is two keys here, where the buffer would read one Alt-Escape.
    for (const piece of text.split(new RegExp(`(?=${ESCAPE})`))) {
      if (piece.startsWith(ESCAPE)) this.flushEscape();
      this.buffer.process(piece);
    }
    if (this.buffer.getBuffer() === ESCAPE) this.timer = setTimeout(() => this.flushEscape(), ESCAPE_MS);
  }

  close(): void {
    clearTimeout(this.timer);
    this.buffer.destroy();
  }

  private flushEscape(): void {
    if (this.buffer.getBuffer() === ESCAPE) for (const sequence of this.buffer.flush()) this.decode(sequence);
  }

  private decode(unit: string): void {
    // The buffer splits text into UTF-16 units.
    const sequence = this.highSurrogate + unit;
    this.highSurrogate = /^[\ud800-\udbff]$/.test(unit) ? unit : "";
    if (this.highSurrogate || sequence === "") return;

    const mouse = /^\[<(\d+);(\d+);(\d+)([Mm])$/.exec(sequence.slice(1));
    if (!mouse) this.listener({ kind: "key", name: nameOf(sequence), sequence });
    else if (mouse[1] === "64" || mouse[1] === "65") this.listener({ kind: "wheel", by: mouse[1] === "64" ? -1 : 1 });
    else if (mouse[1] === "0" && mouse[4] === "M") {
      this.listener({ kind: "click", x: Number(mouse[2]) - 1, y: Number(mouse[3]) - 1 });
    }
  }
}
