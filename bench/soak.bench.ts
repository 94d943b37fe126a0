// 300 tickets through one room, with clients coming and going: what it holds must not grow with them.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { execa } from "execa";
import { seededRandom } from "../test/support/seeded-random.ts";
import { chains, projectFiles } from "./flow-project.ts";
import { family, type Rig, usage, withRig } from "./rig.ts";
import type { Row } from "./row.ts";

const FEATURES = 12;
const TICKETS_EACH = 25;
const JOBS = 4;
const SAMPLE_MS = 250;
/** What counts as no growth. */
const TOLERANCE = 1.25;

/** Each asks for what a screen does, stays for up to half a second, and hangs up. */
async function comeAndGo(rig: Rig, signal: AbortSignal): Promise<number> {
  const random = seededRandom(1);
  let visits = 0;
  for (; !signal.aborted; visits++) {
    const { link, view } = await rig.client({ entries: true, events: true });
    const [task] = Object.keys(view().live);
    if (task) await link.ask({ type: "transcript", task });
    await pause(500 * random());
    link.close();
  }
  return visits;
}

function sample(rig: Rig, pid: number) {
  const processes = family(pid);
  const worktrees = readdirSync(join(rig.repo.root, ".git")).includes("worktrees")
    ? readdirSync(join(rig.repo.root, ".git/worktrees")).length
    : 0;
  const { pssMb, handles } = usage(pid);
  return { pssMb, handles, processes: processes.length, worktrees };
}

type Sample = ReturnType<typeof sample>;

const kilobytes = async (dir: string) => Number.parseInt((await execa("du", ["-sk", dir])).stdout, 10);

export function measure(): Promise<Row[]> {
  return withRig({ tickets: chains(TICKETS_EACH, JOBS), files: projectFiles(100) }, async (rig) => {
    const client = await rig.client({});
    const done = new AbortController();
    const visits = comeAndGo(rig, done.signal);
    const features: { peaks: Sample[]; atRest: Sample; diskKb: number }[] = [];
    for (let n = 0; n < FEATURES; n++) {
      const feature = `cart-${n}`;
      const peaks: Sample[] = [];
      const sampling = setInterval(() => peaks.push(sample(rig, client.pid)), SAMPLE_MS);
      const command = { path: rig.ticketsDir, feature, approve: true, autoAccept: true, jobs: JOBS };
      await client.link.send({ type: "import", ...command });
      await client.accepted(feature).finally(() => clearInterval(sampling));
      await client.idle();
      features.push({ peaks, atRest: sample(rig, client.pid), diskKb: await kilobytes(rig.dir) });
    }
    done.abort();

    const third = FEATURES / 3;
    const [early, late] = [features.slice(0, third), features.slice(-third)];
    const row = (measure: string, unit: string, of: (some: typeof features) => number): Row => ({
      measure,
      piroom: `${of(late).toFixed(0)}${unit}`,
      baseline: `${of(early).toFixed(0)}${unit} (the first 100)`,
      ratio: `${(of(late) / of(early)).toFixed(2)}x`,
      target: `≤ ${TOLERANCE}x`,
      met: of(late) <= TOLERANCE * of(early),
    });
    const peak = (key: keyof Sample) => (some: typeof features) =>
      Math.max(...some.flatMap(({ peaks }) => peaks.map((each) => each[key])));
    const diskEach = (some: typeof features) => (some[third - 1].diskKb - some[0].diskKb) / (third - 1) / TICKETS_EACH;
    return [
      row(
        `the room's peak memory in the last 100 of 300 tickets, with ${await visits} clients in all`,
        " MB",
        peak("pssMb"),
      ),
      row("peak file handles", "", peak("handles")),
      row("file handles at rest", "", (some) => some[third - 1].atRest.handles),
      row("peak processes", "", peak("processes")),
      row("peak worktrees", "", peak("worktrees")),
      row("disk for each ticket: its commits, sessions and events", " KB", diskEach),
    ];
  });
}
