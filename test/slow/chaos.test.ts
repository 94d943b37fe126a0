// Kills the real room with SIGKILL at 200 or more seeded moments. CHAOS_SEED picks other moments.
import { expect, test } from "vitest";
import { chaosRun, PHASES } from "../support/chaos.ts";

const KILLS = 200;

test(`${KILLS} kills of the room change nothing in the end`, { timeout: 1_800_000 }, async () => {
  const calm = await chaosRun();
  const runs = [];
  const total = (figure) => runs.reduce((sum, run) => sum + figure(run), 0);
  const spread = () => PHASES.map((phase) => total(({ kills }) => kills[phase]));
  for (let seed = Number(process.env.CHAOS_SEED ?? 100); spread().reduce((sum, some) => sum + some) < KILLS; seed++) {
    runs.push(await chaosRun({ calm, seed, each: 6 }));
  }
  const phases = spread().map((kills, index) => `${kills} in ${PHASES[index]}`);
  const interrupted = total(({ interruptedCommands }) => interruptedCommands);
  console.log(
    `${runs.length} runs. Kills of the room: ${phases.join(", ")}. Of the landing client alone: ${total(({ clientKills }) => clientKills)}. Interrupted commands: ${interrupted}.`,
  );
  expect(Math.min(...spread())).toBeGreaterThanOrEqual(10);
  expect(interrupted).toBeGreaterThan(0);
});
