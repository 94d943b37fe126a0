// The parts that packets are made of, each read from files.

import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { leadWriter, pipelineNodes } from "../../state/pipeline.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Ticket } from "../../state/run.ts";
import type { SkillRole } from "../../state/settings.ts";
import { listSome, shorten } from "../../state/text.ts";
import { PACKET_SECTIONS } from "../../state/tunables.ts";
import { readText } from "../store/text-file.ts";
import { isReallyWithin } from "../workspace/places.ts";
import { answerText, readAnswers, readEvidence } from "./answers.ts";
import { ADR_FOLDER, TERMS_FILE } from "./artifacts.ts";
import { EVIDENCE_FILE } from "./evidence.ts";
import { INDEX, isFolder, listFolder, MARKDOWN } from "./file-names.ts";
import { LIMITS } from "./limits.ts";
import { sectionsOf } from "./markdown.ts";
import type { Part, Piece } from "./packet-fit.ts";
import { estimateTokens } from "./packet-fit.ts";
import type { PacketSource } from "./packet-source.ts";
import { SPEC_FILE, specText, TICKETS_FOLDER, ticketText } from "./run-folder.ts";
import { addedPrompt, overrides, skillsFor } from "./skills.ts";
import { SEAMS } from "./vocabulary.ts";

export const bullets = (lines: readonly string[]) => lines.map((line) => `- ${line}`).join("\n");

/** Text that must stay text, whatever fences it holds. */
export function fenced(text: string, language = ""): string {
  let ticks = "```";
  while (text.includes(ticks)) ticks += ticks;
  return `${ticks}${language}\n${text.trimEnd()}\n${ticks}`;
}

const paragraphs = (text: string): Piece[] =>
  text.split(/\n\s*\n/).flatMap((each) => (each.trim() ? [{ title: "", text: each.trimEnd() }] : []));

function documentPieces(text: string): Piece[] {
  const sections = sectionsOf(text);
  if (sections.length < 2) return paragraphs(text);
  return sections.map(({ title, depth, text: own }, index) => {
    // A heading with nothing under it is of no use once its subsections are cut.
    const bare = depth > 0 && !own.includes("\n");
    return {
      title: shorten(title, 60),
      text: own,
      rank: SEAMS.test(title) ? 3 : index === 0 ? 2 : bare ? -1 : /scope|范围/i.test(title) ? 1 : 0,
    };
  });
}

