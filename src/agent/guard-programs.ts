// What everyday programs do with their arguments: which only read, which write or delete files, and which publish.

import { statSync } from "node:fs";
import { basename } from "node:path";
import { wordSet } from "../../state/text.ts";
import { findRoots, pathFrom, type ShellCommand } from "../workspace/shell-commands.ts";
import { UNKNOWN } from "../workspace/shell-words.ts";
import { purposeOf, scriptFileOf, scriptNamesOf, tasksOf } from "../workspace/stacks-commands.ts";

export interface Touch {
  path: string;
  /** `replace` puts something in the place of the name itself; `write` goes through a symlink. */
  how: "write" | "replace" | "delete";
}

const READERS = wordSet(`ls cat bat head tail less more wc grep egrep fgrep rg ag fd find tree stat file du df pwd echo
  printf true false : test [ which whereis type command whoami id uname hostname date printenv env basename dirname
  realpath readlink diff cmp comm cut tr sort uniq nl tac rev paste join column fold jq yq sed awk gawk xxd od hexdump
  strings md5sum sha1sum sha256sum shasum cksum base64 seq sleep ps pgrep lsof nproc cd pushd popd export set unset
  read exit xargs`);

/** Programs that change each file they are given, with the options whose values are no files. */
const CHANGERS: Record<string, [Touch["how"], valued: string]> = {
  rm: ["delete", ""],
  rmdir: ["delete", ""],
  unlink: ["delete", ""],
  shred: ["delete", "-n -s"],
  rimraf: ["delete", ""],
  trash: ["delete", ""],
  touch: ["write", "-r -d -t"],
  mkdir: ["write", "-m"],
  mkfifo: ["write", "-m"],
  truncate: ["write", "-s -r"],
  tee: ["write", ""],
  sponge: ["write", ""],
};

const OUTPUT_OPTION = /^(-o|--output|--out|--out-?[dD]ir|--out-?[fF]ile|--output-dir|--output-document|--target-dir)$/;
const PROJECT_OPTION = /^(-C|--prefix|--cwd|--dir|--directory|--project-dir|--manifest-path)$/;

function operandsOf(args: readonly string[], valued = ""): string[] {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const takesValue = valued.split(" ").filter(Boolean);
  const before = args.slice(0, end).filter((arg, at) => /^[^-]/.test(arg) && !takesValue.includes(args[at - 1] ?? ""));
  return [...before, ...args.slice(end + 1)];
}

