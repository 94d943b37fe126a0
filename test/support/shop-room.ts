// A believable moment in a feature's life, with an answer to every query.
import { Metrics } from "../../src/insight/metrics.ts";
import { type RoomSetup, shownDecision, shownRun, shownTicket, shownView } from "./memory-room.ts";

export const NOON = new Date(2026, 0, 15, 12, 0).getTime();

const PATCH = `diff --git a/src/tax.ts b/src/tax.ts
index 1111111..2222222 100644
--- a/src/tax.ts
+++ b/src/tax.ts
@@ -10,4 +10,6 @@ export interface Rule {
 export function taxOn(cents: number, region: string) {
-  return cents * 0.2;
+  const rule = RULES[region];
+  if (!rule) throw new Error("no tax rule for " + region);
+  return Math.round(cents * rule.rate);
 }
 // Rates are by region.
diff --git a/test/tax.test.ts b/test/tax.test.ts
new file mode 100644
index 0000000..3333333
--- /dev/null
+++ b/test/tax.test.ts
@@ -0,0 +1,3 @@
+test("rounds to a cent", () => {
+\texpect(taxOn(1999, "de")).toBe(380);
+});
`;
const files = [
  { path: "src/tax.ts", status: "modified", added: 3, removed: 1 },
  { path: "test/tax.test.ts", status: "added", added: 3, removed: 0 },
];
const passed = (gate, summary, more = {}) => ({ gate, ok: true, tree: "t1", at: NOON, summary, ...more });
const evidence = [
  passed("scope", "2 files, all owned"),
  passed("red", "the tests fail without the change"),
  passed("verify", "npm test passed", { commands: [{ command: "npm test", exit: 0, ms: 2100 }] }),
  passed("review", "approved, 1 note", {
    findings: [{ severity: "advisory", text: "Name the regions that exist.", file: "src/tax.ts", line: 12 }],
  }),
];
const started = (id, steps) => ({
  branch: `piroom/discounts/${id}`,
  worktree: `/home/dev/.local/share/piroom/shop/discounts/${id}`,
  sessionId: `019a7c${id}-5e1f`,
  usage: { steps, tokens: steps * 5200, usd: steps * 0.011, ms: steps * 6000 },
  proposal: { commit: "c1", tree: "t1" },
});
const tool = (id, name, summary, status, more = {}) => ({
  id,
  kind: "tool",
  tool: name,
  summary,
  status,
  text: "",
  ...more,
});

function telemetry() {
  const metrics = new Metrics();
  for (let step = 1; step <= 36; step++) {
    const task_id = `discounts/0${step <= 9 ? 1 : 2 + (step % 3)}`;
    const [ts, ms, node] = [NOON + step * 4000, 2500 + ((step * 1637) % 6000), "writer"];
    const tokens = { input: 600 + ((step * 977) % 2500), output: 300, cacheRead: step * 400, cacheWrite: 0 };
    const context = { tokens: 3000 + step * 500, window: 32768 };
    const call = { node, id: `c${step}`, tool: ["bash", "read", "edit", "read"][step % 4] };
    const add = (at, type, payload) => metrics.add({ ts: at, task_id, step, type, payload });
    add(ts, "step.begin", { node, model: "lmstudio/qwen3-32b" });
    add(ts + ms - 900, "tool.call", { ...call, input: {} });
    add(ts + ms, "tool.result", { ...call, ok: step % 12 !== 0, ms: 900, output: "" });
    const times = { ms, modelMs: ms - 1500, queueMs: 600 };
    add(ts + ms, "step.end", {
      node,
      model: "lmstudio/qwen3-32b",
      ...times,
      stop: "toolUse",
      tokens,
      usd: 0.01,
      context,
    });
  }
  return metrics.telemetry("discounts");
}

