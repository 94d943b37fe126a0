// `status` and `inbox`. They read the stored runs, so they need no room.

import { setTimeout as sleep } from "node:timers/promises";
import type { Decision } from "../../state/decision.ts";
import { waitingIn } from "../../state/decision.ts";
import { doing, type Situation } from "../../state/doing.ts";
import type { Run } from "../../state/run.ts";
import { interrupted } from "../../state/schedule.ts";
import { isAtWork, progressOf } from "../../state/stages.ts";
import { splitTask, taskId } from "../../state/task.ts";
import { findRoom } from "../room/socket.ts";
import { readRuns, runNamed } from "../store/runs.ts";
import { oneLine, reveal } from "../terminal/sanitize.ts";
import { locate } from "../workspace/locate.ts";
import { runsDir } from "../workspace/places.ts";
import { type Common, columns, print, printError, printJson, show } from "./output.ts";

/** A room that is slower than this to answer is left out, so that a status bar never hangs. */
const ANSWER_MS = 3000;

function storedRuns(dir: string, feature: string | undefined, brief: boolean) {
  const folder = runsDir(locate(dir).commonDir);
  const outlines = readRuns(folder, { brief });
  // A feature that is shown alone is shown whole.
  const stored = brief && outlines.runs.length === 1 ? readRuns(folder) : outlines;
  const { runs, recovered, problems } = stored;
  const chosen = feature === undefined ? runs : [runNamed(folder, feature, stored)];
  const copies = recovered.map((id) => `${folder}/${id}/run.json is damaged; this is its last good copy.`);
  return { runs: chosen, problems: [...problems, ...copies], unread: problems.length > 0 && feature === undefined };
}

async function glanceAtRoom(dir: string) {
  const socket = await findRoom(locate(dir).commonDir);
  if (!socket) return undefined;
  const { attach } = await import("../room/client.ts");
  const link = await Promise.race([
    attach(dir, { readOnly: true }, socket),
    sleep(ANSWER_MS, undefined, { ref: false }),
  ]);
  socket.destroy();
  return link?.greeting;
}

/** With `brief`, accepted features may lack their tickets. */
export async function readStatus(dir: string, feature?: string, brief = false) {
  const room = await glanceAtRoom(dir);
  const { runs, problems, unread } = storedRuns(dir, feature && splitTask(feature).feature, brief);
  const byId = Object.fromEntries(runs.map((run) => [run.id, run]));
  const situation: Situation = {
    runs: byId,
    live: room?.live ?? {},
    active: room?.active ?? [],
    jobs: room?.jobs ?? 4,
    units: room?.units,
  };
  return { room: room ? { pid: room.pid } : null, runs, inbox: waitingIn(runs), situation, problems, unread };
}

type Status = Awaited<ReturnType<typeof readStatus>>;

export function statusText({ room, runs, inbox, situation }: Status): string {
  if (runs.length === 0) return "No features yet. Start one with `piroom`, `piroom new` or `piroom run <tickets>`.";
  const now = Date.now();
  const says = (task: string) => oneLine(doing(situation, task, now));
  const features = runs.map((run) => {
    const head = `${run.id}  ${run.stage} · ${says(run.id)}  (${run.branch})`;
    if (run.stage === "accepted" && runs.length > 1) return head;
    const rows = run.tickets.map(({ id, stage, title }) => [
      id,
      stage,
      `${oneLine(title)} · ${says(taskId(run.id, id))}`,
    ]);
    const warnings = run.warnings.slice(-5).map((warning) => `  warning: ${oneLine(warning)}`);
    return [head, columns(rows, "  "), ...warnings].filter(Boolean).join("\n");
  });
  const waiting =
    inbox.length > 0 ? `\nWaiting for you (\`piroom inbox\`):\n${columns(inbox.map(inboxRow), "  ")}` : "";
  const stopped = runs.some((run) => interrupted(run, situation.active).length > 0);
  const goOn = stopped ? "\n`piroom resume` goes on with what was interrupted." : "";
  return [...features, goOn, waiting, room ? `\nThe room is running (pid ${room.pid}).` : ""]
    .filter(Boolean)
    .join("\n");
}

/** For a tmux status bar, which reads `#` as a directive: so no text of anyone else's goes in. */
function shortText({ runs, inbox, situation }: Status): string {
  const open = runs.filter((run) => run.stage !== "accepted");
  const { merged, wanted } = progressOf(open.flatMap((run) => run.tickets));
  const working = open
    .filter((run) => situation.active.includes(run.id))
    .flatMap((run) => run.tickets.filter(isAtWork));
  const parts = [
    wanted > 0 && `${merged}/${wanted} merged`,
    working.length > 0 && `${working.length} at work`,
    inbox.length > 0 && `${inbox.length} for you`,
  ];
  return `piroom: ${parts.filter(Boolean).join(", ") || (open.length > 0 ? "planning" : "idle")}`;
}

function featureJson({ nodes, replies, decisions, tickets, source, ...run }: Run) {
  return {
    ...run,
    tickets: tickets.map(({ nodes, replies, ...ticket }) => ({
      worktree: null,
      branch: null,
      sessionId: null,
      ...ticket,
    })),
  };
}

export async function status(feature: string | undefined, options: Common & { short?: boolean }): Promise<number> {
  const found = await readStatus(options.dir, feature, feature === undefined && !options.json);
  const { room, runs, inbox, problems } = found;
  for (const problem of problems) printError(problem);
  if (options.short) print(shortText(found));
  else if (options.json) printJson({ room, features: runs.map(featureJson), inbox });
  else print(statusText(found));
  return found.unread ? 2 : 0;
}

const inboxRow = ({ id, kind, task, title }: Decision) => [id, kind, task, oneLine(title)];

export function decisionText(decision: Decision): string {
  const { id, body, approve, reject, options, open, recommended, needsReason } = decision;
  const ways = [
    approve && [`piroom approve ${id}`, oneLine(recommended ? `${approve}: ${recommended}` : approve)],
    reject && [`piroom reject ${id}${needsReason ? " -m TEXT" : ""}`, reject],
    (options || open) && [`piroom answer ${id} TEXT`, oneLine(options?.join(" | ") ?? "in your own words")],
  ].filter((way) => Array.isArray(way));
  const lines = body ? reveal(body).split("\n") : [];
  const shown =
    decision.kind === "command" || lines.length <= 30 ? lines : [...lines.slice(0, 30), "… (whole with --json)"];
  return [inboxRow(decision).join("  "), ...shown.map((line) => `    ${line}`), columns(ways, "  > ")].join("\n");
}

export function inbox(options: Common): number {
  const { runs, problems, unread } = storedRuns(options.dir, undefined, true);
  for (const problem of problems) printError(problem);
  show(options, waitingIn(runs), (decisions) => decisions.map(decisionText).join("\n\n") || "Nothing waits for you.");
  return unread ? 2 : 0;
}
