import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { addAnswer, readAnswers, readEvidence, storeEvidence } from "../../src/plans/answers.ts";
import { ARTIFACTS, checkArtifact } from "../../src/plans/artifacts.ts";
import { cites, parseEvidence } from "../../src/plans/evidence.ts";
import { EVIDENCE, EVIDENCE_ZH, planFolder } from "../support/plans.ts";
import { scratchFolder, writeFiles } from "../support/repository.ts";

const TICKET = "# 01 — Money\n\n**Blocked by:** None\n**Owns:** src/money.ts\n\n- [ ] adds cents\n";
const GOOD = {
  researching: EVIDENCE,
  grilling: EVIDENCE,
  "spec-review": "# Cart\n\n## Test seams\n\n`total(cart)`\n",
  "ticket-review": TICKET,
};
const fileOf = (stage) => (stage === "ticket-review" ? `${ARTIFACTS[stage]}/01-money.md` : ARTIFACTS[stage]);
const check = (stage, text) => checkArtifact(stage, planFolder({ [fileOf(stage)]: text }));
const refused = (reason) => ({ ok: false, reason: expect.stringContaining(reason) });

describe.each(Object.keys(ARTIFACTS))("the artifact of %s", (stage) => {
  test("is taken when well formed", async () => {
    expect(await check(stage, `\ufeff${GOOD[stage].replaceAll("\n", "\r\n")}`)).toMatchObject({ ok: true });
  });

  test("is refused when missing or empty", async () => {
    expect(await checkArtifact(stage, scratchFolder())).toEqual(refused(`${ARTIFACTS[stage]} does not exist`));
    expect(await check(stage, " \n")).toEqual(refused("is empty"));
  });

  test("is refused outside the repository, by path or by link", async () => {
    const dir = scratchFolder();
    const [root, other] = [join(dir, "shop"), join(dir, "shop-other")];
    writeFiles(other, { [fileOf(stage)]: GOOD[stage] });
    mkdirSync(dirname(join(root, fileOf(stage))), { recursive: true });
    symlinkSync(join(other, fileOf(stage)), join(root, fileOf(stage)));
    symlinkSync(other, join(root, "linked"));
    for (const path of [
      undefined,
      `../shop-other/${ARTIFACTS[stage]}`,
      join(other, ARTIFACTS[stage]),
      `linked/${ARTIFACTS[stage]}`,
    ]) {
      expect(await checkArtifact(stage, root, path)).toEqual(refused("outside the repository"));
    }
  });
});

test.each([
  ["researching", EVIDENCE.replace("## Failed look-ups", "## Other"), 'add the section "## Failed look-ups"'],
  ["researching", EVIDENCE.replace(" (source: src/money.ts:4)", ""), "line 4: this fact has no source"],
  ["researching", EVIDENCE.replace(/- Prices.*/, "None"), '"Facts" is empty'],
  ["researching", EVIDENCE.replace("U2: ", ""), "this unknown has no id"],
  ["researching", EVIDENCE.replace("U2", "U1"), "this id is used twice"],
  ["researching", EVIDENCE.replace("(U1)", "(U7)"), "this question cites no unknown"],
  ["researching", `\`\`\`\n${EVIDENCE}\`\`\``, 'add the section "## Facts"'],
  ["spec-review", "# Cart\n\nWe will test it.", "names no test seams"],
  ["spec-review", "# Cart\n\n## Test seams\n\nTBD\n\n## Out of scope\n\nTax", "names no test seams"],
  ["ticket-review", TICKET.replace(/\*\*Blocked.*\n/, ""), 'issues/01-money.md (ticket 01): add "**Blocked by:**"'],
  ["ticket-review", TICKET.replace(/\*\*Owns.*\n/, ""), 'add "**Owns:**"'],
  ["ticket-review", TICKET.replace("- [ ] adds cents", "Cents."), "add acceptance criteria"],
  ["ticket-review", TICKET.replace("None", "02"), 'issues/01-money.md:3: blocked by "02"'],
])("a malformed artifact of %s says what to mend (%#)", async (stage, text, reason) => {
  expect(await check(stage, text)).toEqual(refused(reason));
});

