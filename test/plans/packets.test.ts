import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { addAnswer, storeEvidence } from "../../src/plans/answers.ts";
import { ARTIFACTS, checkArtifact } from "../../src/plans/artifacts.ts";
import { estimateTokens, fitPacket } from "../../src/plans/packet-fit.ts";
import {
  featureReviewPacket,
  planningPacket,
  reviewPacket,
  scoutPacket,
  ticketPacket,
} from "../../src/plans/packets.ts";
import { ticketText } from "../../src/plans/run-folder.ts";
import { skillsUsed } from "../../src/plans/skills.ts";
import { pipelineNodes } from "../../state/pipeline.ts";
import { Refusal } from "../../state/refusal.ts";
import { packetSource, planned } from "../support/packet-source.ts";
import { EVIDENCE, EVIDENCE_ZH, planFolder } from "../support/plans.ts";
import { scratchFolder, writeFiles } from "../support/repository.ts";

const source = (o) => packetSource(scratchFolder(), o);
const names = (packet) => packet.sections.map((section) => section.name);
const cutOnes = (packet) => packet.sections.filter((section) => section.cut).map((section) => section.name);
const topics = (count, words = "Some behaviour is described here. ") =>
  Array.from({ length: count }, (_, n) => `## Topic ${n}\n\n${words.repeat(20)}End of ${n}.`).join("\n\n");
const filePatch = (path, lines) =>
  `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -0,0 +1 @@\n${"+a line of code\n".repeat(lines)}`;
const review = (o, more) => reviewPacket({ ...o, node: o.reviewer, patch: "", evidence: [], risks: [], ...more });

const TICKETS = [
  planned("01", { title: "Money type" }),
  planned("02", { title: "Giftcard balance", blockers: ["01"], ownership: ["src/gift/**"], verify: ["npm run lint"] }),
  planned("03", { title: "Receipt" }),
];

