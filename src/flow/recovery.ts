// Puts a task's worktree right before work goes on, and asks about whatever cannot be known.
import { addFeedback, nodeOf, raise } from "../../state/move.ts";
import type { FileChange } from "../../state/run.ts";
import type { Settings } from "../../state/settings.ts";
import { checkpointRefs, recordTree } from "./checkpoints.ts";
import type { Task } from "./task.ts";

const FILES_LISTED = 50;
const CHANGES_LOST =
  "Your worktree was deleted, and has been put back as it was a step or two ago. Your last changes are missing from it: look, and make them again.";

/** Run whenever a task has entered its worktree, the first time too. A decision raised here stops the task. */
export async function recover(task: Task): Promise<void> {
  const { journal, worktree, base } = task;
  const { restore } = task.work;
  const [recorded] = await Promise.all([recordedTree(task), worktree.clearLocks()]);
  const undo = worktree.created || journal.sinceTree.some((call) => call.undo);
  const wanted = restore && "content" in restore ? restore : undefined;
  const content = wanted?.content ?? (undo ? recorded : undefined);
  if (content) {
    if (!wanted) await tellOfLostChanges(task);
    await putBack(task, content);
  } else if (worktree.created) journal.add({ kind: "tree", tree: await task.services.repo.treeOf(base) });
  else if (recorded && !restore) await compare(task, recorded);
  else await recordTree(task);
  if (wanted?.checkpoint) journal.add({ kind: "back", to: wanted.checkpoint });
  if (restore) {
    await task.update((_, work) => {
      work.restore = undefined;
    });
  }
  await askAboutCommands(task, content ? undefined : recorded);
  task.signal.throwIfAborted();
}

/** No ref holds a tree between checkpoints, so git may have pruned it during a long stop. */
async function recordedTree({ journal, services }: Task): Promise<string | undefined> {
  return journal.tree && ((await services.repo.resolve(journal.tree)) ?? journal.line.at(-1)?.tree);
}

async function putBack(task: Task, content: string): Promise<void> {
  const { worktree, base } = task;
  const { saved } = await worktree.reset({ base, content });
  if (worktree.created) task.feature.notice(task.id, "warn", "The worktree was gone, and has been brought back.");
  else if (saved) task.feature.notice(task.id, "info", `What the worktree held until now is kept in ${saved}.`);
  await recordTree(task);
}

/** The session shows calls as done whose changes went with the worktree. */
async function tellOfLostChanges(task: Task): Promise<void> {
  const node = task.journal.sinceTree.find((call) => call.node)?.node;
  if (node === undefined) return;
  await task.update((_, work) => {
    const state = nodeOf(work, node);
    state.done = false;
    if (!state.feedback?.includes(CHANGES_LOST)) addFeedback(state, CHANGES_LOST);
  });
}

function listOf(changes: FileChange[]): string {
  const lines = changes.slice(0, FILES_LISTED).map(({ status, path }) => `${status} ${path}`);
  return [...lines, ...(changes.length > FILES_LISTED ? [`and ${changes.length - FILES_LISTED} more`] : [])].join("\n");
}

/** A difference that the task's own unfinished calls explain is its own work, and is recorded. Any other is someone else's. */
async function compare(task: Task, recorded: string): Promise<void> {
  const { sinceTree } = task.journal;
  const { repo } = task.services;
  const tree = await task.worktree.snapshot();
  const own = sinceTree.flatMap((call) => call.writes ?? []);
  const explained = tree === recorded || sinceTree.some((call) => !call.writes);
  const expected = explained ? tree : own.length > 0 ? await repo.overlay(recorded, tree, own) : recorded;
  if (expected !== task.journal.tree || sinceTree.length > 0) task.journal.add({ kind: "tree", tree: expected });
  if (tree === expected) return;
  // The decision may wait for longer than git keeps a tree that no ref holds.
  const held = await repo.commitTree(expected, [task.base], `${task.id}, before someone else changed it`);
  const [changes] = await Promise.all([
    repo.changes(expected, tree),
    repo.keep(`${checkpointRefs(task.id)}/recorded`, held),
  ]);
  await task.update((move) => {
    raise(move, {
      cause: "changed-worktree",
      task: task.id,
      title: `The worktree of ${task.id} changed while it was stopped`,
      body: listOf(changes),
      approve: "keep the changes",
      reject: "go back; they are saved under a ref",
      subject: expected,
    });
  });
  task.signal.throwIfAborted();
}

function isSafeToRepeat(command: string, verify: readonly string[], settings: Settings): boolean {
  const text = command.trim();
  // A wildcard stands for arguments, never for a second command.
  const fits = (pattern: string) => {
    const parts = pattern.split("*").map((part) => part.replace(/[^\w\s]/g, "\\$&"));
    return new RegExp(`^${parts.join("[^;&|<>`$\\n]*")}$`).test(text);
  };
  return verify.includes(text) || settings.recovery.safe_commands.some(fits);
}

/** `before` is what the worktree held as the commands' step began. */
async function askAboutCommands(task: Task, before: string | undefined): Promise<void> {
  const { inFlight, tree } = task.journal;
  if (inFlight.size === 0) return;
  const { project, settings, repo } = task.services;
  const verify = [...project.verify, ...(task.ticketId === undefined ? [] : task.ticket.verify)];
  // No command begins until the reply about it is struck, so one that still has its reply was asked about already.
  const decided = task.work.replies
    .filter((reply) => reply.cause === "interrupted-command")
    .map((reply) => reply.about);
  const commands = [...new Set([...inFlight.values()].flatMap((call) => call.command ?? []))].filter(
    (command) => !isSafeToRepeat(command, verify, settings) && !decided.includes(command),
  );
  const ids = [...inFlight.keys()];
  const changes = commands.length > 0 && before && tree ? await repo.changes(before, tree) : [];
  const traces = changes.length > 0 ? `\n\nChanged in the worktree since its step began:\n${listOf(changes)}` : "";
  await task.update((move) => {
    for (const command of commands) {
      raise(move, {
        cause: "interrupted-command",
        task: task.id,
        title: `${task.id} was stopped in the middle of a command`,
        body: `${command}\n\nIt may have done all of its work, some, or none.${traces}`,
        approve: "have it run again",
        reject: "go on without it",
        subject: command,
      });
    }
  });
  task.journal.add({ kind: "interrupted", ids });
}
