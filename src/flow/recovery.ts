// Puts a task's worktree right before work goes on, and asks about whatever cannot be known.
import { raise } from "../../state/move.ts";
import type { Settings } from "../../state/settings.ts";
import { recordTree } from "./checkpoints.ts";
import type { Task } from "./task.ts";

/** Run whenever a task has entered its worktree, the first time too. A decision raised here stops the task. */
export async function recover(task: Task): Promise<void> {
  const { journal, worktree, base } = task;
  const restore = task.ticketId === undefined ? undefined : task.ticket.restore;
  const recorded = await recordedTree(task);
  const undo = worktree.created || journal.sinceTree.some((call) => call.undo);
  const content = restore && "content" in restore ? restore.content : undo ? recorded : undefined;
  if (content) {
    const { saved } = await worktree.reset({ base, content });
    if (saved) task.feature.notice(task.id, "info", `What the worktree held until now is kept in ${saved}.`);
  } else if (recorded && !restore && task.ticketId !== undefined) await compare(task, recorded);
  task.signal.throwIfAborted();
  if (worktree.created && !content) journal.add({ kind: "tree", tree: await task.services.repo.treeOf(base) });
  else await recordTree(task);
  if (restore) {
    await task.updateTicket((_, ticket) => {
      ticket.restore = undefined;
    });
  }
  await askAboutCommands(task);
  task.signal.throwIfAborted();
}

/** No ref holds a tree between checkpoints, so git may have pruned it during a long stop. */
async function recordedTree({ journal, services }: Task): Promise<string | undefined> {
  return journal.tree && ((await services.repo.resolve(journal.tree)) ?? journal.checkpoints.at(-1)?.tree);
}

/** A difference that the task's own unfinished calls explain is its own work. Any other is someone else's. */
async function compare(task: Task, recorded: string): Promise<void> {
  const { sinceTree } = task.journal;
  if (sinceTree.some((call) => !call.writes)) return;
  const tree = await task.worktree.snapshot();
  if (tree === recorded) return;
  const { repo } = task.services;
  const own = sinceTree.flatMap((call) => call.writes ?? []);
  const expected = own.length > 0 ? await repo.overlay(recorded, tree, own) : recorded;
  if (tree === expected) return;
  const changes = await repo.changes(expected, tree);
  await task.update((move) => {
    raise(move, {
      cause: "changed-worktree",
      task: task.id,
      title: `The worktree of ${task.id} changed while it was stopped`,
      body: changes
        .slice(0, 50)
        .map(({ status, path }) => `${status} ${path}`)
        .join("\n"),
      approve: "keep the changes",
      reject: "go back; they are saved under a ref",
      subject: expected,
    });
  });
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

async function askAboutCommands(task: Task): Promise<void> {
  const { inFlight } = task.journal;
  if (inFlight.size === 0) return;
  const { project, settings } = task.services;
  const verify = [...project.verify, ...(task.ticketId === undefined ? [] : task.ticket.verify)];
  // No command begins until the reply about it is struck, so one that still has its reply was asked about already.
  const decided = task.work.replies
    .filter((reply) => reply.cause === "interrupted-command")
    .map((reply) => reply.about);
  const commands = [...new Set(inFlight.values())].filter(
    (command) => !isSafeToRepeat(command, verify, settings) && !decided.includes(command),
  );
  const ids = [...inFlight.keys()];
  await task.update((move) => {
    for (const command of commands) {
      raise(move, {
        cause: "interrupted-command",
        task: task.id,
        title: `${task.id} was stopped in the middle of a command`,
        body: `${command}\n\nIt may have done all of its work, some, or none.`,
        approve: "have it run again",
        reject: "go on without it",
        subject: command,
      });
    }
  });
  task.journal.add({ kind: "settled", ids });
}
