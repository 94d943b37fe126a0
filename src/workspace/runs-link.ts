// The ignored link from the user's checkout to the runs, which live in git's common folder.
import { appendFileSync, lstatSync, mkdirSync, readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Location } from "./locate.ts";
import { runsDir } from "./places.ts";
import { readIfThere } from "./small-files.ts";

const LINK = ".pi/workflow/runs";

export function linkRuns({ root, commonDir }: Location): void {
  const runs = runsDir(commonDir);
  mkdirSync(runs, { recursive: true });
  const look = (path: string) => lstatSync(join(root, path), { throwIfNoEntry: false });
  // The link is a convenience: whatever the user has in its way stays, and nothing is written through their links.
  if ([".pi", dirname(LINK)].some((folder) => look(folder)?.isDirectory() === false)) return;
  const link = join(root, LINK);
  const found = look(LINK);
  const current = found?.isSymbolicLink() ? readlinkSync(link) : undefined;
  if (found && !current?.endsWith("/piroom/runs")) return;

  ignore(commonDir);
  // Relative, so that it survives a move of the repository.
  const target = relative(dirname(link), runs);
  if (current === target) return;
  if (current) unlinkSync(link);
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(target, link);
}

function ignore(commonDir: string): void {
  const exclude = join(commonDir, "info", "exclude");
  if (readIfThere(exclude)?.split(/\r?\n/).includes(`/${LINK}`)) return;
  mkdirSync(dirname(exclude), { recursive: true });
  appendFileSync(exclude, `\n/${LINK}\n`);
}
