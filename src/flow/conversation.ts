// Has one role of a task talk with its model until it stops calling tools. Starting and resuming are the same code.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { FaultClass } from "../../state/events.ts";
import { remainingPath } from "../../state/graph.ts";
import { type Move, nodeOf, workOf } from "../../state/move.ts";
import { Refusal } from "../../state/refusal.ts";
import type { ThinkingLevel } from "../../state/setting-values.ts";
import { isSettled } from "../../state/stages.ts";
import { shorten } from "../../state/text.ts";
import type { Packet } from "../../state/view.ts";
import type { Session, Step } from "../agent/session.ts";
import type { Tool } from "../agent/tool.ts";
import { PERSON_WAITS } from "../models/queue-order.ts";
import { storePacket } from "../store/packets.ts";
import { isCheckCommand } from "../workspace/stacks.ts";
import { Guarding, type WriteRule } from "./guarding.ts";
import { enforceBudget, Oversight } from "./oversight.ts";
import { replyText } from "./replies.ts";
import type { Task } from "./task.ts";
import { isTrusted } from "./trust.ts";

export interface Role {
  node: string;
  access: "write" | "read";
  model?: string;
  thinking?: ThinkingLevel;
  /** A reviewer hears nothing but its packet; any other role also hears the person. */
  independent?: boolean;
  tools: Tool[];
  writeRule?: WriteRule;
  /** `checkpoint` says how far an earlier session got. */
  packet(checkpoint?: string): Promise<Packet>;
  /** The skills and prompts that the packet is made with. */
  versions(): Promise<Record<string, string>>;
}

/** A session could not go on. The message holds the mend. */
export class Fault extends Refusal {
  constructor(
    message: string,
    readonly faultClass: FaultClass,
  ) {
    super(message);
  }
}

const INSTRUCTIONS =
  "You work inside piroom, a controller that checks the work itself. The latest packet says what your part is. Do it to its end, then stop.";
const GO_ON = "Check where things stand, and go on with your part.";
const AFTER_A_BREAK =
  "You are going on after a break. Unless you are told otherwise, a command that shows as interrupted never began, or is safe to repeat.";
const UNSEEN =
  "These commands ran to their end, though your conversation does not show it. Repeat none of them to make up for that:";
const UNSEEN_COMMANDS = 10;
/** Each rollover follows many steps, which the budget bounds; this bounds a packet that leaves no room for any. */
const ROLLOVERS = 3;

interface Parts {
  session: Session;
  guarding: Guarding;
  oversight: Oversight;
  /** The feedback that the model has been given, and that the run still holds. */
  told?: string;
}

const partsOf = new WeakMap<Session, Parts>();

/** Resolves to the role's last words. A session that is under way hears `opening`, or the packet if its part is new. */
export async function converse(task: Task, role: Role, { opening = "", isNew = false } = {}): Promise<string> {
  for (let rollovers = 0; rollovers <= ROLLOVERS; rollovers++) {
    enforceBudget(task);
    task.signal.throwIfAborted();
    const open = task.sessions.get(role.node);
    const parts = (open && partsOf.get(open)) ?? (await openSession(task, role));
    const { session } = parts;
    const fresh = !open && !session.resumed;
    const packet = fresh || isNew ? await sendPacket(task, role, fresh) : undefined;
    const state = task.work.nodes[role.node];
    const broken = !open && (session.wasCutShort() || (!packet && !state?.feedback));
    const before = fresh ? state?.heard : broken && AFTER_A_BREAK;
    const news = paragraphs(!packet && opening, ...gatherNews(task, role, parts));
    const text = paragraphs(packet, before, !open && unseenCommands(task, role, session), news || (!packet && GO_ON));
    task.feature.put(task.id, {
      id: randomUUID(),
      node: role.node,
      kind: "told",
      by: packet ? "packet" : "controller",
      text,
    });

    if (!role.independent) task.steerable = session;
    const stopWatching = parts.oversight.begin();
    const outcome = await session.prompt(text, task.signal);
    if (task.steerable === session) task.steerable = undefined;
    await parts.guarding.checkpoints.finish();
    stopWatching();
    parts.guarding.settle();
    if (task.lostWorktree) task.requireWorktree();
    if (outcome.kind === "finished") return outcome.text;
    task.signal.throwIfAborted();
    if (outcome.kind === "fault") throw new Fault(outcome.message, outcome.class);
    task.feature.notice(task.id, "warn", "The context is full. Going on in a fresh session, from the last checkpoint.");
    await forgetSession(task, role.node);
    // What was sent with the request that did not fit goes to the fresh session.
    task.delivered.clear();
  }
  throw new Fault("The model's context fills up again and again. Split the ticket, or use a larger context.", "model");
}

export async function forgetSession(task: Task, node: string): Promise<void> {
  await task.closeSession(node);
  await task.update((_, work) => {
    nodeOf(work, node).session = undefined;
  });
}

const paragraphs = (...texts: (string | false | undefined)[]) => texts.filter(Boolean).join("\n\n");

async function sendPacket(task: Task, role: Role, fresh: boolean): Promise<string> {
  const checkpoint = task.journal.line.findLast(({ node }) => node === role.node);
  const { text } = await role.packet(fresh ? checkpoint?.summary : undefined);
  storePacket(task.feature.dir, task.id, role.node, task.services.mask.text(text));
  return text;
}

