import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { effect } from "../support/crash.ts";
import { writeFiles } from "../support/repository.ts";
import { openRoom } from "../support/room.ts";
import { heldOnce, runs, says, ticket, work, writes } from "../support/stories.ts";

const proposed = (room) => room.repo.git("diff", "--name-only", "main", room.ticket("01").proposal.commit).split("\n");

/** A ticket whose room was stopped after its writer had done the work, and before it said so. */
async function stoppedRoom(options = {}) {
  const last = heldOnce(says("Done."));
  const room = await openRoom({ tickets: [ticket("01", writes(work("01")), last)], ...options });
  await last.reached;
  await room.stop();
  return room;
}

async function resume(room) {
  await room.restart();
  await room.send({ type: "resume" });
  await room.idle();
}

test("with its session lost, a writer starts fresh from its ticket, its checkpoint and the commands that ran", async () => {
  const mail = effect({ hangs: false });
  const last = heldOnce(says("Done."));
  const first = (request) => (request.first.includes("src/01.txt") ? says("Done.") : writes(work("01")));
  const room = await openRoom({ tickets: [ticket("01", first, mail, last)] });
  await last.reached;
  await room.stop();
  rmSync(join(room.runDir, "sessions"), { recursive: true });
  await resume(room);
  const fresh = room.requests("cart/01").at(-1);
  expect(fresh.turn).toBe(0);
  for (const text of ["Build part 01.", "[write src/01.txt]", `$ ${mail.command}`]) expect(fresh.first).toContain(text);
  expect([room.ticket("01").stage, mail.times()]).toEqual(["proposed", 1]);
});

test("a worktree that was deleted during a stop comes back with its uncommitted work", async () => {
  const room = await stoppedRoom();
  rmSync(room.ticket("01").worktree, { recursive: true });
  room.repo.git("worktree", "prune");
  room.repo.git("gc", "-q", "--prune=now");
  await resume(room);
  expect(proposed(room)).toEqual(["src/01.txt", "test/01.sh"]);
});

test("a worktree that is deleted under its writer comes back, and the writer is told what it lost", async () => {
  const slow = effect({ more: "echo more >src/more.txt; " });
  const again = (request) => (request.last.includes("are missing") ? writes({ "src/more.txt": "more\n" }) : says("?"));
  const room = await openRoom({ tickets: [ticket("01", writes(work("01")), slow, writes({ "a.txt": "a" }), again)] });
  await slow.begun();
  rmSync(room.ticket("01").worktree, { recursive: true });
  slow.release();
  await room.idle();
  expect(proposed(room)).toEqual(["src/01.txt", "src/more.txt", "test/01.sh"]);
  expect(room.ticket("01").rounds).toBe(0);
});

test("the locks that a killed git left on piroom's refs and in the worktree are cleared", async () => {
  const stages = heldOnce(runs("git add -A && echo staged"));
  const settings = { sandbox: { enabled: false } };
  const room = await openRoom({ tickets: [ticket("01", writes(work("01")), stages)], settings });
  await stages.reached;
  await room.stop();
  const gitDir = room.repo.gitIn(room.ticket("01").worktree, "rev-parse", "--absolute-git-dir");
  const refs = ["heads/piroom/cart/01", "heads/piroom/cart/integration", "piroom/checkpoints/cart/01/last"];
  const locks = [join(gitDir, "index.lock"), ...refs.map((ref) => join(room.repo.root, `.git/refs/${ref}.lock`))];
  for (const lock of locks) writeFileSync(lock, "");
  await resume(room);
  await room.decide("cart/01");
  expect(room.requests("cart/01").at(-1).last).toMatch(/^staged/);
  expect(room.integrationLog()).toEqual(["Part 01"]);
  expect(locks.filter(existsSync)).toEqual([]);
});

test("a damaged run.json is set aside, and its last good copy goes on", async () => {
  const room = await stoppedRoom();
  const damaged = room.repo.read(join(room.runDir, "run.json")).slice(0, 200);
  writeFiles(room.runDir, { "run.json": damaged });
  await resume(room);
  const aside = readdirSync(room.runDir).find((name) => name.startsWith("run.damaged-"));
  expect(room.repo.read(join(room.runDir, aside))).toBe(damaged);
  expect(room.run().warnings).toEqual([expect.stringContaining(aside)]);
  expect(room.ticket("01").stage).toBe("proposed");
});

