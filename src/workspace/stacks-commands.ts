// Tells what a simple command is for: testing, linting, building or installing.

import { basename } from "node:path";
import { wordSet } from "../../state/text.ts";
import { commandsOf, type ShellCommand } from "./shell-commands.ts";

export type Purpose = "test" | "lint" | "build" | "install" | "neutral" | "other";
export type Scripts = Readonly<Record<string, string>>;

const BY_PROGRAM: [Purpose, Set<string>][] = [
  [
    "test",
    wordSet(`jest vitest mocha _mocha ava tap tape uvu jasmine karma playwright cypress tsd borp bats pytest py.test
      unittest nose2 tox nox gotestsum ctest rspec phpunit`),
  ],
  [
    "lint",
    wordSet(`eslint prettier biome xo standard semistandard ts-standard oxlint oxfmt tslint jshint stylelint dprint knip
      markdownlint markdownlint-cli2 cspell depcruise publint ruff flake8 pylint black isort pycodestyle bandit
      pre-commit gofmt gofumpt goimports golangci-lint staticcheck revive rustfmt ktlint shellcheck rubocop yamllint`),
  ],
  [
    "build",
    wordSet(`tsc vue-tsc mypy pyright webpack rollup esbuild tsup babel javac kotlinc rustc gcc g++ cc clang clang++
      cmake ninja`),
  ],
  ["neutral", wordSet("cd pushd popd set export echo printf true : mkdir rm rimraf cp source .")],
];

/** Tools whose tasks have names, with options whose values must not be taken for a task. */
const TASK_TOOLS =
  wordSet(`npm pnpm yarn bun deno mvn mvnw mvnd gradle gradlew cargo go make just task rake dotnet swift
  mix sbt bazel turbo nx lerna uv poetry pip pipenv pdm bundle composer vite next node-gyp`);
const VALUED = wordSet("-pl --projects -f --file -P -T -x -C --prefix --cwd --dir -w --workspace -F --filter -p");
const SCRIPT_RUNNERS = wordSet("npm pnpm yarn bun");
const MULTI_RUNNERS = wordSet("npm-run-all run-s run-p");
const INTERPRETERS = wordSet("node tsx ts-node python sh bash zsh ruby perl php");

const BY_NAME: [Purpose, RegExp][] = [
  ["test", /(^|[^a-z])(t|tests?|specs?|nextest|e2e|unit)($|[^a-z])|[a-z]Tests?$/],
  ["lint", /lint|format|fmt|prettier|style|spotless|clippy|detekt|^(vet|audit|pmd|spotbugs)\b/i],
  ["install", /^(install|i|ci|add|sync|fetch|get|mod|restore|update|dependency:.*)$/],
  ["build", /build|compile|type-?check|^(types|tsc|package|assemble|generate|all)$/i],
];

function purposeOfName(name: string): Purpose | undefined {
  // `test:lint` lints.
  const last = name.split(":").at(-1) ?? name;
  const find = (text: string) => BY_NAME.find(([, pattern]) => pattern.test(text))?.[0];
  return find(last) ?? find(name);
}

/** The arguments that are no options: a tool's verb and its tasks. */
export function tasksOf(args: readonly string[]): string[] {
  const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  return own.filter((arg, at) => !/^[-+]/.test(arg) && !VALUED.has(own[at - 1] ?? ""));
}

/** The file of the project's own that a command runs: `./check.sh`, or `scripts/test.js` after `node`. */
export function scriptFileOf({ program, path, args }: ShellCommand): string | undefined {
  if (!INTERPRETERS.has(program)) return path.includes("/") && !path.startsWith("/") ? path : undefined;
  if (args.some((arg) => /^(--test|-e|--eval|-p|-c)$/.test(arg))) return undefined;
  return args.find((arg, at) => !arg.startsWith("-") && !/^(--import|--require|-r|--loader)$/.test(args[at - 1] ?? ""));
}