/** The values of an option, written as `-o x` or `--output=x`. */
function valuesOf(args: readonly string[], option: RegExp): string[] {
  return args.flatMap((arg, at) => {
    const [name = "", ...rest] = arg.split("=");
    return option.test(name) ? [rest.length > 0 ? rest.join("=") : (args[at + 1] ?? "")] : [];
  });
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function copies({ program, args, cwd }: ShellCommand): Touch[] {
  const [folder] = program === "rsync" ? [] : valuesOf(args, /^(-t|--target-directory)$/);
  const valued = { rsync: "-e --exclude --include", install: "-t -m -o -g" }[program] ?? "-t -S";
  const sources = operandsOf(args, valued);
  const target = folder ?? (sources.length > 1 || program === "install" ? sources.pop() : ".") ?? ".";
  const replacesLink = args.some((arg) => /^-[a-zA-Z]*T/.test(arg) || (program === "ln" && /^-[a-z]*n/.test(arg)));
  const into = target.endsWith("/") || (!replacesLink && isFolder(pathFrom(cwd, target)));
  const paths = into && sources.length > 0 ? sources.map((source) => `${target}/${basename(source)}`) : [target];
  const how = program === "mv" || program === "ln" ? "replace" : "write";
  const prunes = program === "rsync" && args.some((arg) => arg.startsWith("--delete"));
  const deleted = program === "mv" ? sources : prunes ? [`${target}/${UNKNOWN}`] : [];
  return [...paths.map((path): Touch => ({ path, how })), ...deleted.map((path): Touch => ({ path, how: "delete" }))];
}

function writtenBy(command: ShellCommand): string[] {
  const { program, args } = command;
  const has = (pattern: RegExp) => args.some((arg) => pattern.test(arg));
  switch (program) {
    case "sed":
    case "perl":
    case "yq": {
      if (!has(/^(-[a-zA-Z0-9]{0,4}i|--in-?place)/)) return [];
      const script = /^(-[a-z0-9]*[ef]|--expression|--file)$/;
      const files = operandsOf(args.filter((_, at) => !script.test(args[at - 1] ?? "")));
      return has(script) || has(/^--expression=/) ? files : files.slice(1);
    }
    case "chmod":
    case "chown":
    case "chgrp":
      return operandsOf(args).slice(has(/^-[rwx]+$/) ? 0 : 1);
    case "dd":
      return valuesOf(args, /^of$/);
    case "tar":
      if (/^(-?[a-zA-Z]*x|--extract)/.test(args[0] ?? "")) return valuesOf(args, /^(-C|--directory)$/);
      return /^-?[a-zA-Z]*c/.test(args[0] ?? "") ? valuesOf(args, /^(-?[czjJvaf]*f|--file)$/).slice(0, 1) : [];
    case "unzip":
      return valuesOf(args, /^-d$/);
    case "patch":
      return [...valuesOf(args, /^(-d|--directory|-o)$/), ...operandsOf(args, "-i -p -d -o").slice(0, 1)];
    case "curl":
      return valuesOf(args, /^(-[a-zA-Z]*o|--output|--output-dir)$/);
    case "wget":
      return valuesOf(args, /^(-[a-z]*O|-P|--output-document)$/);
    case "sort":
      return valuesOf(args, OUTPUT_OPTION);
    default: {
      if (READERS.has(program)) return [];
      const purpose = purposeOf(command);
      const rewrites = purpose === "lint" && (has(/^(--write|--fix|-w|format)$/) || program === "black");
      const fixed = rewrites ? operandsOf(args).filter((arg) => /[/.]/.test(arg)) : [];
      const projects = purpose === "other" ? [] : valuesOf(args, PROJECT_OPTION);
      return [...valuesOf(args, OUTPUT_OPTION), ...fixed, ...projects.map((folder) => `${folder}/${UNKNOWN}`)];
    }
  }
}

function touchesAsWritten(command: ShellCommand): Touch[] {
  const { program, args } = command;
  const changer = Object.hasOwn(CHANGERS, program) ? CHANGERS[program] : undefined;
  if (changer) return operandsOf(args, changer[1]).map((path) => ({ path, how: changer[0] }));
  if (["cp", "mv", "ln", "install", "rsync"].includes(program)) return copies(command);
  if (program === "find" && args.includes("-delete")) {
    return findRoots(args).map((root) => ({ path: `${root}/${UNKNOWN}`, how: "delete" }));
  }
  return writtenBy(command).map((path) => ({ path, how: "write" }));
}

/** The files that a command is known to change, redirections included, as absolute paths. */
export function touchesOf(command: ShellCommand): Touch[] {
  const redirected = command.outputs.map((path): Touch => ({ path, how: "write" }));
  return [...redirected, ...touchesAsWritten(command)]
    .filter(({ path }) => path !== "" && path !== "-")
    .flatMap(({ path, how }) => {
      const found = path === UNKNOWN ? command.found?.map((root) => `${root}/${UNKNOWN}`) : undefined;
      return (found ?? [pathFrom(command.cwd, path)]).map((each) => ({ path: each, how }));
    });
}

/** Whether a program changes nothing beyond what `touchesOf` reports. */
export function isUnderstood({ program, args }: ShellCommand): boolean {
  const copiesOrChanges = Object.hasOwn(CHANGERS, program) || ["cp", "mv", "ln", "rsync"].includes(program);
  const asksVersion = args.length === 1 && /^--(version|help)$/.test(args[0] ?? "");
  const runsMore = /awk$/.test(program) && args.some((arg) => /system\s*\(|print.*[>|]|^inplace$/.test(arg));
  return program === "" || asksVersion || copiesOrChanges || (READERS.has(program) && !runsMore);
}

/** By program: what its tasks look like, joined by spaces, when it sends work out into the world. */
const PUBLISHERS: [programs: Set<string>, tasks: RegExp][] = [
  [wordSet("npm pnpm yarn bun deno jsr lerna changeset"), /^(npm )?(publish|unpublish|deprecate|dist-tag (add|rm))\b/],
  [wordSet("cargo poetry uv pdm hatch flit vsce ovsx"), /^(publish|yank)\b/],
  [wordSet("mvn mvnw mvnd"), /(^| )(deploy|deploy:\S+|release:(prepare|perform)|jib:build)( |$)/],
  [wordSet("gradle gradlew"), /(^| |:)(publish(?!\w*MavenLocal)\w*|uploadArchives|jib)( |$)/],
  [wordSet("twine gem docker podman helm dotnet"), /^((image|compose|nuget) )?(upload|push)\b/],
  [wordSet("helm"), /^(install|upgrade|uninstall|rollback)\b/],
  [
    wordSet("gh glab"),
    /^(pr|mr|issue|release|repo|gist|workflow|secret) (?!(list|view|status|diff|checks|download|clone)\b)/,
  ],
  [wordSet("kubectl terraform tofu pulumi"), /^(apply|delete|destroy|up|replace|patch|rollout)\b/],
  [wordSet("fly flyctl wrangler netlify firebase serverless cdk vercel make just"), /^(deploy|publish)( |$)/],
  [wordSet("semantic-release release-it np goreleaser"), /^/],
];

export function publishes(command: ShellCommand): boolean {
  const { program, args } = command;
  if (args.some((arg) => /^--(dry-run|help|version)\b/.test(arg))) return false;
  if (scriptNamesOf(command).some((name) => /^(deploy|release|publish)($|:)/.test(name))) return true;
  if (program === "docker" && args.includes("--push")) return true;
  if (program === "gh" && args[0] === "api") return args.some((arg) => /^(POST|PUT|PATCH|DELETE|-[fF])$/.test(arg));
  // As in `sh ./mvnw deploy`.
  const script = scriptFileOf(command);
  const tool = script ? basename(script) : program;
  const tasks = tasksOf(args.slice(args.indexOf(script ?? "") + 1)).join(" ");
  return PUBLISHERS.some(([programs, pattern]) => programs.has(tool) && pattern.test(tasks));
}

const PIROOM_READS = wordSet("status inbox plan packet diff checkpoints report trace help");

/** Whether a command runs piroom for anything more than a look. */
export function steersRoom(command: ShellCommand): boolean {
  const file = scriptFileOf(command);
  const scripted = file !== undefined && /^piroom(\.[cm]?js)?$/.test(basename(file));
  const named = scriptNamesOf(command)[0] === "piroom" ? "piroom" : undefined;
  if (command.program !== "piroom" && !scripted && !named) return false;
  const args = command.args.slice(command.args.indexOf(named ?? file ?? "") + 1);
  const [verb] = tasksOf(args);
  return verb === undefined ? !/^(--help|-h|--version|-V)$/.test(args[0] ?? "") : !PIROOM_READS.has(verb);
}
