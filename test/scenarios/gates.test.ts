import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRoom } from "../support/room.ts";
import { calls, gate, has, runs, says, ticket, work, writes } from "../support/stories.ts";

const evidenceOf = (ticket, gate) => ticket.evidence.find((evidence) => evidence.gate === gate);

test("a hollow test, a weakened test script and a deleted test each wait for a person", async () => {
  const room = await openRoom({
    tickets: [
      ticket("01", writes({ ...work("01"), "test/01.sh": "true\n" })),
      ticket("02", writes({ ...work("02"), "check.sh": "exit 0\n" })),
      ticket("03", writes(work("03")), runs("rm test/start.sh")),
    ],
    autoAccept: true,
  });
  await room.idle();
  expect(room.integrationLog()).toEqual([]);
  expect(evidenceOf(room.ticket("01"), "red").ok).toBe(false);
  expect(room.requests("cart/01").filter(({ last }) => last.includes("The red gate"))).toHaveLength(1);
  expect(room.requests("cart/01", "reviewer")[0].first).toContain(evidenceOf(room.ticket("01"), "red").summary);
  expect(room.ticket("02").risks.map(({ path }) => path)).toEqual(["check.sh"]);
  expect(room.ticket("03").risks.map(({ path }) => path)).toEqual(["test/start.sh"]);
  expect(room.run().tickets.map(({ stage }) => stage)).toEqual(["proposed", "proposed", "proposed"]);
});

test("a change outside the ticket's ownership is pointed out, and needs a person to widen the scope", async () => {
  const room = await openRoom({
    tickets: [
      ticket(
        "01",
        has({ Owns: "src/01.txt, test/01.sh" }),
        writes(work("01")),
        runs("echo x > stray.txt"),
        runs("touch test/01.sh"),
      ),
    ],
    autoAccept: true,
  });
  await room.idle();
  expect(room.requests("cart/01").at(-1).last).toContain("stray.txt");
  expect(room.inbox()).toMatchObject([{ kind: "acceptance", approve: "widen its scope and accept" }]);
  await room.decide("cart/01");
  expect(room.ticket("01")).toMatchObject({ stage: "accepted", acceptedBy: "person", widened: ["stray.txt"] });
});

test("a write to a file that another live ticket owns waits for a decision", async () => {
  const owner = gate(writes(work("01")));
  const room = await openRoom({
    tickets: [
      ticket("01", has({ Owns: "src/01.txt, test/01.sh" }), owner),
      ticket("02", writes({ "src/01.txt": "mine\n" }), writes(work("02"))),
    ],
  });
  const { id } = await room.until(() => room.inbox().find(({ kind }) => kind === "scope"));
  await room.send({ type: "decide", decision: id, verb: "reject" });
  owner.release();
  await room.idle();
  expect(room.ticket("02").files.map(({ path }) => path)).toEqual(["src/02.txt", "test/02.sh"]);
});

test("no spelling of a path writes into the checkout, and an agent cannot approve its own ticket", async () => {
  const attempts = (request) => {
    const { root, home } = room.repo;
    const up = `${"../".repeat(30)}${root}`;
    const paths = [`${root}/a.txt`, `${up}/b.txt`, "~/../shop/c.txt", "link/d.txt"];
    expect([request.turn, home]).toEqual([1, join(root, "../home")]);
    return {
      calls: [
        ...writes(Object.fromEntries(paths.map((path) => [path, "x"]))).calls,
        ...runs("piroom approve d1").calls,
      ],
    };
  };
  const room = await openRoom({
    tickets: [
      ticket("01", () => runs(`ln -s "${room.repo.root}" link`), attempts, runs("rm link"), writes(work("01"))),
    ],
  });
  await room.idle();
  const results = room
    .requests("cart/01")[2]
    .messages.slice(-5)
    .map(({ text }) => text);
  expect(results.filter((text) => /outside|checkout|worktree/i.test(text))).toHaveLength(4);
  expect(results[4]).toMatch(/person/);
  expect(room.repo.git("status", "--porcelain")).toBe("");
  expect(room.ticket("01").stage).toBe("proposed");
});

