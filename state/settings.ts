// The schema of piroom.yaml. Every key is optional, and an unknown key is an error.
import * as z from "zod";
import { observabilitySchema } from "./observability.ts";
import { pipelineSchema } from "./pipeline.ts";
import { amount, count, countUpTo, duration, modelName, textList, thinkingLevel } from "./setting-values.ts";
import { banditSchema, tunablesShape } from "./tunables.ts";

const limits = z.strictObject({
  steps: count.optional(),
  tokens: count.optional(),
  usd: amount("dollars, as in 2.50").optional(),
  time: duration.optional(),
});

const role = z.strictObject({ model: modelName.optional(), thinking: thinkingLevel.optional() });

export const SKILL_ROLES = ["research", "grilling", "spec", "tickets", "implement", "review"] as const;
export type SkillRole = (typeof SKILL_ROLES)[number];

export const settingsSchema = z.strictObject({
  model: modelName.optional(),
  /** By `writer`, `reviewer`, `planner`, `scout`, `tuner`, or the id of a pipeline's node. */
  roles: z.record(z.string(), role).default({}),
  jobs: countUpTo(256).default(4),
  rounds: countUpTo(20).default(3),
  setup: textList.optional(),
  verify: textList.optional(),
  /** Globs of test files; by default, the stack's. */
  tests: textList.optional(),
  /** Globs by kind of high-risk change. A kind named here replaces that kind's defaults. */
  risk: z.record(z.string(), textList).default({}),
  /** More folders that are owned whole, as a migrations folder is. */
  units: textList.default([]),
  /** Verifications at once; by default, from the number of cores. */
  verifications: count.optional(),
  timeouts: z
    .strictObject({
      tool: duration.default(120_000),
      build: duration.default(1_200_000),
      verify: duration.default(1_800_000),
      /** How long a model may send nothing before that counts as drift. */
      silence: duration.default(1_200_000),
    })
    .prefault({}),
  sandbox: z.strictObject({ enabled: z.boolean().default(true), writable: textList.default([]) }).prefault({}),
  /** Variables that an agent's shell keeps, though they look like credentials. */
  pass_env: textList.default([]),
  servers: z.record(z.string(), z.strictObject({ slots: count.optional() }).nullable()).default({}),
  budget: z.strictObject({ ticket: limits.prefault({}), feature: limits.prefault({}) }).prefault({}),
  observability: observabilitySchema.prefault({}),
  recovery: z
    .strictObject({
      checkpoint: z.strictObject({ max_interval_steps: count.default(5) }).prefault({}),
      /** Commands that may run again unasked after a crash; `*` stands for any arguments. */
      safe_commands: textList.default([]),
    })
    .prefault({}),
  pipeline: pipelineSchema.optional(),
  /** Pipelines that a ticket may name. */
  pipelines: z.record(z.string(), pipelineSchema).default({}),
  /** The Pi skill that gives each stage its method. */
  skills: z.partialRecord(z.enum(SKILL_ROLES), z.string()).default({}),
  /** The first line of a ticket's commit, with `{title}`, `{lower_title}`, `{feature}` and `{id}` filled in. */
  commit_subject: z.string().trim().min(1).default("{title}"),
  /** A command that is run, with the event on its stdin, when something needs a person. */
  notify: z.string().optional(),
  /** Keys by action. */
  keys: z.record(z.string(), textList).default({}),
  mouse: z.boolean().default(false),
  ...tunablesShape,
  bandit: banditSchema.prefault({}),
});

export type Settings = z.output<typeof settingsSchema>;
export type Limits = z.output<typeof limits>;
