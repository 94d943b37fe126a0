// Prints long output no faster than its reader takes it.
import { pipeline } from "node:stream/promises";

/** A reader that leaves early, as `head` does, is no error. */
export async function streamOut(pieces: Iterable<string> | AsyncIterable<string>, { json = false }): Promise<void> {
  try {
    await pipeline(
      async function* () {
        for await (const piece of pieces) yield json ? terminalSafe(piece) : piece;
      },
      process.stdout,
      { end: false },
    );
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EPIPE") throw error;
  }
}

/** The same JSON, with the controls escaped that `JSON.stringify` lets through and a terminal obeys. */
export function terminalSafe(json: string): string {
  return json.replace(
    /[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
