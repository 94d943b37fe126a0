// The pages that can be opened from anywhere.

import { oneLine } from "../../src/terminal/sanitize.ts";
import { muted } from "../../src/terminal/style.ts";
import type { Found } from "../../state/doing.ts";
import { findTask, standing } from "../../state/doing.ts";
import type { TaskId } from "../../state/run.ts";
import type { Desk, Offer, Offers, Page } from "../desk.ts";
import { pick } from "../dialogs/picker.ts";
import { helpParts } from "../documents/help.ts";
import { packetParts } from "../documents/packet.ts";
import { prose } from "../documents/part.ts";
import { ticketParts } from "../documents/ticket.ts";
import { recapLine } from "../frame/banner.ts";
import { CheckpointsPage } from "../pages/checkpoints-page.tsx";
import { DiffPage } from "../pages/diff-page.tsx";
import { DocumentPage } from "../pages/document-page.tsx";
import { InboxPage } from "../pages/inbox-page.tsx";
import { SessionPage } from "../pages/session-page.tsx";
import { TelemetryPage } from "../pages/telemetry-page.tsx";
import { decisionOf, featuresOf, inboxOf, markOf, nameOf } from "../tasks.ts";

export function pickTask(desk: Desk, title: string, tasks: TaskId[]): void {
  const choices = tasks.flatMap((task) => {
    const found = findTask(desk.view, task);
    if (!found) return [];
    const { mood, text } = standing(desk.view, task, Date.now());
    const name = nameOf(found);
    return { name, text: `${markOf(mood)} ${name}`, note: muted(oneLine(text)), run: () => desk.select(task) };
  });
  pick(desk, title, choices);
}

/** A page that is already in front is not opened again. */
function opening(desk: Desk, kind: abstract new (...parts: never[]) => Page, create: () => Page): Offer {
  return { run: () => (desk.page instanceof kind ? desk.back() : desk.open(create())) };
}

function reading(desk: Desk, title: string, load: ConstructorParameters<typeof DocumentPage>[3]): Offer {
  const { page } = desk;
  const inFront = page instanceof DocumentPage && page.title === title;
  return { run: () => (inFront ? desk.back() : desk.open(new DocumentPage(desk, page.task, title, load))) };
}

function taskOffers(desk: Desk, found: Found): Offers {
  const { link } = desk;
  const { task, run } = found;
  const decision = decisionOf(found);
  const name = nameOf(found);
  return {
    zoom: opening(desk, SessionPage, () => new SessionPage(desk, task)),
    diff:
      decision?.kind === "acceptance"
        ? { run: () => desk.open(new InboxPage(desk, decision, "diff")) }
        : opening(desk, DiffPage, () => new DiffPage(desk, task, `Diff of ${name}`)),
    ticket: reading(desk, name, async () =>
      ticketParts(found, desk.view.live[task], await link.ask({ type: "ticket", task })),
    ),
    packet: reading(desk, `Packet of ${name}`, async () => packetParts(await link.ask({ type: "packet", task }))),
    checkpoints: opening(desk, CheckpointsPage, () => new CheckpointsPage(desk, task)),
    telemetry: opening(desk, TelemetryPage, () => new TelemetryPage(desk, task, run.id)),
  };
}

export function lookOffers(desk: Desk, found: Found | undefined): Offers {
  const first = (found && decisionOf(found)) ?? inboxOf(desk.view)[0];
  const features = () => featuresOf(desk.view).map((run) => run.id);
  const recap = () => {
    desk.recap.shown = false;
    return desk.recap.lines.map((line) => prose(recapLine(line), 6));
  };
  return {
    ...(found && taskOffers(desk, found)),
    inbox: first ? { run: () => desk.open(new InboxPage(desk, first)) } : "Nothing needs you.",
    features: found && { run: () => pickTask(desk, "Features", features()) },
    recap: desk.recap.lines.length > 0 ? reading(desk, "While you were away", recap) : "Nothing happened meanwhile.",
    help: reading(desk, "Keys", () => helpParts(desk.keymap, desk.offers())),
  };
}
