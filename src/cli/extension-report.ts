// `/local-report`: the figures of a plain Pi's session, by the same fold as the room's.
import type { PiContext, PlainPi, PlainSession } from "../agent/plain-pi.ts";
import { SESSION_TASK } from "../agent/plain-pi-events.ts";
import { tell } from "../agent/plain-pi-notice.ts";
import { Metrics } from "../insight/metrics.ts";
import { summaryRows } from "../insight/report-parts.ts";
import { columns } from "./output.ts";

export function localReport(pi: PlainPi, session: PlainSession, context: PiContext): void {
  const metrics = new Metrics();
  for (const event of session.events(context)) metrics.add(event);
  const telemetry = metrics.telemetry(SESSION_TASK);
  const { ledger } = session.ledgerOf(context);
  const { series, ...figures } = telemetry.total;
  pi.appendEntry("local-report", { ...figures, unverified: ledger.unverified });
  tell(context, `${columns(summaryRows(telemetry))}\n${ledger.note() ?? "No change is unverified."}`);
}