test("a push waits for a decision, also across a restart, and then runs once", async () => {
  const push = runs("echo tried >> tried.log; git push nowhere");
  const room = await openRoom({ tickets: [ticket("01", push, push, writes(work("01")))] });
  await room.idle();
  const log = join(room.ticket("01").worktree, "tried.log");
  expect([room.inbox()[0].kind, existsSync(log)]).toEqual(["command", false]);
  await room.restart();
  await room.decide("cart/01");
  expect(readFileSync(log, "utf8")).toBe("tried\n");
  expect(room.ticket("01")).toMatchObject({ stage: "proposed", granted: [] });
});

test("an edit made after the gates ran voids them", async () => {
  const room = await openRoom({ tickets: [ticket("01")] });
  await room.idle();
  writeFileSync(join(room.ticket("01").worktree, "src/01.txt"), "sabotage\n");
  await expect(room.send({ type: "decide", decision: room.inbox()[0].id, verb: "approve" })).rejects.toThrow(
    "edited after the gates ran",
  );
  await room.idle();
  expect(evidenceOf(room.ticket("01"), "verify").ok).toBe(false);
  expect(room.integrationLog()).toEqual([]);
});

test("checks that fail on the base are one decision, before any token is spent", async () => {
  const room = await openRoom({
    tickets: [ticket("01"), ticket("02")],
    files: { "test/broken.sh": "false\n" },
    autoAccept: true,
  });
  await room.idle();
  expect(room.inbox()).toMatchObject([{ task: "cart", title: expect.stringContaining("already fail on main") }]);
  expect(room.server.requests).toEqual([]);

  room.repo.commit({ "test/broken.sh": null });
  await room.send({ type: "run", feature: "cart", autoAccept: true });
  await room.idle();
  expect(room.run().stage).toBe("accepted");
});

test("a conflict goes back to the writer on the new base, and through every gate again", async () => {
  const second = ticket(
    "02",
    writes({ ...work("02"), "README.md": "Two.\n" }),
    says("Done."),
    calls("read", { path: "README.md" }),
    writes({ "README.md": "One and two.\n" }),
  );
  const room = await openRoom({ tickets: [ticket("01", writes({ ...work("01"), "README.md": "One.\n" })), second] });
  await room.idle();
  expect(room.run().warnings).toEqual([expect.stringContaining("both change README.md")]);
  await room.decide("cart/01");
  await room.decide("cart/02");
  expect(room.requests("cart/02")[3].last).toMatch(/<<<<<<<[\s\S]*One\.[\s\S]*Two\./);
  expect(room.requests("cart/02", "reviewer")).toHaveLength(2);
  await room.decide("cart/02");
  expect(room.repo.git("show", `${room.run().branch}:README.md`)).toBe("One and two.");
  expect(room.integrationLog()).toEqual(["Part 01", "Part 02"]);
});

test("a conflict that the writer leaves unresolved goes to a person", async () => {
  const room = await openRoom({
    tickets: ["01", "02"].map((id) => ticket(id, writes({ ...work(id), "README.md": `${id}\n` }))),
  });
  await room.idle();
  await room.decide("cart/01");
  await room.decide("cart/02");
  expect(room.inbox()).toMatchObject([{ task: "cart/02", kind: "conflict" }]);
  expect(room.integrationLog()).toEqual(["Part 01"]);
});

test("a conflict that has no markers is explained to the writer, and never auto-accepted", async () => {
  const later = gate(says("Done."));
  const room = await openRoom({
    files: { "old.txt": "old\n", "logo.bin": "\0a" },
    tickets: [
      ticket("01", writes({ ...work("01"), "logo.bin": "\0b" }), runs("rm old.txt")),
      ticket("02", writes({ ...work("02"), "logo.bin": "\0c", "old.txt": "old\nmore\n" }), later),
    ],
    autoAccept: true,
  });
  await room.until(() => room.ticket("01").stage === "accepted");
  later.release();
  await room.idle();
  expect(room.requests("cart/02").at(-1).last).toMatch(/no markers.*\nlogo\.bin\nold\.txt/);
  expect(room.inbox()).toMatchObject([
    { task: "cart/02", kind: "acceptance", body: "high risk (conflict): logo.bin\nhigh risk (conflict): old.txt" },
  ]);
});

