// The folder that holds one repository's worktrees. It follows a repository that moves, and is never shared with a copy.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import type { Git } from "./git.ts";
import { dataDir, storeDir } from "./places.ts";
import { readIfThere, replaceFile } from "./small-files.ts";
import { relinkAll } from "./worktree-link.ts";

/** The repository names its folder, and the folder names its repository. */
const folderNote = (commonDir: string) => join(storeDir(commonDir), "worktrees-folder");
const ownerNote = (folder: string) => join(folder, ".repository");

export function claimWorktreesFolder(git: Git): string {
  const folder = readIfThere(folderNote(git.commonDir));
  const owner = folder && readIfThere(ownerNote(folder));
  if (!folder || !owner) return makeFolder(git);
  if (owner === git.commonDir) return folder;
  const isCopy = readIfThere(folderNote(owner)) === folder && realpathSync.native(owner) !== git.commonDir;
  if (isCopy) return makeFolder(git);
  relinkAll(git, folder);
  replaceFile(ownerNote(folder), git.commonDir);
  return folder;
}

function makeFolder(git: Git): string {
  // Plain characters only: many build tools stumble on anything else in a path.
  const name = `${basename(git.root).replace(/[^\w-]+/g, "-")}-${randomBytes(4).toString("hex")}`.replace(/^-+/, "");
  const made = join(dataDir(git.env), "worktrees", name);
  mkdirSync(made, { recursive: true, mode: 0o700 });
  const folder = realpathSync.native(made);
  // A home folder may itself be the checkout.
  const ignore = join(folder, ".gitignore");
  if (folder.startsWith(`${git.root}/`) && !existsSync(ignore)) replaceFile(ignore, "*");
  replaceFile(ownerNote(folder), git.commonDir);
  mkdirSync(storeDir(git.commonDir), { recursive: true });
  replaceFile(folderNote(git.commonDir), folder);
  return folder;
}
