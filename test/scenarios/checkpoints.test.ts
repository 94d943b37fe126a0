import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/repository.ts";
import { openRoom } from "../support/room.ts";
import { calls, heldOnce, runs, says, ticket, work, writes } from "../support/stories.ts";

const heard = (request) => request.messages.map(({ text }) => text).join("\n");

test("checkpoints follow the work's own steps, hold untracked files, and cost no request", async () => {
  const looks = [1, 2, 3, 4, 5].map((limit) => calls("read", { path: "README.md", limit }));
  const ticked = { ...writes({ "src/notes.txt": "notes\n" }), text: "- [x] Notes" };
  const room = await openRoom({ tickets: [ticket("01", writes(work("01")), runs("sh check.sh"), ticked, ...looks)] });
  await room.idle();
  const checkpoints = await room.ask({ type: "checkpoints", task: "cart/01" });
  expect(checkpoints.map(({ step, why }) => [step, why])).toEqual([
    [2, "edits, then a check"],
    [3, "a plan item done"],
    [8, "interval"],
    [9, "finished"],
  ]);
  expect(room.requests("cart/01")).toHaveLength(9);
  expect(checkpoints[2].summary.split("\n")).toHaveLength(8);
  room.repo.git("gc", "-q", "--prune=now");
  expect(room.repo.git("show", `${checkpoints[0].commit}:src/01.txt`)).toBe("part 01");
  expect((await room.ask({ type: "diff", task: "cart/01", checkpoint: 2 })).files).toMatchObject([
    { path: "src/notes.txt" },
  ]);
});

/** Checkpoint 1 holds the work. After it the writer takes a wrong turn, unless it is told otherwise. */
async function wrongTurn() {
  const turn = (request) =>
    writes(heard(request).includes("Use cents") ? { "src/cents.txt": "cents\n" } : { "src/floats.txt": "floats\n" });
  const first = (request) => (request.first.includes("Use cents") ? says("Done.") : writes(work("01")));
  const room = await openRoom({
    tickets: [ticket("01", first, runs("sh check.sh"), turn)],
    model: { models: ["demo", "other"] },
  });
  await room.idle();
  return { room, files: () => room.ticket("01").files.map(({ path }) => path) };
}

test("going back with a note and another model drops the later turns, which can be gone back to in their turn", async () => {
  const { room, files } = await wrongTurn();
  await expect(room.send({ type: "resume", task: "cart/01", checkpoint: 9 })).rejects.toThrow("1 to 2 exist");
  await room.send({ type: "resume", task: "cart/01", checkpoint: 1, note: "Use cents.", model: "scripted/other" });
  await room.idle();
  const last = room.requests("cart/01").at(-1);
  expect(last.model).toBe("other");
  expect(JSON.stringify(last.body.messages)).not.toContain("floats");
  expect(files()).toEqual(["src/01.txt", "src/cents.txt", "test/01.sh"]);
  const { files: changed } = await room.ask({ type: "diff", task: "cart/01", checkpoint: 3 });
  expect(changed).toMatchObject([{ path: "src/cents.txt" }]);

  await room.send({ type: "resume", task: "cart/01", checkpoint: 2 });
  await room.idle();
  expect(heard(room.requests("cart/01").at(-1))).not.toContain("cents");
  expect(files()).toEqual(["src/01.txt", "src/floats.txt", "test/01.sh"]);
  expect(room.inbox()).toMatchObject([{ kind: "acceptance" }]);
});

test("going back without the session starts from that checkpoint's summary, not from the latest", async () => {
  const { room } = await wrongTurn();
  rmSync(join(room.runDir, "sessions"), { recursive: true });
  await room.send({ type: "resume", task: "cart/01", checkpoint: 1, note: "Use cents." });
  await room.idle();
  const { first } = room.requests("cart/01").at(-1);
  expect(first).toContain("[write src/01.txt]");
  expect(first).not.toContain("floats");
});

test("planning asks about a changed worktree too, and goes back to an earlier stage but never past an approval", async () => {
  const evidence =
    "# Research\n\n## Facts\n- A shop (source: README.md)\n\n## Failed look-ups\nNone\n\n## Unknowns\nNone\n";
  const spec = "# Coupons\n\nA shopper can use coupons.\n\n## Test seams\n- check.sh\n";
  const waits = heldOnce(says("Done."));
  const room = await openRoom({
    planner: {
      researching: [writes({ "piroom-plan/evidence.md": `${evidence}\n## Questions\nNone\n` })],
      grilling: [writes({ "CONTEXT.md": "# Terms\n" }), waits],
      "spec-review": [writes({ "piroom-plan/spec.md": spec })],
    },
  });
  await room.send({ type: "new", feature: "cart", request: "Let shoppers use coupons" });
  await waits.reached;
  await room.restart();
  const { worktree } = room.run();
  writeFiles(worktree, { "MINE.md": "by hand\n" });
  await room.send({ type: "resume" });
  await room.idle();
  expect(room.inbox()).toMatchObject([{ kind: "changed-worktree", task: "cart" }]);
  expect((await room.ask({ type: "dossier", decision: room.inbox()[0].id })).diff.patch).toContain("+by hand");
  await room.decide("cart", "reject");
  expect(existsSync(join(worktree, "MINE.md"))).toBe(false);
  expect(room.inbox()).toMatchObject([{ kind: "spec" }]);

  const latest = (await room.ask({ type: "checkpoints", task: "cart" })).at(-1).number;
  const stages = () => room.events.filter(({ type }) => type === "stage").map(({ payload }) => payload.to);
  const before = stages().length;
  await room.send({ type: "resume", task: "cart", checkpoint: 1, note: "Look at gift cards too." });
  await expect(room.send({ type: "resume", task: "cart", checkpoint: latest })).rejects.toThrow("No stage can be");
  await room.idle();
  expect(stages().slice(before)).toEqual(["blocked", "researching", "grilling", "spec-review"]);
  expect(heard(room.requests("cart", "planner").at(-1))).toContain("Look at gift cards too.");
  expect(room.inbox()).toMatchObject([{ kind: "spec" }]);
});
