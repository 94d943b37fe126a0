// Says in a few words what a task is doing, or why it is not.

import { formatDuration } from "./amounts.ts";
import type { Decision } from "./decision.ts";
import { overlap } from "./ownership.ts";
import type { Run, TaskId, Ticket } from "./run.ts";
import { isApproved } from "./schedule.ts";
import { isAtWork, isLive, isPlanning, isUnstarted, progressOf } from "./stages.ts";
import { splitTask } from "./task.ts";
import type { Activity, RoomView } from "./view.ts";

/** With no room running, `live` and `active` are empty. */
export type Situation = Pick<RoomView, "runs" | "live" | "active" | "jobs" | "units">;

export type Mood = "asks" | "blocked" | "working" | "stopped" | "ready" | "waiting" | "done" | "dropped";

export interface Standing {
  mood: Mood;
  text: string;
}

const indexes = new WeakMap<readonly Ticket[], Map<string, Ticket>>();

export function findTicket(run: Run, id: string | undefined): Ticket | undefined {
  if (id === undefined) return undefined;
  const index = indexes.get(run.tickets) ?? new Map(run.tickets.map((ticket) => [ticket.id, ticket]));
  indexes.set(run.tickets, index);
  return index.get(id);
}

export interface Found {
  task: TaskId;
  run: Run;
  ticket: Ticket | undefined;
  work: Run | Ticket;
}

export function findTask(view: Pick<RoomView, "runs">, task: TaskId | undefined): Found | undefined {
  if (task === undefined) return undefined;
  const { feature, ticket: id } = splitTask(task);
  const run = view.runs[feature];
  const ticket = run && findTicket(run, id);
  const work = id === undefined ? run : ticket;
  return run && work && { task, run, ticket, work };
}

/** "npm test, 4m 05s", "2nd in the model queue", "waits for 03". Holds text from models: sanitise it to print it. */
export function doing(situation: Situation, task: TaskId, now: number): string {
  return standing(situation, task, now).text;
}

export function standing(situation: Situation, task: TaskId, now: number): Standing {
  const found = findTask(situation, task);
  if (!found) return { mood: "dropped", text: "gone" };
  const { run, ticket, work } = found;

  if (work.stage === "blocked") return { mood: "blocked", text: work.reason ? `blocked: ${work.reason}` : "blocked" };
  const decision = run.decisions.find((waiting) => waiting.task === task);
  if (decision) return { mood: "asks", text: asking(decision) };
  const activity = situation.live[task]?.activity;
  if (activity) return { mood: "working", text: describe(activity, now) };
  if (work.stage === "dropped") return { mood: "dropped", text: "dropped" };
  if (work.stage === "accepted") return { mood: "done", text: finished(run, ticket) };
  if (work.takenOver) return { mood: "stopped", text: "open in Pi" };
  if (work.paused || (run.paused && work.stage !== "waiting")) return { mood: "stopped", text: "paused" };
  return ticket ? ticketStanding(situation, run, ticket) : featureStanding(situation, run);
}

function asking(decision: Decision): string {
  if (decision.kind === "acceptance") return "ready for you";
  if (decision.kind === "spec" || decision.kind === "tickets") return `${decision.kind} to approve`;
  return decision.cause === "human-ticket" ? "is for a person" : "asks you";
}

function finished(run: Run, ticket: Ticket | undefined): string {
  if (!ticket) return run.landed ? (run.landed.url ? "pull request opened" : "landed") : "ready to land";
  return ticket.commit ? "merged" : "done";
}

function ordinal(number: number): string {
  const teen = Math.floor(number / 10) % 10 === 1;
  return `${number}${(!teen && ["th", "st", "nd", "rd"][number % 10]) || "th"}`;
}

/** A time that is still running, so no finer than a second. */
export const formatWait = (ms: number) => (ms < 60_000 ? `${Math.floor(Math.max(0, ms) / 1000)}s` : formatDuration(ms));

function describe(activity: Activity, now: number): string {
  const timed = (label: string) =>
    now - activity.since < 1000 ? label : `${label}, ${formatWait(now - activity.since)}`;
  switch (activity.kind) {
    case "model":
      return timed("model at work");
    case "queue":
      return `${ordinal(activity.position)} in the model queue`;
    case "retry":
      return `retry in ${formatWait(activity.until - now + 999)}: ${activity.reason}`;
    case "command":
      return timed(activity.label);
    case "compacting":
      return timed("compacting");
    case "held":
      return activity.label;
  }
}

function ticketStanding(situation: Situation, run: Run, ticket: Ticket): Standing {
  const active = situation.active.includes(run.id);
  if (ticket.stage === "proposed") return { mood: "asks", text: "ready for you" };
  if (!isUnstarted(ticket)) {
    return active ? { mood: "working", text: ticket.stage } : { mood: "stopped", text: "interrupted" };
  }
  const unmet = ticket.blockers.filter((id) => findTicket(run, id)?.stage !== "accepted");
  if (unmet.length > 0) return { mood: "waiting", text: `waits for ${unmet.join(", ")}` };
  if (!isApproved(run)) return { mood: "waiting", text: "waits for approval" };
  if (!active) return { mood: "ready", text: "ready; the feature is not running" };
  if (run.decisions.some(({ task }) => task === run.id)) return { mood: "ready", text: "waits for a decision" };
  if (!run.baseCheck) return { mood: "ready", text: "waits for the checks on the base" };

  const rival = run.tickets.find(
    (other) => isLive(other) && overlap(other.ownership, ticket.ownership, situation.units).length > 0,
  );
  if (rival) return { mood: "ready", text: `shares files with ${rival.id}` };
  const jobs = run.jobs ?? situation.jobs;
  const full = run.tickets.filter(isAtWork).length >= jobs;
  return { mood: "ready", text: full ? `waits for a free job (${jobs} in use)` : "next to start" };
}

function featureStanding(situation: Situation, run: Run): Standing {
  const active = situation.active.includes(run.id);
  if (run.stage !== "implementing" && run.stage !== "ready") {
    if (run.outside && isPlanning(run.stage))
      return { mood: "waiting", text: `${run.stage}, in a Pi outside the room` };
    return active ? { mood: "working", text: run.stage } : { mood: "stopped", text: "interrupted" };
  }
  const { merged, wanted } = progressOf(run.tickets);
  const progress = `${merged} of ${wanted} merged`;
  if (active) return { mood: "working", text: progress };
  const moving = run.tickets.some((ticket) => (isAtWork(ticket) || ticket.stage === "merging") && !ticket.paused);
  return { mood: "stopped", text: `${moving ? "interrupted" : "not running"}, ${progress}` };
}
