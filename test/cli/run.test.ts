import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cliProject } from "../support/cli.ts";
import { writeFiles } from "../support/repository.ts";
import { after, gate, has, says, ticket, work, writes } from "../support/stories.ts";

test("run stops for a person with 3, a decision starts the room again, and the feature lands", async () => {
  const { piroom, json, repo, ticketsDir } = await cliProject({
    tickets: [ticket("01"), ticket("02", after("01"))],
    spec: "# Cart\n",
  });
  expect(await json("plan", ticketsDir)).toMatchObject({
    spec: "spec.md",
    tickets: [{ id: "01", title: "Part 01", blockers: [], ownership: [], done: false }, { blockers: ["01"] }],
    warnings: [],
  });
  const first = await piroom("run", join(ticketsDir, "issues"), "--json");
  expect(first.exitCode).toBe(3);
  const types = first.stdout.split("\n").map((line) => JSON.parse(line).type);
  expect(types).toEqual(
    expect.arrayContaining(["task.start", "step.begin", "step.end", "tool.call", "tool.result", "file.change"]),
  );

  const { features, inbox } = await json("status");
  expect(features[0]).toMatchObject({
    id: "cart",
    stage: "implementing",
    specStatus: "approved",
    branch: "piroom/cart/integration",
  });
  expect(features[0].tickets[0]).toMatchObject({
    stage: "proposed",
    branch: "piroom/cart/01",
    sessionId: expect.any(String),
  });
  expect(inbox).toMatchObject([{ kind: "acceptance", task: "cart/01" }]);
  expect(await json("inbox")).toEqual(inbox);
  expect((await piroom("status", "--short")).stdout).toBe("piroom: 0/2 merged, 1 for you");
  expect((await piroom("show", inbox[0].id)).stdout).toMatch(/\+part 01[\s\S]*ok +red/);
  expect((await piroom("complete", "--", "approve", "")).stdout).toBe(inbox[0].id);

  expect((await piroom("approve", inbox[0].id)).exitCode).toBe(0);
  expect(await piroom("approve", inbox[0].id)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("piroom inbox"),
  });
  expect((await piroom("run", "cart", "--auto-accept")).exitCode).toBe(0);
  expect(existsSync(join(repo.root, "src"))).toBe(false);
  expect((await piroom("land", "cart")).exitCode).toBe(0);
  expect(repo.git("log", "--format=%s")).toBe("Part 02\nPart 01\nStart");

  writeFiles(ticketsDir, { "spec.md": "# Cart\n\nMore.\n" });
  expect(await piroom("run", ticketsDir)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("spec.md: changed"),
  });
});

test("a blocked ticket exits 1, and no escape sequence of a model or a ticket reaches the terminal", async () => {
  const hostile = says("\x1b]52;c;aGk=\x07Done\x1b[2J\u202e\x9b1m");
  const tickets = [
    ticket("01", hostile, hostile, hostile),
    ticket("02", has({ Owns: "src/**, test/**" }), writes({ ...work("02"), "src/\x1b[31m.txt": "\x1b[2J\r" })),
  ];
  const { piroom, ticketsDir } = await cliProject({ tickets });
  const ran = await piroom("run", ticketsDir);
  expect(ran.exitCode).toBe(1);
  const looks = await Promise.all(
    [["status"], ["status", "--json"], ["inbox"], ["diff", "cart/02"], ["report", "cart"]].map((args) =>
      piroom(...args),
    ),
  );
  for (const { stdout, stderr } of [ran, ...looks]) {
    expect(stdout).toMatch(/Done|part 02/);
    expect([...(stdout + stderr)].filter((character) => "\x1b\x07\r\x9b\u202e".includes(character))).toEqual([]);
  }
});

