// What a git command would change.

import { existsSync } from "node:fs";
import { wordSet } from "../../state/text.ts";
import { pathFrom, type ShellCommand } from "../workspace/shell-commands.ts";

export interface GitEffect {
  /** The folders that tell which repository it acts on. */
  folders: string[];
  subcommand: string;
  /** `files` is the worktree's own files, index and HEAD. */
  changes: "nothing" | "files" | "commits" | "stash" | "refs" | "config" | "user-config" | "remote";
  /** The files that it is known to write. */
  paths: string[];
}

const READS = wordSet(`status diff log show blame annotate grep ls-files ls-tree ls-remote cat-file rev-parse rev-list
  describe shortlog show-ref show-branch for-each-ref merge-base name-rev diff-tree diff-files diff-index check-ignore
  check-attr count-objects whatchanged range-diff cherry fsck var help version verify-commit verify-tag archive`);
const COMMITS = wordSet("commit merge rebase am pull cherry-pick revert filter-branch filter-repo fast-import subtree");
const REFS = wordSet("switch fetch update-ref gc prune repack pack-refs replace maintenance");
const VALUED = wordSet("-C -c --git-dir --work-tree --namespace --config-env");

/** Subcommands with verbs of their own: those that only read (with "" for none given), and what the rest change. */
const VERBS: Record<string, [reads: string[], rest: GitEffect["changes"]]> = {
  stash: [["list", "show"], "stash"],
  worktree: [["list"], "refs"],
  notes: [["", "list", "show"], "refs"],
  remote: [["", "show", "get-url"], "config"],
  submodule: [["", "status", "summary"], "config"],
  "sparse-checkout": [["list"], "config"],
};

function configChange(args: string[], operands: string[]): GitEffect["changes"] {
  const has = (pattern: RegExp) => args.some((arg) => pattern.test(arg));
  const reads =
    has(/^(--get|--list|-l$)/) ||
    /^(get|list)$/.test(operands[0] ?? "") ||
    (operands.length < 2 && !has(/^(--unset|--remove|--edit|-e$|edit$)/));
  if (reads) return "nothing";
  if (has(/^--(global|system)$/)) return "user-config";
  return has(/^(--file|-f)$/) ? "files" : "config";
}

function changesOf(subcommand: string, args: string[], cwd: string): GitEffect["changes"] {
  const has = (pattern: RegExp) => args.some((arg) => pattern.test(arg));
  const operands = args.filter((arg) => !arg.startsWith("-"));
  const [first = ""] = operands;
  if (subcommand === "" || READS.has(subcommand) || args[0] === "--help" || args[0] === "-h") return "nothing";
  if (subcommand === "push" || subcommand === "send-pack") return has(/^(--dry-run|-n)$/) ? "nothing" : "remote";
  if (/^(cherry-pick|revert)$/.test(subcommand) && has(/^(-n|--no-commit)$/)) return "files";
  if (COMMITS.has(subcommand)) return has(/^--(abort|quit)$/) ? "files" : "commits";
  if (REFS.has(subcommand)) return "refs";
  const verbs = Object.hasOwn(VERBS, subcommand) ? VERBS[subcommand] : undefined;
  if (verbs) return verbs[0].includes(first) ? "nothing" : verbs[1];
  switch (subcommand) {
    case "config":
      return configChange(args, operands);
    case "branch":
    case "tag": {
      const edits = has(/^(-[dDmMcCfu]+$|--(delete|move|copy|force|set-upstream|unset-upstream|edit-desc))/);
      const lists = has(/^(-l$|-n\d*$|--(list|contains|no-contains|merged|no-merged|points-at|sort|format|verify))/);
      return edits || (operands.length > 0 && !lists) ? "refs" : "nothing";
    }
    case "reflog":
      return /^(expire|delete|drop)$/.test(first) ? "refs" : "nothing";
    case "symbolic-ref":
      return operands.length > 1 || has(/^(-d|--delete)$/) ? "refs" : "nothing";
    case "lfs":
      return first === "push" ? "remote" : /install$/.test(first) ? "user-config" : "files";
    case "checkout": {
      if (has(/^(-[bB]|--orphan|--track|-t)$/)) return "refs";
      const namesFiles = has(/^(--|--ours|--theirs|-p)$/) || operands.length > 1 || /[*\0]/.test(first);
      return namesFiles || (first !== "" && existsSync(pathFrom(cwd, first))) ? "files" : "refs";
    }
    default:
      return "files";
  }
}

export function gitEffect({ args, cwd: start, variable }: ShellCommand): GitEffect {
  let cwd = start;
  const options = new Map([
    ["--git-dir", variable("GIT_DIR")],
    ["--work-tree", variable("GIT_WORK_TREE")],
  ]);
  let at = 0;
  for (; args[at]?.startsWith("-"); at++) {
    const [name = "", ...rest] = (args[at] ?? "").split("=");
    const value = rest.length === 0 && VALUED.has(name) ? (args[++at] ?? "") : rest.join("=");
    if (name === "-C") cwd = pathFrom(cwd, value);
    else if (options.has(name)) options.set(name, value);
  }
  const [subcommand = "", ...rest] = args.slice(at);
  const operands = rest.filter((arg) => !arg.startsWith("-"));
  const named = [...options.values()].flatMap((folder) => (folder ? [pathFrom(cwd, folder)] : []));
  // These make a repository of their own, and leave the one they are run in alone.
  const made = subcommand === "init" ? operands.at(-1) : subcommand === "clone" ? operands.slice(1).at(-1) : undefined;
  const changes = changesOf(subcommand, rest, cwd);
  const writesOperands = /^(rm|mv)$/.test(subcommand) && !rest.includes("--cached");
  const paths = writesOperands ? operands : subcommand === "config" && changes === "files" ? operands.slice(0, 1) : [];
  return {
    folders: made ? [pathFrom(cwd, made)] : [cwd, ...named],
    subcommand,
    changes,
    paths: paths.map((path) => pathFrom(cwd, path)),
  };
}
