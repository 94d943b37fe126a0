// Reads a shell command line into the simple commands that it would run, each with its folder and arguments.

import { isAbsolute, normalize } from "node:path";
import { type Command, forEachChild, parse, type Redirection, type Statement, type SyntaxNode } from "unbash";
import { remember } from "../../state/recent.ts";
import { type Scope, UNKNOWN, wordArguments, wordText } from "./shell-words.ts";
import { programName, unwrap } from "./shell-wrappers.ts";

export interface ShellCommand {
  /** The program's bare name, behind any `env`, `sudo` or `npx`. Empty for a redirection alone. */
  program: string;
  /** The program as it was written. */
  path: string;
  args: string[];
  wrappers: string[];
  cwd: string;
  /** The variables in force for it. */
  variable(name: string): string | undefined;
  /** Files that its output is redirected to. */
  outputs: string[];
  /** Whether the whole line fails when this command does. */
  counts: boolean;
  /** The folders whose files are its unknown arguments, when `find` supplies them. */
  found?: string[];
  /** Where it stands in the line; absent inside a quoted script. */
  span?: { pos: number; end: number };
}

export interface ShellLine {
  commands: ShellCommand[];
  /** Why bash would not take it, or why it could not be read whole. */
  error?: string;
}

interface Place {
  scope: Scope;
  counts: boolean;
  quoted: boolean;
  wrappers: string[];
  found?: string[] | undefined;
}

const SHELLS = new Set(["sh", "bash", "zsh", "dash", "ksh"]);
const DECLARES = new Set(["export", "declare", "local", "readonly", "typeset"]);
const MOST_NODES = 100_000;
const DEEPEST_QUOTING = 16;
const LONGEST_VALUE = 8192;

/** `path` as seen from `cwd`. `..` is kept, since after a symlink it is not the folder that the text suggests. */
export function pathFrom(cwd: string, path: string): string {
  return isAbsolute(path) || path.startsWith(UNKNOWN) ? path : `${cwd}/${path}`;
}

