import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addAnswer } from "../../src/plans/answers.ts";
import { writePlan, writeSpec } from "../../src/plans/run-folder.ts";
import { deliverNote } from "../../src/store/notes.ts";

test.each([
  ["an answer", (dir) => addAnswer(dir, { question: "Which?", citation: "U1", answer: "This." })],
  ["a spec", (dir) => writeSpec(dir, "# Cart")],
  ["a plan", (dir) => writePlan(dir, { tickets: [] })],
  ["a note", async (dir) => deliverNote(dir, "cart/01", { from: "coder", to: ["tester"], text: "Done." })],
])("writing %s does not bring back the old path of a repository that has moved", async (_, write) => {
  const parent = mkdtempSync(join(tmpdir(), "piroom-moved-"));
  onTestFinished(() => rmSync(parent, { recursive: true }));
  await expect(write(join(parent, "shop/.git/piroom/runs/cart"))).rejects.toThrow("ENOENT");
  expect(readdirSync(parent)).toEqual([]);
});
