// `show`: all that is needed to decide one decision, as text.

import type { Schedule } from "../../state/view.ts";
import { reveal } from "../terminal/sanitize.ts";
import { withRoom } from "./acting.ts";
import { type Common, orderText, show } from "./output.ts";
import { decisionText, readStatus } from "./status.ts";

function scheduleText({ waves, criticalPath, overlaps, risky, setup, verify }: Schedule): string {
  return [
    orderText({ waves, criticalPath }),
    ...overlaps.map(({ tickets, paths }) => `${tickets.join(" and ")} take turns: both own ${paths.join(", ")}`),
    ...risky.map(({ ticket, kinds }) => `High risk: ${ticket} (${kinds.join(", ")})`),
    ...[...setup, ...verify].map((command) => `Will run: ${command}`),
  ].join("\n");
}

export async function showDecision(id: string, options: Common): Promise<void> {
  const dossier = await withRoom(options.dir, (link) => link.ask({ type: "dossier", decision: id }), {
    readOnly: true,
  });
  const decision = (await readStatus(options.dir)).inbox.find((other) => other.id === id);
  show(options, { decision, ...dossier }, ({ documents, schedule, evidence, diff, sinceLastLook }) => {
    const gates = evidence.flatMap(({ ok, gate, summary, findings = [] }) => [
      `${ok ? "ok    " : "FAILED"}  ${gate}: ${summary}`,
      ...findings.map(({ severity, file, text }) => `          ${severity}${file ? ` ${file}` : ""}: ${text}`),
    ]);
    const parts = [
      ...documents.map(({ title, text, file }) => `── ${file ?? title}\n${text.trim()}`),
      schedule && scheduleText(schedule),
      diff?.patch,
      sinceLastLook && `── Since your last look\n${sinceLastLook}`,
      gates.join("\n"),
    ];
    return [reveal(parts.filter(Boolean).join("\n\n")), decision && decisionText(decision)]
      .filter(Boolean)
      .join("\n\n");
  });
}
