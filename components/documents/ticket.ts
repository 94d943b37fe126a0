// A task in full: where its work is, its evidence, and its text.

import { markdownBlocks } from "../../src/terminal/markdown.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { muted } from "../../src/terminal/style.ts";
import type { Found } from "../../state/doing.ts";
import type { Answers, Live } from "../../state/view.ts";
import { factsOf } from "../tasks.ts";
import { changeSize, pathText } from "./diff.ts";
import { evidenceParts } from "./evidence.ts";
import { type Part, prose, section } from "./part.ts";

export function ticketParts(found: Found, live: Live | undefined, { text, file }: Answers["ticket"]): Part[] {
  const { run, ticket, work } = found;
  const stage = `${(ticket ?? run).stage}${work.reason ? `: ${oneLine(work.reason)}` : ""}`;
  const facts = [["stage", stage], ...factsOf(found, live), ["file", oneLine(file)]];
  return [
    ...facts.map(([name = "", value]) => prose(muted(name.padEnd(9)) + value, 9)),
    ...section(ticket ? "Ticket" : "Spec", markdownBlocks(text), { file }),
    ...section("Gates", evidenceParts(work.evidence)),
    ...section(
      "Files",
      (ticket?.files ?? []).map((change) => prose(`${pathText(change.path)} ${changeSize(change)}`)),
    ),
  ];
}
