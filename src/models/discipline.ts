// What a local model is given to keep it on track: a short protocol, and a ledger of changes that no check has covered.
import { listSome } from "../../state/text.ts";

export const PROTOCOL = `## Working protocol
1. Read the project's instructions and the code concerned before you change anything.
2. Plan in a few lines.
3. Make the least change that does the job, and keep the user's own changes.
4. Run the smallest check that covers your change.
5. Look at the diff before you finish.
6. When something fails, find the cause before you try again.
7. If you verified nothing, say so.`;

const FILES_NAMED = 12;

export class Ledger {
  readonly #unverified = new Set<string>();
  #reminded = false;

  /** Files that a tool or a command has changed. */
  changed(paths: Iterable<string>): void {
    for (const path of paths) this.#unverified.add(path);
  }

  /** A recognised check has ended. */
  checked(ok: boolean): void {
    if (!ok) return;
    this.#unverified.clear();
    this.#reminded = false;
  }

  get unverified(): string[] {
    return [...this.#unverified];
  }

  /** For the end of the next request: in the system prompt, it would void the server's prompt cache. */
  note(): string | undefined {
    const files = this.unverified;
    if (files.length === 0) return undefined;
    const named = files.map((file) => (/^[\w./@+-]+$/.test(file) ? file : JSON.stringify(file)));

    return `[ledger] Unverified changes: ${listSome(named, FILES_NAMED)}.`;
  }

  /** Given once for each run of unverified changes. It stops nothing. */
  reminder(): string | undefined {
    const note = this.note();
    if (!note || this.#reminded) return undefined;
    this.#reminded = true;
    return `${note} Run the smallest check that covers them, or say that they are not verified.`;
  }
}
