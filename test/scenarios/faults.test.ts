import { expect, test } from "vitest";
import { openRoom } from "../support/room.ts";
import { approves, heldOnce, runs, says, ticket, work, writes } from "../support/stories.ts";

const reworks = (room) => room.events.filter(({ type }) => type === "rework").map(({ payload }) => payload.round);

test("a ticket that always fails uses as many rounds with a restart after each as with none", async () => {
  const wrong = writes({ ...work("01"), "src/01.txt": "wrong\n" });
  const calm = await openRoom({ tickets: [ticket("01", wrong)] });
  await calm.idle();

  const laterRounds = [heldOnce(says("Mended.")), heldOnce(says("Mended now."))];
  const restarted = await openRoom({ tickets: [ticket("01", wrong, says("Done."), ...laterRounds)] });
  for (const round of laterRounds) {
    await round.reached;
    await restarted.restart();
    await restarted.send({ type: "resume" });
  }
  await restarted.idle();
  for (const room of [calm, restarted]) {
    expect(room.ticket("01")).toMatchObject({ stage: "blocked", rounds: 3 });
    expect(reworks(room)).toEqual([1, 2, 3]);
  }
  await restarted.restart();
  await restarted.send({ type: "run", feature: "cart" });
  await restarted.idle();
  expect(restarted.ticket("01")).toMatchObject({ stage: "blocked", rounds: 3 });
});

test("an outage holds every ticket for as long as Retry-After says, and uses neither a round nor its time budget", async () => {
  let downUntil: number | undefined;
  const refused = [];
  const once = (reply) => (request) => {
    downUntil ??= Date.now() + 1000;
    if (Date.now() >= downUntil) return reply;
    refused.push(request.first);
    return { status: 503, text: "Down for a moment", headers: { "retry-after": "1" } };
  };
  const room = await openRoom({ tickets: ["01", "02"].map((id) => ticket(id, once(writes(work(id))))) });
  await room.idle();
  for (const { id, usage } of room.run().tickets) {
    const own = (type) => room.events.filter((event) => event.type === type && event.task_id === `cart/${id}`);
    const sum = (type, field) => own(type).reduce((total, { payload }) => total + payload[field], 0);
    expect(usage.ms).toBeLessThanOrEqual(sum("step.end", "ms") - sum("retry", "delayMs"));
  }
  expect(refused.length).toBeGreaterThan(0);
  expect(refused).toEqual([...new Set(refused)]);
  expect(room.run().tickets).toMatchObject(Array(2).fill({ stage: "proposed", rounds: 0 }));
});

test("a bad key blocks at once, with the mend, and the ticket goes on once it is mended", async () => {
  let mended = false;
  const reply = () => (mended ? writes(work("01")) : { status: 401, text: "Incorrect API key" });
  const room = await openRoom({ tickets: [ticket("01", reply)] });
  await room.idle();
  expect(room.requests("cart/01")).toHaveLength(1);
  expect(room.ticket("01")).toMatchObject({ stage: "blocked", rounds: 0 });
  expect(room.inbox()[0].body).toMatch(/refused the key.*models\.json.*retry/s);
  expect(room.events.find(({ type }) => type === "error").payload.class).toBe("model");
  mended = true;
  await room.decide("cart/01");
  expect(room.ticket("01").stage).toBe("proposed");
});

test("a context that compaction cannot save rolls over to a fresh session, with the ticket and the checkpoint", async () => {
  const tooLong = { status: 400, text: "This model's maximum context length is 128000 tokens" };
  const script = (request) => {
    if (request.tools.includes("submit_review")) return approves();
    if (request.tools.length === 0) return tooLong;
    if (request.first.includes("[write src/01.txt]")) return says("Done.");
    return [writes(work("01")), runs("sh check.sh"), tooLong][request.turn];
  };
  const room = await openRoom({ tickets: [ticket("01")], script });
  await room.idle();
  const fresh = room.requests("cart/01").at(-1);
  expect(fresh.messages).toHaveLength(1);
  for (const text of ["Build part 01.", "- [ ] It works", "[bash sh check.sh]"]) expect(fresh.first).toContain(text);
  expect(room.ticket("01")).toMatchObject({ stage: "proposed", rounds: 0 });
});

test("a local model that fails its probe is logged as the model's error", async () => {
  const settings = { servers: { scripted: { slots: 1 } } };
  const room = await openRoom({ tickets: [ticket("01")], settings, script: () => says("I have no tools.") });
  await room.idle();
  expect(room.events.filter(({ type }) => type === "error").map(({ payload }) => payload)).toEqual([
    { class: "model", message: expect.stringContaining("did not call pi_local_probe") },
  ]);
});
