// Writes a run folder's files: synced to disk, and for their owner only.

import { randomUUID } from "node:crypto";
import { open, rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { makeSubfolder } from "./subfolder.ts";

/** Whole or not at all. */
export async function writePrivate(path: string, text: string): Promise<void> {
  makeSubfolder(dirname(path));
  // Hidden, so that what a crash leaves behind is never read as a ticket.
  const partial = join(dirname(path), `.${basename(path).slice(0, 20)}.${randomUUID()}`);
  await writeSynced(partial, "wx", text);
  await rename(partial, path);
}

/** Without `bytes` it only syncs, which a folder needs after a rename. */
export async function writeSynced(path: string, flags: string | number, bytes?: Buffer | string): Promise<void> {
  const handle = await open(path, flags, 0o600);
  try {
    if (bytes) await handle.writeFile(bytes);
    await handle.sync();
  } finally {
    await handle.close();
  }
}
