// `plan`: reads tickets and prints their graph. It writes nothing.

import { relative, resolve } from "node:path";
import { formatCount } from "../../state/amounts.ts";
import { criticalPath, waves } from "../../state/graph.ts";
import { readPlan } from "../plans/read-plan.ts";
import { oneLine } from "../terminal/sanitize.ts";
import { type Common, columns, orderText, show } from "./output.ts";

export async function plan(path: string, options: Common): Promise<void> {
  const { spec, tickets, warnings } = await readPlan(relative(".", resolve(options.dir, path)) || ".");
  const graph = {
    spec: spec?.path ?? null,
    tickets: tickets.map(({ id, title, blockers, ownership, status }) => ({
      id,
      title,
      blockers,
      ownership,
      done: status === "done",
      status,
    })),
    warnings,
  };
  show(options, graph, () => {
    const open = tickets.filter(({ status }) => status !== "done" && status !== "wontfix");
    const rows = tickets.map(({ id, title, blockers, ownership, status }) => {
      const facts = [
        blockers.length > 0 && `after ${blockers.join(", ")}`,
        ownership.length > 0 && `owns ${ownership.join(", ")}`,
      ];
      return [id, status, oneLine([title, ...facts].filter(Boolean).join(" · "))];
    });
    const order = orderText({ waves: waves(open), criticalPath: criticalPath(open) });
    return [
      `${formatCount(tickets.length, "ticket")}, ${spec ? `with the spec ${spec.path}` : "with no spec"}`,
      columns(rows, "  "),
      ...(open.length > 0 ? ["", order] : []),
      ...warnings.map((warning) => `warning: ${warning}`),
    ].join("\n");
  });
}
