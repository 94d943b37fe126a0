import { expect, test } from "vitest";
import { openRoom } from "../support/room.ts";
import { gate, has, says, ticket, work, writes } from "../support/stories.ts";

const pipeline = {
  nodes: [
    { id: "planner", role: "Plan it." },
    { id: "coder", role: "Code it.", depends_on: ["planner"] },
    { id: "reviewer", role: "Review it.", depends_on: ["coder"] },
    { id: "tester", role: "Test it.", depends_on: ["reviewer"], loop: { max_iterations: 3, until: "tests_pass" } },
  ],
};
const roles = { planner: [says("Put it in src/01.txt.")], coder: [writes({ ...work("01"), "src/01.txt": "wrong\n" })] };
const order = (room) =>
  room.server.requests
    .map(({ first }) => /Role: (\S+)/.exec(first.split("\n").at(-1))[1])
    .filter((role, at, all) => role !== all[at - 1]);

test("four roles run in order, loop until the tests pass, resume in mid-node, and are reviewed on the final tree", async () => {
  const mending = gate(writes(work("01")));
  const room = await openRoom({
    tickets: [ticket("01")],
    settings: { pipeline },
    nodes: { ...roles, tester: [says("All fine."), mending] },
  });
  await mending.reached;
  expect(mending.request.last).toContain("FAIL: test/01.sh");
  await room.restart();
  mending.release();
  await room.send({ type: "resume" });
  await room.idle();
  expect(order(room)).toEqual(["planner", "coder", "reviewer", "tester", "reviewer"]);
  expect(room.requests("cart/01", "tester")[0].first).toContain("Put it in src/01.txt.");
  expect(room.requests("cart/01", "planner")[0].first).toContain('after you: coder ("Code it."), tester');
  expect(room.ticket("01")).toMatchObject({ stage: "proposed", rounds: 0, nodes: { tester: { iterations: 1 } } });
});

test("a loop stops at its limit", async () => {
  const room = await openRoom({ tickets: [ticket("01")], settings: { pipeline }, nodes: { ...roles, tester: [] } });
  await room.idle();
  expect(room.requests("cart/01", "tester")).toHaveLength(3);
  expect(room.ticket("01").reason).toContain("tester used its 3 iterations");
});

test("a read-only role's loop goes back through the writer, whose new note it then gets", async () => {
  const nodes = pipeline.nodes.slice(1).map((node) => ({ ...node, read_only: node.id === "tester" }));
  nodes[0].depends_on = [];
  const coder = [...roles.coder, says("Done."), writes(work("01")), says("Mended the part.")];
  const room = await openRoom({
    tickets: [ticket("01")],
    settings: { pipeline: { nodes } },
    nodes: { coder, tester: [] },
  });
  await room.idle();
  expect(order(room)).toEqual(["coder", "reviewer", "tester", "coder", "reviewer", "tester"]);
  expect(room.requests("cart/01", "tester").at(-1).last).toContain("Mended the part.");
  expect(room.ticket("01").stage).toBe("proposed");
});

test("read-only roles run together, a ticket names its pipeline and model, and no pipeline removes the review", async () => {
  const [one, other] = [gate(says("One.")), gate(says("Other."))];
  const nodes = [
    { id: "one", role: "Look.", read_only: true },
    { id: "other", role: "Look.", read_only: true },
    { id: "writer", role: "Write.", depends_on: ["one", "other"] },
  ];
  const room = await openRoom({
    tickets: [ticket("01", has({ Pipeline: "wide", Model: "scripted/big" }))],
    settings: { pipelines: { wide: { nodes } } },
    model: { models: ["demo", "big"] },
    nodes: { one: [one], other: [other] },
  });
  await Promise.all([one.reached, other.reached]);
  expect(one.request.tools).not.toContain("write");
  one.release();
  other.release();
  await room.idle();
  expect(room.requests("cart/01")[0].model).toBe("big");
  expect(room.requests("cart/01", "reviewer")).toHaveLength(1);
});
