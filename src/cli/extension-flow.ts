// The `/flow-` commands of plain Pi. They only ask the room, so every stage and approval holds as it does there.
import type { Command } from "../../state/commands.ts";
import { Refusal } from "../../state/refusal.ts";
import { FEATURE_STAGES, type FeatureStage } from "../../state/run.ts";
import { isPlanning } from "../../state/stages.ts";
import type { PiContext, PlainPi } from "../agent/plain-pi.ts";
import { tell } from "../agent/plain-pi-notice.ts";
import { ARTIFACTS, type PlanningStage } from "../plans/artifacts.ts";
import { expandPath } from "../workspace/places.ts";
import { withRoom } from "./acting.ts";
import { decisionText, readStatus, statusText } from "./status.ts";
import { storedTask } from "./stored-task.ts";

const NO_FEATURE = "No features yet. Start one with /flow-start <feature>.";

/** The custom entries that say which feature this session works on, and which packets it was given. */
const PROGRESS = "piroom-flow";
interface Progress {
  feature: string;
  given?: FeatureStage;
}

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
  const text = status.runs.length > 0 ? statusText(status) : NO_FEATURE;
  tell(context, [...status.problems, text].join("\n"));
}

export async function flowNext(pi: PlainPi, named: string, context: PiContext): Promise<void> {
  const past = progressOf(context);
  const { runs, problems } = await readStatus(context.cwd);
  if (runs.length + problems.length === 0) throw new Refusal(NO_FEATURE);
  const { run } = storedTask(context.cwd, named || past.at(-1)?.feature);
  const { id: feature, stage } = run;
  const waiting = run.decisions.filter(({ task }) => task === feature);
  if (waiting.length > 0) throw new Refusal(`${feature} waits for you first:\n${waiting.map(decisionText).join("\n")}`);
  if (!isPlanning(stage)) {
    throw new Refusal(
      `${feature} is ${stage}. Its planning is over, and the room builds its tickets: \`piroom run ${feature}\`.`,
    );
  }
  if (!run.outside) throw new Refusal(`${feature} is being planned in the room. Open \`piroom\` to take part.`);

  // Grilling hands nothing in: asking for the next packet ends it, and the spec is written.
  const grilled =
    stage === "grilling" && (run.enough || past.some((step) => step.feature === feature && step.given === stage));
  const packet = await withRoom(context.cwd, async (link) => {
    if (grilled && !run.enough) await link.send({ type: "enough", feature });
    return link.ask({ type: "packet", task: feature });
  });
  pi.appendEntry<Progress>(PROGRESS, { feature, given: stage });
  const writes = (grilled ? "spec-review" : stage) as PlanningStage;
  const then =
    writes === "grilling"
      ? "/flow-next"
      : `/flow-record ${feature} ${writes === "researching" ? "grilling" : writes} ${ARTIFACTS[writes]}`;
  const preface = `Here you have no ask_user tool: ask the person in plain text. When this stage is done, tell them to type: ${then}`;
  pi.sendUserMessage(`${preface}\n\n${packet.text}`, context.isIdle() ? undefined : { deliverAs: "followUp" });
}

async function change(pi: PlainPi, context: PiContext, command: Extract<Command, { type: "new" | "record" }>) {
  const outcome = await withRoom(context.cwd, (link) => link.send(command));
  pi.appendEntry<Progress>(PROGRESS, { feature: "feature" in outcome ? outcome.feature : command.feature });
  const warnings = "warnings" in outcome ? outcome.warnings : [];
  tell(context, [outcome.message, ...warnings, "To go on, /flow-next gives the model its next packet."].join("\n"));
}

function progressOf({ sessionManager }: PiContext): Progress[] {
  return sessionManager
    .getBranch()
    .flatMap((entry) => (entry.type === "custom" && entry.customType === PROGRESS ? (entry.data as Progress) : []));
}