test("a run that cannot be read, being newer or damaged with its copy, is refused and left as it is", async () => {
  const room = await stoppedRoom();
  const newer = JSON.stringify({ ...room.run(), version: 2 });
  const cases = [
    [{ "run.json": newer }, /format 2, from a newer piroom.*Upgrade piroom/],
    [{ "run.json": "{", "run.copy.json": "" }, /run.json is damaged .* and so is its copy.*piroom\/ branches/],
  ];
  for (const [files, message] of cases) {
    writeFiles(room.runDir, files);
    await room.restart();
    expect(room.view.problems).toEqual([expect.stringMatching(message)]);
    await expect(room.send({ type: "run", feature: "cart" })).rejects.toThrow(message);
    await expect(room.send({ type: "import", path: room.ticketsDir, approve: true })).rejects.toThrow(message);
    await room.stop();
    for (const [name, text] of Object.entries(files)) expect(room.repo.read(join(room.runDir, name))).toBe(text);
  }
});

async function meddledRoom() {
  const room = await stoppedRoom();
  writeFiles(room.ticket("01").worktree, { "src/mine.txt": "by hand\n" });
  await resume(room);
  expect(room.inbox()).toMatchObject([{ kind: "changed-worktree", body: "added src/mine.txt" }]);
  expect((await room.ask({ type: "dossier", decision: room.inbox()[0].id })).diff.patch).toContain("+by hand");
  return room;
}

test("someone else's change to a stopped worktree is shown; kept, the writer hears of it", async () => {
  const room = await meddledRoom();
  await room.decide("cart/01", "approve");
  expect(room.requests("cart/01").at(-1).last).toContain("Someone changed files");
  expect(proposed(room)).toContain("src/mine.txt");
});

test("going back from someone else's change saves it under a ref, and not on the stash", async () => {
  const room = await meddledRoom();
  await room.restart();
  await room.decide("cart/01", "reject", "That file was a slip.");
  expect(room.requests("cart/01").at(-1).last).toContain("That file was a slip.");
  expect(proposed(room)).toEqual(["src/01.txt", "test/01.sh"]);
  expect(room.repo.git("show", "refs/piroom/saved/cart/01:src/mine.txt")).toBe("by hand");
  expect(room.repo.git("stash", "list")).toBe("");
});

test("an interrupted command asks nothing if it is a verify command or is declared safe", async () => {
  const effects = [effect(), effect(), effect()];
  const commands = ["sh own.sh", "sh build.sh --fast", "sh build.sh --all; sh build.sh --deploy"];
  const room = await openRoom({
    files: {
      "own.sh": `test -e src/01.txt && { ${effects[0].command}; }; true\n`,
      "build.sh": `if test $1 = --fast; then ${effects[1].command}; else ${effects[2].command}; fi\n`,
    },
    settings: { verify: ["sh check.sh", "sh own.sh"], recovery: { safe_commands: ["sh build.sh *"] } },
    tickets: commands.map((command, n) => ticket(`0${n + 1}`, writes(work(`0${n + 1}`)), runs(command))),
  });
  await Promise.all(effects.map(({ begun }) => begun()));
  await room.stop();
  for (const { release } of effects) release();
  await resume(room);
  expect(room.run().tickets.map(({ stage }) => stage)).toEqual(["proposed", "proposed", "implementing"]);
  expect(room.inbox().filter(({ kind }) => kind !== "acceptance")).toMatchObject([{ subject: commands[2] }]);
});

test.each([
  ["stays", () => {}],
  ["goes too", (worktree) => rmSync(worktree, { recursive: true })],
])("a proposal whose branch is deleted and pruned is made and judged again, if its worktree %s", async (_, damage) => {
  const room = await openRoom({ tickets: [ticket("01")] });
  await room.idle();
  const { branch, worktree, proposal } = room.ticket("01");
  damage(worktree);
  room.repo.git("update-ref", "-d", `refs/heads/${branch}`);
  room.repo.git("reflog", "expire", "--expire=now", "--all");
  room.repo.git("gc", "-q", "--prune=now");

  await expect(room.decide("cart/01")).rejects.toThrow("they are running again");
  await room.decide("cart/01");
  expect(room.integrationLog()).toEqual(["Part 01"]);
  expect(room.repo.git("rev-parse", `${room.run().branch}^{tree}`).trim()).toBe(proposal.tree);
});

test("a proposal is still shown when git has pruned the one that the person last saw", async () => {
  const reworked = writes({ "src/more.txt": "more\n" });
  const room = await openRoom({ tickets: [ticket("01", writes(work("01")), says("Done."), reworked)] });
  await room.decide("cart/01", "reject", "Add more.");
  const dossier = () => room.ask({ type: "dossier", decision: room.inbox()[0].id });
  expect((await dossier()).sinceLastLook).toContain("src/more.txt");
  room.repo.git("reflog", "expire", "--expire=now", "--all");
  room.repo.git("gc", "-q", "--prune=now");
  const { sinceLastLook, diff } = await dossier();
  expect([sinceLastLook, diff.files.length]).toEqual([undefined, 3]);
});
