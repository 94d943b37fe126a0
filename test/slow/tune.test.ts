import { expect, test } from "vitest";
import { askerOf } from "../../demo/model/asker.ts";
import { cliProject } from "../support/cli.ts";
import { finishedProject, ids, misses, writing } from "../support/history.ts";
import { calls, featureScript, has, ticket, ticketFiles, work, writes } from "../support/stories.ts";

const ADVICE = "Spell the part out in full.";

test("a model's variant is confirmed on held-out tickets, and changes the settings only when it is adopted", async () => {
  const slips = (id) => [writes({ ...work(id), [`src/${id}.txt`]: "slip\n" }), { text: "Done." }, writes(work(id))];
  const tickets = ids(6).map((id) => ticket(id, has({ Owns: `src/${id}.txt, test/${id}.sh` }), ...slips(id)));
  const settings = "# Ours.\nverify: sh check.sh # quick\n";
  const project = await finishedProject({ tickets, files: { ".pi/piroom.yaml": settings } });
  const { piroom, repo, server } = project;
  const writer = writing((id, { first }) => [writes(first.includes(ADVICE) ? work(id) : misses(id))]);
  const proposals = [[{ verify: ["true"] }], [{ prompts: { writer: ADVICE } }]];
  project.answerWith((request) =>
    request.tools.includes("propose_variants")
      ? calls("propose_variants", { variants: proposals[request.turn] })
      : writer(request),
  );

  const thin = await piroom("tune", "--trials", "30", "--yes");
  expect(thin.stdout).toContain("There is not enough evidence: proposed-1 leads");
  expect((await piroom("tune", "--adopt")).stderr).toContain("no confirmed gain");

  const before = project.contents();
  const found = await project.json("tune", "--yes");
  expect(found).toMatchObject({ verdict: "gain", winner: { variant: { prompts: { writer: ADVICE } } } });
  const traces = server.requests.findLast(({ tools }) => tools.includes("propose_variants")).first;
  expect(traces).toContain("verify gate failed");
  expect(found.heldOut).toHaveLength(3);
  for (const task of found.heldOut) expect(traces).not.toContain(task);
  const { [`${repo.root}/.git/piroom/tuned.json`]: kept, ...rest } = project.contents();
  expect([typeof kept, rest]).toEqual(["string", before]);

  expect((await piroom("tune", "--adopt")).stdout).toContain(`+prompts:\n+  writer: ${ADVICE}`);
  expect(repo.read(".pi/piroom.yaml")).toBe(`${settings}prompts:\n  writer: ${ADVICE}\n`);
  expect((await project.json("replay", "--yes")).arms[0].passed).toBe(6);
});

test("a research prompt is judged by researching again, and so are the current settings against it", async () => {
  const tickets = ids(6).map((id) => ticket(id, has({ Owns: `src/${id}.txt, test/${id}.sh` })));
  const evidence = (fact) =>
    `## Facts\n- ${fact} (source: README.md)\n\n## Failed look-ups\nNone\n\n## Unknowns\nNone\n\n## Questions\nNone\n`;
  const research = ({ first }) =>
    writes({ "piroom-plan/evidence.md": evidence(first.includes("edge cases and conventions") ? ADVICE : "A shop") });
  const drafts = Object.entries(ticketFiles(tickets)).map(([path, text]) => [`piroom-plan/${path}`, text]);
  const planner = {
    researching: [research],
    "spec-review": [writes({ "piroom-plan/spec.md": "# Parts\n\nSix.\n\n## Test seams\n- check.sh\n" })],
    "ticket-review": [writes(Object.fromEntries(drafts))],
  };
  const first = featureScript(tickets, { planner });
  let later = () => undefined;
  const { piroom, json, server } = await cliProject({ script: (request) => later(request) ?? first(request) });
  await piroom("new", "cart", "Six parts.");
  while ((await piroom("run", "cart", "--auto-accept")).exitCode === 3) {
    await piroom("approve", (await json("inbox"))[0].id);
  }
  later = writing((id, { first }) => [writes(first.includes(ADVICE) ? work(id) : misses(id))]);
  server.requests.length = 0;

  const found = await json("tune", "--yes");
  expect(found).toMatchObject({ verdict: "gain", winner: { name: "research-pitfalls" } });
  expect(found.spent.tokens).toBeLessThan(found.estimate.tokens);
  const begun = server.requests.filter(({ turn }) => turn === 0);
  const confirming = begun.filter(
    (request) => askerOf(request).role === "writer" && found.heldOut.includes(askerOf(request).task),
  );
  const plain = begun.filter(
    (request) => askerOf(request).stage === "researching" && !request.first.includes("From the project's settings"),
  );
  expect(plain).toHaveLength(confirming.length / 2);
});
