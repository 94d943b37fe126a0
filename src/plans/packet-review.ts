// What a reviewer is shown of the work: the gates' results and the diff.
import { basename } from "node:path";
import type { Evidence } from "../../state/evidence.ts";
import { LOCKFILES } from "../../state/ownership.ts";
import type { Part, Piece } from "./packet-fit.ts";
import { bullets, fenced } from "./packet-parts.ts";

export type ShownEvidence = Evidence & { output?: string };

const OUTPUT_CHARS = 1500;

export function evidenceParts(evidence: readonly ShownEvidence[]): Part[] {
  const results = evidence.map(({ gate, ok, summary, commands = [] }) => {
    const ran = commands.map(
      ({ command, exit, flaky }) =>
        `\n  \`${command}\`: ${exit === null ? "killed" : `exit ${exit}`}${flaky ? ", but only on a second try" : ""}`,
    );
    return `${gate} ${ok ? "passed" : "FAILED"}: ${summary}${ran.join("")}`;
  });
  const outputs = evidence.flatMap(({ gate, ok, output }): Piece[] =>
    output?.trim()
      ? [
          {
            title: gate,
            text: `The end of ${gate}'s output:\n${fenced(output.slice(-OUTPUT_CHARS))}`,
            rank: ok ? 0 : 1,
          },
        ]
      : [],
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
