// Works out how a project is set up and checked, from the files in its top folder and the settings.
import { existsSync, readFileSync, statSync } from "node:fs";
import { delimiter, join, posix } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import type { Settings } from "../../state/settings.ts";
import type { Env } from "./places.ts";
import { commandsOf } from "./shell-commands.ts";
import { namesIn } from "./small-files.ts";
import { purposeOf } from "./stacks-commands.ts";
import { type Choice, type Sign, STACKS, type Stack, TEST_FOLDERS } from "./stacks-table.ts";

export interface Project {
  /** The user's checkout. */
  root: string;
  stacks: string[];
  setup: string[];
  /** `setup` comes from the settings, and so is the same for every tree. */
  setupIsSet: boolean;
  verify: string[];
  /** Globs of test files. */
  tests: string[];
  /** Folders that are owned whole. */
  units: string[];
  /** Build output that is never a ticket's work, as .gitignore lines. */
  outputs: string[];
  /** The outputs that may stay in a scratch worktree from one tree to the next. */
  caches: string[];
}

const isFile = (path: string) => existsSync(path) && statSync(path).isFile();

function seen(dir: string, { files, holds }: Sign): boolean {
  return files.some((file) => isFile(join(dir, file)) && (holds?.test(readFileSync(join(dir, file), "utf8")) ?? true));
}

function chosen(dir: string, choices: readonly Choice[]): string[] {
  const choice = choices.find(({ when = [] }) => when.every((sign) => seen(dir, sign)));
  return choice ? [choice.run] : [];
}

function stacksIn(dir: string): Stack[] {
  const found = STACKS.filter((stack) => stack.signs.some((sign) => seen(dir, sign)));
  if (found.length === 0) {
    const names = [".", "test", "tests"].flatMap((folder) => namesIn(join(dir, folder)));
    return STACKS.filter(({ lastResort }) => names.some((name) => lastResort?.test(name)));
  }
  return found.filter((stack) => found.find((other) => other.family === stack.family) === stack);
}

/** The folders of all modules, nested ones too. */
function modulesOf(root: string, { modules }: Stack): string[] {
  if (!modules) return [];
  const folders = new Set(["."]);
  for (const folder of folders) {
    for (const file of modules.files.map((name) => join(root, folder, name)).filter(isFile)) {
      const text = readFileSync(file, "utf8").replace(/<!--.*?-->/gs, "");
      for (const [, name = ""] of text.matchAll(modules.entry)) {
        const path = posix.join(folder, name.replaceAll(":", "/").replace(/\/[^/]*\.xml$|\/$/, ""));
        if (!path.startsWith("..") && existsSync(join(root, path))) folders.add(path);
      }
    }
  }
  return [...folders].slice(1);
}

export function projectOf(root: string, settings: Pick<Settings, "setup" | "verify" | "tests" | "units">): Project {
  const stacks = stacksIn(root).map((stack) => ({ ...stack, folders: modulesOf(root, stack) }));
  const inEachModule = (key: "outputs" | "caches") =>
    stacks.flatMap(({ [key]: lines, folders }) =>
      lines.flatMap((line) => [line, ...(line.startsWith("/") ? folders.map((folder) => `/${folder}${line}`) : [])]),
    );
  const leaves = stacks
    .flatMap(({ modules, folders }) => (modules?.owned ? folders : []))
    .filter((folder, _, all) => !all.some((other) => other.startsWith(`${folder}/`)));
  // A verify command of the user's own may well test a language that the top folder does not show.
  const tested = settings.verify || stacks.length === 0 ? STACKS : stacks;
  // Any cargo command writes a lockfile, even in a project that keeps none.
  const strayLock = isFile(join(root, "Cargo.toml")) && !isFile(join(root, "Cargo.lock")) ? ["/Cargo.lock"] : [];
  return {
    root,
    stacks: stacks.map((stack) => stack.name),
    setup: settings.setup ?? stacks.flatMap((stack) => chosen(root, stack.setup)),
    setupIsSet: settings.setup !== undefined,
    verify: settings.verify ?? stacks.flatMap((stack) => chosen(root, stack.verify)),
    tests: settings.tests ?? [...new Set([...TEST_FOLDERS, ...tested.flatMap((stack) => stack.tests)])],
    units: [...settings.units, ...leaves],
    outputs: [...new Set([...inEachModule("outputs"), ...strayLock, "node_modules", "__pycache__/"])],
    caches: inEachModule("caches"),
  };
}

