// Whether a path that a model could have made leads out of the repository.
import { realpathSync } from "node:fs";
import { sep } from "node:path";

/** `path` exists. Links are followed. */
export function isInside(root: string, path: string): boolean {
  return (realpathSync.native(path) + sep).startsWith(realpathSync.native(root) + sep);
}