export function shopRoom(): RoomSetup {
  const tickets = [
    shownTicket("01", "Money type", { ...started("01", 9), stage: "accepted", commit: "c0" }),
    shownTicket("02", "Percent coupons", { ...started("02", 14), blockers: ["01"], ownership: ["src/coupon/**"] }),
    shownTicket("03", "Tax rules", { ...started("03", 11), blockers: ["01"], stage: "proposed", evidence, files }),
    shownTicket("04", "Gift cards", {
      ...started("04", 7),
      blockers: ["01"],
      stage: "verifying",
    }),
    shownTicket("05", "Stacking", { blockers: ["02", "04"], stage: "waiting" }),
    shownTicket("06", "Receipt", { blockers: ["05"], stage: "waiting" }),
  ];
  const decisions = [shownDecision("d4", "discounts/03", { title: "Accept Tax rules?", at: NOON })];
  const live = (activity, tokens) => ({ activity, model: "lmstudio/qwen3-32b", context: { tokens, window: 32768 } });
  const view = shownView([shownRun("discounts", tickets, { request: "Add discounts", decisions })], {
    live: {
      "discounts/02": live({ kind: "model", since: NOON - 3000 }, 13400),
      "discounts/04": {
        ...live({ kind: "command", label: "npm test", since: NOON - 4000 }, 7500),
        gates: { scope: true, red: true },
      },
    },
    servers: [
      {
        provider: "lmstudio",
        slots: 1,
        holders: [{ task: "discounts/02", since: NOON, state: "streaming" }],
        waiting: [{ task: "discounts/04", since: NOON - 2000 }],
        tokensPerSecond: 38,
        cacheHit: 0.91,
      },
    ],
  });
  const tails = {
    "discounts/02": [
      { id: "1", kind: "told", by: "packet", text: "# Ticket 02\nA shopper can enter a code." },
      { id: "2", kind: "thinking", text: "The money type rounds half up, so a coupon should reuse it." },
      tool("3", "read", "src/money.ts", "ok", { text: "export function round(cents) {}" }),
      tool("4", "write", "test/coupon.test.ts", "ok", {
        diff: "+test('10% off', () => {\n+  expect(total).toBe(1799);\n+});",
      }),
      tool("5", "bash", "npm test -- coupon", "failed", { text: "AssertionError: expected 1999 to be 1799", ms: 1800 }),
      { id: "6", kind: "told", by: "person", text: "Keep the codes case-insensitive." },
      {
        id: "7",
        kind: "text",
        text: "Red, as expected. **Rounding** belongs in `money.ts`, so I will:\n\n- take the percentage in whole cents, and round once at the very end\n- [ ] look codes up in lower case\n\n```ts\nconst off = round(total * percent / 100);\n```",
      },
    ],
    "discounts/03": [
      { id: "1", node: "writer", kind: "text", text: "Tax now follows the region's rule." },
      tool("2", "submit_review", "approve", "ok", { node: "reviewer" }),
    ],
    "discounts/04": [
      { id: "1", kind: "notice", tone: "good", text: "red: the tests fail without the change" },
      tool("2", "bash", "npm test", "running", { text: "✓ redeems part of a balance\n✓ 礼品卡 keeps the rest\n" }),
    ],
  };
  const checkpoint = (number, why) => ({
    number,
    at: NOON,
    step: number * 4,
    why,
    node: "writer",
    summary: "Wrote the test.",
  });
  const answers = {
    dossier: {
      documents: [{ title: "Ticket", text: "Tax follows the region.\n\n- [ ] 19% in Germany" }],
      evidence,
      diff: { files, patch: PATCH },
    },
    diff: { files, patch: PATCH },
    telemetry: telemetry(),
    ticket: { text: "# 03 — Tax rules\n\nTax follows the region.", file: "/runs/discounts/issues/03-tax.md" },
    checkpoints: [checkpoint(1, "edits, then a check"), checkpoint(2, "5 steps"), checkpoint(3, "edits, then a check")],
    packet: {
      text: "# Ticket\n\nTax follows the region.",
      tokens: 2400,
      limit: 8000,
      sections: [
        { name: "Skill", tokens: 500, cut: false },
        { name: "Spec", tokens: 1600, cut: true },
        { name: "Ticket", tokens: 300, cut: false },
      ],
    },
  };
  return { view, tails, answers } as RoomSetup;
}
