// What a person can do to the task in view.
import type { Found } from "../../state/doing.ts";
import { messageOf } from "../../state/refusal.ts";
import { isLive, isPlanning, isSettled, isUnstarted } from "../../state/stages.ts";
import type { Desk, Offer, Offers } from "../desk.ts";
import { confirm } from "../dialogs/confirm.ts";
import { ask } from "../dialogs/prompt.ts";
import { interruptedTasks } from "../frame/banner.ts";
import { modelOf, nameOf } from "../tasks.ts";

function saying(desk: Desk, found: Found, now: boolean): Offer {
  const submit = (text: string) => desk.send({ type: "say", task: found.task, text, now });
  const note = now ? "now, interrupting" : "after the current step";
  return { run: () => ask(desk, { title: `Say to ${nameOf(found)}`, note, submit }) };
}

function resuming(desk: Desk, found: Found | undefined): Offer | string {
  const paused = found?.run.paused ? found.run.id : found?.work.paused ? found.task : undefined;
  if (paused) return { run: () => desk.send({ type: "resume", task: paused }) };
  if (interruptedTasks(desk.view).length > 0) return { run: () => desk.send({ type: "resume" }) };
  return "Nothing here is paused or interrupted.";
}

async function revert(desk: Desk, found: Found): Promise<void> {
  const command = { type: "revert", task: found.task } as const;
  const depended = found.run.tickets.some(({ blockers }) => blockers.includes(found.ticket?.id ?? ""));
  try {
    await desk.send(command);
  } catch (refusal) {
    if (!depended) throw refusal;
    // The room's refusal names the tickets that depend on this one.
    confirm(desk, `Revert ${nameOf(found)} anyway?`, messageOf(refusal), () =>
      desk.send({ ...command, confirm: true }),
    );
  }
}

async function takeOver(desk: Desk, { task }: Found): Promise<void> {
  const { argv, cwd } = await desk.link.send({ type: "take-over", task });
  try {
    await desk.outside.run(argv, cwd);
  } finally {
    const detail = `The room goes on from where you left it. Later, ${desk.keymap.main("hand-back")} does the same.`;
    confirm(desk, `Hand ${task} back?`, detail, () => desk.send({ type: "hand-back", task }));
  }
}

export async function editFile(desk: Desk, feature: string, file: string): Promise<void> {
  await desk.outside.edit(file);
  await desk.send({ type: "reload", feature });
}

function ticketOffers(desk: Desk, found: Found): Offers {
  const { task, ticket } = found;
  if (!ticket) return { drop: "Select a ticket to drop.", revert: "Select a ticket to revert." };
  const drop = () => desk.send({ type: "drop", task });
  const dropping = "Its work stays on its branch. Each ticket that waits for it becomes a decision.";
  const reverting = "Its commit is taken back out of the integration branch, once the result passes the checks.";
  return {
    drop: isSettled(ticket)
      ? `${task} is already ${ticket.stage}.`
      : { run: () => confirm(desk, `Drop ${nameOf(found)}?`, dropping, drop) },
    revert:
      ticket.stage === "accepted" && ticket.commit
        ? { run: () => confirm(desk, `Revert ${nameOf(found)}?`, reverting, () => revert(desk, found)) }
        : "Only a merged ticket can be reverted.",
  };
}

export function steeringOffers(desk: Desk, found: Found | undefined): Offers {
  if (!found) return { resume: resuming(desk, found) };
  const { task, run, ticket, work } = found;
  const { worktree } = work;
  const over = ticket ? isSettled(ticket) : run.stage === "accepted";
  const listens = ticket ? isLive(ticket) : isPlanning(run.stage);
  const deaf = `${task} has no live session to steer.`;
  const prompt = (title: string, submit: (text: string) => unknown, more: object = {}): Offer => ({
    run: () => ask(desk, { title: `${title} ${nameOf(found)}`, submit, ...more }),
  });
  return {
    ...ticketOffers(desk, found),
    say: listens ? saying(desk, found, false) : deaf,
    "say-now": listens ? saying(desk, found, true) : deaf,
    pause:
      over || work.paused
        ? `${task} is ${over ? "finished" : "already paused"}.`
        : { run: () => desk.send({ type: "pause", task }) },
    resume: resuming(desk, found),
    retry:
      work.reason === undefined && (over || (ticket && isUnstarted(ticket))) && ticket?.stage !== "dropped"
        ? `${task} has nothing to try again.`
        : prompt("Retry", (note) => desk.send({ type: "retry", task, ...(note && { note }) }), {
            note: "a note is optional",
            optional: true,
          }),
    model: prompt("Model for", (model) => desk.send({ type: "set-model", task, model }), {
      note: "PROVIDER/ID",
      initial: modelOf(found, desk.view.live[task]),
    }),
    rate: prompt("Rate", (text) => desk.send({ type: "rate", task, rating: Number(text) }), { note: "1 to 5" }),
    edit: {
      run: async () => editFile(desk, run.id, (await desk.link.ask({ type: "ticket", task })).file),
    },
    shell: worktree ? { run: () => desk.outside.shell(worktree) } : `${task} has no worktree.`,
    "take-over": work.sessionId && !over ? { run: () => takeOver(desk, found) } : `${task} has no session to open.`,
    "hand-back": work.takenOver ? { run: () => desk.send({ type: "hand-back", task }) } : `${task} is not open in Pi.`,
  };
}
