// The `observability` settings: where events go.
import { z } from "zod";
import { count } from "./setting-values.ts";

const sink = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("file"),
    max_size_mb: z.coerce.number().positive().default(256),
    keep: count.default(10),
  }),
  z.strictObject({ type: z.literal("stdout") }),
  z.strictObject({ type: z.literal("otlp"), endpoint: z.url(), headers: z.record(z.string(), z.string()).default({}) }),
]);

export const observabilitySchema = z.strictObject({
  sinks: z.array(sink).default([]),
  sampling: z.record(z.string(), z.number().min(0).max(1)).default({}),
});
