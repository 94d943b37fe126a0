// Tickets in a repository of 50,000 files.
import type { Row } from "./row.ts";
import { costPerTicket, costRows } from "./ticket-cost.ts";

export async function measure(): Promise<Row[]> {
  const tenth = await costPerTicket({ tickets: 12, files: 5000 });
  return costRows("50,000 files", await costPerTicket({ tickets: 12, files: 50_000 }), tenth);
}
