// Makes a folder within a run's.
import { existsSync, mkdirSync } from "node:fs";

/** Never makes the folders above it: when a run's are gone, the repository has moved, and nothing may be left behind. */
export function makeSubfolder(path: string): void {
  if (!existsSync(path)) mkdirSync(path, { mode: 0o700 });
}