export function methodParts(
  source: PacketSource,
  role: SkillRole | undefined,
  node?: { id: string; skills: string[] },
): Part[] {
  const skills = skillsFor(source, role, node);
  const room = (source.contextWindow * source.settings.packet.share) / 4;
  const long = estimateTokens(skills.map((skill) => (skill.own ? "" : skill.text)).join("")) > room;
  return [
    ...skills.map((skill): Part => {
      const named = { name: `skill ${skill.name}`, heading: `Method: ${skill.name}` };
      const text = skill.text.replace(/^# .*\n+/, "");
      return long && !skill.own
        ? { ...named, pieces: documentPieces(text), whole: `Read ${skill.file} for the whole.`, shared: true }
        : { ...named, text };
    }),
    { name: "overrides", heading: "How the method applies here", text: overrides(skills) ?? "" },
    { name: "prompt", heading: "From the project's settings", text: addedPrompt(source.settings, role) ?? "" },
  ];
}

/** A file of the repository, unless an agent has made it a link to somewhere else. */
function repositoryText(root: string, file: string): string {
  const path = join(root, file);
  if (!existsSync(path) || !isReallyWithin(root, path) || !statSync(path).isFile()) return "";
  try {
    return readText(path, LIMITS.documentBytes);
  } catch (error) {
    // One old ADR in another encoding must not stop every ticket.
    if (error instanceof Refusal) return `[Left out: ${file} is too large or not UTF-8. Read it yourself.]`;
    throw error;
  }
}

function adrPieces(root: string): Piece[] {
  const folder = join(root, ADR_FOLDER);
  if (!isFolder(folder)) return [];
  const names = listFolder(folder).filter(
    (name) => MARKDOWN.test(name) && !INDEX.test(name) && !/template/i.test(name),
  );
  return names.flatMap((name, rank) => {
    const text = repositoryText(root, `${ADR_FOLDER}/${name}`).trim();
    const retired = /^\W*(?:status|状态)\W*(?:superseded|deprecated|rejected|已?(?:废弃|取代|否决))/im.test(text);
    return text === "" || retired ? [] : [{ title: name, text: `From ${ADR_FOLDER}/${name}:\n\n${text}`, rank }];
  });
}

/** The ellipsis comes on top of `summary_chars`. */
export const shownSummary = (summary: string, { settings }: PacketSource) =>
  shorten(summary, settings.packet.summary_chars + 1);

function deliveredBy(source: PacketSource, blocker: Ticket): Piece {
  const { settings } = source;
  const pipeline = blocker.pipeline ? settings.pipelines[blocker.pipeline] : settings.pipeline;
  const summary = blocker.nodes[leadWriter(pipelineNodes(pipeline?.nodes)).id]?.summary?.trim();
  const files = (blocker.files ?? []).map(({ path, status }) => `${path} (${status})`);

  const accepted = [
    files.length > 0 ? `Files: ${listSome(files, 40)}` : "",
    summary ? `Its writer's summary: ${shownSummary(summary, source)}` : "",
  ].filter(Boolean);
  const said =
    blocker.stage !== "accepted" ? ["Not accepted yet."] : accepted.length > 0 ? accepted : ["Done before this run."];
  return { title: blocker.id, text: [`## ${blocker.id} — ${blocker.title}`, ...said].join("\n") };
}

/** What is known of the feature. With a ticket, also what its blockers delivered and the titles of the others. */
export function knowledgeParts(source: PacketSource, ticket?: Ticket): Part[] {
  const { dir, run } = source;
  const root = source.worktree && existsSync(source.worktree) ? source.worktree : source.checkout;
  const evidence = readEvidence(dir);
  const answers = readAnswers(dir);
  const settled = new Set(answers.flatMap((answer) => (answer.needless || answer.ticket ? [] : (answer.about ?? []))));
  const blockers = new Set(ticket?.blockers);
  const others = ticket
    ? run.tickets.filter((other) => other.id !== ticket.id && !blockers.has(other.id) && other.stage !== "dropped")
    : [];
  const inFile = (path: string) => `Read ${path} for the whole.`;
  const facts = [
    ...(evidence.facts ?? []).map(({ text }) => text),
    ...(evidence.lookups ?? []).map(({ text }) => `Failed look-up: ${text}`),
  ];

  const sections: Record<(typeof PACKET_SECTIONS)[number], Part> = {
    spec: {
      name: "spec",
      heading: "Spec",
      pieces: documentPieces(specText(dir)),
      whole: inFile(join(dir, SPEC_FILE)),
      shared: true,
      weight: 4,
    },
    terms: {
      name: "terms",
      heading: `Terms (${TERMS_FILE})`,
      pieces: paragraphs(repositoryText(root, TERMS_FILE)),
      whole: inFile(TERMS_FILE),
      shared: true,
    },
    adrs: {
      name: "adrs",
      heading: "Decisions in force",
      pieces: adrPieces(root),
      whole: `Read them in ${ADR_FOLDER}/.`,
      shared: true,
    },
    facts: {
      name: "facts",
      heading: "Facts from research, before any setup or ticket",
      pieces: facts.map((text) => ({ title: "", text: `- ${text}` })),
      whole: inFile(join(dir, EVIDENCE_FILE)),
      shared: true,
      list: true,
    },
    blockers: {
      name: "blockers",
      heading: "What this ticket's blockers delivered",
      pieces: run.tickets.filter(({ id }) => blockers.has(id)).map((blocker) => deliveredBy(source, blocker)),
      whole: `Their tickets are in ${join(dir, TICKETS_FOLDER)}, and their code is in your worktree.`,
      weight: 4,
    },
    others: {
      name: "others",
      heading: "Other tickets: not yours to do",
      pieces: others.map(({ id, title }) => ({ title: "", text: `- ${id} — ${title}` })),
      whole: `All are in ${join(dir, TICKETS_FOLDER)}.`,
      list: true,
      weight: 0.5,
    },
  };
  const unknowns = (evidence.unknowns ?? []).map(({ text }) => (settled.has(text) ? `${text} (answered below)` : text));
  return [
    { name: "unknowns", heading: "Unknowns", text: bullets(unknowns) },
    {
      name: "answers",
      heading: "The person's answers",
      text: answers
        .filter((answer) => !answer.ticket)
        .map(answerText)
        .join("\n"),
    },
    ...[...new Set([...source.settings.packet.order, ...PACKET_SECTIONS])].map((name) => sections[name]),
  ];
}

/** The ticket, whole; what was cut above but bears on it; and what the person has answered about it. */
export function ticketParts(source: PacketSource, ticket: Ticket): Part[] {
  const text = ticketText(source.dir, ticket.file);
  const answers = readAnswers(source.dir).filter((answer) => answer.ticket === ticket.id);
  return [
    {
      name: "related",
      heading: "Left out above, but bearing on this ticket",
      pieces: [],
      whole: "",
      leftovers: (pieces) => related(ticket.title, text, pieces),
    },
    { name: "ticket", heading: "The ticket", text },
    {
      name: "ticket answers",
      heading: "The person's answers about this ticket",
      text: answers.map(answerText).join("\n"),
    },
  ];
}

const MOST_KEYWORDS = 32;

/** The pieces that use a ticket's rarer words. Chinese has no spaces, so there each pair of characters is a word. */
function related(title: string, text: string, pieces: Piece[]): Piece[] {
  const said = `${title}\n${text.replace(/^(?:# |\*\*\w[\w ]*:\*\*).*$/gm, "")}`.toLowerCase();
  const words = [...said.matchAll(/(?=(\p{sc=Han}{2}))|[^\P{L}\p{sc=Han}]{4,}/gu)].map((found) => found[1] ?? found[0]);
  const texts = pieces.map((piece) => piece.text.toLowerCase());
  const scores = pieces.map(() => 0);
  for (const word of [...new Set(words)].slice(0, MOST_KEYWORDS)) {
    const users = texts.flatMap((each, index) => (each.includes(word) ? index : []));
    if (users.length > Math.max(1, pieces.length / 2)) continue;
    for (const index of users) scores[index] = (scores[index] ?? 0) + 1 / users.length;
  }
  const best = scores.reduce((most, score) => Math.max(most, score), 0);
  return pieces.flatMap((piece, index) => ((scores[index] ?? 0) > best / 4 ? [{ ...piece, rank: scores[index] }] : []));
}
