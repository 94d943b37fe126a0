// What a reviewer is shown of the work: the gates' results and the diff.

import { basename } from "node:path";
import type { Evidence, ShownEvidence } from "../../state/evidence.ts";
import { endingOf } from "../../state/evidence.ts";
import { LOCKFILES } from "../../state/ownership.ts";
import type { Part, Piece } from "./packet-fit.ts";
import { bullets, fenced } from "./packet-parts.ts";

const HEAD_CHARS = 1400;
const TAIL_CHARS = 400;

/** A gate's output begins with its first failures and ends with its totals. */
function excerpt(output: string): string {
  if (output.length <= HEAD_CHARS + TAIL_CHARS) return output;
  const head = output.slice(0, HEAD_CHARS).replace(/\n.*$/, "");
  return `${head}\n[…]\n${output.slice(-TAIL_CHARS).replace(/^.*\n(?=.)/, "")}`;
}

const headingOf = (gate: Evidence["gate"]) =>
  gate === "red"
    ? "The tests' output without the change, and with linters turned off by the controller. It should show a failure that the change mends:"
    : `The output of ${gate}:`;

export function evidenceParts(evidence: readonly ShownEvidence[]): Part[] {
  const results = evidence.map(({ gate, ok, summary, commands = [] }) => {
    const lines = commands.map(
      (ran) => `\n  \`${ran.command}\`: ${endingOf(ran)}${ran.flaky ? ", but only on a second try" : ""}`,
    );
    return `${gate} ${ok ? "passed" : "FAILED"}: ${summary}${lines.join("")}`;
  });
  const outputs = evidence.flatMap(({ gate, ok, output }): Piece[] =>
    output?.trim() ? [{ title: gate, text: `${headingOf(gate)}\n${fenced(excerpt(output))}`, rank: ok ? 0 : 1 }] : [],
  );
  return [
    { name: "evidence", heading: "What the controller checked", text: bullets(results) },
    { name: "output", pieces: outputs, whole: "The results above are complete." },
  ];
}

export function diffPart(patch: string): Part {
  const lockfiles = Object.values(LOCKFILES).flat();
  const pieces = patch.split(/^(?=diff --git )/m).flatMap((text): Piece[] => {
    if (text.trim() === "") return [];
    const path = /^diff --git .* "?b\/(.*?)"?$/m.exec(text)?.[1] ?? "";
    const title = /^deleted file mode/m.test(text.slice(0, 2000)) ? `${path} (deleted)` : path;
    return [{ title, text: fenced(text, "diff"), rank: lockfiles.includes(basename(path)) ? -1 : 0 }];
  });
  if (pieces.length === 0) return { name: "diff", heading: "The diff", text: "It is empty." };
  return {
    name: "diff",
    heading: "The diff",
    pieces,
    whole: "Read those files in the worktree before you give a verdict.",
    weight: 12,
  };
}
