// Writes a run folder's documents: whole or not at all, and for their owner only.
import { randomUUID } from "node:crypto";
import { mkdir, open, rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

export async function writePrivate(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  // Hidden, so that what a crash leaves behind is never read as a ticket.
  const partial = join(dirname(path), `.${basename(path).slice(0, 20)}.${randomUUID()}`);
  const handle = await open(partial, "wx", 0o600);
  try {
    await handle.writeFile(text);
    await handle.sync();
  } finally {
    await handle.close();
  }
  await rename(partial, path);
}
