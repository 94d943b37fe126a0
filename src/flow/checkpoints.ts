// Keeps track of a task's worktree from step to step, and takes its checkpoints. It costs no model call.
import { warn } from "../../state/move.ts";
import { messageOf } from "../../state/refusal.ts";
import type { FileChange, NodeState, SessionRef } from "../../state/run.ts";
import { isLive } from "../../state/stages.ts";
import { taskId } from "../../state/task.ts";
import type { Step } from "../agent/session.ts";
import type { StoredCheckpoint } from "../store/journal.ts";
import { Lull } from "../store/lull.ts";
import type { Task } from "./task.ts";

/** A step that changes more files than this logs them without their diffs. */
const DIFFED_FILES = 50;
const TICKED_ITEM = /\[x\]|^\s*[✓✔✅]/imu;

/** The folder of a task's one checkpoint ref. Each checkpoint has the one before it as a parent, so that ref holds all. */
export const checkpointRefs = (task: string) =>
  `refs/piroom/checkpoints/${task}${task.includes("/") ? "" : "/_feature"}`;

/** Records what the worktree holds now. */
export async function recordTree(task: Task): Promise<string> {
  const tree = await task.worktree.snapshot();
  if (tree !== task.journal.tree || task.journal.sinceTree.length > 0) task.journal.add({ kind: "tree", tree });
  return tree;
}

/** One role's steps. The work is queued, and runs while the model answers the next request. */
export class Checkpoints {
  private readonly lull = new Lull();
  private snapshot: Promise<unknown> = Promise.resolve();
  private rest: Promise<unknown> = Promise.resolve();
  private last: Step | undefined;
  /** Since the last checkpoint, by this session and by one that a crash cut short. */
  private steps: number;
  private edited = false;

  constructor(
    private readonly task: Task,
    private readonly node: string,
    private readonly onChanges: (changes: FileChange[]) => void,
  ) {
    const { journal, work } = task;
    const cutShort = work.nodes[node]?.session && journal.checkpoints.at(-1)?.why !== "finished";
    this.steps = cutShort ? Math.max(0, work.usage.steps - (journal.checkpoints.at(-1)?.step ?? 0)) : 0;
  }

  afterStep(step: Step, checked: boolean): void {
    this.last = step;
    this.steps += 1;
    this.edited ||= step.calls.some(({ tool, ok }) => ok && (tool === "edit" || tool === "write"));
    const reply = step.recent.at(-1 - step.calls.length) ?? "";
    if (step.calls.length === 0) this.take("finished");
    else if (this.edited && checked) this.take("edits, then a check");
    else if (TICKED_ITEM.test(reply)) this.take("a plan item done");
    else if (this.steps >= this.task.services.settings.recovery.checkpoint.max_interval_steps) this.take("interval");
    else if (this.task.journal.sinceTree.length > 0) this.take(undefined);
  }

  /** Resolves when the last step's snapshot is taken: only then may a tool change the worktree again. */
  snapshotTaken(): Promise<unknown> {
    this.lull.end();
    return this.snapshot;
  }

  /** Takes a last checkpoint, if there is anything new for it, and waits for all the work. */
  async finish(): Promise<void> {
    await this.snapshotTaken();
    if ((this.last && this.steps > 0) || this.task.journal.sinceTree.length > 0) this.take("stopped");
    await this.snapshotTaken();
    await this.rest;
  }

  private take(why: string | undefined): void {
    const { task, last: step } = this;
    const { journal } = task;
    const { base, work } = task;
    const { stage } = task.feature.run;
    const number = step?.number ?? task.feature.steps.get(task.id) ?? 0;
    if (why) Object.assign(this, { steps: 0, edited: false });
    const trees = Promise.all([this.snapshot, this.lull.wait()]).then(async () => {
      const before = journal.tree;
      return { before, tree: before && journal.sinceTree.length === 0 ? before : await recordTree(task) };
    });
    this.snapshot = trees.catch(() => {});
    this.rest = Promise.all([trees, this.rest])
      .then(async ([{ before, tree }]) => {
        if (why) {
          const said = step?.recent.join("\n") ?? journal.line.findLast(({ node }) => node === this.node)?.summary;
          const summary = task.services.mask.text(said ?? "");
          await this.keep({ why, tree, base, stage, nodes: this.placed(work.nodes, step?.ref), summary, step: number });
        }
        if (before && before !== tree) await this.logChanges(before, tree, number);
      })
      .catch((error) => {
        if (!task.lostWorktree) task.log({ type: "error", payload: { class: "state", message: messageOf(error) } });
      });
  }

