// The notes that the roles of a ticket leave each other: a file in each reader's inbox.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { TaskId } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import { makeSubfolder } from "./subfolder.ts";

const notePath = (task: TaskId, to: string, from: string) =>
  join("inbox", splitTask(task).ticket ?? "", to, `${from}.md`);

/** Gives the first copy's path within the run folder. */
export function deliverNote(runDir: string, task: TaskId, note: { from: string; to: string[]; text: string }) {
  const files = note.to.map((to) => notePath(task, to, note.from));
  for (const file of files) {
    let folder = runDir;
    for (const name of dirname(file).split("/")) {
      folder = join(folder, name);
      makeSubfolder(folder);
    }
    writeFileSync(join(runDir, file), note.text, { mode: 0o600 });
  }
  return files[0];
}

export function readNote(runDir: string, task: TaskId, to: string, from: string): string | undefined {
  const path = join(runDir, notePath(task, to, from));
  return existsSync(path) ? readFileSync(path, "utf8") : undefined;
}