/** A session may be fresh, or a power cut may have taken the end of its file. */
function unseenCommands(task: Task, role: Role, session: Session): string | undefined {
  const ended = task.journal.ended.filter(({ node }) => node === role.node);
  const answered = session.answeredCalls();
  const unseen = ended.slice(ended.findLastIndex(({ id }) => answered.has(id)) + 1).slice(-UNSEEN_COMMANDS);
  if (unseen.length === 0) return undefined;
  return [UNSEEN, ...unseen.map(({ command = "" }) => `$ ${shorten(command, 300)}`)].join("\n");
}

/** What the controller and the person have to say, and the model has not heard. */
function gatherNews(task: Task, role: Role, parts: Parts): (string | undefined)[] {
  const replies = role.independent ? [] : task.work.replies.filter((reply) => !task.delivered.has(reply.id));
  for (const reply of replies) markDelivered(task, reply);
  parts.told = task.work.nodes[role.node]?.feedback;
  return [parts.told, ...replies.map(replyText)];
}

export function markDelivered(task: Task, { id, cause, text }: { id: string; cause: string; text: string }): void {
  task.delivered.add(id);
  if (cause === "say") task.feature.put(task.id, { id, kind: "told", by: "person", text });
}

async function openSession(task: Task, role: Role): Promise<Parts> {
  const { feature, services } = task;
  const { node } = role;
  const ownTools = role.tools.map((tool) => tool.name);
  const guarding = new Guarding(task, node, ownTools, () => feature.update(strikeTold), role.writeRule);
  const oversight = new Oversight(task, node);
  const isCheck = (command: string) => isCheckCommand(command, services.project);

  /** The model has replied, so what it was told is in its session's file. */
  function strikeTold({ run }: Move, finished = false): void {
    const { told } = parts;
    parts.told = undefined;
    const work = workOf(run, task.id);
    const state = nodeOf(work, node);
    if (state.session?.leaf) state.session.leaf = undefined;
    if (told && state.feedback?.startsWith(told))
      state.feedback = state.feedback.slice(told.length).trim() || undefined;
    const struck = work.replies.filter((reply) => task.delivered.has(reply.id));
    const said = struck.filter(({ cause }) => cause === "say").map(replyText);
    const heard = finished ? "" : paragraphs(state.heard, told, ...said);
    if (heard !== (state.heard ?? "")) state.heard = heard || undefined;
    if (struck.length > 0) work.replies = work.replies.filter((reply) => !struck.includes(reply));
  }

  function afterStep(step: Step): void {
    guarding.settle();
    if (role.access === "write") {
      const checked = step.calls.some(({ tool, input }) => tool === "bash" && isCheck(String(input.command)));
      guarding.checkpoints.afterStep(step, checked);
    }
    task.note((move) => strikeTold(move, step.calls.length === 0));
    feature.transcript(task.id).save();
    const ends = step.calls.some(({ tool, ok }) => ok && role.tools.some((own) => own.ends && own.name === tool));
    if (step.calls.length > 0 && !ends) enforceBudget(task);
  }

  const resume = task.work.nodes[node]?.session;
  const session = await services.agents.open({
    task: task.id,
    node,
    cwd: task.worktree.path,
    checkout: services.repo.root,
    sessionsDir: join(feature.dir, "sessions"),
    resume,
    model: role.model,
    thinking: role.thinking,
    access: role.access,
    instructions: INSTRUCTIONS,
    tools: role.tools,
    shell: task.shell,
    trusted: isTrusted(services) === true,
    priority: () => priorityOf(task),
    nextStep() {
      const step = (feature.steps.get(task.id) ?? 0) + 1;
      feature.steps.set(task.id, step);
      return step;
    },
    anchor: async () => (await role.packet()).text,
    isCheck,
    beforeTool: (call, signal) => guarding.beforeTool(call, signal),
    afterTool: (call, result) => guarding.afterTool(call, result),
    afterStep,
    async ask(prompt, signal) {
      const reply = await task.ask({ cause: "extension-prompt", ...prompt, reject: "decline" }, signal);
      return reply?.verb === "answer" ? reply.text : undefined;
    },
    emit: (happening, step) => feature.log(task.id, oversight.complete(happening), step),
    show: (change) => feature.show(task.id, change),
    heard: () => oversight.heard(),
    live: (live) => oversight.live(live),
  });
  const parts: Parts = { session, guarding, oversight };
  task.sessions.set(node, session);
  partsOf.set(session, parts);
  services.mask.add(services.agents.secrets());

  const ref = { ...session.ref(), leaf: session.resumed ? resume?.leaf : undefined };
  await task.update((_, work) => {
    nodeOf(work, node).session = ref;
    if (role.access === "write") work.sessionId = ref.id;
  });
  task.log({
    type: "session.start",
    payload: { node, session: ref.id, model: ref.model, versions: await role.versions() },
  });
  return parts;
}

/** A person waits on planning; among tickets, the critical path goes first. */
function priorityOf(task: Task): number {
  if (task.ticketId === undefined) return PERSON_WAITS;
  const open = task.feature.run.tickets.filter((ticket) => !isSettled(ticket));
  return Math.min(PERSON_WAITS - 1, remainingPath(open).get(task.ticketId) ?? 0);
}
