// Finds the files of a tree that define what the verify commands do.
import { posix } from "node:path";
import { matches } from "../../state/ownership.ts";
import type { Repository } from "../workspace/repository.ts";
import type { ShellCommand } from "../workspace/shell-commands.ts";
import { UNKNOWN } from "../workspace/shell-words.ts";
import { followScripts, type Scripts, scriptFileOf, scriptsIn } from "../workspace/stacks-commands.ts";

const TASK_FILES: Record<string, string[]> = {
  make: ["Makefile", "makefile", "GNUmakefile"],
  just: ["justfile", "Justfile", ".justfile"],
  task: ["Taskfile.yml", "Taskfile.yaml"],
  rake: ["Rakefile"],
};
const LOADS_FILE = /^(-c|--config|--config-file|-f|--file|-r|--require|--import|--loader|--project|-p|--rcfile)$/;

function filesNamedBy(command: ShellCommand): string[] {
  const loaded = command.args.flatMap((arg, at) => {
    const [option = "", value = command.args[at + 1]] = arg.split("=");
    return LOADS_FILE.test(option) && value ? [value] : [];
  });
  const sourced = /^(source|\.)$/.test(command.program) ? command.args[0] : undefined;
  const taskFiles = Object.hasOwn(TASK_FILES, command.program) ? (TASK_FILES[command.program] ?? []) : [];
  return [scriptFileOf(command), sourced, ...loaded, ...taskFiles]
    .filter((file): file is string => file !== undefined && !posix.isAbsolute(file))
    .map((file) => posix.join(command.cwd, file))
    .filter((file) => !file.includes(UNKNOWN) && !file.startsWith(".."));
}

export interface CheckFiles {
  /** Scripts, task files and configs that the commands name, directly or through other scripts. */
  files: Set<string>;
  /** The top package.json's scripts, and the names of those that the commands reach. */
  scripts: Scripts;
  used: Set<string>;
}

export async function checkFilesOf(
  repo: Repository,
  tree: string,
  commands: readonly string[],
  tests: readonly string[],
): Promise<CheckFiles> {
  const scripts = scriptsIn(await repo.readFile(tree, "package.json"));
  const found: CheckFiles = { files: new Set(), scripts, used: new Set() };
  const sources = [...commands];
  for (const source of sources) {
    const { leaves, used } = followScripts(source, scripts);
    for (const name of used) found.used.add(name);
    for (const file of leaves.flatMap(filesNamedBy)) {
      // In `node test/cart.js` the file is a test, which tickets are meant to change.
      const isTest = matches(tests, file) && !/run|setup|config|\.sh$/.test(posix.basename(file));
      if (isTest || found.files.has(file)) continue;
      found.files.add(file);
      if (/\.(ba)?sh$/.test(file)) sources.push((await repo.readFile(tree, file)) ?? "");
    }
  }
  return found;
}
