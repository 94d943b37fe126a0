// The kinds of value that settings take, as people type them.

import parseDuration from "parse-duration";
import * as z from "zod";
import { LONGEST_TIMER_MS } from "./amounts.ts";

export const count = z.preprocess(
  (value) => (typeof value === "string" ? Number(value.replace(/[_,](?=\d{3}(?!\d))/g, "")) : value),
  z.int("expected a whole number").positive("expected 1 or more"),
);

export const countUpTo = (most: number) => count.refine((value) => value <= most, `expected at most ${most}`);

/** Any number above 0. */
export const amount = (of: string) => z.coerce.number(`expected a number of ${of}`).positive("expected more than 0");

/** One text, or a list of them. */
export const textList = z.preprocess(
  (value) => (Array.isArray(value) ? value : [value]).map((item) => (typeof item === "object" ? item : String(item))),
  z.array(z.string("expected text; put quotes around a command that holds a colon").trim().min(1)),
);

/** `90s`, `30m`, `1h30m`, or a bare number of seconds. Gives milliseconds. */
export const duration = z.union([z.number(), z.string()]).transform((value, context) => {
  const text = String(value).trim();
  const ms = /^[\d.]+$/.test(text) ? Number(text) * 1000 : parseDuration(text);

  if (ms && ms > 0 && ms <= LONGEST_TIMER_MS) return ms;
  context.addIssue({
    code: "custom",
    message: `"${text}" is no time span of up to 24 days; write one like 90s or 30m`,
  });
  return z.NEVER;
});

export const modelName = z.string().regex(/^[^/\s]+\/\S.*$/, "expected PROVIDER/ID, as in lmstudio/qwen3-32b");

export const thinkingLevel = z.enum(["off", "minimal", "low", "medium", "high", "xhigh"]);
export type ThinkingLevel = z.output<typeof thinkingLevel>;