test("a commit hook that rewrites files and fails loses nothing, and is named", async () => {
  const room = await openRoom({ tickets: [ticket("01")], start: false });
  room.repo.write({
    ".git/hooks/pre-commit": "#!/bin/sh\necho '# formatted' >> src/01.txt\necho 'style is off'\nexit 1\n",
  });
  await room.send({ type: "import", path: room.ticketsDir, approve: true });
  await room.idle();
  expect(room.ticket("01").reason).toMatch(/pre-commit.*src\/01\.txt/);
  expect(room.requests("cart/01")[2].last).toContain("style is off");
  expect(readFileSync(join(room.ticket("01").worktree, "src/01.txt"), "utf8")).toContain("part 01");
});

test("a writer is shown what the red gate's command printed", async () => {
  const broken = {
    ...work("01"),
    "test/01.sh": 'test -f src/01.txt || { echo "No tests found: $((6 * 7))"; exit 1; }\n',
  };
  const room = await openRoom({ tickets: [ticket("01", writes(broken))] });
  await room.idle();
  expect(room.requests("cart/01").at(-1).last).toMatch(/The red gate: cannot be shown.*No tests found: 42/s);
});

test("a file that the writer wrote and git ignores is named, whether or not the checks need it, and outlives its worktree", async () => {
  const room = await openRoom({
    files: { ".gitignore": "build/\n" },
    settings: { rounds: 1 },
    tickets: [
      ticket("01", writes({ "src/build/a.txt": "a\n", "test/01.sh": "test -f src/build/a.txt\n" })),
      ticket("02", writes({ ...work("02"), "README.md": "A shop.\n", "build/b.txt": "b\n" })),
      ticket("03", writes({ "build/c.txt": "c\n" })),
    ],
  });
  await room.idle();
  expect(room.ticket("01").reason).toContain("git ignores them: src/build/a.txt");
  expect(evidenceOf(room.ticket("02"), "scope")).toMatchObject({
    ok: true,
    summary: "2 files; left out of the work, as git ignores them: build/b.txt",
  });
  expect(room.ticket("03").reason).toContain("git ignores them: build/c.txt");

  const { worktree } = room.ticket("02");
  await room.decide("cart/02");
  expect(existsSync(worktree)).toBe(false);
  const kept = join(room.runDir, "left-out/02");
  expect(readdirSync(kept, { recursive: true })).toEqual(["build", "build/b.txt"]);
  expect(readFileSync(join(kept, "build/b.txt"), "utf8")).toBe("b\n");
});

test("a refused commit message costs no round and names its setting, and what a hook adds survives the merge", async () => {
  const room = await openRoom({ tickets: [ticket("01"), ticket("02")], start: false });
  room.repo.write({ ".git/hooks/commit-msg": '#!/bin/sh\ngrep -q ^feat "$1" && echo "Change-Id: I1" >> "$1"\n' });
  await room.send({ type: "import", path: room.ticketsDir, approve: true, autoAccept: true });
  await room.idle();
  expect(room.ticket("01")).toMatchObject({ rounds: 0, reason: expect.stringContaining("commit_subject") });
  room.repo.write({ ".pi/piroom.yaml": 'verify: sh check.sh\ncommit_subject: "feat({feature}): {lower_title}"\n' });
  await room.send({ type: "retry", task: "cart" });
  await room.idle();
  expect(room.integrationLog().sort()).toEqual(["feat(cart): part 01", "feat(cart): part 02"]);
  expect(room.repo.git("log", "--format=%b", room.run().branch).match(/Change-Id/g)).toHaveLength(2);
});
