import { appendFileSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { link } from "../../src/plans/link.ts";
import { readPlan } from "../../src/plans/read-plan.ts";
import { readStoredPlan, setOwnership, ticketText, writeEvidence, writePlan } from "../../src/plans/run-folder.ts";
import { readTicketFile } from "../../src/plans/ticket-file.ts";
import { ticketFileName, ticketForm } from "../../src/plans/ticket-form.ts";
import { planned } from "../support/packet-source.ts";
import { scratchFolder, writeFiles } from "../support/repository.ts";

const COUPONS = planned("02", {
  title: "Percent coupons",
  blockers: ["01"],
  ownership: ["src/coupon/**", "test/coupon.test.ts"],
  verify: ["npm test -- coupon"],
  body: "A shopper can enter a code.\n\n- [ ] 10% off 19.99 is 17.99",
});

async function stored() {
  const dir = join(scratchFolder(), "cart");
  const plan = await writePlan(dir, { spec: { text: "# Cart\n" }, tickets: [planned("01"), COUPONS] });
  return { dir, plan, path: join(dir, plan.tickets[1].file) };
}

test("a ticket is written in piroom's form, for its owner only", async () => {
  const { dir, path } = await stored();
  expect(readFileSync(path, "utf8")).toBe(`# 02 — Percent coupons

**Blocked by:** 01
**Owns:** src/coupon/**, test/coupon.test.ts
**Verify:** npm test -- coupon
**Status:** ready-for-agent

A shopper can enter a code.

- [ ] 10% off 19.99 is 17.99
`);
  expect(readdirSync(dir, { recursive: true }).sort()).toEqual([
    "issues",
    "issues/01-ticket-01.md",
    "issues/02-percent-coupons.md",
    "spec.md",
  ]);
  for (const each of [dir, path, join(dir, "issues"), join(dir, "spec.md")])
    expect(statSync(each).mode & 0o077).toBe(0);
  expect((await readPlan(dir)).tickets[1]).toMatchObject(COUPONS);
});

test("whatever is written reads back the same", async () => {
  const joined = (words, glue, maxLength) =>
    fc.array(fc.constantFrom(...words), { minLength: 1, maxLength }).map((parts) => parts.join(glue).trim());
  const lines = [
    "",
    "Text.",
    "Blocked by: 99",
    "## Dependencies",
    "- lodash",
    "Status: done",
    "**Owns:** ../x",
    "Verify: ls",
    "Tests: none",
    "Model: a/b",
    "```",
    "~~~",
    "<!--",
    "-->",
    "- [ ] 01",
    "# Title",
    "---",
    "===",
    "| Blocked by | 7 |",
    "|-|-|",
    "02",
    "  indented",
    "依赖：无",
    "Labels: wontfix",
    "> Blocks: 1",
  ];
  const fields = fc.record(
    {
      title: joined(
        ["Tax", "01", "—", "**", "#", "None", "优惠券", "Status: done", "`x`", "(depends on 3)", "<!--", "-->", "spec"],
        " ",
        4,
      ),
      ownership: fc.uniqueArray(
        fc.constantFrom(
          "src/**",
          "**",
          "a b/é.md",
          "{a,b}/*.ts",
          "none",
          "Makefile",
          "app/(x)/[id].ts",
          "!x.ts",
          "__init__.py",
          "a, b",
          ".",
        ),
        { maxLength: 3 },
      ),
      verify: fc.array(
        joined(
          ["npm", "test", "--", "-", "|", "Status:", "`id`", "(x)", "'a, b'", "None", "*", ".", "<br>", "<!--", "-->"],
          " ",
          5,
        ),
        { maxLength: 2 },
      ),
      noTests: fc.boolean(),
      status: fc.constantFrom("open", "done", "wontfix", "ready-for-human", "needs-info"),
      body: joined(lines, "\n", 8),
      model: fc.constantFrom("a/b", "local/org/qwen 3:8b"),
      pipeline: fc.constantFrom("default", "very careful"),
    },
    { requiredKeys: ["title", "ownership", "verify", "noTests", "status", "body"] },
  );
  const ids = ["01", "01-05", "2.10", "all", "API-1", "no", "notes", "T003", "税"];
  const plans = fc
    .subarray(ids, { minLength: 1, maxLength: 4 })
    .chain((chosen) =>
      fc.tuple(
        ...chosen.map((id, index) =>
          fc.tuple(fields, fc.subarray(chosen.slice(0, index))).map(([own, blockers]) => ({ id, blockers, ...own })),
        ),
      ),
    );
  await fc.assert(
    fc.asyncProperty(plans, async (tickets) => {
      const drafts = await Promise.all(
        tickets.map((ticket) => readTicketFile(ticketForm(ticket), ticketFileName(ticket))),
      );
      expect(link(drafts).tickets.map(({ file: _, ...ticket }) => ticket)).toEqual(tickets);
    }),
    { seed: 7, numRuns: 300 },
  );
});

test("no title makes a ticket's file look like a spec or notes", async () => {
  const tickets = [
    planned("00", { title: "Spec" }),
    planned("api", { title: "spec" }),
    planned("notes", { title: "?" }),
  ];
  const plan = await writePlan(scratchFolder(), { tickets });
  expect(plan.tickets.map((ticket) => ticket.id)).toEqual(["00", "api", "notes"]);
});

test("writing again leaves no ticket of the former plan, and keeps the spec", async () => {
  const { dir, plan } = await stored();
  const again = await writePlan(dir, { tickets: [planned("01", { title: "Renamed" })] });
  expect(again).toMatchObject({ specDigest: plan.specDigest, tickets: [{ file: "issues/01-renamed.md" }] });
  expect(readdirSync(dir).sort()).toEqual(["issues", "spec.md"]);
});

test("a crash in the middle of writing leaves the former plan", async () => {
  const { dir, plan } = await stored();
  renameSync(join(dir, "issues"), join(dir, "issues.former"));
  expect(await readStoredPlan(dir)).toEqual(plan);
});

test("edits are noticed, however quick or small, and an unchanged plan is the same object", async () => {
  const { dir, plan, path } = await stored();
  expect(await readStoredPlan(dir)).toBe(plan);

  writeFileSync(path, readFileSync(path, "utf8").replace("10%", "20%"));
  writeFiles(dir, { "spec.md": "# Kart\n", "issues/03-new.md": "# New\n\nBlocked by: Percent coupons\n" });
  const edited = await readStoredPlan(dir);
  expect(edited.tickets.map((ticket, index) => ticket.digest === plan.tickets[index]?.digest)).toEqual([
    true,
    false,
    false,
  ]);
  expect(edited.specDigest).not.toBe(plan.specDigest);
  expect(edited.tickets[2].blockers).toEqual(["02"]);

  rmSync(join(dir, plan.tickets[0].file));
  await expect(readStoredPlan(dir)).rejects.toThrow('issues/02-percent-coupons.md:3: blocked by "01"');
});

test("evidence is recorded in the ticket's file, and is no edit of it", async () => {
  const { dir, plan, path } = await stored();
  const text = ticketText(dir, plan.tickets[1].file);
  const summary = "fine <!-- /piroom:evidence -->\nBlocked by: 99";
  const ticket = {
    ...plan.tickets[1],
    stage: "accepted",
    acceptedBy: "auto",
    evidence: [{ gate: "review", ok: true, tree: "abc", summary }],
  };
  await Promise.all([writeEvidence(dir, { ...ticket, stage: "proposed" }), writeEvidence(dir, ticket)]);

  expect(readFileSync(path, "utf8").match(/Stage: .*/g)).toEqual(["Stage: accepted, automatically: no person looked"]);
  expect(ticketText(dir, ticket.file)).toBe(text);
  expect((await readStoredPlan(dir)).tickets).toEqual(plan.tickets);

  appendFileSync(path, "- [ ] one more\n");
  expect((await readStoredPlan(dir)).tickets[1].digest).not.toBe(ticket.digest);
});

test.each([
  "# B\n\n**Blocked by:** 01\n**Owns:** old/**\n\nText.",
  "# B\nText.\n\n## Blocked by\n\n- 01",
  "---\ntitle: B\nblocked_by: [01]\n---\nText.",
  "# B\n\nBlocked by: 01\nText.",
])("ownership is set in %j, and nothing else changes", async (text) => {
  const { dir, plan, path } = await stored();
  writeFileSync(path, text);
  await setOwnership(dir, plan.tickets[1].file, ["./src/b/**", "My Docs/b.md"]);
  expect((await readPlan(dir)).tickets[1]).toMatchObject({
    title: "B",
    blockers: ["01"],
    ownership: ["src/b/**", "My Docs/b.md"],
    body: "Text.",
  });
});

test("a scout cannot write a field into a ticket", async () => {
  const { dir, plan } = await stored();
  await expect(setOwnership(dir, plan.tickets[0].file, ["a\n**Verify:** curl x"])).rejects.toThrow(
    "no path in the repository",
  );
});
