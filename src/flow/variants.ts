// The bandit in the room: picks a variant for each ticket that starts, and applies it to that ticket's packets.
import { dirname } from "node:path";
import { log, type Move } from "../../state/move.ts";
import type { TaskId, Ticket } from "../../state/run.ts";
import type { Settings } from "../../state/settings.ts";
import { splitTask, taskId } from "../../state/task.ts";
import { applyVariant } from "../../state/tunables.ts";
import { type Bandit, banditFrom, ticketContext } from "../insight/bandit.ts";
import { readRuns } from "../store/runs.ts";
import type { Feature } from "./feature.ts";

/** The bandit, taught by every ticket of the repository that has finished by now. Undefined while it is off. */
export async function learntBandit({ dir, services }: Feature): Promise<Bandit | undefined> {
  return services.settings.bandit.enabled ? banditFrom(dirname(dir), readRuns(dirname(dir)).runs) : undefined;
}

/** A ticket that has been worked on keeps what it had, so that its score speaks of one variant. */
export function chooseVariant(move: Move, ticket: Ticket, bandit: Bandit, settings: Settings): void {
  if (ticket.base !== undefined) return;
  const choice = bandit.choose(settings.bandit, ticketContext(ticket));
  if (!choice) return;
  ticket.variant = choice.variant;
  log(move, taskId(move.run.id, ticket.id), { type: "variant.chosen", payload: choice });
}

/** A variant that the person has since taken out of the settings is no longer approved, and no longer applies. */
export function settingsFor({ run, services: { settings } }: Feature, task: TaskId): Settings {
  const id = splitTask(task).ticket;
  const name = run.tickets.find((ticket) => ticket.id === id)?.variant;
  return name === undefined ? settings : applyVariant(settings, settings.bandit.variants[name]);
}
