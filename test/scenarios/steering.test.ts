import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRoom } from "../support/room.ts";
import { after, calls, gate, runs, says, ticket, work, writes } from "../support/stories.ts";

test("a message is heard after the present step, or at once, and is shown as delivered", async () => {
  const first = gate(writes(work("01")));
  const endless = gate(says("Never sent."));
  const room = await openRoom({
    tickets: [ticket("01", first, (request) => (request.last.includes("Stop") ? says("Stopped.") : endless(request)))],
  });
  await first.reached;
  await room.send({ type: "say", task: "cart/01", text: "Use cents." });
  first.release();
  await endless.reached;
  expect(endless.request.last).toContain("Use cents.");
  await room.send({ type: "say", task: "cart/01", text: "Stop there.", now: true });
  await room.idle();
  const told = (await room.ask({ type: "transcript", task: "cart/01" })).filter(({ by }) => by === "person");
  expect(told.map(({ text, pending }) => [text, pending])).toEqual([
    ["Use cents.", undefined],
    ["Stop there.", undefined],
  ]);
  expect(room.ticket("01")).toMatchObject({ stage: "proposed", replies: [] });
});

test("a paused ticket goes on in the same conversation, on another model", async () => {
  const slow = gate(says("Done."));
  const second = (request) => (request.model === "other" ? says("Done.") : slow(request));
  const room = await openRoom({
    tickets: [ticket("01", writes(work("01")), second)],
    model: { models: ["demo", "other"] },
  });
  await slow.reached;
  await room.send({ type: "pause" });
  await room.idle();
  await expect(room.send({ type: "resume", task: "cart/01", model: "scripted/none" })).rejects.toThrow("scripted/none");
  await room.send({ type: "resume", task: "cart/01", model: "scripted/other" });
  await room.idle();
  expect(room.requests("cart/01").at(-1)).toMatchObject({ model: "other", turn: 1 });
  expect(room.ticket("01").stage).toBe("proposed");
});

test("a question survives the room, and its answer reaches the writer and the reviewer", async () => {
  const asks = calls("ask_user", { question: "Round up?", evidence: "The spec is silent." });
  const room = await openRoom({ tickets: [ticket("01", asks, writes(work("01")))] });
  await room.idle();
  await room.restart();
  expect(room.inbox()).toMatchObject([{ kind: "question", title: "Round up?" }]);
  const { tools } = (await room.ask({ type: "telemetry", feature: "cart" })).total;
  expect(tools).toMatchObject([{ tool: "ask_user", calls: 1, failures: 0 }]);
  await room.decide("cart/01", "answer", "To the nearest cent");
  expect(room.requests("cart/01")[1].last).toContain("To the nearest cent");
  expect(room.requests("cart/01", "reviewer")[0].first).toContain("To the nearest cent");
});

test("a dropped ticket keeps its work, and can be taken up again", async () => {
  const room = await openRoom({ tickets: [ticket("01"), ticket("02", after("01"))] });
  await room.idle();
  await room.send({ type: "drop", task: "cart/01" });
  expect(room.inbox()).toMatchObject([{ task: "cart/02", cause: "dropped-blocker" }]);
  await room.send({ type: "retry", task: "cart/01" });
  await room.idle();
  expect(room.inbox()).toMatchObject([{ task: "cart/01", kind: "acceptance" }]);
  expect(room.requests("cart/01")).toHaveLength(2);
});

test("a budget pauses the ticket at a checkpoint, and approving gives as much again", async () => {
  const steps = [writes({ "src/01.txt": "part 01\n" }), runs("ls"), runs("pwd"), writes(work("01"))];
  const room = await openRoom({ tickets: [ticket("01", ...steps)], settings: { budget: { ticket: { steps: 3 } } } });
  await room.idle();
  expect([room.inbox()[0].kind, room.server.requests.length]).toEqual(["budget", 3]);
  const [{ commit }] = await room.ask({ type: "checkpoints", task: "cart/01" });
  expect(room.repo.git("show", `${commit}:src/01.txt`)).toBe("part 01");
  await room.decide("cart/01");
  expect(room.ticket("01")).toMatchObject({ stage: "proposed", usage: { steps: 6 } });
});

test("a feature's budget is one decision for all its tickets", async () => {
  const room = await openRoom({
    tickets: [ticket("01"), ticket("02")],
    settings: { budget: { feature: { tokens: 10 } } },
  });
  await room.idle();
  expect(room.inbox()).toMatchObject([{ kind: "budget", task: "cart" }]);
  expect(room.server.requests.length).toBeLessThanOrEqual(2);
});

test("a feature's budget cuts no other ticket's step short, and lets no further one begin", async () => {
  const late = gate(runs("sleep 0.1; echo whole > out.txt"));
  const room = await openRoom({
    tickets: [ticket("01", () => late.reached.then(() => runs("ls"))), ticket("02", late), ticket("03")],
    settings: { jobs: 2, budget: { feature: { steps: 1 } } },
  });
  await room.until(() => room.inbox().length > 0);
  late.release();
  await room.idle();
  expect(room.inbox()).toMatchObject([{ title: "cart has used its budget of 1 step" }]);
  expect(room.server.requests).toHaveLength(2);
  const [{ commit }] = await room.ask({ type: "checkpoints", task: "cart/02" });
  expect(room.repo.git("show", `${commit}:out.txt`)).toBe("whole");
});

test("a writer that repeats a failing call is nudged once, and then a person is asked", async () => {
  const room = await openRoom({ tickets: [ticket("01", ...Array(20).fill(runs("cat missing.txt")))] });
  await room.idle();
  const told = room
    .requests("cart/01")
    .at(-1)
    .messages.filter(({ text }) => text.includes("not getting anywhere"));
  expect(told).toHaveLength(1);
  expect(room.inbox()).toMatchObject([{ cause: "drift" }]);
});

test("the notify command gets each decision on its stdin", async () => {
  const room = await openRoom({ tickets: [ticket("01")], settings: { notify: "cat >> ../notified" } });
  await room.idle();
  await room.stop();
  expect(JSON.parse(readFileSync(join(room.repo.dir, "notified"), "utf8"))).toMatchObject({
    task_id: "cart/01",
    payload: { kind: "acceptance" },
  });
});