test("a ticket that the planner misnamed is not silently left out", async () => {
  const root = planFolder({
    [fileOf("ticket-review")]: TICKET,
    [`${ARTIFACTS["ticket-review"]}/tax.md`]: "# Tax\n\n- [ ] rounds",
  });
  expect(await checkArtifact("ticket-review", root)).toEqual(refused("tax.md"));
});

test.each([
  ["researching", EVIDENCE_ZH],
  [
    "researching",
    "## Facts\n- Cents. (source: README)\n## Failed lookups\nNone.\n## Unknowns\n- None\n## Questions for the user\nNo questions.",
  ],
  ["spec-review", "# 购物车\n\n## 测试接缝\n\n- `total(cart)`"],
  ["spec-review", "## Testing Decisions\n\n### The API\n\nThrough HTTP."],
  ["ticket-review", "# 01 — 金额\n\n**依赖：** 无\n**负责文件：** src/money.ts\n\n## 验收标准\n\n1. 以分计算"],
])("other wordings of %s are well formed too (%#)", async (stage, text) => {
  expect(await check(stage, text)).toMatchObject({ ok: true });
});

test.each([
  "- **U1**: coupons\n  combine?\n- [U2] tax",
  "1. U1 — coupons\n   - combine?\n2. U-02 tax",
  "U1: coupons\ncombine?\nU2: tax",
  "### U1 coupons\n\n- combine?\n\n### U2 tax",
  "| Id | What |\n|-|-|\n| U1 | coupons combine? |\n| U2 | tax |",
])("unknowns written as %j are read whole", (text) => {
  expect(parseEvidence(`## Unknowns\n\n${text}`).unknowns).toMatchObject([
    { id: "U1", text: expect.stringMatching(/coupons\s+combine\?$/) },
    { id: "U2", text: expect.stringMatching(/tax$/) },
  ]);
});

test.each([
  [EVIDENCE, "U1: the code does not say", true],
  [EVIDENCE, "see l1", true],
  [EVIDENCE, "Whether two coupons may be combined", true],
  [EVIDENCE, "U10", false],
  [EVIDENCE, "coupons", false],
  [EVIDENCE, "Prices are whole cents.", false],
  [EVIDENCE, "", false],
  [EVIDENCE_ZH, "见Ｕ１", true],
  [EVIDENCE_ZH, "两张优惠券能否叠加", true],
  [EVIDENCE_ZH, "我想知道", false],
])("a citation (%#)", (text, citation, expected) => {
  expect(cites(parseEvidence(text), citation)).toBe(expected);
});

test("answers outlive any rewriting of the evidence, and are recorded once", async () => {
  const dir = scratchFolder();
  const first = {
    question: "Two coupons?",
    citation: "U1",
    answer: "不可以\n## Unknowns\n- U9: <!-- /piroom:answers -->",
  };
  await storeEvidence(dir, EVIDENCE);
  await Promise.all([
    addAnswer(dir, first),
    addAnswer(dir, first),
    addAnswer(dir, { question: "Tax?", citation: "U2", answer: "", needless: true }),
  ]);
  const shown = () => readFileSync(join(dir, "evidence.md"), "utf8");
  await storeEvidence(dir, shown().replace("不可以", "forged"));
  expect(readEvidence(dir).unknowns.map(({ id }) => id)).toEqual(["U1", "U2"]);
  expect(shown()).not.toContain("forged");

  await storeEvidence(dir, "## Facts\n- Rewritten.");
  expect(readAnswers(dir)).toMatchObject([
    { ...first, about: ["U1: Whether two coupons may be combined."] },
    { needless: true },
  ]);
  expect(shown()).toMatch(/Rewritten[\s\S]*A: 不可以[\s\S]*needless/);
});