/** The package scripts that a command runs by name. */
export function scriptNamesOf({ program, args }: ShellCommand): string[] {
  const tasks = tasksOf(args);
  if (MULTI_RUNNERS.has(program)) return tasks;
  if (program === "node") return args[0] === "--run" ? tasks.slice(0, 1) : [];
  if (!SCRIPT_RUNNERS.has(program)) return [];
  const [verb = "", name = ""] = tasks;
  if (verb === "run" || verb === "run-script") return [name];
  if (program === "npm") return verb === "test" || verb === "t" ? ["test"] : [];
  return program === "bun" && verb === "test" ? [] : [verb];
}

function purposeOfTasks(program: string, args: readonly string[]): Purpose {
  const all = tasksOf(args);
  const jvm = /^(mvn|gradle)/.test(program);
  const runsScript = /^run(-script)?$/.test(all[0] ?? "") && program !== "cargo" && program !== "go";
  const tasks = jvm || program === "make" ? all : all.slice(runsScript ? 1 : 0).slice(0, 1);
  if (tasks.length === 0) return program === "make" ? "build" : program === "yarn" ? "install" : "other";
  if (program === "cargo" && tasks[0] === "check") return "build";
  if (
    jvm &&
    tasks.some((task) => /(^|:)(verify|package|install|build|test)$|^check$/.test(task) || /Test$/.test(task))
  ) {
    return args.some((arg) => /^-D(skipTests|maven\.test\.skip)(=true)?$|^-x$/.test(arg)) ? "build" : "test";
  }
  const purposes = tasks.map((task) => (task === "test-compile" ? "build" : purposeOfName(task)));
  return BY_NAME.find(([purpose]) => purposes.includes(purpose))?.[0] ?? "other";
}

export function purposeOf(command: ShellCommand): Purpose {
  const { program, args } = command;
  if (program === "") return "neutral";
  if (args.some((arg) => /^--(help|version)$/.test(arg))) return "other";
  const known = BY_PROGRAM.find(([, programs]) => programs.has(program))?.[0];
  if (known) return known;
  if (TASK_TOOLS.has(program)) return purposeOfTasks(program, args);
  if (INTERPRETERS.has(program) && args.includes("--test")) return "test";
  const file = scriptFileOf(command);
  if (file === undefined) return "other";
  if (TASK_TOOLS.has(basename(file))) return purposeOfTasks(basename(file), args.slice(args.indexOf(file) + 1));
  if (basename(file) === "manage.py") return args.includes("test") ? "test" : "other";
  return purposeOfName(basename(file)) ?? (/(^|\/)tests?\//.test(file) ? "test" : "other");
}

/** The scripts of a package.json; none if it is not valid. */
export function scriptsIn(manifest: string | undefined): Scripts {
  try {
    const entries = Object.entries(JSON.parse(manifest?.trim() ?? "{}").scripts ?? {});
    return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"));
  } catch {
    return {};
  }
}

/** The simple commands behind a line, seen through package scripts, and the names of the scripts on the way. */
export function followScripts(line: string, scripts: Scripts): { leaves: ShellCommand[]; used: Set<string> } {
  const leaves: ShellCommand[] = [];
  const used = new Set<string>();
  const follow = (source: string) => {
    for (const command of commandsOf(source)) {
      const named = scriptNamesOf(command).flatMap((name) =>
        Object.keys(scripts).filter((key) =>
          name.includes("*") ? key.startsWith(name.split("*")[0] ?? "") : key === name,
        ),
      );
      if (named.length === 0 || named.some((name) => used.has(name))) leaves.push(command);
      for (const name of named.flatMap((each) => [`pre${each}`, each, `post${each}`])) {
        if (used.has(name) || !Object.hasOwn(scripts, name)) continue;
        used.add(name);
        follow(scripts[name] ?? "");
      }
    }
  };
  follow(line);
  return { leaves, used };
}

/** The line with `true` in the place of each command that only lints or checks formatting. */
export function withoutLint(line: string): string {
  const spans = commandsOf(line).flatMap((each) => (each.span && purposeOf(each) === "lint" ? [each.span] : []));
  // A loop's body is read once for each value.
  return [...new Map(spans.map((span) => [span.pos, span])).values()]
    .sort((a, b) => b.pos - a.pos)
    .reduce((text, { pos, end }) => `${text.slice(0, pos)}true${text.slice(end)}`, line);
}
