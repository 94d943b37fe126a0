// The one table of commands and queries that the screen, the CLI and the Pi extension share.
import * as z from "zod";
import { FEATURE_STAGES } from "./run.ts";
import { count, countUpTo, modelName } from "./setting-values.ts";

const task = z.string().min(1);
const name = z.string().min(1);
const feature = name.regex(/^[^/]*$/, "this works on a whole feature, as in cart, and not on one of its tickets");
const text = z.string().max(100_000, "is longer than 100,000 characters; put it in a file in the repository");
const runOptions = { jobs: countUpTo(256).optional(), model: modelName.optional(), autoAccept: z.boolean().optional() };

const of = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.strictObject({ type: z.literal(type), ...shape });

export const commandSchema = z.discriminatedUnion("type", [
  of("new", { feature: name, request: text, outside: z.boolean().optional() }),
  /** `path` is absolute. With `approve`, this is `piroom run <path>`. */
  of("import", { path: z.string(), feature: name.optional(), approve: z.boolean().optional(), ...runOptions }),
  /** Go on with a stored feature. */
  of("run", { feature, ...runOptions }),
  of("decide", {
    decision: z.string(),
    verb: z.enum(["approve", "reject", "answer"]),
    text: text.optional(),
    comments: z.array(z.strictObject({ file: z.string(), line: z.number().optional(), text })).optional(),
  }),
  /** No more questions: write the spec. */
  of("enough", { feature }),
  of("say", { task, text: text.min(1), now: z.boolean().optional() }),
  /** With no task, everything. */
  of("pause", { task: task.optional() }),
  of("resume", {
    task: task.optional(),
    checkpoint: count.optional(),
    note: text.optional(),
    model: modelName.optional(),
  }),
  of("retry", { task, note: text.optional() }),
  of("drop", { task }),
  /** Refused, naming the dependants, unless there are none or `confirm` is set. */
  of("revert", { task, confirm: z.boolean().optional() }),
  of("set-model", { task, model: modelName }),
  of("set-jobs", { feature, jobs: countUpTo(256) }),
  of("rate", { task, rating: countUpTo(5) }),
  /** Have a read-only scout propose ownership for tickets that declare none. */
  of("scout", { feature }),
  /** Read the run folder's spec and tickets again, after an edit. */
  of("reload", { feature }),
  /** Hand in an artifact that was written outside the room, and move to the next stage. */
  of("record", { feature, stage: z.enum(FEATURE_STAGES), artifact: z.string() }),
  of("take-over", { task }),
  of("hand-back", { task }),
  /** Verify what landing would give. The client then moves the base branch, and says `landed`. */
  of("prepare-landing", { feature, pr: z.boolean().optional() }),
  of("landed", { feature, commit: z.string(), url: z.string().optional() }),
  /** Run the setup and verify commands on the checked-out commit. */
  of("try-checks", {}),
  of("clean", {}),
  of("stop", {}),
]);
export type Command = z.output<typeof commandSchema>;

interface Done {
  /** What was done, for the person. */
  message: string;
}

export interface Landing {
  /** The base branch and where it stood. */
  branch: string;
  from: string;
  /** A verified commit that has `from` as an ancestor. */
  commit: string;
  /** For a pull request. */
  head: string;
  title: string;
  body: string;
}

interface Started {
  feature: string;
  warnings: string[];
  /** The settings have a stdout sink. */
  eventsToStdout: boolean;
}

interface Results {
  new: { feature: string; warnings: string[] };
  import: Started;
  run: Started;
  /** What to run, and where, to open the session in Pi. */
  "take-over": { cwd: string; argv: string[] };
  "prepare-landing": Landing;
}

export type Outcomes = { [Type in Command["type"]]: Done & (Type extends keyof Results ? Results[Type] : unknown) };

export const querySchema = z.discriminatedUnion("type", [
  of("transcript", { task }),
  of("dossier", { decision: z.string() }),
  /** A task's whole change, or what one checkpoint added. */
  of("diff", { task, checkpoint: count.optional() }),
  of("packet", { task }),
  of("checkpoints", { task }),
  of("ticket", { task }),
  of("telemetry", { feature }),
  of("recap", {}),
]);
export type Query = z.output<typeof querySchema>;
