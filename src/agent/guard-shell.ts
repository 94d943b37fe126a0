// Judges a shell command line by what each of its commands would touch.
import { basename } from "node:path";
import { readShell, type ShellCommand } from "../workspace/shell-commands.ts";
import { UNKNOWN } from "../workspace/shell-words.ts";
import { type GitEffect, gitEffect } from "./guard-git.ts";
import type { Places } from "./guard-places.ts";
import { isUnderstood, publishes, steersRoom, type Touch, touchesOf } from "./guard-programs.ts";

export type Ruling =
  /** `writes` are the worktree's paths that the call is known to change; a program may change more. */
  | { verdict: "allow"; writes: string[]; readOnly: boolean }
  | { verdict: "refuse"; reason: string }
  | { verdict: "ask"; reason: string };

const LONGEST_COMMAND = 1_000_000;
const LOOKS: Ruling = { verdict: "allow", writes: [], readOnly: true };
const ACTS: Ruling = { verdict: "allow", writes: [], readOnly: false };
const refuse = (reason: string): Ruling => ({ verdict: "refuse", reason });
const ask = (reason: string): Ruling => ({ verdict: "ask", reason });

const GIT_REFUSALS: Partial<Record<GitEffect["changes"], string>> = {
  commits: "makes commits, and only piroom commits. Leave your changes in the files: they are committed when you stop.",
  stash:
    "changes the stash, which is shared with the user's checkout. To see a file as it was, use `git show HEAD:<path>`; to set work aside, copy it to the temp folder.",
  refs: "changes branches, tags or other refs, which are shared with the user's checkout. Stay on this branch; to undo changes to a file, use `git show HEAD:<path> > <path>`.",
  config:
    "changes git's config, which is shared with the user's checkout. For one command, use `git -c key=value ...`.",
};

function keepOut(what: string, name: string, places: Places): Ruling {
  return refuse(`${what} ${name}, which is not yours to change. Work in your worktree, ${places.worktree}.`);
}

function judgeTouch({ path, how }: Touch, places: Places): Ruling {
  const spot = places.locate(path, how !== "write");
  const { ground } = spot;
  const shown = spot.whole ? spot.path : path.replaceAll(UNKNOWN, "…");
  if (ground.kind === "protected") {
    return keepOut(`It would ${how === "delete" ? "delete" : "write"} ${shown}, in`, ground.name, places);
  }
  if (how === "delete" && !path.includes(UNKNOWN)) {
    const inside = ground.kind === "worktree" && !(spot.whole && spot.path === places.worktree);
    const glob = path.slice(path.lastIndexOf("/", path.search(/[*?]/)));
    const lost = inside ? undefined : places.lostWith(spot.whole ? spot.path : spot.path + glob);
    if (lost) return refuse(`Deleting ${shown} would delete ${lost}. Name only the files that you made.`);
  }
  if (how === "delete" && ground.kind === "elsewhere") return ask(`It deletes ${shown}, outside the worktree.`);
  if (ground.kind !== "worktree") return /^\/dev\/(null|std|fd\/|tty)/.test(spot.path) ? LOOKS : ACTS;
  const relative = spot.whole ? places.inWorktree(spot.path) : "";
  return { verdict: "allow", writes: relative ? [relative] : [], readOnly: false };
}

function judgeGit(command: ShellCommand, places: Places): Ruling[] {
  const { folders, subcommand, changes, paths } = gitEffect(command);
  const name = `\`git ${subcommand}\``;
  if (changes === "nothing") return [LOOKS];
  if (changes === "remote") return [ask(`${name} sends commits to another repository.`)];
  if (changes === "user-config") return [refuse(`${name} ${GIT_REFUSALS.config}`)];
  const grounds = folders.map((folder) => places.locate(folder).ground);
  const guarded = grounds.find((ground) => ground.kind === "protected");
  if (guarded) return [keepOut(`${name} would change`, guarded.name, places)];
  // A repository that the agent made in the temp folder is its own.
  const shared = grounds.some(({ kind }) => kind === "worktree" || kind === "unknown");
  const refusal = shared ? GIT_REFUSALS[changes] : undefined;
  if (refusal) return [refuse(`${name} ${refusal}`)];
  return [ACTS, ...paths.map((path) => judgeTouch({ path, how: "replace" }, places))];
}

function judgeProgram(command: ShellCommand, places: Places): Ruling[] {
  if (steersRoom(command)) {
    return [refuse("Only a person decides anything in piroom. If you need a decision, ask with the ask_user tool.")];
  }
  if (command.program === "git") return judgeGit(command, places);
  if (publishes(command)) return [ask(`\`${basename(command.path)}\` publishes or deploys.`)];
  if (isUnderstood(command)) return [LOOKS];
  const { ground } = places.locate(command.cwd);
  const name = command.program.replaceAll(UNKNOWN, "…");
  return [ground.kind === "protected" ? keepOut(`\`${name}\` would run in`, ground.name, places) : ACTS];
}

function judgeCommand(command: ShellCommand, places: Places): Ruling[] {
  const raises = [...command.wrappers, command.program].find((name) => /^(sudo|doas|su|pkexec)$/.test(name));
  return [
    ...(raises ? [ask(`It uses \`${raises}\`, to run as another user.`)] : []),
    ...judgeProgram(command, places),
    ...touchesOf(command).map((touch) => judgeTouch(touch, places)),
  ];
}

/** One refusal refuses the line; otherwise one question holds it. */
export function judgeShell(source: string, places: Places): Ruling {
  const { commonDir, env } = places;
  if (source.length > LONGEST_COMMAND) {
    return refuse("The command is over a million characters long. Use the write tool for large files.");
  }
  const outputs = {
    "git rev-parse --show-toplevel": places.worktree,
    "git rev-parse --git-common-dir": commonDir,
    "git rev-parse --git-dir": commonDir,
  };
  const { commands, error } = readShell(source, { cwd: places.worktree, env, outputs });
  if (error) return refuse(`The command was not run, since it could not be read: ${error}. Mend it, or split it up.`);
  const rulings = commands.flatMap((command) => judgeCommand(command, places));
  const refusal = rulings.find(({ verdict }) => verdict === "refuse");
  if (refusal) return refusal;
  const questions = new Set(rulings.flatMap((ruling) => (ruling.verdict === "ask" ? [ruling.reason] : [])));
  if (questions.size > 0) return ask([...questions].join(" "));
  const allowed = rulings.filter((ruling) => ruling.verdict === "allow");
  return {
    verdict: "allow",
    writes: [...new Set(allowed.flatMap(({ writes }) => writes))],
    readOnly: allowed.every(({ readOnly }) => readOnly),
  };
}
