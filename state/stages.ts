// The legal hops between stages.
import { FEATURE_STAGES, type FeatureStage, type Run, type Ticket, type TicketStage } from "./run.ts";

const FEATURE_HOPS: Record<Exclude<FeatureStage, "blocked">, FeatureStage[]> = {
  researching: ["grilling", "blocked"],
  grilling: ["spec-review", "blocked"],
  "spec-review": ["ticket-review", "blocked"],
  "ticket-review": ["ready", "spec-review", "blocked"],
  ready: ["implementing", "blocked"],
  implementing: ["reviewing", "blocked"],
  reviewing: ["accepted", "implementing", "blocked"],
  accepted: ["implementing"],
};

/** A blocked feature goes back to where it was, or earlier: never past a stage that it has not been through. */
export function featureMayHop(run: Pick<Run, "stage" | "blockedFrom">, to: FeatureStage): boolean {
  if (run.stage !== "blocked") return FEATURE_HOPS[run.stage].includes(to);
  return FEATURE_STAGES.indexOf(to) <= FEATURE_STAGES.indexOf(run.blockedFrom ?? "researching");
}

const TICKET_HOPS: Record<TicketStage, TicketStage[]> = {
  waiting: ["ready", "accepted", "dropped"],
  ready: ["implementing", "waiting", "dropped"],
  implementing: ["verifying", "blocked", "dropped"],
  verifying: ["reviewing", "implementing", "blocked", "dropped"],
  reviewing: ["proposed", "implementing", "verifying", "blocked", "dropped"],
  proposed: ["merging", "implementing", "verifying", "dropped"],
  merging: ["accepted", "implementing", "verifying", "blocked", "dropped"],
  accepted: ["dropped"],
  blocked: ["implementing", "dropped"],
  dropped: ["waiting"],
};

export const ticketMayHop = (from: TicketStage, to: TicketStage) => TICKET_HOPS[from].includes(to);

export const isPlanning = (stage: FeatureStage) => FEATURE_STAGES.indexOf(stage) < FEATURE_STAGES.indexOf("ready");

/** The feature's stage or, while it is blocked, the one that it returns to. */
export const stageUnderWay = (run: Pick<Run, "stage" | "blockedFrom">) => run.blockedFrom ?? run.stage;

export const isUnstarted = ({ stage }: Ticket) => stage === "waiting" || stage === "ready";
export const isAtWork = ({ stage }: Ticket) =>
  stage === "implementing" || stage === "verifying" || stage === "reviewing";
export const isSettled = ({ stage }: Ticket) => stage === "accepted" || stage === "dropped";

/** Its change is on its way to the integration branch. */
export const isLive = (ticket: Ticket) => isAtWork(ticket) || ticket.stage === "proposed" || ticket.stage === "merging";

/** How many of the tickets are merged, of all that are not dropped. */
export function progressOf(tickets: readonly Ticket[]): { merged: number; wanted: number } {
  const count = (stage: TicketStage) => tickets.filter((ticket) => ticket.stage === stage).length;
  return { merged: count("accepted"), wanted: tickets.length - count("dropped") };
}

/** The reason of a feature that is blocked only because its tickets are. */
export const STUCK = "Nothing can move until a blocked ticket is tried again or dropped.";
