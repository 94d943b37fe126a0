import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRoom } from "../support/room.ts";
import { approves, gate, ticket, work, writes } from "../support/stories.ts";

test("a ticket added during the last review keeps the feature from being auto-accepted", async () => {
  const reviewing = gate(approves());
  const reviewer = (task, request) => (task === "cart" ? reviewing(request) : approves());
  const room = await openRoom({ tickets: [ticket("01")], reviewer, autoAccept: true });
  await reviewing.reached;
  writeFileSync(join(room.runDir, "issues/02-more.md"), "# 02 — More\n");
  reviewing.release();
  await room.idle();
  expect(room.run().stage).toBe("implementing");
  expect(room.inbox().map(({ kind }) => kind)).toEqual(["tickets"]);
});

test("work on a ticket's old text is accepted neither automatically nor by a person", async () => {
  const writing = gate(writes(work("01")));
  const room = await openRoom({ tickets: [ticket("01", writing)], autoAccept: true });
  await writing.reached;
  appendFileSync(join(room.runDir, room.ticket("01").file), "\nMake it blue.\n");
  writing.release();
  await room.idle();
  await expect(room.decide("cart/01")).rejects.toThrow("The text of cart/01 changed");
  expect(room.integrationLog()).toEqual([]);
  await room.decide("cart");
  expect(room.requests("cart/01").at(-1).first).toContain("Make it blue.");
  expect(room.run().stage).toBe("accepted");
});

test("a spec edited after the feature was accepted stops the landing, and the whole is reviewed against it", async () => {
  const reviewed = [];
  const reviewer = (task, { first }) => void (task === "cart" && reviewed.push(first.includes("Also in blue.")));
  const room = await openRoom({ tickets: [ticket("01")], spec: "# Cart\n\nA cart.\n", reviewer, autoAccept: true });
  await room.idle();
  appendFileSync(join(room.runDir, "spec.md"), "\nAlso in blue.\n");
  await expect(room.send({ type: "prepare-landing", feature: "cart" })).rejects.toThrow("The spec of cart changed");
  await room.decide("cart");
  expect(reviewed).toEqual([false, true]);
  expect(room.run().stage).toBe("accepted");
});
