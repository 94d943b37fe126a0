// The `observability` settings: where events go.
import * as z from "zod";
import { amount, countUpTo } from "./setting-values.ts";

const fileSink = z.strictObject({
  type: z.literal("file"),
  max_size_mb: amount("megabytes, as in 256").max(1_000_000, "expected at most 1000000").optional(),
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

const SHARE = "expected a share from 0 to 1";
const share = z.coerce.number(SHARE).min(0, SHARE).max(1, SHARE);

const sampling = z
  .record(z.string(), share, "expected shares by type, as in { debug: 0.1 }")
  .superRefine((shares, context) => {
    for (const [type, kept] of Object.entries(shares)) {
      if (kept === 1 || /^debug(\.|$)/.test(type)) continue;
      context.addIssue({
        code: "custom",
        path: [type],
        message: `would drop "${type}" events, which reports and recovery need; only debug or debug.NAME can be sampled`,
      });
    }
  });

export const observabilitySchema = z.strictObject({
  sinks: z
    .preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(sink))
    .refine(
      (sinks) => sinks.filter(({ type }) => type === "file").length <= 1,
      "names the file sink twice, but a feature has one log; keep one",
    )
    .default([]),
  /** The share to keep of all `debug` events, or of those with one name: `debug.NAME`. */
  sampling: sampling.default({}),
});
export type Observability = z.output<typeof observabilitySchema>;
