// What happened while no screen was attached.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Answers } from "../../state/view.ts";
import { recapLine } from "../insight/event-lines.ts";
import { readEvents } from "../store/event-reader.ts";
import { storeDir } from "../workspace/places.ts";
import { readIfThere } from "../workspace/small-files.ts";
import type { Controller } from "./controller.ts";

const LINES = 200;

const seenFile = (controller: Controller) => join(storeDir(controller.services.repo.commonDir), "last-seen");

export function markSeen(controller: Controller): void {
  try {
    writeFileSync(seenFile(controller), String(Date.now()), { mode: 0o600 });
  } catch {
    // The next recap is then longer than it need be.
  }
}

export async function recap(controller: Controller): Promise<Answers["recap"]> {
  const seen = readIfThere(seenFile(controller));
  if (seen === undefined) return [];
  const since = Number(seen);
  let lines: Answers["recap"] = [];
  for (const { feature } of controller.drivers.values()) {
    for await (const events of readEvents(feature.dir, { since })) {
      for (const event of events) {
        const text = recapLine(event);
        if (text) lines.push({ ts: event.ts, task: event.task_id, text });
      }
      lines = lines.sort((a, b) => a.ts - b.ts).slice(-LINES);
    }
  }
  return lines;
}
