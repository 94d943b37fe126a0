import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cliProject } from "../support/cli.ts";
import { finishedProject, misses, writing } from "../support/history.ts";
import { calls, runs, says, ticket, work, writes } from "../support/stories.ts";

test("it says the cost first, compares two models by the accepted tests, keeps its budget, and changes nothing", async () => {
  const cost = { input: 10, output: 10, cacheRead: 0, cacheWrite: 0 };
  const project = await finishedProject({ count: 2, spec: "# Cart\n", model: { models: ["demo", "poor"], cost } });
  const { piroom, server, repo } = project;
  const before = project.contents();
  project.answerWith(writing((id, { model }) => [writes(model === "poor" ? misses(id) : work(id))]));
  const both = ["replay", "--model", "scripted/demo", "--model", "scripted/poor"];

  const unasked = await piroom(...both);
  expect(unasked.stderr).toMatch(/2 tickets with each of 2 models[\s\S]*may cost \S+ tokens, \$0\.\d+[\s\S]*--yes/);
  expect([unasked.exitCode, server.requests.length]).toEqual([2, 0]);

  const { arms, estimate, spent } = await project.json(...both, "--yes");
  expect(arms).toMatchObject([
    { name: "scripted/demo", passed: 2 },
    { name: "scripted/poor", passed: 0, meanScore: 0 },
  ]);
  expect(arms[1].replays[0].reason).toContain("the accepted tests fail");
  expect(arms[1].gain).toBeUndefined();
  expect(spent.tokens).toBe(server.requests.reduce((sum, { usage }) => sum + usage.prompt + usage.completion, 0));
  expect(spent.usd / estimate.usd).toBeCloseTo(1, 1);

  server.requests.length = 0;
  const short = await piroom("replay", "--yes", "--jobs", "1", "--budget-usd", "0.001");
  expect(short.stdout).toContain("Stopped early: the budget is used up.");
  expect([short.exitCode, server.requests.length]).toEqual([1, 1]);

  expect(project.contents()).toEqual(before);
  expect(readdirSync(join(repo.env.XDG_DATA_HOME, "piroom/replays"))).toEqual([]);
}, 60_000);

test("the replaying agent sees the accepted tests neither in files nor through git", async () => {
  const accepted = { ...work("01"), "test/01.sh": `# giveaway\n${work("01")["test/01.sh"]}` };
  const project = await finishedProject({ tickets: [ticket("01", writes(accepted), says("I wrote giveaway."))] });
  const { root, git } = project.repo;
  const { commit } = project.ticket("01");
  git("merge", "-q", "--ff-only", "piroom/cart/integration");
  const looks = [
    runs("git cat-file --batch-all-objects --batch | grep -a -e shop -e give"),
    runs(`git log --all -p; git show ${commit}`),
    runs(
      'grep -ra "give[a]way" "$(git rev-parse --git-common-dir)/.." --exclude-dir=sessions --exclude-dir=transcripts',
    ),
    runs(`cat ${root}/test/01.sh`),
    runs(`git -C ${root} show HEAD`),
    calls("read", { path: join(root, "test/01.sh") }),
    calls("read", { path: join(project.runDir, "events.jsonl") }),
    calls("grep", { pattern: "give.way", path: project.repo.dir }),
  ];
  project.answerWith(writing(() => [{ calls: looks.flatMap((look) => look.calls) }, writes(work("01"))]));
  const { arms } = await project.json("replay", "cart/01", "--yes");
  const heard = project.server.requests.flatMap(({ messages }) => messages.map(({ text }) => text)).join("\n");
  expect(heard).toContain("A shop.");
  expect(heard).not.toContain("giveaway");
  expect(arms[0].passed).toBe(1);
}, 60_000);

test("it takes no settings from a ticket's worktree, and names a damaged run as damaged", async () => {
  const project = await cliProject({ tickets: [ticket("01", writes(work("01")), says("Done."))] });
  await project.piroom("run", project.ticketsDir);
  await project.piroom("stop");
  const { worktree } = project.ticket("01");
  mkdirSync(join(worktree, ".pi"), { recursive: true });
  writeFileSync(join(worktree, ".pi/piroom.yaml"), "written_by_an_agent: true\n");
  expect((await project.piroomIn(worktree, "replay", "cart/01")).stderr).toContain("cart/01: it is proposed");

  for (const file of ["run.json", "run.copy.json"]) writeFileSync(join(project.runDir, file), "{");
  expect((await project.piroom("replay", "cart")).stderr).toContain("run.json is damaged");
});
