// How often the search and the bandit are right. The tickets are simulated; no model runs.
import { mean } from "../src/insight/interval.ts";
import { BEST, REST, regrets, searches } from "../test/support/simulated-tuning.ts";
import type { Row } from "./row.ts";

export async function measure(): Promise<Row[]> {
  const count = <Item>(items: Item[], test: (item: Item) => boolean) => items.filter(test).length;
  const planted = await searches(700, BEST);
  const found = count(planted, ({ found }) => found);
  const confirmed = count(planted, ({ found, verdict }) => found && verdict === "gain");
  const thin = count(await searches(30, BEST), ({ verdict }) => verdict === "not enough evidence");
  const claimed = count(await searches(700, REST), ({ verdict }) => verdict === "gain");
  const seeds = regrets();
  const [regret, uniform] = [mean(seeds.map(({ regret }) => regret)), mean(seeds.map(({ uniform }) => uniform))];
  return [
    { measure: "700 trials: finds the best", piroom: `${found} of 100`, target: "≥ 85", met: found >= 85 },
    { measure: "700 trials: finds it and confirms a gain", piroom: `${confirmed} of 100` },
    { measure: "30 trials: not enough evidence", piroom: `${thin} of 100`, target: "100", met: thin === 100 },
    { measure: "nothing planted: claims a gain", piroom: `${claimed} of 100`, target: "≤ 10", met: claimed <= 10 },
    {
      measure: "bandit: mean regret over 2,000 tickets",
      piroom: regret.toFixed(0),
      baseline: `${uniform.toFixed(0)} (uniform)`,
      ratio: (regret / uniform).toFixed(2),
      target: "< 0.5",
      met: regret < uniform / 2,
    },
  ];
}
