// `run`: follows one feature, with no screen, until nothing more can move.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { RoomEvent } from "../../state/events.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Run } from "../../state/run.ts";
import { duration } from "../../state/setting-values.ts";
import { splitTask } from "../../state/task.ts";
import type { RoomView } from "../../state/view.ts";
import { eventLine } from "../insight/event-lines.ts";
import { connect, type Link } from "../room/client.ts";
import { RUN_FILE } from "../store/runs.ts";
import { locate } from "../workspace/locate.ts";
import { runsDir } from "../workspace/places.ts";
import { type Common, print, printError, printJson } from "./output.ts";
import { decisionText } from "./status.ts";

export interface RunOptions extends Common {
  feature?: string;
  jobs?: number;
  model?: string;
  timeout?: string;
  autoAccept?: boolean;
}

const TIMED_OUT = 124;
const BROKEN_PIPE = 141;
const SIGNALS = { SIGINT: 130, SIGTERM: 143 };

function exitCodeOf(run: Run): number {
  if (run.stage === "accepted") return 0;
  const failed =
    run.stage === "blocked" ||
    run.tickets.some((ticket) => ticket.stage === "blocked") ||
    run.decisions.some(({ cause }) => cause === "failing-base") ||
    run.evidence.some((evidence) => !evidence.ok);
  return failed ? 1 : 3;
}

function commandFor(target: string, { dir, feature, jobs, model, autoAccept = false }: RunOptions) {
  const path = resolve(dir, target);
  const stored = /^[^./][^/]*$/.test(target) && existsSync(join(runsDir(locate(dir).commonDir), target, RUN_FILE));
  // A feature's name is often a source folder's too. The folder can be named as ./name.
  if (!feature && (stored || !(existsSync(path) || /[./]/.test(target)))) {
    return { type: "run", feature: target, jobs, model, autoAccept } as const;
  }
  return { type: "import", path, feature, approve: true, jobs, model, autoAccept } as const;
}

export async function run(target: string, options: RunOptions): Promise<number> {
  const timeout = duration.optional().safeParse(options.timeout);
  if (timeout.error) throw new Refusal(`--timeout: ${timeout.error.issues[0]?.message}.`);
  const command = commandFor(target, options);
  const cut = new Promise<number>((done) => {
    for (const [signal, code] of Object.entries(SIGNALS)) process.once(signal, () => done(code));
    if (timeout.data) setTimeout(done, timeout.data, TIMED_OUT).unref();
  });
  // A reader that leaves early, as `head` does, ends this process, and 0 would say that the feature is accepted.
  process.exitCode = BROKEN_PIPE;
  const link = await connect(options.dir);
  try {
    return await follow(link, command, cut, options);
  } finally {
    link.close();
  }
}

async function follow(link: Link, command: ReturnType<typeof commandFor>, cut: Promise<number>, { json }: RunOptions) {
  const now: { view?: RoomView; feature?: string; everyEvent?: boolean; early: RoomEvent[] } = { early: [] };
  const tell = (text: string) => (json || now.everyEvent ? printError(text) : print(text));
  const warned = new Set<string>();
  let onRest = () => {};
  /** A decision that is taken as it is raised needs nobody, and a warning is given once. */
  function isNews(event: RoomEvent): boolean {
    if (event.type === "warning") return !warned.has(event.payload.message);
    const waiting = now.view?.runs[now.feature ?? ""]?.decisions ?? [];
    return event.type === "decision.raised" && waiting.some(({ id }) => id === event.payload.id);
  }
  function catchUp(events: RoomEvent[]) {
    now.early.push(...events);
    if (!now.feature) return;
    for (const event of now.early.splice(0)) {
      if (splitTask(event.task_id).feature !== now.feature) continue;
      if (json || now.everyEvent) printJson(event);
      else if (PROGRESS.has(event.type) || isHandOver(event) || isNews(event))
        print(`${new Date(event.ts).toTimeString().slice(0, 8)}  ${event.task_id}  ${eventLine(event)}`);
    }
    for (const problem of now.view?.problems ?? []) {
      if (!warned.has(problem)) printError(`warning: ${problem}`);
      warned.add(problem);
    }
    if (!now.view?.busy.includes(now.feature)) onRest();
  }
  await link.follow({ events: true }, ({ view, events }) => {
    now.view = view;
    catchUp(events);
  });
  const { feature, warnings, eventsToStdout } = await link.send(command);
  for (const warning of warnings) {
    printError(`warning: ${warning}`);
    warned.add(warning);
  }
  if (now.view?.sandbox === "none") printError("warning: no sandbox; the agents' commands run with your rights.");
  const rest = new Promise<void>((done) => {
    onRest = done;
  });
  Object.assign(now, { feature, everyEvent: eventsToStdout });
  catchUp([]);

  const ending = await Promise.race([rest, cut, link.closed.then(() => "gone" as const)]);
  const again = `\`piroom run ${feature}\` goes on from here.`;
  if (typeof ending === "number") {
    await link.send({ type: "pause", task: feature });
    tell(`${ending === TIMED_OUT ? "Timed out, and paused" : "Paused"} ${feature}. ${again}`);
    return ending;
  }
  const stored = now.view?.runs[feature];
  if (ending === "gone" || !stored || !now.view?.active.includes(feature)) {
    printError(`The room stopped work on ${feature}. Nothing is lost: ${again}`);
    return 1;
  }
  if (stored.stage === "accepted") {
    tell(
      `${feature} is accepted, on ${stored.branch}.${stored.landed ? "" : ` \`piroom land ${feature}\` brings it into ${stored.base.branch}.`}`,
    );
  } else {
    const why = stored.decisions.map(decisionText).join("\n\n") || whyStill(stored, again);
    tell(`\n${feature} can go no further without you.\n\n${why}`);
  }
  return exitCodeOf(stored);
}

function whyStill({ id, reason, paused, tickets }: Run, again: string): string {
  if (reason) return reason;
  return paused || tickets.some((ticket) => ticket.paused) ? `It was paused. ${again}` : `See \`piroom status ${id}\`.`;
}

/** Between a pipeline's roles. The default writer's shows as a change of stage. */
const isHandOver = ({ type, payload }: RoomEvent) => type === "note" && payload.from !== "writer";

const PROGRESS = new Set<string>([
  "stage",
  "gate",
  "error",
  "retry",
  "context.warning",
  "drift.detected",
  "file.conflict",
]);