/** The folders that a `find` searches. */
export function findRoots(args: readonly string[]): string[] {
  const rest = args.filter((arg) => !/^-[HLP]$/.test(arg));
  const end = rest.findIndex((arg) => /^[-(!]/.test(arg));
  const roots = end < 0 ? rest : rest.slice(0, end);
  return roots.length > 0 ? roots : ["."];
}

const apart = (scope: Scope): Scope => ({ ...scope, variables: new Map(scope.variables) });

class Reader {
  readonly line: ShellLine = { commands: [] };
  private nodes = 0;
  private depth = 0;
  private stopsOnError = false;
  private pipefail = false;

  script(source: string, place: Place): void {
    if (++this.depth > DEEPEST_QUOTING) this.line.error = "it nests too many scripts to check";
    else if (!this.line.error) this.visit(parse(source), place);
    this.depth--;
  }

  private visit(node: SyntaxNode, place: Place): void {
    if (++this.nodes > MOST_NODES) {
      this.line.error = "it is too long to check";
      return;
    }
    const unsure = { ...place, counts: false };
    switch (node.type) {
      case "Script":
      case "CompoundList":
        if (node.type === "Script" && node.errors?.[0]) this.line.error ??= node.errors[0].message;
        this.statements(node.commands, place);
        break;
      case "AndOr":
        node.commands.forEach((command, at) => {
          this.visit(command, node.operators.includes("||", Math.max(0, at - 1)) ? unsure : place);
        });
        break;
      case "Pipeline": {
        const negated = node.prefixes.some((prefix) => prefix.type === "Negation");
        let { found } = place;
        for (const command of node.commands) {
          const counts = place.counts && !negated && (this.pipefail || command === node.commands.at(-1));
          const scope = node.commands.length > 1 ? apart(place.scope) : place.scope;
          this.visit(command, { ...place, scope, counts, found });
          const last = this.line.commands.at(-1);
          if (last?.program === "find") found = findRoots(last.args).map((root) => pathFrom(last.cwd, root));
        }
        break;
      }
      case "Subshell":
        this.visit(node.body, { ...place, scope: apart(place.scope) });
        break;
      case "BraceGroup":
        this.visit(node.body, place);
        break;
      case "CommandExpansion":
      case "ProcessSubstitution":
        if (node.script) this.visit(node.script, { ...unsure, scope: apart(place.scope), quoted: true });
        break;
      case "For":
      case "Select":
        for (const word of node.wordlist ?? []) this.visit(word, unsure);
        for (const value of node.wordlist?.flatMap((word) => wordArguments(word, place.scope)) ?? [UNKNOWN]) {
          if (this.line.error) break;
          place.scope.variables.set(node.name.value, value);
          this.visit(node.body, unsure);
        }
        break;
      case "Redirected":
        for (const redirect of node.redirects) this.visit(redirect, unsure);
        this.run([], node.redirects, {}, unsure);
        this.visit(node.command, place);
        break;
      case "Command":
        forEachChild(node, (child) => this.visit(child, unsure));
        this.command(node, place);
        break;
      default:
        forEachChild(node, (child) => this.visit(child, unsure));
    }
  }

  private statements(statements: readonly Statement[], place: Place): void {
    for (const statement of statements) {
      const decides = statement === statements.at(-1) || (this.stopsOnError && statement.command.type !== "AndOr");
      const scope = statement.background ? apart(place.scope) : place.scope;
      this.visit(statement.command, { ...place, scope, counts: place.counts && decides && !statement.background });
    }
  }

  private command(node: Command, place: Place): void {
    const { scope } = place;
    const lasting = !node.name || DECLARES.has(node.name.value);
    const own: Record<string, string> = {};
    const words = node.name ? wordArguments(node.name, scope) : [];
    for (const item of [...node.prefix, ...node.args]) {
      if (item.type === "Word") words.push(...wordArguments(item, scope));
      if (item.type !== "Assignment") continue;
      const value = item.value.type === "Word" && !item.append ? wordText(item.value, scope) : UNKNOWN;
      if (lasting) scope.variables.set(item.name, value.length > LONGEST_VALUE ? UNKNOWN : value);
      else if (node.prefix.includes(item)) own[item.name] = value;
      else words.push(`${item.name}=${value}`);
    }
    this.run(words, node.redirects, own, place, place.quoted ? undefined : { pos: node.pos, end: node.end });
  }

  private run(
    words: string[],
    redirects: readonly Redirection[],
    own: Record<string, string>,
    place: Place,
    span?: ShellCommand["span"],
  ): void {
    const { scope } = place;
    const { argv, wrappers, folders, variables } = unwrap(words);
    const [path = "", ...args] = argv;
    const set = new Map([...scope.variables, ...Object.entries({ ...own, ...variables })]);
    const command: ShellCommand = {
      program: programName(path),
      path,
      args,
      wrappers: [...place.wrappers, ...wrappers],
      cwd: folders.reduce(pathFrom, scope.cwd),
      variable: (name) => set.get(name),
      outputs: redirects.flatMap((redirect) => outputOf(redirect, scope)),
      counts: place.counts,
      found: place.found,
      span,
    };
    const inner = { ...place, quoted: true, wrappers: command.wrappers };
    const child = { ...inner, scope: { ...scope, cwd: command.cwd, variables: set } };
    const script = scriptOf(command, redirects, scope);
    if (script !== undefined) {
      if (command.outputs.length > 0) this.line.commands.push({ ...command, program: "", path: "", args: [] });
      this.script(script.replaceAll(UNKNOWN, "$_"), command.program === "eval" ? inner : child);
      return;
    }
    this.line.commands.push(command);
    if (command.program === "find") this.findActions(command, { ...child, counts: false });
    else this.builtin(command, scope);
  }

  private findActions({ args, cwd }: ShellCommand, place: Place): void {
    const found = findRoots(args).map((root) => pathFrom(cwd, root));
    args.forEach((arg, at) => {
      if (!/^-(exec|ok)(dir)?$/.test(arg)) return;
      const rest = args.slice(at + 1);
      const end = rest.findIndex((word) => word === ";" || word === "+");
      const words = rest.slice(0, end < 0 ? undefined : end).map((word) => word.replaceAll("{}", UNKNOWN));
      this.run(words, [], {}, { ...place, found });
    });
  }

  private builtin({ program, args }: ShellCommand, scope: Scope): void {
    const operands = args.filter((arg) => !/^-./.test(arg));
    if (program === "cd" || program === "pushd" || program === "popd") {
      const back = program === "popd" || operands[0] === "-";
      const to = back ? scope.variables.get("OLDPWD") : (operands[0] ?? scope.variables.get("HOME"));
      scope.variables.set("OLDPWD", scope.cwd);
      const next = pathFrom(scope.cwd, to ?? UNKNOWN);
      scope.cwd = next.includes(UNKNOWN) ? next : normalize(next);
    } else if (["read", "mapfile", "readarray", "getopts"].includes(program)) {
      for (const name of operands) scope.variables.set(name, UNKNOWN);
    } else if (program === "unset") {
      for (const name of operands) scope.variables.delete(name);
    } else if (program === "source" || program === ".") {
      scope.sourced = true;
    } else if (program === "set" && args[0]?.startsWith("-")) {
      this.stopsOnError ||= args.some((arg) => /^-\w*e/.test(arg));
      this.pipefail ||= args.includes("pipefail");
    }
  }
}

function outputOf(redirect: Redirection, scope: Scope): string[] {
  if (redirect.type !== "Redirect" || !redirect.target || !redirect.operator.includes(">")) return [];
  const target = wordText(redirect.target, scope);
  return redirect.operator === ">&" && /^(\d+-?|-)$/.test(target) ? [] : [target];
}

/** The text that a shell or `eval` is given to run. */
function scriptOf({ program, args }: ShellCommand, redirects: readonly Redirection[], scope: Scope) {
  if (program === "eval") return args.join(" ");
  if (!SHELLS.has(program)) return undefined;
  const flag = args.findIndex((arg) => /^-[a-zA-Z]*c[a-zA-Z]*$/.test(arg));
  if (flag >= 0) return args.slice(flag + 1).find((arg) => !arg.startsWith("-"));
  if (args.some((arg) => !arg.startsWith("-"))) return undefined;
  for (const redirect of redirects) {
    if (redirect.type === "HereDoc") return redirect.body.text;
    if (redirect.type === "HereString" && redirect.target) return wordText(redirect.target, scope);
  }
  return undefined;
}

export interface ShellSetting {
  cwd: string;
  env: Record<string, string | undefined>;
  outputs?: Scope["outputs"];
}

/** With no setting, folders are relative to the start and every variable is unknown. */
export function readShell(source: string, setting?: ShellSetting): ShellLine {
  const scope: Scope = {
    cwd: setting?.cwd ?? ".",
    variables: new Map(Object.entries(setting?.env ?? {})),
    outputs: setting?.outputs ?? {},
    sourced: !setting,
  };
  const reader = new Reader();
  reader.script(source, { scope, counts: true, quoted: false, wrappers: [] });
  return reader.line;
}

const RECENT_LINES = 64;
const LONGEST_REMEMBERED = 4096;
const recentLines = new Map<string, readonly ShellCommand[]>();

/** The commands of a line, wherever it runs. A step asks about its line several times, and the next often repeats it. */
export function commandsOf(line: string): readonly ShellCommand[] {
  const commands = recentLines.get(line) ?? readShell(line).commands;
  if (line.length <= LONGEST_REMEMBERED) remember(recentLines, line, commands, RECENT_LINES);
  return commands;
}
