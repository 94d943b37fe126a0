// A task's journal: what its worktree held, which calls were under way, and its checkpoints.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { FeatureStage, NodeState, TaskId } from "../../state/run.ts";
import { splitTask } from "../../state/task.ts";
import type { Checkpoint } from "../../state/view.ts";
import { appendRecords, readRecords } from "./json-lines.ts";

/** A call that may change files. Without `writes` it may change any. */
export interface JournalCall {
  id: string;
  /** The role that made it, if a model did. */
  node?: string;
  command?: string;
  writes?: string[];
  /** What it changes is nobody's work, so if a crash cuts it short, the worktree goes back to the last tree. */
  undo?: boolean;
}

export type StoredCheckpoint = Checkpoint & { nodes: Record<string, NodeState>; stage: FeatureStage };

type JournalRecord =
  | ({ kind: "call" } & JournalCall)
  /** These commands' outcomes are in the session. */
  | { kind: "ended"; ids: string[] }
  /** These were cut short, and are safe to repeat or have been put to a person. */
  | { kind: "interrupted"; ids: string[] }
  | { kind: "back"; to: number }
  | { kind: "tree"; tree: string }
  | { kind: "checkpoint"; checkpoint: StoredCheckpoint };

/** A task's file within a folder of its run. No ticket id starts with an underscore. */
export function taskFile(runDir: string, folder: string, task: TaskId): string {
  return join(runDir, folder, `${splitTask(task).ticket ?? "_feature"}.jsonl`);
}

export class Journal {
  /** The worktree's content when it was last looked at. */
  tree: string | undefined;
  /** Calls begun since then. */
  sinceTree: JournalCall[] = [];
  /** Shell commands whose outcome no session has heard. */
  readonly inFlight = new Map<string, JournalCall>();
  /** Shell commands that ran to their end. */
  readonly ended: JournalCall[] = [];
  /** The paths that a model has given to a file tool. */
  readonly written = new Set<string>();
  readonly checkpoints: StoredCheckpoint[] = [];
  /** The checkpoints that the present work builds on, latest last: not those that a person went back from. */
  line: StoredCheckpoint[] = [];
  private readonly path: string;

  constructor(runDir: string, task: TaskId) {
    this.path = taskFile(runDir, "journal", task);
    for (const record of readRecords<JournalRecord>(this.path)) this.fold(record);
  }

  add(record: JournalRecord): void {
    // A command must be on disk before it runs, or a power cut could hide that it did.
    appendRecords(this.path, [record], { flush: record.kind === "call" && record.command !== undefined });
    this.fold(record);
  }

  remove(): void {
    rmSync(this.path, { force: true });
  }

  private fold(record: JournalRecord): void {
    if (record.kind === "call") {
      this.sinceTree.push(record);
      for (const path of record.writes ?? []) this.written.add(path);
      if (record.command !== undefined) this.inFlight.set(record.id, record);
    } else if (record.kind === "ended" || record.kind === "interrupted") {
      if (record.kind === "ended") this.ended.push(...record.ids.flatMap((id) => this.inFlight.get(id) ?? []));
      for (const id of record.ids) this.inFlight.delete(id);
    } else if (record.kind === "tree") {
      this.tree = record.tree;
      this.sinceTree = [];
    } else if (record.kind === "back") {
      this.line = [];
      for (let at = this.checkpoints[record.to - 1]; at; at = this.checkpoints[(at.follows ?? 0) - 1])
        this.line.unshift(at);
    } else {
      this.checkpoints.push(record.checkpoint);
      this.line.push(record.checkpoint);
    }
  }
}
