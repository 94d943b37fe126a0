// What piroom last did to a worktree, kept in git's folder for it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readIfThere, replaceFile } from "./small-files.ts";
import type { Submodules } from "./submodules.ts";
import type { Head, Site } from "./worktree-link.ts";

export interface Notes extends Head {
  /** What the files were when `commit` became HEAD. */
  tree: string;
  /** What it was last made from or reset to. */
  base: string;
  /** Copied because of `.worktreeinclude`. */
  included: string[];
  /** Patterns that count as ignored here. */
  leftOut: string[];
  submodules: Submodules;
  /** The files are still being written for the first time, so none of them is work. */
  unfinished?: boolean;
  /** Made ahead for a ticket that has not started. */
  spare?: boolean;
  /** It was a spare, and has not been opened since it got its branch. */
  unused?: boolean;
  /** Git has been told that it can trust the files' times. */
  settled?: boolean;
  /** While hooks run: their throwaway repository, and the work that they were given. */
  hookRun?: { dir: string; tree: string };
}

const fileOf = (site: Site) => join(site.gitDir, "piroom.json");

/** Notes that a power cut damaged count as lost, and the worktree is then repaired around its files. */
export function notesIfAny(site: Site): Notes | undefined {
  const text = readIfThere(fileOf(site));
  return text?.endsWith("}") ? JSON.parse(text) : undefined;
}

export function notesOf(site: Site): Notes {
  const notes = notesIfAny(site);
  if (notes && existsSync(site.path)) return notes;
  throw new Error(`The worktree ${site.path} has been removed. Try again, and it is made anew from its branch.`);
}

export function note(site: Site, changed: Partial<Notes>): void {
  replaceFile(fileOf(site), JSON.stringify({ ...notesIfAny(site), ...changed }));
}

export const isSpare = (site: Site) => notesIfAny(site)?.spare === true;
