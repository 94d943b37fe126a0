// What a shell word comes to, as far as that can be known without running anything.
import { tmpdir } from "node:os";
import type { Word, WordPart } from "unbash";

/** Stands in a word for text that is known only when the command runs. No real argument can hold it. */
export const UNKNOWN = "\0";

export interface Scope {
  cwd: string;
  variables: Map<string, string | undefined>;
  /** What certain commands print, for `$(...)`. */
  outputs: Readonly<Record<string, string>>;
  /** A file was sourced, so a variable that looks unset may not be. */
  sourced?: boolean;
}

const SET_LATER =
  /^([^A-Za-z_]|_$|BASH|PIROOM_|(RANDOM|SECONDS|LINENO|PPID|E?UID|HOSTNAME|OSTYPE|REPLY|PORT|CARGO_TARGET_DIR)$)/;

function variable(name: string, scope: Scope): string {
  if (name === "PWD") return scope.cwd;
  return scope.variables.get(name) ?? (scope.sourced || SET_LATER.test(name) ? UNKNOWN : "");
}

function printedBy(substitution: string, scope: Scope): string {
  const command = substitution.replace(/^(\$\(|`)\s*|\s*[)`]$/g, "");
  if (/^pwd( -[LP])?$/.test(command)) return scope.cwd;
  if (/^mktemp\b/.test(command)) return `${scope.variables.get("TMPDIR") || tmpdir()}/${UNKNOWN}`;
  return Object.hasOwn(scope.outputs, command) ? (scope.outputs[command] ?? UNKNOWN) : UNKNOWN;
}

function partText(part: WordPart, scope: Scope): string {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return part.value;
    case "DoubleQuoted":
    case "LocaleString":
      return part.parts.map((child) => partText(child, scope)).join("");
    case "SimpleExpansion":
      return variable(part.text.slice(1), scope);
    case "ParameterExpansion": {
      const { operation } = part;
      if (part.prefix || part.index) return UNKNOWN;
      const value = variable(part.parameter, scope);
      if (!operation) return value;
      if (operation.type !== "Default" || operation.operator.endsWith("+")) return UNKNOWN;
      return value || (operation.operator.endsWith("?") ? UNKNOWN : wordText(operation.operand, scope));
    }
    case "CommandExpansion":
      return printedBy(part.text, scope);
    case "ProcessSubstitution":
      return "/dev/fd/63";
    case "ArithmeticExpansion":
      return UNKNOWN;
    default:
      return part.text;
  }
}

function withHome(text: string, word: Word, scope: Scope): string {
  return /^~(\/|$)/.test(word.text) ? variable("HOME", scope) + text.slice(1) : text;
}

/** The word as one string, as in an assignment or a redirection. Globs are left as written. */
export function wordText(word: Word, scope: Scope): string {
  return withHome(word.parts?.map((part) => partText(part, scope)).join("") ?? word.value, word, scope);
}

/** The arguments that a word makes: several for `a{1,2}`, or for an unquoted variable that holds spaces. */
export function wordArguments(word: Word, scope: Scope): string[] {
  const parts = word.parts ?? [];
  const only = parts.length === 1 ? parts[0]?.type : undefined;
  if (only === "SimpleExpansion" || only === "ParameterExpansion") {
    return wordText(word, scope).split(/\s+/).filter(Boolean);
  }
  const choice = parts.find((part) => part.type === "BraceExpansion" && !/[{"'$]/.test(part.text.slice(1)));
  if (!choice) return [wordText(word, scope)];
  return choice.text
    .slice(1, -1)
    .split(",")
    .map((each) =>
      withHome(parts.map((part) => (part === choice ? each : partText(part, scope))).join(""), word, scope),
    );
}
