import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { landFeature } from "../../src/cli/land.ts";
import { openRoom } from "../support/room.ts";
import { after, gate, objects, says, ticket, work, writes } from "../support/stories.ts";

const land = (room) => landFeature(room.link, room.repo.root, "cart", false, room.repo.env);

test("landing on a base that has moved verifies the result first", async () => {
  const room = await openRoom({ tickets: [ticket("01")], autoAccept: true });
  await room.idle();
  const hostile = room.repo.commit({ "test/no-parts.sh": "test ! -f src/01.txt\n" });
  await expect(land(room)).rejects.toThrow(/main has moved.*check\.sh/);
  expect(room.repo.git("rev-parse", "main")).toBe(hostile);

  room.repo.commit({ "test/no-parts.sh": null, "NEWS.md": "News.\n" });
  room.repo.write({ "src/01.txt": "my own\n" });
  await expect(land(room)).rejects.toThrow("src/01.txt");
  expect(room.repo.read("src/01.txt")).toBe("my own\n");

  room.repo.write({ src: null, "README.md": "Still editing.\n" });
  const { commit } = await land(room);
  expect(["src/01.txt", "NEWS.md", "README.md"].map(room.repo.read)).toEqual([
    "part 01\n",
    "News.\n",
    "Still editing.\n",
  ]);
  expect((await land(room)).commit).toBe(commit);

  await room.send({ type: "clean" });
  expect(room.repo.git("branch", "--list", "piroom/*")).toBe("");
});

test("landing brings back no commit that was taken off the base", async () => {
  const room = await openRoom({ tickets: [ticket("01"), ticket("02", after("01"))], start: false });
  const clean = room.repo.git("rev-parse", "main");
  room.repo.commit({ "password.txt": "oops\n" });
  await room.send({ type: "import", path: room.ticketsDir, approve: true, autoAccept: true });
  await room.idle();
  room.repo.git("reset", "--hard", clean);
  const { commit: offered } = await room.send({ type: "prepare-landing", feature: "cart", pr: true });
  const { commit } = await land(room);
  for (const tip of [offered, "main"]) {
    expect(room.repo.git("log", "--format=%s", `${clean}..${tip}`)).toBe("Part 02\nPart 01");
    expect(room.repo.git("ls-tree", "--name-only", tip)).not.toContain("password.txt");
  }
  expect((await land(room)).commit).toBe(commit);
});

test("a feature whose last review objects is not auto-accepted, and the changes become a ticket", async () => {
  const verdicts = [objects("The spec's receipt is missing.")];
  const room = await openRoom({
    tickets: [ticket("01")],
    reviewer: (task) => (task === "cart" ? verdicts.shift() : undefined),
    nodes: { writer: [({ first }) => writes(work(first.includes("Task: cart/01") ? "01" : "02"))] },
    autoAccept: true,
  });
  await room.idle();
  await expect(land(room)).rejects.toThrow("only an accepted feature lands");
  await room.decide("cart", "reject", "Add the receipt");
  expect(room.requests("cart/02")[0].first).toContain("The spec's receipt is missing.");
  expect(room.integrationLog()).toEqual(["Part 01", "Add the receipt"]);
  expect(room.run().stage).toBe("accepted");
});

test("a revert first shows what depends on the ticket", async () => {
  const room = await openRoom({ tickets: [ticket("01"), ticket("02", after("01"))], autoAccept: true });
  await room.idle();
  await expect(room.send({ type: "revert", task: "cart/01" })).rejects.toThrow("02 Part 02 (accepted)");
  await room.send({ type: "revert", task: "cart/01", confirm: true });
  await room.idle();
  expect(room.integrationLog()).toEqual(["Part 01", "Part 02", 'Revert "Part 01"']);
  expect(room.repo.git("ls-tree", "--name-only", room.run().branch, "src/")).toBe("src/02.txt");
});

test("clean in mid-ticket removes what is merged, and nothing else", async () => {
  const finishing = gate(says("Done."));
  const room = await openRoom({
    tickets: [ticket("01"), ticket("02", after("01"), writes(work("02")), finishing)],
    autoAccept: true,
  });
  await finishing.reached;
  expect((await room.send({ type: "clean" })).message).toContain("removed 1 merged branch");
  expect(existsSync(join(room.ticket("02").worktree, "src/02.txt"))).toBe(true);
  finishing.release();
  await room.idle();
  expect(room.integrationLog()).toEqual(["Part 01", "Part 02"]);
});

test("the integration branch is not moved while it is checked out, and is once it is free", async () => {
  const room = await openRoom({ tickets: [ticket("01")] });
  await room.idle();
  room.repo.git("switch", "-q", room.run().branch);
  await room.decide("cart/01");
  expect(room.inbox()).toMatchObject([{ title: expect.stringContaining("checked out") }]);
  expect(room.integrationLog()).toEqual([]);
  room.repo.git("switch", "-q", "main");
  await room.until(() => room.view.runs.cart.stage === "reviewing");
  expect(room.integrationLog()).toEqual(["Part 01"]);
});

test("tickets accepted together are verified as one batch, and a culprit is found by halving", async () => {
  const culprit = ticket("04", writes({ ...work("04"), "test/alone.sh": "test ! -f src/01.txt\n" }));
  const room = await openRoom({ tickets: [ticket("01"), ticket("02"), ticket("03"), culprit, ticket("05")], jobs: 5 });
  await room.idle();
  await room.send({ type: "run", feature: "cart", autoAccept: true });
  await room.idle();
  expect(room.integrationLog()).toEqual(["Part 01", "Part 02", "Part 03", "Part 05"]);
  expect(
    new Set(["01", "02", "03"].map((id) => room.ticket(id).evidence.find(({ gate }) => gate === "merge").tree)).size,
  ).toBe(1);
  expect(room.ticket("04").stage).toBe("blocked");
});

test("an accepted feature leaves no worktree of its own", async () => {
  const room = await openRoom({ tickets: [ticket("01")], autoAccept: true });
  await room.idle();
  expect(room.run().stage).toBe("accepted");
  expect(room.repo.git("worktree", "list")).not.toMatch(/\/cart\//);
});
