import { expect, test } from "vitest";
import { cliProject } from "../support/cli.ts";
import { after, ticket } from "../support/stories.ts";

test("the bandit chooses, logs its chance and learns; the trajectory has the choice, and the score a rating", async () => {
  const variants = { brief: { prompts: { writer: "Be brief." } }, slow: { prompts: { writer: "Be slow." } } };
  const { piroom, requests, ticketsDir } = await cliProject({
    tickets: [ticket("01"), ticket("02", after("01"))],
    settings: { bandit: { enabled: true, variants } },
  });
  const lines = ({ stdout }) => stdout.split("\n").map((line) => JSON.parse(line));
  const events = lines(await piroom("run", ticketsDir, "--auto-accept", "--json"));
  const choices = events.filter(({ type }) => type === "variant.chosen");
  expect(choices.map(({ task_id }) => task_id)).toEqual(["cart/01", "cart/02"]);
  for (const { task_id, payload } of choices) {
    const advice = requests(task_id)[0].first.match(/Be (brief|slow)\./g) ?? [];
    expect(advice).toEqual(payload.variant === "current" ? [] : [`Be ${payload.variant}.`]);
  }
  expect(choices[0].payload.probability).toBeCloseTo(1 / 3);
  expect(choices[1].payload.probability).not.toBeCloseTo(1 / 3);

  await piroom("rate", "cart/01", "5");
  const stages = lines(await piroom("trace", "export", "--task", "cart/01", "--format", "trajectory"));
  const working = stages.find(({ stage }) => stage === "implementing");
  expect(working).toMatchObject({
    state: { choice: choices[0].payload },
    action: { files: ["src/01.txt", "test/01.sh"] },
    outcome: { next: "verifying" },
  });
  expect(working.score.terms.at(-1)).toMatchObject({ name: "rating", points: 10 });
});
