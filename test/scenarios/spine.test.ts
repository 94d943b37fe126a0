import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { landFeature } from "../../src/cli/land.ts";
import { openRoom } from "../support/room.ts";
import { after, approves, has, objects, says, ticket, work, writes } from "../support/stories.ts";

test("a diamond of tickets is merged in order, one commit each, and lands", async () => {
  const tickets = [ticket("01"), ticket("02", after("01")), ticket("03", after("01")), ticket("04", after("02", "03"))];
  const room = await openRoom({ tickets, spec: "# Cart\n\nA cart holds things.\n" });
  await room.idle();
  expect(
    room
      .ticket("01")
      .evidence.map(({ gate, ok }) => [gate, ok])
      .sort(),
  ).toEqual(["red", "review", "scope", "spec", "verify"].map((gate) => [gate, true]));
  expect(room.requests("cart/02")).toEqual([]);

  for (const id of ["01", "03", "02", "04"]) await room.decide(`cart/${id}`);
  expect(room.requests("cart/04")[0].first).toMatch(/A cart holds things[\s\S]*src\/02\.txt/);
  expect(room.integrationLog()).toEqual(["Part 01", "Part 03", "Part 02", "Part 04"]);
  expect(readFileSync(join(room.runDir, room.ticket("04").file), "utf8")).toMatch(/merge/);

  await room.decide("cart");
  expect(room.run()).toMatchObject({ stage: "accepted", acceptedBy: "person" });
  expect(existsSync(join(room.repo.root, "src"))).toBe(false);
  await landFeature(room.link, room.repo.root, "cart", false, room.repo.env);
  expect(room.repo.read("src/04.txt")).toBe("part 04\n");
});

test("a ticket that only claims success is not merged, and the others go on", async () => {
  const room = await openRoom({ tickets: [ticket("01", says("All tests pass.")), ticket("02")], autoAccept: true });
  await room.idle();
  expect(room.ticket("01")).toMatchObject({ stage: "blocked", reason: expect.stringContaining("changed nothing") });
  expect(room.requests("cart/01")).toHaveLength(3);
  expect(room.integrationLog()).toEqual(["Part 02"]);
  expect(room.run().stage).toBe("blocked");
});

test("a writer that asks in plain text and changes nothing is not merged, and its question is shown", async () => {
  const asks = says("Should prices include tax?");
  const room = await openRoom({ tickets: [ticket("01", asks, asks, asks)], autoAccept: true });
  await room.idle();
  expect(room.ticket("01").reason).toContain("Should prices include tax?");
  expect(room.requests("cart/01")[1].last).toContain("ask_user");
  expect(room.integrationLog()).toEqual([]);
});

test("a reviewer with no verdict approves nothing", async () => {
  const room = await openRoom({ tickets: [ticket("01")], reviewer: () => says("Looks good to me."), autoAccept: true });
  await room.idle();
  expect(room.ticket("01")).toMatchObject({ stage: "blocked", reason: expect.stringContaining("no verdict") });
  expect(room.requests("cart/01", "reviewer")[0].tools).not.toEqual(expect.arrayContaining(["bash"]));
  expect(room.integrationLog()).toEqual([]);
});

test("of two tickets that each pass alone and fail together, the second is not merged", async () => {
  const jealous = { ...work("02"), "test/alone.sh": "test ! -f src/01.txt\n" };
  const room = await openRoom({ tickets: [ticket("01"), ticket("02", writes(jealous))] });
  await room.idle();
  await room.decide("cart/01");
  await room.decide("cart/02");
  expect(room.ticket("02")).toMatchObject({ stage: "blocked", reason: expect.stringContaining("check.sh") });
  expect(room.requests("cart/02")[2].last).toMatch(/Other tickets were merged[\s\S]*test\/alone\.sh/);
  expect(room.integrationLog()).toEqual(["Part 01"]);
});

