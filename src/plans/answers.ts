// A person's answers. They are kept apart from evidence.md, which a model may rewrite, and shown at its end.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import { writePrivate } from "../store/private-file.ts";
import { readText } from "../store/text-file.ts";
import { inTurn } from "../workspace/in-turn.ts";
import { cited, EVIDENCE_FILE, type ParsedEvidence, parseEvidence } from "./evidence.ts";
import { LIMITS } from "./limits.ts";

export const ANSWERS_FILE = "answers.json";
const START = "<!-- piroom:answers (rewritten by piroom) -->";
const END = "<!-- /piroom:answers -->";

export interface Answer {
  question: string;
  citation: string;
  answer: string;
  /** The person said that it should not have been asked. */
  needless?: boolean;
  /** The ticket whose writer asked. Only that ticket's packets hold the answer. */
  ticket?: string;
  /** The unknowns and look-ups that it cited, as they were worded then. */
  about?: string[];
}

function stored(dir: string, file: string): string | undefined {
  return existsSync(join(dir, file)) ? readText(join(dir, file), LIMITS.documentBytes) : undefined;
}

export function readAnswers(dir: string): Answer[] {
  const text = stored(dir, ANSWERS_FILE) ?? "[]";
  try {
    return [...JSON.parse(text)];
  } catch {
    throw new Refusal(
      `${join(dir, ANSWERS_FILE)}: is not a JSON list. Mend it; ${EVIDENCE_FILE} beside it shows the answers.`,
    );
  }
}

export function withoutAnswers(text: string): string {
  const start = text.indexOf(START);
  if (start < 0) return text.trimEnd();
  const end = text.indexOf(END, start);
  return (text.slice(0, start) + (end < 0 ? "" : text.slice(end + END.length))).trimEnd();
}

/** The run folder's evidence; empty for an import. */
export const readEvidence = (dir: string): ParsedEvidence =>
  parseEvidence(withoutAnswers(stored(dir, EVIDENCE_FILE) ?? ""));

export function answerText({ question, citation, answer, needless, about }: Answer): string {
  const lines = [
    `Q: ${question}`,
    ...(about?.length ? about : [citation]).filter(Boolean).map((text) => `About: ${text}`),
    ...(needless ? ["The person marked this question as needless: do not ask its like again."] : []),
    ...(answer ? [`A: ${answer}`] : []),
  ];
  return `- ${lines
    .map((line) => line.trim())
    .join("\n")
    .replaceAll("\n", "\n  ")}`;
}

function showAnswers(dir: string, text: string): Promise<void> {
  const answers = readAnswers(dir).map((answer) => answerText(answer).replaceAll("<!--", "&lt;!--"));
  const shown = answers.length > 0 ? `\n\n${START}\n## Answers\n\n${answers.join("\n")}\n${END}` : "";
  return writePrivate(join(dir, EVIDENCE_FILE), `${(withoutAnswers(text) + shown).trimStart()}\n`);
}

/** Makes `text` the run folder's evidence.md. Every answer so far stays. */
export function storeEvidence(dir: string, text: string): Promise<void> {
  return inTurn(dir, () => showAnswers(dir, text));
}

/** Adding the same answer again, as a recovery may, changes nothing. */
export function addAnswer(dir: string, given: Omit<Answer, "about">): Promise<void> {
  return inTurn(dir, async () => {
    const answers = readAnswers(dir);
    const last = answers.findLast(({ question, ticket }) => question === given.question && ticket === given.ticket);
    if (last?.answer !== given.answer || !last.needless !== !given.needless) {
      answers.push({ ...given, about: cited(readEvidence(dir), given.citation).map((item) => item.text) });
      await writePrivate(join(dir, ANSWERS_FILE), `${JSON.stringify(answers, null, 2)}\n`);
    }
    await showAnswers(dir, stored(dir, EVIDENCE_FILE) ?? "");
  });
}