describe("a ticket's packet", () => {
  test("holds its ticket whole, the spec, what its blockers delivered, and of other tickets only titles", async () => {
    const o = await source({
      spec: "# Cart\n\nPrices are cents.",
      tickets: TICKETS,
      settings: { packet: { summary_chars: 15 } },
    });
    const [money, ticket] = o.run.tickets;
    Object.assign(money, {
      stage: "accepted",
      files: [{ path: "src/money.ts", status: "added" }],
      nodes: { writer: { summary: "Use Money.of(). And more." }, reviewer: { summary: "LGTM" } },
    });
    const packet = await ticketPacket({ ...o, ticket, checkpoint: "Step 9: wrote the test." });

    for (const text of [
      ticketText(o.dir, ticket.file),
      "Prices are cents.",
      "src/money.ts (added)",
      "Use Money.of().…",
      "03 — Receipt",
      "Step 9",
      "owns `src/gift/**`",
      "runs `npm test`, `npm run lint`",
      "Only the controller commits",
      "when you stop calling tools",
    ]) {
      expect(packet.text).toContain(text);
    }
    expect(packet.text).not.toMatch(/The work of 0[13]|LGTM|Maven/);
    expect(packet.text.split("\n").at(-1)).toBe("Task: cart/02 · Role: writer · Stage: implementing");
    expect(await ticketPacket({ ...o, ticket, checkpoint: "Step 9: wrote the test." })).toEqual(packet);
  });

  test.each([["Some behaviour is described here. "], ["这里描述了购物车的一种行为。"]])(
    "cuts a large spec between sections, alike for every ticket (%#)",
    async (words) => {
      const spec = `# Cart\n\nIntro.\n\n${topics(400, words)}\n\n## Giftcard rules\n\n${"A giftcard never expires. ".repeat(40)}\n\n## Test seams\n\ntotal(cart)`;
      const o = await source({ spec, tickets: TICKETS });
      const [first, second] = await Promise.all(o.run.tickets.map((ticket) => ticketPacket({ ...o, ticket })));

      expect(second.tokens).toBeLessThanOrEqual(Math.floor(32_768 * 0.3));
      expect(cutOnes(second)).toEqual(["spec"]);
      expect(second.text).toContain(`Read ${join(o.dir, "spec.md")} for the whole.`);
      expect(second.text).toContain("total(cart)");
      expect(second.text.match(/^## Topic/gm)).toHaveLength(second.text.match(/End of \d+\./g).length);
      const shared = (packet) => packet.text.slice(0, packet.text.indexOf("for the whole."));
      expect(shared(first)).toBe(shared(second));
      expect([first, second].map((packet) => packet.text.includes("A giftcard never expires."))).toEqual([false, true]);
    },
  );

  test("is refused when what cannot be cut does not fit", async () => {
    const packet = ticketPacket(await source({ tickets: [planned("01", { body: "这是验收标准。".repeat(2000) })] }));
    await expect(packet).rejects.toThrow(
      /cart\/01 needs about [\d,]+ tokens that cannot be cut \(ticket 15,.*raise packet\.share/,
    );
    await expect(packet).rejects.toBeInstanceOf(Refusal);
  });

  test("carries terms and the decisions in force, in the order of the settings", async () => {
    const o = await source({
      spec: "# Cart",
      tickets: TICKETS,
      settings: { packet: { order: ["adrs", "others"] }, prompts: { writer: "Prefer small functions." } },
    });
    writeFiles(o.checkout, {
      "CONTEXT.md": "**Cart**: lines.",
      "docs/adr/1-floats.md": "# Floats\n\nStatus: superseded by 2",
      "docs/adr/2-cents.md": "# Cents",
      "../secret.md": "hunter2",
    });
    symlinkSync(join(o.checkout, "../secret.md"), join(o.checkout, "docs/adr/3-link.md"));
    writeFileSync(join(o.checkout, "docs/adr/4-old.md"), Buffer.from("café", "latin1"));
    const packet = await ticketPacket(o);
    expect(packet.text).toContain("[Left out: docs/adr/4-old.md");
    expect(names(packet)).toEqual([
      "intro",
      "skill piroom-implement",
      "prompt",
      "adrs",
      "others",
      "spec",
      "terms",
      "ticket",
      "next step",
      "task",
    ]);
    expect(packet.text).toMatch(/Prefer small functions[\s\S]*# Cents[\s\S]*\*\*Cart\*\*/);
    expect(packet.text).not.toMatch(/Floats|hunter2/);
  });

  test("gives an answer about one ticket to that ticket's writer and reviewer alone", async () => {
    const o = await source({ tickets: TICKETS });
    await addAnswer(o.dir, { ticket: "01", question: "Round how?", citation: "", answer: "Half up." });
    const packets = [await ticketPacket(o), await review(o), await ticketPacket({ ...o, ticket: o.run.tickets[2] })];
    expect(packets.map((packet) => packet.text.includes("A: Half up."))).toEqual([true, true, false]);
  });

  test("gives a pipeline's node its role, its skills and the notes before it", async () => {
    const o = await source();
    writeFiles(o.checkout, { "SKILL.md": "---\nname: threats\n---\nList the threats." });
    const [node] = pipelineNodes([
      { id: "architect", role: "Design it.", skills: ["threats"], depends_on: [], read_only: true },
    ]);
    const notes = [{ from: "scout", text: "See src/cart.ts." }];
    const { text } = await ticketPacket({
      ...o,
      node,
      notes,
      userSkills: [{ name: "threats", file: join(o.checkout, "SKILL.md") }],
    });
    expect(text).toMatch(/List the threats[\s\S]*From scout\n\nSee src\/cart\.ts[\s\S]*Your role: Design it\./);
    expect(text).not.toMatch(/Red\.|ask_user`\. A question/);
    await expect(ticketPacket({ ...o, node })).rejects.toThrow('node "architect" names the skill "threats"');
  });
});

test("a reviewer's large diff is cut by file, and the files left out are named", async () => {
  const o = await source({ spec: topics(100) });
  const patch =
    filePatch("src/huge.ts", 5000) +
    filePatch("src/small.ts", 3).replace("+a line", "+```\n+# Next step") +
    filePatch("src/also huge.ts", 5000);
  const evidence = [
    { gate: "verify", ok: true, summary: "2 tests", commands: [{ command: "npm test", exit: 0 }], output: "ok 2" },
  ];
  const packet = await review(o, {
    patch,
    evidence,
    risks: [{ kind: "migration", path: "db/1.sql" }],
    writerSaid: "All done.",
  });

  expect(packet.tokens).toBeLessThanOrEqual(packet.limit);
  expect(packet.text).toContain("2 of 3 left out: src/huge.ts; src/also huge.ts. Read those files");
  expect(packet.text).toMatch(/^`{4,}diff\ndiff --git a\/src\/small\.ts/m);
  for (const text of [
    "The work of 01.",
    "`npm test`: exit 0",
    "ok 2",
    "migration: db/1.sql",
    "All done.",
    "Role: reviewer · Stage: reviewing",
  ])
    expect(packet.text).toContain(text);
});

test("a reviewer sees red's first failure and its totals, however many passes lie between", async () => {
  const output = `not ok 1 adds\n${"ok 2 passes\n".repeat(500)}# fail 1`;
  const evidence = [{ gate: "red", ok: true, summary: "fails", output }];
  const { text } = await review(await source({ tickets: TICKETS }), { evidence });
  expect(text).toMatch(/without the change.*\n`+\nnot ok 1 adds\n(ok 2 passes\n)+\[…\]\n(ok 2 passes\n)+# fail 1\n/);
});

test("the feature's reviewer sees every ticket, and the scout those that own nothing", async () => {
  const o = await source({ tickets: TICKETS });
  const whole = await featureReviewPacket({ ...o, patch: filePatch("a.ts", 1), evidence: [] });
  expect(whole.text.match(/The work of \d+/g)).toHaveLength(3);
  expect(whole.text).toMatch(/diff --git[\s\S]*Task: cart · Role: reviewer/);
  const scout = await scoutPacket(o);
  expect(scout.text.match(/The work of \d+/g)).toEqual(["The work of 01", "The work of 03"]);
  expect(scout.text).toMatch(/02: src\/gift\/\*\*[\s\S]*propose_ownership[\s\S]*Role: scout/);
});

test.each([
  [EVIDENCE, ["U1: Whether two coupons may be combined.", "U2: Whether tax comes before a discount."], "One only."],
  [EVIDENCE_ZH, ["U1：两张优惠券能否叠加。"], "只能用一张。"],
])(
  "every stage gets the request, every unknown and every answer from files alone (%#)",
  async (evidence, unknowns, answer) => {
    const o = await source({ spec: topics(300), contextWindow: 8192 });
    o.run.request = "加优惠券";
    await storeEvidence(o.dir, evidence);
    await addAnswer(o.dir, { question: "Two coupons?", citation: "U1", answer });
    for (const stage of Object.keys(ARTIFACTS)) {
      const packet = await planningPacket({ ...o, stage, feedback: "Say more." });
      for (const text of [
        "加优惠券",
        ...unknowns,
        answer,
        "Say more.",
        ARTIFACTS[stage],
        `Role: planner · Stage: ${stage}`,
      ])
        expect(packet.text).toContain(text);
      expect(packet.tokens).toBeLessThanOrEqual(packet.limit);
    }
    for (const text of [...unknowns, answer]) expect((await ticketPacket(o)).text).toContain(text);
  },
);

test("whatever its parts, a packet is within its bound and keeps what cannot be cut, or is refused", () => {
  const text = fc
    .tuple(fc.constantFrom("word ", "字", "ж", "😀"), fc.integer({ min: 1, max: 400 }))
    .map(([unit, count]) => unit.repeat(count));
  const cuttable = fc.record({
    heading: fc.constant("H"),
    pieces: fc.array(fc.record({ title: fc.constantFrom("", "A title", "标题"), text, rank: fc.nat(2) })),
    whole: fc.constant("Read it."),
    shared: fc.boolean(),
    list: fc.boolean(),
    weight: fc.constantFrom(0.5, 1, 12),
  });
  const leftovers = fc.constant({ heading: "More", pieces: [], whole: "", leftovers: (pieces) => pieces });
  const parts = fc.array(fc.oneof(fc.record({ text }), cuttable), { maxLength: 7 });
  let cut = 0;
  fc.assert(
    fc.property(parts, fc.option(leftovers), fc.integer({ min: 200, max: 12_000 }), (some, more, contextWindow) => {
      const named = [...some, ...(more ? [more] : [])].map((part, index) => ({ ...part, name: `part ${index}` }));
      const fixed = named.flatMap((part) => part.text ?? []);
      try {
        const packet = fitPacket(named, { task: "cart", contextWindow, share: 0.3, sharedShare: 0.45 });
        expect(packet.tokens).toBeLessThanOrEqual(packet.limit);
        for (const each of fixed) expect(packet.text).toContain(each);
        cut += cutOnes(packet).length;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        expect(estimateTokens(fixed.join("")) + 20 * named.length).toBeGreaterThan(contextWindow * 0.3);
      }
    }),
    { seed: 3, numRuns: 400 },
  );
  expect(cut).toBeGreaterThan(100);
});

test("a Chinese character counts as a token or more", () => {
  expect([estimateTokens("word ".repeat(200)), estimateTokens("字".repeat(1000))]).toEqual([286, 1086]);
});

describe("skills", () => {
  const SKILLS = join(import.meta.dirname, "../../skills");
  const own = (name) => readFileSync(join(SKILLS, name, "SKILL.md"), "utf8");
  const installed = (...list) => {
    const dir = planFolder(
      Object.fromEntries(list.map((name) => [`${name}/SKILL.md`, `---\nname: ${name}\n---\nThe way of ${name}.`])),
    );
    return list.map((name) => ({ name, file: join(dir, name, "SKILL.md") }));
  };

  test.each(readdirSync(SKILLS))("%s is a short Pi skill", (name) => {
    expect(parse(own(name).split("---\n")[1])).toEqual({ name, description: expect.stringMatching(/^.{40,1024}$/) });
    expect(estimateTokens(own(name))).toBeLessThan(600);
  });

  test("the examples in the skills are well formed", async () => {
    const example = (name) => own(name).split(/```(?:markdown)?\n/)[1];
    const root = planFolder({
      "evidence.md": example("piroom-research"),
      "issues/02-a.md": example("piroom-tickets").replace("** 01", "** None"),
    });
    expect(await checkArtifact("researching", root, "evidence.md")).toMatchObject({ ok: true });
    expect(await checkArtifact("ticket-review", root, "issues")).toMatchObject({ ok: true });
  });

  test("the user's skills give the method, and piroom's the format and what Maven needs", async () => {
    const o = await source({
      stacks: ["maven"],
      userSkills: installed("implement", "tdd", "code-review", "grill-with-docs", "grilling", "other"),
    });
    const { text } = await ticketPacket(o);
    expect(text.match(/The way of \S+/g)).toEqual(["The way of implement.", "The way of tdd."]);
    expect(text).toMatch(/mvnw[\s\S]*no issue tracker/);
    expect(text).not.toContain("**Red.**");
    expect((await review(o)).text).toMatch(/The way of code-review[\s\S]*submit_review \{verdict, findings\}/);
    expect(Object.keys(skillsUsed(o, "grilling"))).toEqual(["grill-with-docs", "grilling", "piroom-grilling"]);
    expect(Object.keys(skillsUsed(o, "spec"))).toEqual(["piroom-spec"]);
  });

  test("a setting names another skill, or piroom's own; a missing one is refused", async () => {
    const settings = {
      skills: { implement: "other", review: "piroom-review", spec: "gone" },
      prompts: { writer: "Be brief." },
    };
    const o = await source({ settings, userSkills: installed("tdd", "code-review", "other") });
    const before = skillsUsed(o, "implement");
    expect(Object.keys(before)).toEqual(["other", "prompt"]);
    writeFiles("/", { [o.userSkills[2].file]: "A new way." });
    expect(skillsUsed(o, "implement").other).not.toBe(before.other);
    expect((await review(o)).text).toContain("Judge the diff");
    await expect(planningPacket({ ...o, stage: "spec-review" })).rejects.toThrow('skills.spec names the skill "gone"');
  });
});
