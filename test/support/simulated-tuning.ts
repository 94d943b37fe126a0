// The search and the bandit over 100 seeds, on simulated tickets: twelve variants pass half the time, but for one.
import { Bandit } from "../../src/insight/bandit.ts";
import { candidates } from "../../src/insight/candidates.ts";
import { tune } from "../../src/insight/search.ts";
import { settingsSchema } from "../../state/settings.ts";
import { seededRandom } from "./seeded-random.ts";

export const [BEST, REST] = [0.7, 0.5];
const SEEDS = Array.from({ length: 100 }, (_, seed) => seed);

/** With the current settings, twelve variants. */
export const grid = candidates(settingsSchema.parse({}));
export const tickets = Array.from({ length: 60 }, (_, index) => `cart/${index}`);

/** Each seed's result, and whether its winner is the variant that passes with the chance `planted`. */
export function searches(trials, planted, finished = tickets) {
  return Promise.all(
    SEEDS.map(async (seed) => {
      const random = seededRandom(seed);
      const best = grid[seed % grid.length];
      const trial = async (variant) => Number(random() < (variant === best.variant ? planted : REST));
      const result = await tune({ candidates: grid, tickets: finished, trials, seed, trial });
      return { ...result, found: result.winner?.name === best.name };
    }),
  );
}

/** Each seed's regret over 2,000 tickets of four kinds, and that of a uniform choice on the same tickets. */
export function regrets() {
  const settings = { enabled: true, variants: Object.fromEntries(grid.map(({ name, variant }) => [name, variant])) };
  return SEEDS.map((seed) => {
    const random = seededRandom(seed);
    const bandit = new Bandit();
    let regret = 0;
    for (let ticket = 0; ticket < 2000; ticket++) {
      const { variant, context } = bandit.choose(settings, `kind ${ticket % 4}`, random);
      const passes = variant === grid[seed % grid.length].name ? BEST : REST;
      regret += BEST - passes;
      bandit.learn(context, variant, Number(random() < passes));
    }
    return { regret, uniform: (2000 * (BEST - REST) * grid.length) / (grid.length + 1) };
  });
}
