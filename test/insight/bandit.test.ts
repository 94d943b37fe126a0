import { expect, test } from "vitest";
import { Bandit, banditFrom, ticketContext } from "../../src/insight/bandit.ts";
import { settingsSchema } from "../../state/settings.ts";
import { storedRun, storedTicket } from "../support/event-story.ts";
import { scratchFolder } from "../support/repository.ts";
import { regrets } from "../support/simulated-tuning.ts";

const approve = (names: string[]) => ({ enabled: true, variants: Object.fromEntries(names.map((name) => [name, {}])) });

test("it is off by default, and with nothing to choose from", () => {
  const { bandit } = settingsSchema.parse({ bandit: { variants: { brief: {} } } });
  expect(new Bandit().choose(bandit, "any")).toBeUndefined();
  expect(new Bandit().choose(approve([]), "any")).toBeUndefined();
});

test("over 2,000 tickets its regret is under half that of a uniform choice", () => {
  const shares = regrets().map(({ regret, uniform }) => regret / uniform);
  expect(shares.reduce((sum, share) => sum + share) / 100).toBeLessThan(0.5);
  expect(shares.filter((share) => share < 0.5).length).toBeGreaterThanOrEqual(90);
});

test("the probability that it logs is the one that it draws with", () => {
  const bandit = new Bandit();
  for (const [variant, reward] of Object.entries({ current: 0.2, a: 0.8, b: 0.7 }))
    bandit.learn("kind", variant, reward);
  const choices = Array.from({ length: 1000 }, (_, at) => bandit.choose(approve(["a", "b"]), "kind", () => at / 1000));
  for (const name of ["current", "a", "b"]) {
    const own = choices.filter(({ variant }) => variant === name);
    expect(own.length / 1000).toBeCloseTo(own[0].probability, 2);
  }
});

test("it learns from stored runs which variant suits which kind of ticket", async () => {
  const tickets = Array.from({ length: 800 }, (_, index) => {
    const [noTests, variant] = [index % 2 === 0, index % 4 < 2 ? "current" : "brief"];
    return storedTicket({ noTests, variant, ...(noTests === (variant === "brief") ? {} : { evidence: [] }) });
  });
  const bandit = await banditFrom(scratchFolder(), [storedRun({ tickets })]);
  const choice = (noTests) => bandit.choose(approve(["brief"]), ticketContext(storedTicket({ noTests })), () => 0.5);
  expect([choice(true), choice(false)]).toMatchObject([{ variant: "brief" }, { variant: "current" }]);
  expect(choice(true).probability).toBeGreaterThan(0.95);
});
