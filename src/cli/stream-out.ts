// Prints long output no faster than its reader takes it.

import { pipeline } from "node:stream/promises";
import { codeOf } from "../../state/refusal.ts";
import { safeJson } from "./output.ts";

/** A reader that leaves early, as `head` does, is no error. */
export async function streamOut(pieces: Iterable<string> | AsyncIterable<string>, { json = false }): Promise<void> {
  try {
    await pipeline(
      async function* () {
        for await (const piece of pieces) yield json ? safeJson(piece) : piece;
      },
      process.stdout,
      { end: false },
    );
  } catch (error) {
    if (codeOf(error) !== "EPIPE") throw error;
  }
}
