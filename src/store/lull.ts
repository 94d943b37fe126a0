// Holds back work that nobody waits for yet, so that a session's next request has the machine to itself.

/** Long enough for a request to be built and sent, and far shorter than any reply. */
const LULL_MS = 10;

export class Lull {
  private over: Promise<void> | undefined;
  private cutShort = () => {};

  /** All who wait share one lull, so it never lasts longer for being asked again. */
  wait(): Promise<void> {
    this.over ??= new Promise((resolve) => {
      const timer = setTimeout(() => this.end(), LULL_MS);
      this.cutShort = () => {
        clearTimeout(timer);
        resolve();
      };
    });
    return this.over;
  }

  /** Someone needs the work now. */
  end(): void {
    this.cutShort();
    this.over = undefined;
  }
}
