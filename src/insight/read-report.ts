// Gathers all that a report says of a feature or a ticket, from its stored state and its log.
import type { Evidence, Risk } from "../../state/evidence.ts";
import type { FileChange, Run, TaskId, Ticket } from "../../state/run.ts";
import { taskId } from "../../state/task.ts";
import type { Telemetry } from "../../state/telemetry.ts";
import { readEvents } from "../store/event-reader.ts";
import { Mask } from "../store/mask.ts";
import { Conducts } from "./conduct.ts";
import { Metrics } from "./metrics.ts";
import { type Score, scoreTicket } from "./score.ts";

export interface TicketReport extends Pick<Ticket, "id" | "title" | "stage" | "commit" | "acceptedBy" | "reason"> {
  variant?: string;
  /** `stale` evidence judged another tree than the one that the ticket now proposes. */
  evidence: (Evidence & { stale: boolean })[];
  files: FileChange[];
  risks: Risk[];
  score?: Score;
}

export interface Report extends Pick<Run, "stage" | "branch" | "base" | "head" | "acceptedBy" | "reason" | "landed"> {
  task: TaskId;
  /** The feature's own: the gates that judged the whole of it. */
  evidence: Evidence[];
  tickets: TicketReport[];
  telemetry: Telemetry;
  warnings: string[];
}

export function ticketReport(ticket: Ticket): TicketReport {
  const { id, title, stage, commit, acceptedBy, reason, variant, files = [], risks = [], proposal } = ticket;
  const evidence = ticket.evidence.map((item) => ({
    ...item,
    stale: item.gate !== "spec" && item.gate !== "merge" && proposal !== undefined && item.tree !== proposal.tree,
  }));
  return { id, title, stage, commit, acceptedBy, reason, variant, evidence, files, risks };
}

/** `dir` is the run's folder. */
export async function readReport(dir: string, run: Run, ticket?: Ticket): Promise<Report> {
  const task = taskId(run.id, ticket?.id);
  const metrics = new Metrics();
  const conducts = new Conducts();
  for await (const events of readEvents(dir, ticket && { task })) {
    for (const event of events) {
      metrics.add(event);
      conducts.add(event);
    }
  }
  const telemetry = metrics.telemetry(run.id);
  const tickets = ticket ? [ticket] : run.tickets;
  const steps = (ticket ? tickets : [run, ...tickets]).reduce((sum, { usage }) => sum + usage.steps, 0);
  const logged = telemetry.total.steps;
  const { stage, branch, base, head, acceptedBy, reason, landed } = run;
  const stored = {
    ...{ task, stage, branch, base, head, acceptedBy, reason, landed },
    evidence: ticket ? [] : run.evidence,
    tickets: tickets.map((each) => ({
      ...ticketReport(each),
      score: scoreTicket(run, each, conducts.of(taskId(run.id, each.id))),
    })),
  };
  const warnings =
    logged < steps ? [`The log holds only ${logged} of ${steps} steps, so these figures leave some out.`] : [];
  return { ...new Mask().data(stored), telemetry, warnings };
}
