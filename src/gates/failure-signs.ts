// How test runners, compilers and linters word a failure. Each pattern is tried on one line at a time.
import { anyOf } from "../../state/text.ts";

const anyLine = (...patterns: RegExp[]) => anyOf(patterns, "m");

export const FAILED_TEST = anyLine(
  /^\s*not ok \d/, // TAP, node:test
  /^\s*[✖✗✘×✕] (?!\d+ problems?)/, // node:test, ava, vitest, jest
  /^\s*(FAIL|FAILED|\(fail\))\s|^\s*● (?!Console|Validation)|^\s+\d+ failing\b/, // jest, vitest, bun, mocha
  /^_{3,} .+ _{3,}$|^E {3}|^(FAIL|ERROR): \w+ \(|^ImportError while/, // pytest, unittest
  /^---- .+ stdout ----|^test result: FAILED|panicked at /, // cargo
  /^\s*--- FAIL: |^panic: /, // go
  /<<< (FAILURE|ERROR)!|^\[ERROR\] (Tests run|Failures|Errors):/, // Maven
  / > .+ FAILED$|^\d+ tests? completed, \d+ failed/, // Gradle
  /\bAssertionError\b/,
);

/** Code that does not compile or load, as a test does that names what is not written yet. */
export const BROKEN_CODE = anyLine(
  /^[#\s]*(Syntax|Type|Reference|Import|Attribute|Name)Error\b|ERR_MODULE_NOT_FOUND|Cannot find module '\./,
  /\berror TS\d+:/,
  /^error(\[E\d+\]|: could not compile)/,
  /^\S+\.go:\d+:\d+: |\[(build|setup) failed\]/,
  /COMPILATION ERROR|\.java:(\[\d+,\d+\]|\d+: error)|^e: .+\.kts?:|Compilation failed/,
);

export const LINT_FAILURE = anyLine(
  /✖ \d+ problems?|Code style issues found|^\s*\d+:\d+\s+error\s/, // ESLint, Prettier
  /\blint\/\w+\/\w+ |Formatter would have printed/, // Biome
  /[Ww]ould reformat|^\S+\.py:\d+:\d+: [A-Z]+\d+ |Imports are incorrectly sorted|^[A-Z]+\d{3} \[\*\]/, // Python's
  /^Diff in .+\.rs|rust-clippy|clippy::/,
  /Failed to execute goal \S*(checkstyle|spotless|pmd|spotbugs|format|fmt|license|rat|enforcer)/,
  /Execution failed for task '\S*:(checkstyle|spotless|pmd|spotbugs|ktlint|detekt|lint)/,
);

/** The tests never got to run, or something beside them failed. */
export const NO_RESULT = anyLine(
  /command not found|: not found$|[Mm]issing script|Command "\S+" not found|No rule to make target/,
  /No module named '?pytest|no tests ran|No test(s| files) found|Could not find '/,
  /Could not resolve (all )?(dependencies|files)|could not be resolved|Non-(resolvable|parseable)/,
  /failed to (download|get|load|parse|select)|EJSONPARSE|missing go\.sum entry/,
  /ENOSPC|No space left on device|out of memory|OutOfMemoryError/,
  /[Cc]overage .*threshold|Required test coverage/,
);
