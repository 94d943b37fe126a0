import { expect, test } from "vitest";
import { judgeReview, reviewTool } from "../../src/gates/review.ts";

const note = { severity: "advisory", text: "A clearer name." } as const;
const fault = { severity: "blocking", text: "Rounds\nup." } as const;

test("only an approval with nothing blocking passes", () => {
  expect(judgeReview("t", { verdict: "approve", findings: [note] })).toMatchObject({
    ok: true,
    tree: "t",
    summary: "approved, 1 note",
  });
  expect(judgeReview("t", { verdict: "approve", findings: [note, fault] })).toMatchObject({
    ok: false,
    summary: "changes requested: Rounds up.",
  });
  expect(judgeReview("t", { verdict: "request_changes", findings: [note] }).ok).toBe(false);
  expect(judgeReview("t", undefined)).toMatchObject({ ok: false, summary: "the reviewer gave no verdict" });
});

test("a request for changes must say which", async () => {
  const given: unknown[] = [];
  const tool = reviewTool((verdict) => given.push(verdict));
  const { signal } = new AbortController();
  await expect(tool.run({ verdict: "request_changes", findings: [] }, signal)).rejects.toThrow("at least one finding");
  await tool.run({ verdict: "request_changes", findings: [fault] }, signal);
  expect(given).toEqual([{ verdict: "request_changes", findings: [fault] }]);
});
