// What the screen says of a task, wherever it shows one.

import { clip } from "../src/terminal/lines.ts";
import { oneLine } from "../src/terminal/sanitize.ts";
import { accent, attention, bad, good, muted, plain, type Style, special } from "../src/terminal/style.ts";
import { formatCount, formatShare, formatTokens, formatUsd } from "../state/amounts.ts";
import type { Decision } from "../state/decision.ts";
import { waitingIn } from "../state/decision.ts";
import type { Found, Mood } from "../state/doing.ts";
import type { Run } from "../state/run.ts";
import type { Live, RoomView } from "../state/view.ts";

export const nameOf = ({ run, ticket }: Pick<Found, "run" | "ticket">) =>
  oneLine(ticket ? `${ticket.id} ${ticket.title}` : run.id);

export const decisionOf = ({ run, task }: Pick<Found, "run" | "task">) =>
  run.decisions.find((decision) => decision.task === task);

export const inboxOf = (view: RoomView): Decision[] => waitingIn(Object.values(view.runs));

/** Newest first, and those that have landed last. */
export const featuresOf = (view: RoomView): Run[] =>
  Object.values(view.runs).sort((a, b) => Number(!!a.landed) - Number(!!b.landed) || b.createdAt - a.createdAt);

export const MOODS: Record<Mood, { mark: string; style: Style }> = {
  asks: { mark: "⚑", style: attention },
  blocked: { mark: "✗", style: bad },
  working: { mark: "▸", style: accent },
  stopped: { mark: "‖", style: special },
  ready: { mark: "○", style: plain },
  waiting: { mark: "·", style: muted },
  done: { mark: "✓", style: good },
  dropped: { mark: "−", style: muted },
};

/** Cuts what a task is doing to `width`. How long a command has run matters more than the command's end. */
export function clipDoing(doing: string, width: number): string {
  const time = /, \d+[dhms](?: \d+[hms])?$/.exec(doing)?.[0] ?? "";
  if (width < time.length + 4) return clip(doing, width);
  return clip(doing.slice(0, doing.length - time.length), width - time.length) + time;
}

export const markOf = (mood: Mood) => MOODS[mood].style(MOODS[mood].mark);

export function modelOf({ work, ticket }: Pick<Found, "work" | "ticket">, live: Live | undefined): string | undefined {
  const used = Object.values(work.nodes).find((node) => node.session)?.session?.model;
  return live?.model ?? work.modelChoice ?? used ?? ticket?.model;
}

export function contextOf(live: Live | undefined): string {
  if (!live?.context?.window) return "";
  const { tokens, window, stepsLeft } = live.context;
  const share = `ctx ${formatShare(tokens / window)}`;
  return stepsLeft !== undefined && stepsLeft <= 10 ? `${share}, full in ${formatCount(stepsLeft, "step")}` : share;
}

/** Where a task's work is, and what it has used. Facts that do not exist yet are left out. */
export function factsOf(found: Found, live: Live | undefined): [name: string, value: string][] {
  const { run, ticket, work } = found;
  const { steps, tokens, usd } = work.usage;
  const facts: [string, string | undefined][] = [
    ["branch", ticket ? ticket.branch : run.branch],
    ["worktree", work.worktree],
    ["session", work.sessionId],
    ["model", modelOf(found, live)],
    ["used", steps > 0 ? `${formatUsd(usd)} · ${formatTokens(tokens)} · ${formatCount(steps, "step")}` : ""],
    ["context", live?.context && `${formatTokens(live.context.tokens)} of ${formatTokens(live.context.window)}`],
    ["after", ticket?.blockers.join(", ")],
    ["owns", ticket?.ownership.join(", ")],
    ["base", ticket ? "" : `${run.base.branch} at ${run.base.commit.slice(0, 7)}`],
  ];
  return facts.flatMap(([name, value]) => (value ? [[name, oneLine(value)]] : []));
}

export function clockTime(ts: number): string {
  return new Date(ts).toTimeString().slice(0, 5);
}
