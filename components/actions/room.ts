// What a person can do to a feature, to the room, and to the screen itself.

import { accent, muted } from "../../src/terminal/style.ts";
import type { Found } from "../../state/doing.ts";
import type { Run } from "../../state/run.ts";
import { isUnstarted } from "../../state/stages.ts";
import { actionsOf, BINDINGS, GROUPS } from "../bindings.ts";
import type { Desk, Offer, Offers } from "../desk.ts";
import { confirm } from "../dialogs/confirm.ts";
import { type Choice, pick } from "../dialogs/picker.ts";
import { ask } from "../dialogs/prompt.ts";

/** A name to start from: the request's first few longer words. */
function suggestName(request: string): string {
  const words = request.toLowerCase().match(/[\p{L}\p{N}]{4,}/gu) ?? [];
  return [...words.slice(0, 2).join("-")].slice(0, 24).join("");
}

function askForFeature(desk: Desk): void {
  const title = "New feature: what should be built?";
  const name = (request: string) => {
    // Kept as a draft, in case the second prompt is left.
    desk.drafts.set(title, request);
    const submit = async (feature: string) => {
      const started = await desk.link.send({ type: "new", feature, request });
      desk.drafts.delete(title);
      desk.select(started.feature);
      desk.tell("good", started.message);
    };
    const note = "it names the branches";
    ask(desk, { title: "A short name for it", note, initial: suggestName(request), verb: "start planning", submit });
  };
  ask(desk, { title, note: "a sentence is enough", verb: "next", submit: name });
}

function askForImport(desk: Desk): void {
  const submit = async (path: string) => {
    const { feature, message, warnings } = await desk.link.send({
      type: "import",
      path: desk.outside.resolvePath(path),
    });
    desk.select(feature);
    desk.tell("good", [message, ...warnings].join("\n"));
  };
  ask(desk, { title: "Import tickets from", note: "a folder, a Markdown file or tasks.json", verb: "import", submit });
}

function openPalette(desk: Desk): void {
  const offers = desk.offers();
  const listed = actionsOf(BINDINGS).filter((action) => !(action in GROUPS.Move) && action !== "palette");
  const choices = listed.flatMap((action): (Choice & { usable: boolean })[] => {
    const offer = offers[action];
    if (!offer) return [];
    const { does } = BINDINGS[action];
    const note = accent(desk.keymap.shown(action)[0] ?? "");
    if (typeof offer === "string") {
      return [{ name: action, text: muted(does), note, usable: false, run: () => desk.tell("info", offer) }];
    }
    const { commits } = offer;
    const run = () => (commits ? confirm(desk, `${offer.label}?`, commits, () => offer.run(0)) : offer.run(0));
    return [{ name: action, text: does, note, usable: true, run }];
  });
  pick(
    desk,
    "Commands",
    choices.toSorted((a, b) => Number(b.usable) - Number(a.usable)),
  );
}

function landing(desk: Desk, run: Run, pr: boolean): Offer | string {
  if (run.landed) return `${run.id} has landed.`;
  if (run.stage !== "accepted") return `${run.id} can land once it is accepted.`;
  const land = async () => desk.tell("good", await desk.outside.land(run.id, pr));
  const [title, detail] = pr
    ? [`Open a pull request for ${run.id}?`, "This pushes the branch and runs gh, with the evidence as the text."]
    : [`Land ${run.id} on ${run.base.branch}?`, "The result is verified first. Uncommitted work is never overwritten."];
  return { run: () => confirm(desk, title, detail, land) };
}

function featureOffers(desk: Desk, run: Run): Offers {
  const feature = run.id;
  const jobs = {
    title: `Tickets of ${feature} in work at once`,
    note: `now ${run.jobs ?? desk.view.jobs}`,
    submit: (text: string) => desk.send({ type: "set-jobs", feature, jobs: Number(text) }),
  };
  const unowned = run.tickets.some((ticket) => isUnstarted(ticket) && ticket.ownership.length === 0);
  return {
    enough:
      run.stage === "grilling" && !run.enough
        ? {
            commits: "No more questions are asked.",
            label: "enough",
            run: () => desk.send({ type: "enough", feature }),
          }
        : "No questions are being asked.",
    scout:
      unowned && !run.scouting
        ? { label: "scout ownership", run: () => desk.send({ type: "scout", feature }) }
        : `${run.scouting ? "A scout is at work" : "No waiting ticket lacks ownership"}.`,
    land: landing(desk, run, false),
    "pull-request": landing(desk, run, true),
    jobs: { run: () => ask(desk, jobs) },
  };
}

export function roomOffers(desk: Desk, found: Found | undefined): Offers {
  const { outside } = desk;
  const stopping = "Every session and command ends. Nothing is lost: `piroom resume` goes on from the checkpoints.";
  return {
    ...(found && featureOffers(desk, found.run)),
    new: { run: () => askForFeature(desk) },
    import: { run: () => askForImport(desk) },
    "pause-all": { run: () => desk.send({ type: "pause" }) },
    clean: { run: () => desk.send({ type: "clean" }) },
    stop: { run: () => confirm(desk, "Stop the room?", stopping, () => desk.send({ type: "stop" })) },
    palette: { run: () => openPalette(desk) },
    redraw: { run: () => outside.redraw() },
    suspend: { run: () => outside.suspend() },
    detach: { run: () => outside.detach() },
  };
}