test("a hang-up stops nothing; Ctrl-C and a timeout pause the feature", async () => {
  const [first, second] = [gate(writes(work("01"))), gate(says("Done."))];
  const { piroom, ticketsDir, run } = await cliProject({ tickets: [ticket("01", first, second)] });
  const hungUp = piroom("run", ticketsDir);
  await first.reached;
  hungUp.kill("SIGHUP");
  await hungUp;
  first.release();
  await second.reached;

  expect((await piroom("run", "cart", "--timeout", "0.3s")).exitCode).toBe(124);
  expect(run().paused).toBe(true);

  const asked = new Promise((resolve) => Object.defineProperty(second, "request", { set: resolve }));
  const interrupted = piroom("run", "cart");
  await asked;
  interrupted.kill("SIGINT");
  expect([(await interrupted).exitCode, run().paused]).toEqual([130, true]);
});

test("what stands in the way exits 2 with its mend, and stores nothing", async () => {
  const { piroom, repo, ticketsDir, run } = await cliProject({ tickets: [ticket("01")] });
  const refused = async (...args) => {
    const { exitCode, stderr, stdout } = await piroom(...args);
    expect([exitCode, stdout]).toEqual([2, ""]);
    return stderr;
  };
  expect(await refused("-C", repo.home, "run", ticketsDir)).toMatch(/not in a git repository.*git init/);
  expect(await refused("run", ticketsDir, "--jobs", "many")).toContain("whole number");
  expect(await refused("run", ticketsDir, "--feature", "../up")).toContain("cannot name a feature");
  expect(await refused("run", ticketsDir, "--model", "scripted/none")).toContain("scripted/demo");
  expect(await refused("runn")).toContain("unknown command");
  repo.write({ ".pi/piroom.yaml": "verfy: true\n" });
  expect(await refused("run", ticketsDir)).toMatch(/piroom\.yaml:1: there is no setting "verfy"/);
  repo.write({ ".pi/piroom.yaml": "verify: sh check.sh\nroles: { reviewer: { model: scripted/typo } }\n" });
  expect(await refused("run", ticketsDir)).toContain("scripted/typo");
  repo.write({ ".pi/piroom.yaml": null });
  expect(await refused("run", ticketsDir)).toMatch(/verify.*piroom\.yaml/s);
  repo.write({ ".pi/piroom.yaml": "verify: sh check.sh\n" });
  repo.git("checkout", "-q", "--orphan", "empty");
  expect(await refused("run", ticketsDir)).toMatch(/no commits.*git commit/);
  expect(run()).toBeUndefined();
});

test("a run whose reader has gone does not exit 0, and one that can do nothing says why", async () => {
  const { piroom, ticketsDir } = await cliProject({ tickets: [ticket("01")] });
  const { stdout } = await piroom("run", ticketsDir);
  expect(stdout.match(/needs you \(\w+, \w+/g)).toEqual(["needs you (d2, acceptance"]);
  const piped = piroom("run", ticketsDir, "--feature", "other");
  piped.stdout.destroy();
  expect((await piped).exitCode).toBe(141);

  await piroom("drop", "cart/01");
  await piroom("drop", "cart");
  expect((await piroom("resume", "cart")).stdout).toContain("still blocked: `piroom retry cart`");
  expect((await piroom("run", "cart")).stdout).toContain("Dropped by a person");
  expect(await piroom("land", "cart/01")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("whole feature"),
  });
});

test("a feature is not judged by the laxer checks of another checkout", async () => {
  const { piroom, piroomIn, repo, ticketsDir, run } = await cliProject({ tickets: [ticket("01")] });
  const strict = join(repo.dir, "strict");
  repo.git("worktree", "add", "-q", "-b", "strict", strict);
  writeFiles(strict, { ".pi/piroom.yaml": "verify: [sh check.sh, test ! -f src/01.txt]\n" });
  await piroomIn(strict, "import", ticketsDir);
  await piroom("stop");
  const { exitCode, stderr } = await piroom("run", ticketsDir, "--auto-accept");
  expect([exitCode, run().tickets[0].stage]).toEqual([2, "ready"]);
  expect(stderr).toContain("would not run: test ! -f src/01.txt");
});
