// Lets a key decide something only when it was meant: not typed into the wrong place, held down, or pasted.

/** How long the thing to decide must have been on the screen with no key pressed. */
const SEEN_MS = 400;
/** The pause before the key: after typing, and after a key that did something. */
const AFTER_TYPING_MS = 500;
const AFTER_COMMAND_MS = 200;
/** The pause after it. Only this tells a held key's first repeat, or a word's first letter, from a press. */
const ALONE_MS = 150;

export class FingerGuard {
  private shown: { subject: unknown; at: number } = { subject: undefined, at: 0 };
  private quietUntil = 0;
  private strayUntil = 0;
  private pending: { timer: NodeJS.Timeout; refuse(): void } | undefined;

  /** Call on every frame, with what a key would decide. */
  show(subject: unknown): void {
    if (subject === this.shown.subject) return;
    this.shown = { subject, at: performance.now() };
    this.cancel();
  }

  /**
   * Call for each key outside a dialog. True in a run of keys that began with one that did nothing: the person is
   * typing, and takes a prompt to be open.
   */
  strays(meansNothing: boolean): boolean {
    const now = performance.now();
    const straying = now < this.strayUntil || this.pending !== undefined;
    if (straying || meansNothing) this.strayUntil = now + AFTER_TYPING_MS;
    return straying;
  }

  /** Call for each input that decides nothing. */
  passed(kind: "typing" | "command"): void {
    const now = performance.now();
    if (now - this.shown.at < SEEN_MS) this.shown.at = now;
    // Letters that happen to be commands, in the middle of a word, are still typing.
    this.quietUntil = Math.max(this.quietUntil, now + (kind === "typing" ? AFTER_TYPING_MS : AFTER_COMMAND_MS));
    this.cancel();
  }

  /** Calls `commit` if this key turns out to stand alone, and `refuse` if not. */
  press(commit: () => void, refuse: () => void): void {
    const now = performance.now();
    const meant = this.shown.subject !== undefined && now - this.shown.at >= SEEN_MS && now >= this.quietUntil;
    this.passed("typing");
    if (!meant) {
      this.strays(true);
      refuse();
      return;
    }
    const timer = setTimeout(() => {
      this.pending = undefined;
      commit();
    }, ALONE_MS);
    this.pending = { timer, refuse };
  }

  cancel(): void {
    const { pending } = this;
    this.pending = undefined;
    clearTimeout(pending?.timer);
    pending?.refuse();
  }
}
