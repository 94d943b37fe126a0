// Turns what git printed into a message that names the cause and the mend.
import { messageOf, Refusal } from "../../state/refusal.ts";
import { quote } from "./launcher.ts";

export function lockInTheWay(stderr: string): string | undefined {
  return /Unable to create '(.+\.lock)': File exists/.exec(stderr)?.[1];
}

/** A `Refusal` where the cause is the user's to mend. */
export function gitFailure(args: string[], stderr: string): Error {
  const said = stderr.trim().slice(-2000);
  const cause = causeOf(stderr);
  return cause ? new Refusal(cause) : new Error(`git ${args[0]} failed: ${said || "it was ended, and gave no reason"}`);
}

const FULL = /No space left on device|Out of diskspace|Disk quota exceeded|^EDQUOT/i;
const DISK_IS_FULL = "The disk is full, so git could not write. No work was removed. Free some space, then try again.";

/** For `catch`: piroom's own writes beside git's meet the same full disk. */
export function nameFullDisk(error: unknown): never {
  throw FULL.test(messageOf(error)) ? new Refusal(DISK_IS_FULL, { cause: error }) : error;
}

function causeOf(stderr: string): string | undefined {
  if (FULL.test(stderr)) return DISK_IS_FULL;
  // Here git leaves out the system's reason.
  const unwritten = /unable to write (file .+|new.index file)|couldn't write '.+'|reftable.*I\/O error/.exec(
    stderr,
  )?.[0];
  if (unwritten) {
    return `Git could not write, most likely because the disk is full (${unwritten}). Free some space, then try again.`;
  }
  const lock = lockInTheWay(stderr);
  if (lock) {
    return `Git's lock ${lock} is in the way. If no git command is running, one crashed and left it: run \`rm ${quote(lock)}\`, then try again.`;
  }
  const filter =
    /(?:clean|smudge) filter '?([^\s']+)'? failed/.exec(stderr)?.[1] ??
    /(\S+): (?:command )?not found/.exec(stderr)?.[1] ??
    /initialization for subprocess '(\S+).*' failed/.exec(stderr)?.[1];
  if (filter) {
    return `The git filter "${filter}", which this repository requires, is missing or failed. Install it or put it on the PATH, then try again. Git said: ${stderr.trim().split("\n")[0]}`;
  }
  const [, other, wanted] = /'refs\/heads\/(\S+)' exists; cannot create 'refs\/heads\/(\S+)'/.exec(stderr) ?? [];
  if (other) {
    return `The branch "${other}" is in the way of "${wanted}": git cannot have both. Rename it with \`git branch -m ${quote(other)} ${quote(`${other.replaceAll("/", "-")}-old`)}\`, then try again.`;
  }
  const unreadable = /open\("(.+)"\): Permission denied/.exec(stderr)?.[1];
  if (unreadable)
    return `Git may not read ${unreadable}. Make it readable, or ignore it in .gitignore, then try again.`;
  return undefined;
}
