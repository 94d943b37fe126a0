// A feature of 1,000 tickets, each taken through every gate and merged.
import type { Row } from "./row.ts";
import { costPerTicket, costRows } from "./ticket-cost.ts";

export async function measure(): Promise<Row[]> {
  const tenth = await costPerTicket({ tickets: 100, files: 0 });
  return costRows("1,000 tickets", await costPerTicket({ tickets: 1000, files: 0 }), tenth);
}
