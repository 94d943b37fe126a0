// Keeps each packet that was sent, in the run folder.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TaskId } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import { digest } from "./digest.ts";
import { makeSubfolder } from "./subfolder.ts";

export function storePacket(runDir: string, task: TaskId, node: string, text: string): void {
  const dir = join(runDir, "packets");
  makeSubfolder(dir);
  const name = [splitTask(task).ticket, node, digest(text).slice(0, 8)].filter(Boolean).join("-");
  writeFileSync(join(dir, `${name}.md`), text, { mode: 0o600 });
}
