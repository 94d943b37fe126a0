import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { askerOf } from "../../demo/model/asker.ts";
import { openRoom } from "../support/room.ts";
import { after, calls, gate, has, says, ticket, ticketFiles, work, writes } from "../support/stories.ts";

const EVIDENCE = `# 调研

## 事实
- 购物车以分计价（来源：README.md）

## 失败的查找
无

## 未知
- U1：优惠券能否叠加。
- U2：价格是否含税。

## 问题
- 优惠券能否叠加？（U1）
`;
const SPEC = "# 优惠券\n\n顾客可以使用优惠券。\n\n## Test seams\n- check.sh\n";
const drafted = Object.entries(ticketFiles([ticket("01", has({ Owns: "src/**, test/**" }))]));

const planner = {
  researching: [writes({ "piroom-plan/evidence.md": EVIDENCE })],
  grilling: [
    calls("ask_user", { question: "你喜欢什么颜色？", evidence: "好奇" }),
    calls("ask_user", { question: "优惠券能否叠加？", evidence: "U1", options: ["不能", "能"] }),
    writes({ "CONTEXT.md": "# 术语\n\n- **优惠券**：按百分比减价。\n", "src/early.txt": "code" }),
  ],
  "spec-review": [
    writes({ "piroom-plan/spec.md": SPEC }),
    says("好了。"),
    writes({ "piroom-plan/spec.md": `${SPEC}- 不得为负\n` }),
  ],
  "ticket-review": [writes(Object.fromEntries(drafted.map(([path, text]) => [`piroom-plan/${path}`, text])))],
};

async function planning(options = {}) {
  const room = await openRoom({ tickets: [ticket("01")], start: false, planner, ...options });
  await room.send({ type: "new", feature: "cart", request: "让顾客使用优惠券" });
  await room.idle();
  return room;
}

test("a request in Chinese goes through a question, a spec sent back once, and both approvals", async () => {
  const room = await planning();
  expect(room.inbox()).toMatchObject([{ kind: "question", title: "优惠券能否叠加？", recommended: "不能" }]);
  expect(room.server.requests.at(-1).last).toContain("must cite the unknown");
  await room.decide("cart", "answer", "最多两张");
  expect(readFileSync(join(room.runDir, "evidence.md"), "utf8")).toContain("最多两张");

  await room.decide("cart", "reject", "金额不得为负");
  expect(room.server.requests.at(-2).last).toContain("金额不得为负");
  expect((await room.ask({ type: "dossier", decision: room.inbox()[0].id })).sinceLastLook).toContain("+- 不得为负");
  await room.decide("cart");
  expect((await room.ask({ type: "dossier", decision: room.inbox()[0].id })).schedule).toMatchObject({
    waves: [["01"]],
    verify: ["sh check.sh"],
  });
  await room.decide("cart");

  expect(room.repo.git("ls-tree", "-r", "--name-only", room.run().branch)).not.toMatch(/piroom-plan|early/);
  expect(room.repo.git("show", `${room.run().branch}:CONTEXT.md`)).toContain("按百分比减价");
  expect(room.requests("cart/01")[0].first).toContain("最多两张");
  expect(room.ticket("01").stage).toBe("proposed");
  expect(
    new Set(
      room.events
        .filter(({ type, task_id }) => type === "session.start" && task_id === "cart")
        .map(({ payload }) => payload.session),
    ).size,
  ).toBe(1);
});

test("with the session deleted after each stage, the next still gets every unknown and every answer", async () => {
  const room = await planning({
    planner: {
      ...planner,
      grilling: [(request) => (request.first.includes("最多两张") ? says("好。") : planner.grilling[1])],
    },
  });
  for (const [verb, text, stage] of [
    ["answer", "最多两张", "spec-review"],
    ["approve", undefined, "ticket-review"],
  ]) {
    await room.stop();
    rmSync(join(room.runDir, "sessions"), { recursive: true });
    await room.restart();
    await room.decide("cart", verb, text);
    const { messages } = room.server.requests.find((request) => askerOf(request).stage === stage);
    expect(messages.map((message) => message.text).join("\n")).not.toContain("ask_user(");
    for (const kept of ["优惠券能否叠加。", "价格是否含税", "最多两张"]) expect(messages.at(-1).text).toContain(kept);
  }
});

