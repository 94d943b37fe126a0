// Stories that need the room as a process of its own, driven by the command line.
import { appendFileSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { socketFolder } from "../../src/room/socket.ts";
import { effect, startRun } from "../support/crash.ts";
import { gate, heldOnce, says, ticket, work, writes } from "../support/stories.ts";

const heard = (request) => request.messages.map(({ text }) => text).join("\n");

test("after a power cut that tears every log, the same conversation goes on, and no command runs twice", async () => {
  const mail = effect({ hangs: false });
  const next = heldOnce((request) => (request.last.includes(`$ ${mail.command}`) ? says("Done.") : mail));
  const run = await startRun({ tickets: [ticket("01", writes(work("01")), mail, next)] });
  await next.reached;
  await run.crash();
  // The session loses the command's result, which the journal knows to have come.
  const session = join(run.runDir, "sessions", run.ticket("01").nodes.writer.session.file);
  writeFileSync(session, readFileSync(session).subarray(0, -20));
  appendFileSync(join(run.runDir, "events.jsonl"), '{"ts":17');
  for (const folder of ["journal", "transcripts"])
    appendFileSync(join(run.runDir, folder, "01.jsonl"), '\n{"kind":"tr');

  expect((await run.piroom("status")).stdout).toMatch(/interrupted.*piroom resume/is);
  expect(await run.piroom("run", "cart", "--auto-accept")).toMatchObject({ exitCode: 0 });
  expect(mail.times()).toBe(1);
  expect(run.requests("cart/01").at(-1).turn).toBe(2);
  expect(run.integrationLog()).toEqual(["Part 01"]);
  for (const file of [session, join(run.runDir, "events.jsonl")])
    expect(() => run.repo.read(file).trimEnd().split("\n").map(JSON.parse)).not.toThrow();
});

test("a repository that moves under its room stops it, with the mend, and goes on in its new place", async () => {
  const mail = effect({ hangs: false });
  const next = gate(mail);
  const run = await startRun({ tickets: [ticket("01", writes(work("01")), next)] });
  await next.reached;
  const moved = join(run.repo.dir, "moved shop");
  onTestFinished(() => rmSync(socketFolder(join(moved, ".git")), { recursive: true, force: true }));
  renameSync(run.repo.root, moved);
  next.release();
  expect((await run.running).stderr).toContain("If the repository has moved, resume in its new place");
  expect([existsSync(run.repo.root), mail.times()]).toEqual([false, 0]);

  expect(await run.piroomIn(moved, "run", "cart", "--auto-accept")).toMatchObject({ exitCode: 0 });
  expect(await run.piroomIn(moved, "land", "cart")).toMatchObject({ exitCode: 0 });
  await run.piroomIn(moved, "stop");
  expect([readFileSync(join(moved, "src/01.txt"), "utf8"), mail.times()]).toEqual(["part 01\n", 1]);
});

test("a command that a crash cut short is ended, and runs again only on a person's word", async () => {
  const [yes, no] = [effect(), effect({ more: "touch half; " })];
  const run = await startRun({
    tickets: [ticket("01", yes, yes, writes(work("01"))), ticket("02", no, no)],
    settings: { sandbox: { enabled: false } },
  });
  await Promise.all([yes.begun(), no.begun()]);
  await run.crash();
  expect(await run.piroom("run", "cart")).toMatchObject({ exitCode: 3 });
  const [first, second] = run.run().decisions.toSorted((a, b) => a.task.localeCompare(b.task));
  expect([first.kind, second.kind]).toEqual(["interrupted-command", "interrupted-command"]);
  expect(second.body).toMatch(/^touch half;.*added half$/s);

  yes.release();
  await run.piroom("approve", first.id);
  await run.piroom("reject", second.id);
  await run.piroom("run", "cart");
  expect([yes.times(), no.times()]).toEqual([2, 1]);
  expect(heard(run.requests("cart/02").at(-1))).toContain("says not to run it again");
  // Its writer tries all the same, and that is a person's to decide too.
  expect(run.run().decisions.map(({ task, kind }) => `${task} ${kind}`)).toEqual(
    expect.arrayContaining(["cart/01 acceptance", "cart/02 command"]),
  );
});
