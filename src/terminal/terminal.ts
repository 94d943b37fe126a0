// Owns the terminal while the screen is up: its modes, one write in flight, and giving it back.
import { abilitiesOf } from "./abilities.ts";
import { alertSequence, titleSequence } from "./alerts.ts";
import type { Device, Size } from "./device.ts";
import { type Input, InputDecoder } from "./input.ts";
import { Painter } from "./painter.ts";

// The alternate screen, no cursor, no wrapping at the edge, bracketed paste.
const MODES_ON = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
const MODES_OFF = "\x1b[?2026l\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?1049l\x1b[?25h";
const MOUSE_ON = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF = "\x1b[?1006l\x1b[?1000l";
const SAVE_TITLE = "\x1b[22;0t";
// Emptied first, for terminals that keep no stack of titles.
const RESTORE_TITLE = "\x1b]2;\x07\x1b[23;0t";
const CLEAR = "\x1b[0m\x1b[2J";

export interface TerminalListener {
  input(input: Input): void;
  /** Everything must be drawn again, perhaps at another size. */
  redraw(): void;
  ended(): void;
}

export class Terminal {
  size: Size;
  private painter: Painter | undefined;
  private stopListening: (() => void) | undefined;
  /** The latest frame, if it has not been painted. A terminal that is behind never gets the ones between. */
  private frame: string | undefined;
  private queued = "";
  private pendingAlert = "";
  private title = { wanted: "", sent: "" };
  private writing: Promise<void> | undefined;

  constructor(
    private readonly device: Device,
    private readonly mouse: boolean,
    private readonly listener: TerminalListener,
  ) {
    this.size = device.size();
  }

  get held(): boolean {
    return this.stopListening !== undefined;
  }

  take(): void {
    const decoder = new InputDecoder((input) => this.held && this.listener.input(input));
    const stop = this.device.listen({
      data: (text) => decoder.feed(text),
      disturbed: () => this.held && this.startOver(),
      ended: () => this.listener.ended(),
      exiting: () => this.restore(),
    });
    this.stopListening = () => {
      decoder.close();
      stop();
    };
    this.queued = SAVE_TITLE + MODES_ON + (this.mouse ? MOUSE_ON : "");
    this.title.sent = "";
    this.startOver();
  }

  /** Leaves the terminal as it was found. */
  async release(): Promise<void> {
    this.painter = undefined;
    while (this.writing) await this.writing;
    this.restore();
  }

  /** Lets another program have the terminal for as long as `work` takes. */
  async lend<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.release();
    try {
      return await work();
    } finally {
      this.take();
    }
  }

  startOver(): void {
    this.size = this.device.size();
    this.painter = new Painter(this.size.width, this.size.height, abilitiesOf(this.device.env));
    if (!this.queued.endsWith(CLEAR)) this.queued += `\x1b[?25l${CLEAR}`;
    this.frame = undefined;
    this.listener.redraw();
  }

  show(frame: string): void {
    this.frame = frame;
    this.flush();
  }

  /** Takes effect with the next frame. */
  setTitle(title: string): void {
    this.title.wanted = title;
  }

  alert(message: string): void {
    this.pendingAlert = alertSequence(message, this.device.env);
    this.flush();
  }

  private restore(): void {
    if (!this.stopListening) return;
    this.painter = undefined;
    this.device.writeNow((this.mouse ? MOUSE_OFF : "") + MODES_OFF + RESTORE_TITLE);
    this.stopListening();
    this.stopListening = undefined;
  }

  private flush(): void {
    if (this.writing || !this.painter) return;
    let bytes = this.queued + (this.frame === undefined ? "" : this.painter.paint(this.frame)) + this.pendingAlert;
    if (this.title.wanted !== this.title.sent) bytes += titleSequence(this.title.wanted);
    this.title.sent = this.title.wanted;
    this.queued = "";
    this.pendingAlert = "";
    this.frame = undefined;
    if (bytes === "") return;
    this.writing = new Promise<void>((done) => this.device.write(bytes, done)).then(() => {
      this.writing = undefined;
      this.flush();
    });
  }
}
