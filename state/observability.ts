// The `observability` settings: where events go.
import * as z from "zod";
import { countUpTo } from "./setting-values.ts";

const fileSink = z.strictObject({
  type: z.literal("file"),
  max_size_mb: z.coerce.number().positive().max(1_000_000).optional(),
  keep: countUpTo(100).optional(),
});

const otlpSink = z.strictObject({
  type: z.literal("otlp"),
  endpoint: z
    .url({ protocol: /^https?$/, error: "expected an address such as http://localhost:4318" })
    .refine((url) => !/^\w+:\/\/[^/]*@/.test(url), "holds a user name or password; put those under `headers`"),
  headers: z.record(z.string(), z.coerce.string()).default({}),
});
export type OtlpSettings = z.output<typeof otlpSink>;

const sink = z.preprocess(
  (value) => (typeof value === "string" ? { type: value } : value),
  z.discriminatedUnion("type", [fileSink, z.strictObject({ type: z.literal("stdout") }), otlpSink], {
    error: "expected a sink whose type is file, stdout or otlp",
  }),
);

const sampling = z.record(z.string(), z.coerce.number().min(0).max(1)).superRefine((shares, context) => {
  for (const [type, share] of Object.entries(shares)) {
    if (share === 1 || /^debug(\.|$)/.test(type)) continue;
    context.addIssue({
      code: "custom",
      path: [type],
      message: `would drop "${type}" events, which reports and recovery need; only debug or debug.NAME can be sampled`,
    });
  }
});

export const observabilitySchema = z.strictObject({
  sinks: z
    .array(sink)
    .refine(
      (sinks) => sinks.filter(({ type }) => type === "file").length <= 1,
      "names the file sink twice, but a feature has one log; keep one",
    )
    .default([]),
  /** The share to keep of all `debug` events, or of those with one name: `debug.NAME`. */
  sampling: sampling.default({}),
});
export type Observability = z.output<typeof observabilitySchema>;
