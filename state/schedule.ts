// Which tickets may run, and which start next. The same run always gives the same answer.
import type { Decision, DecisionCause } from "./decision.ts";
import { remainingPath } from "./graph.ts";
import { overlap } from "./ownership.ts";
import type { Run, TaskId, Ticket, Work } from "./run.ts";
import { isAtWork, isLive, isPlanning, isSettled, isUnstarted } from "./stages.ts";
import { taskId } from "./task.ts";

/** A live session waits for these in mid-step. Any other decision stops its task. */
const AWAITED: DecisionCause[] = ["question", "scope", "command", "extension-prompt"];
/** These stop every session of their feature. */
const FEATURE_WIDE: DecisionCause[] = ["trust", "failing-base"];
/** This lets nothing start. What runs ends the step that is being paid for, and then stops itself. */
const isSpent = ({ cause }: Decision) => cause === "feature-budget";

/** A scout works on the very tickets that wait for approval. */
const holds = (run: Run, task: TaskId, { task: owner, cause }: Decision) =>
  owner === task && !(run.scouting && cause === "tickets");

/** Whether a task that is running may go on. */
export function mayGoOn(run: Run, task: TaskId, work: Work): boolean {
  if (run.paused || work.paused || work.takenOver || run.stage === "blocked") return false;
  return !run.decisions.some(
    (decision) =>
      FEATURE_WIDE.includes(decision.cause) ||
      (holds(run, task, decision) && !AWAITED.includes(decision.cause) && !isSpent(decision)),
  );
}

function mayStart(run: Run, task: TaskId, work: Work): boolean {
  return mayGoOn(run, task, work) && !run.decisions.some((decision) => isSpent(decision) || holds(run, task, decision));
}

export const isApproved = (run: Run) => run.ticketsApproved && run.specStatus !== "draft";

/** The tickets that may start now, longest remaining path first. */
export function frontier(run: Run): Ticket[] {
  // The first tickets start from the commit that opens the branch.
  if (!isApproved(run) || (run.moving?.tickets.length === 0 && run.moving.to !== run.head)) return [];
  const ready = run.tickets.filter(
    (ticket) => ticket.stage === "ready" && mayStart(run, taskId(run.id, ticket.id), ticket),
  );
  return longestFirst(run, ready);
}

/** Among equals, the given order stands. */
function longestFirst(run: Run, tickets: Ticket[]): Ticket[] {
  if (tickets.length < 2) return tickets;
  const length = remainingPath(run.tickets.filter((ticket) => !isSettled(ticket)));
  return tickets.toSorted((a, b) => (length.get(b.id) ?? 0) - (length.get(a.id) ?? 0));
}

/** The unstarted tickets that wait for nothing but `these`. */
function waitingOnlyFor(run: Run, these: Ticket[]): Ticket[] {
  const met = new Set([...run.tickets.filter(({ stage }) => stage === "accepted"), ...these].map(({ id }) => id));
  return run.tickets.filter(
    (ticket) =>
      isUnstarted(ticket) &&
      ticket.status === "open" &&
      ticket.blockers.every((id) => met.has(id)) &&
      mayStart(run, taskId(run.id, ticket.id), ticket),
  );
}

/** The tickets that can start once the work in motion is merged, longest remaining path first. */
export const upcoming = (run: Run) => longestFirst(run, waitingOnlyFor(run, run.tickets.filter(isLive)));

/** The frontier, and among it the tickets that wait only for a merge: a shorter path must not take their jobs. */
function inLine(run: Run): Ticket[] {
  const [ready, merging] = [frontier(run), mergeable(run)];
  if (ready.length === 0 || merging.length === 0) return ready;
  return longestFirst(run, [...ready, ...waitingOnlyFor(run, merging).filter(({ stage }) => stage === "waiting")]);
}

/** The tickets to set running, given those that are. Work in motion comes before new work. */
export function nextStarts(run: Run, running: ReadonlySet<string>, jobs: number, units: string[]): Ticket[] {
  const asking = new Set(run.decisions.map((decision) => decision.task));
  const inWork = run.tickets.filter(
    (ticket) => running.has(ticket.id) || (isAtWork(ticket) && asking.has(taskId(run.id, ticket.id))),
  );
  let free = jobs - inWork.length;
  if (free <= 0) return [];
  // Unmerged work keeps its files: a neighbour that started now would only conflict with it.
  const owners = [...inWork, ...run.tickets.filter(({ stage }) => stage === "proposed" || stage === "merging")];
  const inMotion = run.tickets.filter(
    (ticket) => isAtWork(ticket) && !running.has(ticket.id) && mayStart(run, taskId(run.id, ticket.id), ticket),
  );
  const starts: Ticket[] = [];
  for (const ticket of [...inMotion, ...inLine(run)]) {
    if (free === 0) break;
    if (running.has(ticket.id)) continue;
    const waits = ticket.stage === "waiting";
    const rivals = waits ? owners.filter(({ stage }) => stage !== "merging") : owners;
    if (rivals.some((rival) => overlap(rival.ownership, ticket.ownership, units).length > 0)) continue;
    free -= 1;
    owners.push(ticket);
    if (!waits) starts.push(ticket);
  }
  return starts;
}

/** Whether the feature's own task has something to do: planning, checking the base, or the last gates. */
export function featureHasWork(run: Run): boolean {
  if (!mayStart(run, run.id, run)) return false;
  if (run.scouting) return true;
  if (isPlanning(run.stage)) return !run.outside;
  return run.stage === "reviewing" || (run.stage !== "accepted" && !run.baseCheck);
}

export function mergeable(run: Run): Ticket[] {
  if (run.paused || isMergeHeld(run)) return [];
  return run.tickets.filter((ticket) => ticket.stage === "merging" && !ticket.paused);
}

const isMergeHeld = (run: Run) => run.decisions.some((decision) => decision.cause === "merge-held");

/** A move of the integration branch is stored, and can be made now. */
export const branchMustMove = (run: Run) => run.moving !== undefined && !isMergeHeld(run);

/** Its merge is being written, so it is as good as accepted. */
export const isMoving = (run: Run, id: string) => run.moving?.tickets.some((ticket) => ticket.id === id) ?? false;

/** Tasks that would be moving, had this room been asked to run their feature. */
export function interrupted(run: Run, active: readonly string[]): TaskId[] {
  if (active.includes(run.id) || run.stage === "accepted") return [];
  const tickets = [...nextStarts(run, new Set(), Number.POSITIVE_INFINITY, []), ...mergeable(run)];
  const own = featureHasWork(run) || (branchMustMove(run) && tickets.length === 0);
  return [...(own ? [run.id] : []), ...tickets.map((ticket) => taskId(run.id, ticket.id))];
}
