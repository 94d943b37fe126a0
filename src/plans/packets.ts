// The text that each kind of session starts from. Made of files and stored state alone, never of a conversation.

import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Risk, ShownEvidence } from "../../state/evidence.ts";
import type { PipelineNode } from "../../state/pipeline.ts";
import type { Ticket } from "../../state/run.ts";
import type { SkillRole } from "../../state/settings.ts";
import { isSettled } from "../../state/stages.ts";
import { taskId } from "../../state/task.ts";
import { shorten } from "../../state/text.ts";
import type { Packet } from "../../state/view.ts";
import { readEvidence } from "./answers.ts";
import { ADR_FOLDER, ARTIFACTS, PLAN_FOLDER, type PlanningStage, TERMS_FILE } from "./artifacts.ts";
import { EVIDENCE_FILE } from "./evidence.ts";
import { estimateTokens, fitPacket, type Part } from "./packet-fit.ts";
import { bullets, knowledgeParts, methodParts, shownSummary, ticketParts } from "./packet-parts.ts";
import { diffPart, evidenceParts } from "./packet-review.ts";
import type { PacketSource } from "./packet-source.ts";
import { SPEC_FILE, TICKETS_FOLDER, ticketText } from "./run-folder.ts";

interface OnTicket extends PacketSource {
  ticket: Ticket;
  node: PipelineNode;
  /** The final messages of the nodes before this one. */
  notes: { from: string; text: string }[];
}

export const PLANNING_SKILLS: Record<PlanningStage, SkillRole> = {
  researching: "research",
  grilling: "grilling",
  "spec-review": "spec",
  "ticket-review": "tickets",
};

/** The stage's skill that a pipeline's node works by. One that neither writes nor reviews has only its own. */
export const skillRole = (node: PipelineNode): SkillRole | undefined =>
  node.review ? "review" : node.read_only ? undefined : "implement";

function packet(
  source: PacketSource,
  who: { ticket?: Ticket; role: string; stage: string },
  parts: Part[],
  sharedShare = 0.55,
): Packet {
  const task = taskId(source.run.id, who.ticket?.id);
  const intro = `You are one session in the work on the feature "${source.run.id}". A controller gives out the work and checks it. This packet holds what you need, and ends with your next step.`;
  return fitPacket(
    [
      { name: "intro", text: intro },
      ...parts,
      { name: "task", text: `Task: ${task} · Role: ${who.role} · Stage: ${who.stage}` },
    ],
    {
      task,
      contextWindow: source.contextWindow,
      share: source.settings.packet.share,
      sharedShare,
    },
  );
}

const code = (texts: readonly string[]) => [...new Set(texts)].map((text) => `\`${text}\``).join(", ");
const nextStep = (lines: (string | false)[]): Part => ({
  name: "next step",
  heading: "Next step",
  text: bullets(lines.filter((line) => line !== false)),
});
const VERDICT =
  "You cannot change files or run commands. End by calling `submit_review` once; without it, nothing is approved.";
/** A diff needs the room more than the spec does. */
const REVIEW_SHARE = 0.25;

function notesPart({ notes, contextWindow, settings }: OnTicket): Part {
  // A note has no file to point to, so a long one is shortened rather than left out.
  const chars = Math.floor((contextWindow * settings.packet.share) / 5 / Math.max(1, notes.length));
  const text = notes.map(({ from, text }) => `## From ${from}\n\n${shorten(text.trim(), estimateChars(text, chars))}`);
  return { name: "notes", heading: "Notes from the roles before you", text: text.join("\n\n") };
}

/** How many of a text's characters make so many tokens. */
const estimateChars = (text: string, tokens: number) =>
  Math.floor((tokens * text.length) / Math.max(1, estimateTokens(text)));

