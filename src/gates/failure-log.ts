// Keeps the part of a command's output that explains its failure, in bounded memory however much it prints.

import { pathToFileURL } from "node:url";
import { anyOf } from "../../state/text.ts";
import { sanitize } from "../terminal/sanitize.ts";
import { BROKEN_CODE, FAILED_TEST, LINT_FAILURE, NO_RESULT } from "./failure-signs.ts";

const LONGEST_LINE = 400;
const FAILURE_CHARS = 6000;
const TAIL_CHARS = 2000;
const LINES_BEFORE = 2;
const LINES_AFTER = 24;

const NOISE = anyOf([
  /^[\s#]*(at )?(async )?(\S+ ){0,3}\(?node:[\w/]+:\d+:\d+\)?$/,
  /^\s*(at|❯) .*node_modules\//,
  /^\s*at (java\.base|org\.junit|org\.apache\.maven|org\.gradle|jdk\.internal)/,
  /^(\[INFO\] )?(Download(ing|ed) from|Progress \()/,
  /^\[(INFO|ERROR)\][\s-]*$/,
  /^\[INFO\] (---|Using |skip non existing|No sources to|No tests to|Copying |Recompiling |Nothing to compile)/,
  /^\[ERROR\] (-> \[Help|\[Help|To see the full|Re-run Maven|For more information|After correcting|Please refer| +mvn <)/,
  /^\s*(duration_ms|failureType|type): /,
]);
const PASSED = /^\s*(ok\s|[✓✔√] |PASS\b|--- PASS|=== RUN|test .+ \.\.\. ok$|\[INFO\] (Running|Tests run|Building))/;
const SURE = [FAILED_TEST, BROKEN_CODE, LINT_FAILURE];
const MAYBE = [NO_RESULT, /\b(error|fatal|failed|exception)\b/i];

/** Leaves out what comes before the lines that lead up to the first failure. */
export function fromFirstFailure(log: string): string {
  const lines = log.split("\n");
  const skipped = lines.findIndex((line) => SURE.some((sign) => sign.test(line))) - LINES_BEFORE;
  return skipped > 1 ? ["[…]", ...lines.slice(skipped)].join("\n") : log;
}

interface Line {
  number: number;
  text: string;
}

/** The first lines that show one of some signs, each with the lines around it. */
class Passages {
  readonly lines: Line[] = [];
  private chars = 0;
  private following = 0;

  constructor(private readonly signs: readonly RegExp[]) {}

  offer(line: Line, recent: readonly Line[]): void {
    if (this.chars >= FAILURE_CHARS) return;
    if (this.signs.some((sign) => sign.test(line.text))) {
      const last = this.lines.at(-1)?.number ?? -1;
      for (const before of recent.slice(-LINES_BEFORE)) if (before.number > last) this.keep(before);
      this.following = LINES_AFTER + 1;
    } else if (PASSED.test(line.text)) {
      this.following = 0;
    }
    if (this.following-- > 0) this.keep(line);
  }

  private keep(line: Line): void {
    this.lines.push(line);
    this.chars += line.text.length + 1;
  }
}

export class FailureLog {
  private readonly sure = new Passages(SURE);
  // Passing tests log errors too, so these lines are shown only when no surer sign was seen.
  private readonly maybe = new Passages(MAYBE);
  private readonly recent: Line[] = [];
  private recentChars = 0;
  private count = 0;
  private partial = "";
  private readonly prefixes: string[];

  /** Paths in `dir` are made relative, or a writer would go to mend the file in a scratch worktree. */
  constructor(dir: string) {
    this.prefixes = [`${pathToFileURL(dir).href}/`, `${dir}/`];
  }

  add(output: string): void {
    const lines = (this.partial + output).split(/\r*\n|\r(?!$)/);
    this.partial = (lines.pop() ?? "").slice(0, 4 * LONGEST_LINE);
    for (const line of lines) this.take(line);
  }

  /** All of a short log. Of a long one, the first failures and the end. */
  text(): string {
    if (this.partial) this.add("\n");
    let shown = this.recent;
    if (this.recent.length < this.count) {
      let room = TAIL_CHARS;
      const start = this.recent.findLastIndex((line) => {
        room -= line.text.length + 1;
        return room < 0;
      });
      const tail = this.recent.slice(start + 1);
      const passages = this.sure.lines.length > 0 ? this.sure.lines : this.maybe.lines;
      shown = [...passages.filter((line) => line.number < (tail[0]?.number ?? this.count)), ...tail];
    }
    return shown
      .flatMap(({ number, text }, at) => {
        const skipped = number - (shown[at - 1]?.number ?? -1) - 1;
        return skipped > 0 ? [`[… ${skipped} lines]`, text] : [text];
      })
      .join("\n")
      .trim();
  }

  private take(raw: string): void {
    const safe = sanitize(raw.slice(0, 4 * LONGEST_LINE)).trimEnd();
    const clean = this.prefixes.reduce((line, prefix) => line.replaceAll(prefix, ""), safe);
    const text = clean.length > LONGEST_LINE ? `${clean.slice(0, LONGEST_LINE)}…` : clean;
    if (NOISE.test(text) || (text === "" && this.recent.at(-1)?.text === "")) return;
    const line = { number: this.count++, text };
    this.sure.offer(line, this.recent);
    if (this.sure.lines.length === 0) this.maybe.offer(line, this.recent);
    this.recent.push(line);
    this.recentChars += text.length + 1;
    while (this.recentChars > FAILURE_CHARS) this.recentChars -= (this.recent.shift()?.text.length ?? 0) + 1;
  }
}
