// The `/flow-` commands of plain Pi. They only ask the room, so every stage and approval holds as it does there.
import type { Command } from "../../state/commands.ts";
import { Refusal } from "../../state/refusal.ts";
import { FEATURE_STAGES } from "../../state/run.ts";
import { isPlanning } from "../../state/stages.ts";
import type { PiContext, PlainPi } from "../agent/plain-pi.ts";
import { tell } from "../agent/plain-pi-notice.ts";
import { expandPath } from "../workspace/places.ts";
import { withRoom } from "./acting.ts";
import { decisionText, readStatus, statusText } from "./status.ts";
import { storedTask } from "./stored-task.ts";

/** The custom entry that names the feature which this session works on. */
const FEATURE_ENTRY = "piroom-feature";

export async function flowStart(pi: PlainPi, args: string, context: PiContext): Promise<void> {
  const [, feature, request = ""] = /^(\S+)\s*(.*)$/s.exec(args) ?? [];
  if (!feature) throw new Refusal("Name the feature: /flow-start <feature> [what to build].");
  await change(pi, context, { type: "new", feature, request: request || feature, outside: true });
}

export async function flowRecord(pi: PlainPi, args: string, context: PiContext): Promise<void> {
  const [, feature, named, path] = /^(\S+)\s+(\S+)\s+(.+)$/s.exec(args) ?? [];
  if (!feature || !path) throw new Refusal("Give all three: /flow-record <feature> <next-stage> <artifact>.");
  const stage = FEATURE_STAGES.find((known) => known === named);
  if (!stage) throw new Refusal(`There is no stage "${named}" (${FEATURE_STAGES.join(", ")} exist).`);
  // Pi's editor completes a path as @path, or @"a path".
  const typed = path.replace(/^@/, "").replace(/^(["'])(.*)\1$/s, "$2");
  await change(pi, context, { type: "record", feature, stage, artifact: expandPath(typed, process.env, context.cwd) });
}

export async function flowStatus(feature: string, context: PiContext): Promise<void> {
  const status = await readStatus(context.cwd, feature || undefined);
  const text = status.runs.length > 0 ? statusText(status) : "No features yet. Start one with /flow-start <feature>.";
  tell(context, [...status.problems, text].join("\n"));
}

export async function flowNext(pi: PlainPi, feature: string, context: PiContext): Promise<void> {
  const { run } = storedTask(context.cwd, feature || featureOf(context));
  const waiting = run.decisions.filter(({ task }) => task === run.id);
  if (waiting.length > 0) throw new Refusal(`${run.id} waits for you first:\n${waiting.map(decisionText).join("\n")}`);
  if (!isPlanning(run.stage)) {
    throw new Refusal(
      `${run.id} is ${run.stage}: its planning is over, and tickets are built behind the room's gates. Open \`piroom\`.`,
    );
  }
  const packet = await withRoom(context.cwd, (link) => link.ask({ type: "packet", task: run.id }));
  pi.sendUserMessage(packet.text, context.isIdle() ? undefined : { deliverAs: "followUp" });
}

async function change(pi: PlainPi, context: PiContext, command: Extract<Command, { type: "new" | "record" }>) {
  const outcome = await withRoom(context.cwd, (link) => link.send(command));
  pi.appendEntry(FEATURE_ENTRY, "feature" in outcome ? outcome.feature : command.feature);
  tell(context, outcome.message);
}

/** Undefined stands for the newest. */
function featureOf({ sessionManager }: PiContext): string | undefined {
  const named = sessionManager
    .getBranch()
    .flatMap((entry) => (entry.type === "custom" && entry.customType === FEATURE_ENTRY ? String(entry.data) : []));
  return named.at(-1);
}