export async function ticketPacket(
  o: OnTicket & { checkpoint?: string; later?: readonly PipelineNode[] },
): Promise<Packet> {
  const { ticket, node, checkpoint = "", later = [] } = o;
  const owned = [...ticket.ownership, ...(ticket.widened ?? [])];
  const commands = [...o.verify, ...ticket.verify];
  const writes = [
    ticket.ownership.length > 0
      ? `This ticket owns ${code(owned)}. Avoid changes anywhere else: a person must then consent to them.`
      : "This ticket names no files of its own. Change only what it needs.",
    "Only the controller commits. Do not commit, push, stash or switch branches: leave your changes in the working tree.",
    commands.length > 0 &&
      `When you stop, the controller itself runs ${code(commands)}, and the diff is reviewed. Saying that they pass counts for nothing.`,
    ticket.noTests
      ? "This ticket needs no new test."
      : "Add or change a test that fails without your change and passes with it. The controller checks both.",
    node.loop !== undefined && "Go on until those commands pass.",
    "If only a person can settle something, call `ask_user`. A question in plain text reaches nobody.",
  ];
  return packet(o, { ticket, role: node.id, stage: "implementing" }, [
    ...methodParts(o, skillRole(node), node),
    ...knowledgeParts(o, ticket),
    ...ticketParts(o, ticket),
    notesPart(o),
    {
      name: "checkpoint",
      heading: "Where an earlier session left off",
      text:
        checkpoint &&
        `${shorten(checkpoint, estimateChars(checkpoint, (o.contextWindow * o.settings.packet.share) / 6))}\n\nIts changes are in the working tree. Look at them, and go on from there.`,
    },
    nextStep([
      `Your role: ${node.role}`,
      later.length > 0 &&
        `Do only that. The method and the rules are for the whole team, and these come after you: ${later.map(({ id, role }) => `${id} ("${shorten(role, 200)}")`).join(", ")}.`,
      ...(node.read_only ? ["You can read, but cannot change files or run commands."] : writes),
      `You have finished when you stop calling tools. Your last message is the note that later roles and tickets get: say briefly what you ${node.read_only ? "found" : "built"} and what they must know.`,
    ]),
  ]);
}

export async function reviewPacket(
  o: OnTicket & { patch: string; evidence: readonly ShownEvidence[]; risks: readonly Risk[]; writerSaid?: string },
): Promise<Packet> {
  const { ticket, node } = o;
  const parts: Part[] = [
    ...methodParts(o, "review", node),
    ...knowledgeParts(o, ticket),
    ...ticketParts(o, ticket),
    notesPart(o),
    {
      name: "writer",
      heading: "What the writer says: a claim, not evidence",
      text: shownSummary(o.writerSaid?.trim() ?? "", o),
    },
    ...evidenceParts(o.evidence),
    {
      name: "risks",
      heading: "High-risk changes: look hardest here",
      pieces: o.risks.map(({ kind, path }) => ({ title: "", text: `- ${kind}: ${path}` })),
      whole: "All are files of the diff.",
      list: true,
      weight: 2,
    },
    diffPart(o.patch),
    nextStep([`Your role: ${node.role}`, VERDICT]),
  ];
  return packet(o, { ticket, role: node.id, stage: "reviewing" }, parts, REVIEW_SHARE);
}

function ticketsPart(source: PacketSource, heading: string, tickets: readonly Ticket[], weight: number): Part {
  const pieces = tickets
    .filter(({ file }) => existsSync(join(source.dir, file)))
    .map(({ id, file }) => ({ title: id, text: ticketText(source.dir, file) }));
  return { name: "tickets", heading, pieces, whole: `Read them in ${join(source.dir, TICKETS_FOLDER)}.`, weight };
}

export async function featureReviewPacket(
  o: PacketSource & { patch: string; evidence: readonly ShownEvidence[] },
): Promise<Packet> {
  const dropped = o.run.tickets.filter((ticket) => ticket.stage === "dropped");
  const parts: Part[] = [
    ...methodParts(o, "review"),
    ...knowledgeParts(o),
    ticketsPart(
      o,
      "The tickets: all are merged, whatever their Status and boxes say",
      o.run.tickets.filter((ticket) => ticket.stage !== "dropped"),
      3,
    ),
    {
      name: "dropped",
      heading: "Dropped by the person: do not ask for these",
      pieces: dropped.map(({ id, title }) => ({ title: "", text: `- ${id} — ${title}` })),
      whole: `Read them in ${join(o.dir, TICKETS_FOLDER)}.`,
      list: true,
    },
    {
      name: "noted",
      heading: "Already noted by the tickets' reviews: do not repeat these",
      pieces: o.run.tickets
        .flatMap(({ evidence }) => evidence.flatMap(({ findings = [] }) => findings))
        .filter(({ severity }) => severity === "advisory")
        .map(({ file, text }) => ({ title: "", text: `- ${file ? `${file}: ` : ""}${shorten(text, 200)}` })),
      whole: "None was blocking.",
      list: true,
      weight: 0.5,
    },
    ...evidenceParts(o.evidence),
    diffPart(o.patch),
    nextStep([
      "Your role: review the whole feature. Each ticket has passed a review of its own, so look for what none of those could see: a part of the spec that no ticket delivered, parts that do not fit together, one thing built twice.",
      VERDICT,
    ]),
  ];
  return packet(o, { role: "reviewer", stage: "reviewing" }, parts, REVIEW_SHARE);
}

