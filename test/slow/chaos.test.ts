// Kills the real room with SIGKILL at 200 or more seeded moments. CHAOS_SEED and CHAOS_KILLS pick others.
import { expect, test } from "vitest";
import { calmRun, chaosRun, PHASES } from "../support/chaos.ts";

const KILLS = Number(process.env.CHAOS_KILLS ?? 200);
const FIRST_SEED = Number(process.env.CHAOS_SEED ?? 100);
/** A run has over 20 kills, so this many is reached only if the kills miss. */
const MOST_RUNS = 2 + KILLS / 10;

test(`${KILLS} kills of the room change nothing in the end`, { timeout: 1_800_000 }, async () => {
  const calm = await calmRun();
  const runs = [];
  const total = (figure) => runs.reduce((sum, run) => sum + figure(run), 0);
  const spread = () => PHASES.map((phase) => total(({ kills }) => kills[phase]));
  const interrupted = () => total(({ interruptedCommands }) => interruptedCommands);
  const enough = () =>
    spread().reduce((sum, some) => sum + some) >= KILLS && Math.min(...spread()) >= KILLS / 20 && interrupted() > 0;
  while (!enough() && runs.length < MOST_RUNS)
    runs.push(await chaosRun({ calm, seed: FIRST_SEED + runs.length, each: 6 }));
  const phases = spread().map((kills, index) => `${kills} in ${PHASES[index]}`);
  const summary = `${runs.length} runs. Kills of the room: ${phases.join(", ")}. Of the landing client alone: ${total(({ clientKills }) => clientKills)}. Interrupted commands: ${interrupted()}.`;
  console.log(summary);
  expect(enough(), summary).toBe(true);
});
