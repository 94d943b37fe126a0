// Lends a task's session to a person in Pi itself, and takes it back.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Outcomes } from "../../state/commands.ts";
import { PLANNER } from "../../state/feature-moves.ts";
import type { Move } from "../../state/move.ts";
import { ticketNamed, workOf } from "../../state/move.ts";
import { leadWriter } from "../../state/pipeline.ts";
import { Refusal } from "../../state/refusal.ts";
import type { TaskId } from "../../state/run.ts";
import { isSettled } from "../../state/stages.ts";
import type { Driver } from "./driver.ts";
import { isTrusted } from "./trust.ts";

export async function takeOver(driver: Driver, task: TaskId): Promise<Outcomes["take-over"]> {
  const { feature } = driver;
  const { agents, rules } = feature.services;
  const ticket = ticketNamed(feature.run, task);
  const { nodes, worktree, sessionId } = workOf(feature.run, task);
  const sessions = Object.values(nodes).flatMap((node) => node.session ?? []);
  const session =
    sessions.find(({ id }) => id === sessionId) ??
    nodes[ticket ? leadWriter(rules.nodes(ticket)).id : PLANNER]?.session;
  const file = session && join(feature.dir, "sessions", session.file);
  if (!file || !existsSync(file) || !worktree || (ticket && (isSettled(ticket) || ticket.stage === "merging"))) {
    throw new Refusal(`${task} has no session to take over.`);
  }
  await feature.update(({ run }) => {
    workOf(run, task).takenOver = true;
  });
  await driver.stopped();
  // Pi would load the worktree's extensions unasked, and an agent may have written those.
  const unvetted = agents.projectExtensions(worktree).length > 0 && isTrusted(feature.services) !== true;
  const argv = [...(await agents.about()).cli, "--session", file, ...(unvetted ? ["--no-extensions"] : [])];
  return { cwd: worktree, argv, message: `${task} is yours until you leave Pi.` };
}

/** What the person did in Pi stays, and the session goes on from the end of its file. */
export function handBack({ run }: Move, task: TaskId): void {
  const work = workOf(run, task);
  work.takenOver = undefined;
  for (const { session } of Object.values(work.nodes)) if (session?.leaf) session.leaf = undefined;
  work.restore ??= { keep: true };
}
