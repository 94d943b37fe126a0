// Eight real sessions behind a screen whose terminal reads, and then stops reading for a minute.
import { setTimeout as pause } from "node:timers/promises";
import { askerOf } from "../demo/model/asker.ts";
import { shellWithPiroom } from "../test/support/demo-by-keys.ts";
import { has, ticket, writes } from "../test/support/stories.ts";
import { withRig } from "./rig.ts";
import { median, percentile, type Row } from "./row.ts";

const SESSIONS = 8;

export function measure(): Promise<Row[]> {
  const ids = Array.from({ length: SESSIONS }, (_, index) => `0${index + 1}`);
  const tickets = ids.map((id) => ticket(id, has({ Owns: `src/${id}/**` })));
  const lastAsked = new Map<string, number>();
  let steps: number[] = [];
  function script(request) {
    const { task, turn } = askerOf(request);
    const now = performance.now();
    steps.push(now - (lastAsked.get(task) ?? now));
    lastAsked.set(task, now);
    const text = Array.from({ length: 80 }, (_, index) => `word${1000 + ((index * 7919 + turn * 31) % 9000)}`).join(
      " ",
    );
    return { text, ...writes({ [`src/${task.slice(-2)}/${turn}.txt`]: `${turn}\n` }) };
  }
  const stepsOver = async (ms: number) => {
    steps = [];
    await pause(ms);
    return [...steps];
  };

  return withRig({ tickets, script, model: { tokensPerSecond: 100 } }, async ({ repo, client, ticketsDir }) => {
    const { link } = await client({});
    await link.send({ type: "import", path: ticketsDir, approve: true, jobs: SESSIONS });
    const pty = shellWithPiroom("piroom", { cwd: repo.root, env: repo.env, width: 200, height: 50 });
    try {
      await pty.shows("[8]");
      await pause(5000);
      const reading = await stepsOver(15_000);
      const readAgain = pty.stall();
      const stalled = await stepsOver(60_000);
      readAgain();
      const row = (name: string, of: (times: number[]) => number): Row => ({
        measure: `a step's time, ${name}, while the terminal reads nothing for 60 s`,
        piroom: `${Math.round(of(stalled))} ms (${stalled.length} steps)`,
        baseline: `${Math.round(of(reading))} ms (while it reads)`,
        ratio: `${(of(stalled) / of(reading)).toFixed(2)}x`,
        target: "≤ 1.05x",
        // A session that stood still would have no slow step to show for it.
        met: of(stalled) <= of(reading) * 1.05 && stalled.length >= reading.length * 4 * 0.9,
      });
      return [row("median", median), row("p95", (times) => percentile(times, 0.95))];
    } finally {
      await pty.kill();
    }
  });
}
