import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { finishedProject, misses, writing } from "../support/history.ts";
import { calls, gate, runs, work, writes } from "../support/stories.ts";

test("in the sandbox, a search of all the folders round the repository finds no accepted test", async () => {
  const project = await finishedProject();
  const { repo, server } = project;
  repo.git("merge", "-q", "--ff-only", "piroom/cart/integration");
  const search = runs(`find ${repo.dir} -name 01.sh -o -name '01-*.md' -o -name events.jsonl`);
  project.answerWith(writing((id) => [search, writes(work(id))]));
  await project.json("replay", "--yes");
  const found = server.requests[1].last;
  expect(found).toContain(project.ticketsDir);
  expect(found).not.toMatch(/01\.sh|\/shop\//);
});

test("five tickets give a difference between models its interval, and a weakened check is no pass", async () => {
  const project = await finishedProject({ count: 5, model: { models: ["demo", "poor", "sly"] } });
  const by = { demo: work, poor: misses, sly: (id) => ({ ...misses(id), "check.sh": `sh test/start.sh\n` }) };
  project.answerWith(writing((id, { model }) => [writes(by[model](id))]));
  const models = Object.keys(by).flatMap((model) => ["--model", `scripted/${model}`]);
  const { stdout } = await project.piroom("replay", "--yes", ...models);
  expect(stdout).toMatch(/demo: 5 of 5 passed.*poor: 0 of 5.* points against scripted\/demo \(90%.*sly: 0 of 5/s);
  expect(stdout).not.toContain("not enough evidence");
});

test("it runs with the settings of another file, and refuses a question on the spot", async () => {
  const project = await finishedProject();
  project.repo.write({ "../other.yaml": "prompts: { writer: Be brief. }\n" });
  const asks = calls("ask_user", { question: "Which?", evidence: "None." });
  project.answerWith(writing((id, { first }) => [asks, writes(first.includes("Be brief.") ? work(id) : misses(id))]));
  const { arms } = await project.json("replay", "--yes", "--settings", "../other.yaml");
  expect(arms[0].replays[0].score.terms).toContainEqual(expect.objectContaining({ detail: "1 needless" }));
});

test("Ctrl-C ends it, and leaves no scratch folder", async () => {
  const project = await finishedProject();
  const held = gate(writes(work("01")));
  project.answerWith(held);
  const replaying = project.piroom("replay", "--yes");
  await held.reached;
  replaying.kill("SIGINT");
  expect(await replaying).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("Stopped early: interrupted") });
  expect(readdirSync(join(project.repo.env.XDG_DATA_HOME, "piroom/replays"))).toEqual([]);
});

test("a ticket whose accepted work no longer passes is left out, with its checks' output and none of its secrets", async () => {
  const project = await finishedProject({ files: { ".gitignore": ".env\n", ".worktreeinclude": ".env\n" } });
  project.repo.write({ ".env": "TOKEN=hunter2hunter2\n", ".pi/piroom.yaml": "verify: cat .env && false\n" });
  const { exitCode, stderr } = await project.piroom("replay", "--yes");
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/cart\/01: its accepted work.*TOKEN=\[masked\]/s)]);
});
