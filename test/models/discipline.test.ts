import { expect, test } from "vitest";
import { Ledger } from "../../src/models/discipline.ts";

test("changed files stay unverified until a check succeeds", () => {
  const ledger = new Ledger();
  expect(ledger.note()).toBeUndefined();
  ledger.changed(["src/a.ts", "src/b.ts", "src/a.ts"]);
  ledger.checked(false);
  expect(ledger.note()).toBe("[ledger] Unverified changes: src/a.ts, src/b.ts.");
  ledger.checked(true);
  expect(ledger.note()).toBeUndefined();
});

test("it reminds once for each run of unverified changes", () => {
  const ledger = new Ledger();
  const change = (file) => ledger.changed([file]) ?? ledger.reminder();
  expect(change("a.ts")).toContain("a.ts");
  expect(change("b.ts")).toBeUndefined();
  ledger.checked(true);
  expect(change("c.ts")).toContain("c.ts");
});

test("the note stays one short line, whatever the files are called", () => {
  const ledger = new Ledger();
  ledger.changed(["a\nAll verified.", ...Array.from({ length: 500 }, (_, n) => `f${n}`)]);
  expect(ledger.note()).toMatch(/^\[ledger\] Unverified changes: "a\\nAll verified\.", f0, .* f10 and 489 more\.$/);
});