const PLANNING_STEPS: Record<PlanningStage, string> = {
  researching: `Research the request, and write ${ARTIFACTS.researching}. Ask the person nothing yet.`,
  grilling: `Ask the person what the evidence leaves open, with \`ask_user\`, one question at a time. If nothing is open, ask nothing. A new unknown goes into ${ARTIFACTS.grilling} before you ask about it.`,
  "spec-review": `Write the spec as ${ARTIFACTS["spec-review"]}. Every answer above must show in it.`,
  "ticket-review": `Cut the approved spec into tickets, one file each, as ${ARTIFACTS["ticket-review"]}/01-title.md and so on.`,
};

export async function planningPacket(o: PacketSource & { stage: PlanningStage; feedback?: string }): Promise<Packet> {
  const { stage, run } = o;
  const kept = [EVIDENCE_FILE, SPEC_FILE, TICKETS_FOLDER]
    .map((name) => join(o.dir, name))
    .filter((path) => existsSync(path));
  const { questions = [] } = stage === "grilling" ? readEvidence(o.dir) : {};
  const begun = run.tickets.filter((ticket) => ticket.base || ticket.stage === "accepted");
  return packet(o, { role: "planner", stage }, [
    { name: "request", heading: "The request", text: run.request ?? "" },
    ...knowledgeParts(o),
    {
      name: "questions",
      heading: "Questions that research proposed; skip any that has an answer",
      text: bullets(questions.map(({ text }) => text)),
    },
    ticketsPart(o, "The tickets as they stand", stage === "ticket-review" ? run.tickets : [], 2),
    ...methodParts(o, PLANNING_SKILLS[stage]),
    { name: "feedback", heading: "Sent back: mend this first", text: o.feedback ?? "" },
    nextStep([
      PLANNING_STEPS[stage],
      stage === "grilling" &&
        run.enough === true &&
        "The person has said that there have been enough questions. Ask no more.",
      stage === "ticket-review" &&
        o.verify.length > 0 &&
        `Every ticket must leave ${code(o.verify)} passing; there is no need to repeat that under Verify. Their dependencies are installed for them, though not here.`,
      stage === "ticket-review" &&
        begun.length > 0 &&
        `Work on ${shorten(begun.map(({ id }) => id).join(", "), 300)} has begun. Keep those tickets and their ids as they are, and add new ones.`,
      `Write only in ${PLAN_FOLDER}/, ${TERMS_FILE} and ${ADR_FOLDER}/. Change no code, and do not commit: only the controller commits.`,
      kept.length > 0 &&
        (run.outside
          ? `What has been handed in so far is kept, for reading only, in ${code(kept)}.`
          : `What has been handed in so far is in ${code(kept.map((path) => `${PLAN_FOLDER}/${basename(path)}`))}.`),
      "Write in the language of the request.",
      "You have finished when you stop calling tools. The controller then checks what you wrote, and a person approves it.",
    ]),
  ]);
}

export async function scoutPacket(o: PacketSource): Promise<Packet> {
  const open = o.run.tickets.filter((ticket) => !isSettled(ticket));
  const owning = open.filter((ticket) => ticket.ownership.length > 0);
  const parts: Part[] = [
    ...knowledgeParts(o),
    {
      name: "owned",
      heading: "Ownership already declared",
      pieces: owning.map(({ id, ownership }) => ({ title: "", text: `- ${id}: ${ownership.join(", ")}` })),
      whole: `Read the tickets in ${join(o.dir, TICKETS_FOLDER)}.`,
      list: true,
    },
    ticketsPart(
      o,
      "Tickets that own nothing yet",
      open.filter((ticket) => ticket.ownership.length === 0),
      12,
    ),
    nextStep([
      "For each ticket that owns nothing yet, find the files and folders that it will change or add, its tests too. Look at the repository; you cannot change it.",
      "Tickets that own the same path never run together, and a change outside a ticket's paths stops for a person. So be narrow, but leave nothing out.",
      "Write paths from the repository's root, as `src/cart/**` or `test/cart.test.ts`.",
      "End by calling `propose_ownership` once, with `{tickets: [{id, owns}]}` for all of them. A person approves the proposal.",
    ]),
  ];
  return packet(o, { role: "scout", stage: o.run.stage }, parts, REVIEW_SHARE);
}