test("an artifact that stays missing goes back to the model three times, and then blocks at its stage", async () => {
  const room = await planning({
    planner: { ...planner, researching: [says("a"), says("b"), says("c"), ...planner.researching] },
  });
  expect(room.server.requests.map(({ last }) => last.includes("evidence.md does not exist"))).toEqual([
    false,
    true,
    true,
  ]);
  expect(room.run()).toMatchObject({ stage: "blocked", blockedFrom: "researching" });
  await room.decide("cart");
  await room.send({ type: "enough", feature: "cart" });
  await room.idle();
  expect(room.inbox()).toMatchObject([{ kind: "spec" }]);
});

test("artifacts handed in from outside pass no approval, and must be whole and inside the repository", async () => {
  const room = await openRoom({ files: { "evidence.md": EVIDENCE, "spec.md": SPEC, "empty.md": "" } });
  writeFileSync(join(room.repo.dir, "outside.md"), EVIDENCE);
  await room.send({ type: "new", feature: "cart", request: "Coupons", outside: true });
  const record = (stage, artifact) => room.send({ type: "record", feature: "cart", stage, artifact });
  await expect(record("grilling", "gone.md")).rejects.toThrow("does not exist");
  await expect(record("grilling", "empty.md")).rejects.toThrow("is empty");
  await expect(record("grilling", "../outside.md")).rejects.toThrow("outside the repository");
  await expect(record("spec-review", "spec.md")).rejects.toThrow("cannot be recorded");
  await record("grilling", "evidence.md");
  await record("spec-review", "spec.md");
  for (const stage of ["ticket-review", "ready", "implementing", "accepted"])
    await expect(record(stage, "spec.md")).rejects.toThrow("cannot be recorded");
  expect(room.inbox()).toMatchObject([{ kind: "spec" }]);
  expect(room.server.requests).toEqual([]);
});

test("an edit in mid-run voids the approval and stops new starts; an added ticket runs once approved", async () => {
  const writing = gate(writes(work("01")));
  const room = await openRoom({
    tickets: [ticket("01", writing), ticket("02", after("01"))],
    nodes: {},
    autoAccept: true,
  });
  await writing.reached;
  appendFileSync(join(room.runDir, room.ticket("02").file), "\nMake it blue.\n");
  writeFileSync(
    join(room.runDir, "issues/03-note.md"),
    "# 03 — Note\n\n**Blocked by:** 02\n**Status:** ready-for-human\n",
  );
  writing.release();
  await room.idle();
  expect(room.run().tickets.map(({ stage }) => stage)).toEqual(["proposed", "waiting", "waiting"]);
  const [{ id }] = room.inbox().filter(({ kind }) => kind === "tickets");
  expect((await room.ask({ type: "dossier", decision: id })).sinceLastLook).toContain("+Make it blue.");

  appendFileSync(join(room.runDir, room.ticket("02").file), "No, green.\n");
  await expect(room.send({ type: "decide", decision: id, verb: "approve" })).rejects.toThrow("has changed since");
  await room.decide("cart");
  expect(room.requests("cart/02")[0].first).toContain("No, green.");
  expect(room.integrationLog()).toEqual(["Part 01", "Part 02"]);
});

test("a scout proposes ownership for imported tickets, which a person then approves", async () => {
  const proposes = calls("propose_ownership", { tickets: [{ id: "01", owns: ["src/01.txt", "test/01.sh"] }] });
  const room = await openRoom({ tickets: [ticket("01")], start: false, nodes: { scout: [proposes] } });
  await room.send({ type: "import", path: room.ticketsDir });
  await room.send({ type: "scout", feature: "cart" });
  await room.idle();
  expect(room.server.requests[0].tools.filter((tool) => /write|edit|bash/.test(tool))).toEqual([]);
  expect(room.ticket("01")).toMatchObject({ stage: "waiting", ownership: ["src/01.txt", "test/01.sh"] });
  expect(room.inbox()).toMatchObject([{ kind: "tickets" }]);
});