  /** The roles' states, each with the place in its session that it has reached: the files will grow past it. */
  private placed(nodes: Record<string, NodeState>, reached: SessionRef | undefined): Record<string, NodeState> {
    const earlier = this.task.journal.line.at(-1)?.nodes;
    const placeOf = (node: string) => {
      const known = earlier?.[node]?.session;
      return known?.id === nodes[node]?.session?.id ? known : undefined;
    };
    const others = Object.entries(nodes).map(([id, state]) => [
      id,
      { ...state, session: placeOf(id) ?? state.session },
    ]);
    const own = { ...nodes[this.node], feedback: undefined, session: reached ?? placeOf(this.node) };
    return { ...Object.fromEntries(others), [this.node]: { done: false, iterations: 0, ...own } };
  }

  private async keep(held: Omit<StoredCheckpoint, "number" | "at" | "node" | "commit">) {
    const { task } = this;
    const { repo } = task.services;
    const number = task.journal.checkpoints.length + 1;
    const ref = `${checkpointRefs(task.id)}/last`;
    const earlier = await repo.resolve(ref);
    const parents = earlier ? [held.base, earlier] : [held.base];
    const commit = await repo.commitTree(held.tree, parents, `Checkpoint ${number} of ${task.id}: ${held.why}`);
    await repo.keep(ref, commit);
    const follows = task.journal.line.at(-1)?.number;
    const checkpoint = { number, follows, at: Date.now(), node: this.node, commit, ...held };
    task.journal.add({ kind: "checkpoint", checkpoint });
    task.feature.log(task.id, { type: "checkpoint", payload: { number, tree: held.tree, why: held.why } }, held.step);
  }

  private async logChanges(before: string, tree: string, step: number): Promise<void> {
    const { task } = this;
    const { repo } = task.services;
    const changes = await repo.changes(before, tree);
    this.onChanges(changes);
    warnOfOverlap(task, changes);
    const paths = changes.map((change) => change.path);
    const few = changes.length <= DIFFED_FILES;
    const [patch, contents] = few ? await Promise.all([repo.patch(before, tree), repo.blobIds(tree, paths)]) : ["", {}];
    const diffs = patch.split(/^(?=diff --git )/m);
    changes.forEach(({ path, status, added, removed }, index) => {
      const diff = few && diffs.length === changes.length ? diffs[index] : undefined;
      const payload = { path, status, added, removed, content: (contents as Record<string, string>)[path], diff };
      task.feature.log(task.id, { type: "file.change", payload }, step);
    });
  }
}

function warnOfOverlap(task: Task, changes: FileChange[]): void {
  const fresh = changes.map((change) => change.path).filter((path) => !task.changed.has(path));
  for (const path of fresh) task.changed.add(path);
  if (task.ticketId === undefined || fresh.length === 0) return;
  for (const other of task.feature.run.tickets) {
    if (!isLive(other) || other.id === task.ticketId) continue;
    const id = taskId(task.feature.id, other.id);
    const theirs = new Set(other.files?.map((file) => file.path));
    const paths = fresh.filter((path) => theirs.has(path) || task.running.get(id)?.changed.has(path));
    if (paths.length === 0) continue;
    const message = `${task.id} and ${id} both change ${paths.slice(0, 5).join(", ")}; the later one may have to be reworked.`;
    task.log({ type: "file.conflict", payload: { paths, with: id, cause: "overlap" } });
    task.feature.notice(task.id, "warn", message);
    task.note((move) => warn(move, task.id, message));
  }
}
