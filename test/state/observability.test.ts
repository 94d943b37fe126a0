import { expect, test } from "vitest";
import { observabilitySchema } from "../../state/observability.ts";

const refusal = (settings: unknown) => observabilitySchema.safeParse(settings).error?.issues[0]?.message;

const CORE_EVENTS = [
  "task.start",
  "task.end",
  "step.begin",
  "step.end",
  "tool.call",
  "tool.result",
  "tool.timeout",
  "file.change",
  "error",
];

test.each([...CORE_EVENTS, "gate", "*", "default"])("sampling that would drop %s events is refused", (type) => {
  expect(refusal({ sampling: { [type]: 0.5 } })).toContain(`would drop "${type}" events`);
  expect(refusal({ sampling: { [type]: 1, debug: 0, "debug.cache": 0.1 } })).toBeUndefined();
});

test("a sink can be named by its type alone, and a wrong one is explained", () => {
  expect(refusal({ sinks: ["stdout", "file"] })).toBeUndefined();
  expect(refusal({ sinks: ["kafka"] })).toContain("file, stdout or otlp");
  expect(refusal({ sinks: ["file", "file"] })).toContain("twice");
  expect(refusal({ sinks: [{ type: "otlp", endpoint: "localhost:4318" }] })).toContain("http://localhost:4318");
  expect(refusal({ sinks: [{ type: "otlp", endpoint: "http://me:word@localhost:4318" }] })).toContain("headers");
});

test("a list of one sink may be written without brackets", () => {
  for (const sinks of ["stdout", { type: "stdout" }])
    expect(observabilitySchema.parse({ sinks }).sinks).toEqual([{ type: "stdout" }]);
});