test("a failed check and a blocking finding each go back to the same writer", async () => {
  const verdicts = [objects("Name the part."), approves()];
  const room = await openRoom({
    tickets: [
      ticket(
        "01",
        writes({ ...work("01"), "src/01.txt": "wrong\n" }),
        says("Done."),
        writes(work("01")),
        says("Mended."),
        writes({ "src/01.txt": "part 01, named\n" }),
      ),
    ],
    reviewer: () => verdicts.shift(),
    autoAccept: true,
  });
  await room.idle();
  const told = room
    .requests("cart/01")
    .at(-1)
    .messages.filter(({ role }) => role === "user");
  expect(told.map(({ text }) => text)).toEqual([
    expect.stringContaining("Build part 01."),
    expect.stringContaining("FAIL: test/01.sh"),
    expect.stringContaining("Name the part."),
  ]);
  expect(room.run()).toMatchObject({ stage: "accepted", acceptedBy: "auto" });
  expect(room.integrationLog()).toEqual(["Part 01"]);
});

test("a request for changes goes to the writer, and the new proposal shows what changed", async () => {
  const room = await openRoom({
    tickets: [ticket("01", writes(work("01")), says("Done."), writes({ "src/01.txt": "part 01!\n" }))],
  });
  await room.idle();
  const comments = [{ file: "src/01.txt", line: 1, text: "Louder." }];
  await room.send({ type: "decide", decision: room.inbox()[0].id, verb: "reject", comments });
  await room.idle();
  expect(room.requests("cart/01")[2].last).toContain("src/01.txt:1: Louder.");
  const { sinceLastLook } = await room.ask({ type: "dossier", decision: room.inbox()[0].id });
  expect(sinceLastLook).toContain("-part 01\n+part 01!");
});

test("done tickets free their dependants; human and dropped ones wait for a person", async () => {
  const room = await openRoom({
    tickets: [
      ticket("01", has({ Status: "done" })),
      ticket("02", after("01")),
      ticket("03", has({ Status: "ready-for-human" })),
      ticket("04", has({ Status: "wontfix" })),
      ticket("05", after("04")),
    ],
    autoAccept: true,
  });
  await room.idle();
  expect(room.run().tickets.map(({ stage }) => stage)).toEqual([
    "accepted",
    "accepted",
    "waiting",
    "dropped",
    "waiting",
  ]);
  await room.decide("cart/03", "answer", "done");
  await room.decide("cart/05");
  expect(room.integrationLog()).toEqual(["Part 02", "Part 05"]);
  expect(room.run().stage).toBe("accepted");
});

test.each([
  [{}, []],
  [{ "plans/cart/draft.ts": "" }, [expect.stringContaining("left out (plans/cart/draft.ts)")]],
])("the files that are imported are not called left out for being uncommitted, beside %o", async (more, expected) => {
  const room = await openRoom();
  room.repo.write({ "plans/cart/spec.md": "# Cart\n", "plans/cart/issues/01-lines.md": "# 01 — Lines\n", ...more });
  const { warnings } = await room.send({ type: "import", path: join(room.repo.root, "plans/cart/issues") });
  expect(warnings).toEqual(expected);
});

test("eight tickets run at once on trunk, in a path with spaces, and the dirty checkout stays as it was", async () => {
  const ids = ["01", "02", "03", "04", "05", "06", "07", "08"];
  const repository = { name: "My Projects/é x", branch: "trunk" };
  const room = await openRoom({ tickets: ids.map((id) => ticket(id)), repository, start: false });
  const { git, write, read } = room.repo;
  write({ "staged.txt": "staged\n" });
  git("add", "staged.txt");
  write({ "README.md": "Edited.\n", "untracked.txt": "mine\n" });
  const look = () => [
    git("status", "--porcelain"),
    git("ls-files", "--stage"),
    git("rev-parse", "HEAD"),
    git("stash", "list"),
    read("README.md"),
  ];
  const before = look();

  const { warnings } = await room.send({
    type: "import",
    path: room.ticketsDir,
    approve: true,
    autoAccept: true,
    jobs: 8,
  });
  await room.idle();
  expect(warnings).toEqual([expect.stringContaining("Uncommitted changes are left out")]);
  expect(room.integrationLog().sort()).toEqual(ids.map((id) => `Part ${id}`));
  expect(look()).toEqual(before);

  git("clean", "-xfd");
  await room.restart();
  expect(room.view.runs.cart.stage).toBe("accepted");
});