/** The setup for a worktree as it is now: a ticket may have added the project's first dependency, or a lockfile. */
export function setupIn(project: Project, dir: string): string[] {
  return project.setupIsSet ? project.setup : stacksIn(dir).flatMap((stack) => chosen(dir, stack.setup));
}

export function requireVerify(project: Project): void {
  if (project.verify.length > 0) return;
  const cause =
    project.stacks.length > 0
      ? "package.json has no test script. Add one, or name"
      : `no project file of ${STACKS.map((stack) => stack.name).join(", ")} is in ${project.root}. Name`;
  throw new Refusal(
    `There is no verify command, so no work could be proved: ${cause} your checks in .pi/piroom.yaml, as in "verify: [make test]".`,
  );
}

/** Left to themselves, Poetry and uv install into the user's active environment, or into one in a cache that outlives the worktree. */
const VENV_IN_WORKTREE: Env = {
  VIRTUAL_ENV: undefined,
  CONDA_PREFIX: undefined,
  UV_PROJECT_ENVIRONMENT: undefined,
  POETRY_VIRTUALENVS_CREATE: "true",
  POETRY_VIRTUALENVS_IN_PROJECT: "true",
};

/** The environment in which a worktree's commands build and import that worktree's code, and no other's. */
export function stackEnv(project: Project, dir: string, env: Env): Env {
  const before = (name: string, ...paths: string[]) => [...paths, env[name]].filter(Boolean).join(delimiter);
  const result = { ...env };
  if (project.stacks.includes("maven")) {
    result.MAVEN_OPTS = `${env.MAVEN_OPTS ?? ""} -Dmaven.install.skip=true`.trim();
  }
  if (project.stacks.includes("cargo")) result.CARGO_TARGET_DIR = join(dir, "target");
  if (project.stacks.includes("pytest")) {
    // An editable install points at the user's checkout; PYTHONPATH comes before it.
    const sources = isFile(join(dir, "src/__init__.py")) ? [] : [join(dir, "src")];
    result.PYTHONPATH = before("PYTHONPATH", ...sources, dir);
    const ownEnvironment = ["uv.lock", "poetry.lock"].some((file) => isFile(join(dir, file)));
    const users = [".venv/bin", "venv/bin"].map((bin) => join(project.root, bin)).filter((bin) => existsSync(bin));
    if (ownEnvironment) Object.assign(result, VENV_IN_WORKTREE);
    result.PATH = before("PATH", ...(ownEnvironment ? [join(dir, ".venv/bin")] : env.VIRTUAL_ENV ? [] : users));
  }
  return result;
}

/** Whether a command line builds, tests or installs, and so may take minutes. */
export function isBuildCommand(line: string): boolean {
  return commandsOf(line).some(
    (command) => !["neutral", "other"].includes(purposeOf(command)) || /^(make|mvn|gradle|cargo)/.test(command.program),
  );
}

/** Whether a command line runs a check whose failure would be the line's: `npm test || true` does not. */
export function isCheckCommand(line: string, project: Pick<Project, "verify">): boolean {
  const counting = (source: string) =>
    commandsOf(source).filter((command) => command.counts && purposeOf(command) !== "neutral");
  const own = project.verify.flatMap(counting);
  return counting(line).some(
    (command) =>
      ["test", "lint", "build"].includes(purposeOf(command)) ||
      own.some(({ program, args }) => program === command.program && args.every((arg, at) => arg === command.args[at])),
  );
}
