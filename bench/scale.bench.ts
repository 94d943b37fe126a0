// What a ticket costs the room in a very large feature, and in a very large repository.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../state/run.ts";
import { chains, projectFiles } from "./flow-project.ts";
import { type Client, type Rig, usage, withRig } from "./rig.ts";
import type { Row } from "./row.ts";

const JOBS = 4;
/** What counts as the same cost. */
const TOLERANCE = 1.25;

const mergedIn = (client: Client) => client.view().runs.cart.tickets.filter(({ commit }) => commit).length;

async function untilMerged(client: Client, count: number) {
  await client.until(({ busy }) => mergedIn(client) >= count || busy.length === 0);
  if (mergedIn(client) < count) throw new Error(`Stuck: ${JSON.stringify(client.view().runs.cart.decisions)}`);
  return { merged: mergedIn(client), wallMs: performance.now(), cpuMs: usage(client.pid).cpuMs };
}

/** The room's own CPU time leaves git's aside. The first tickets, which warm the room up, are not counted. */
async function costOfNext(client: Client, count: number) {
  const first = await untilMerged(client, mergedIn(client) + JOBS);
  const last = await untilMerged(client, first.merged + count);
  const each = (key: "wallMs" | "cpuMs") => (last[key] - first[key]) / (last.merged - first.merged);
  return { cpuMs: each("cpuMs"), wallMs: each("wallMs") };
}

async function begin(rig: Rig): Promise<Client> {
  const client = await rig.client({});
  await client.link.send({ type: "import", path: rig.ticketsDir, approve: true, autoAccept: true, jobs: JOBS });
  return client;
}

/** Half way through, where a cost that grows with the run is at its mean. That half get a copy of one real ticket's record. */
function amongTickets(count: number) {
  return withRig({ tickets: chains(count, JOBS), files: projectFiles(0) }, async (rig) => {
    const first = await begin(rig);
    await untilMerged(first, 1);
    await first.link.stop();
    const file = join(rig.repo.root, ".git/piroom/runs/cart/run.json");
    const run: Run = JSON.parse(readFileSync(file, "utf8"));
    const merged = { ...run.tickets.find(({ commit }) => commit), worktree: undefined };
    const tickets = run.tickets.map((ticket, n) => {
      const { id, title, file, digest, blockers, ownership } = ticket;
      return n < count / 2 ? ticket : { ...merged, id, title, file, digest, blockers, ownership };
    });
    writeFileSync(file, JSON.stringify({ ...run, tickets }));
    const client = await rig.client({});
    await client.link.send({ type: "run", feature: "cart", autoAccept: true });
    return costOfNext(client, 40);
  });
}

function amongFiles(count: number) {
  return withRig({ tickets: chains(16, JOBS), files: projectFiles(count) }, async (rig) =>
    costOfNext(await begin(rig), 8),
  );
}

async function compare(what: string, size: number, cost: typeof amongFiles): Promise<Row[]> {
  const pairs = [];
  for (let round = 0; round < 3; round++) pairs.push([await cost(size / 10), await cost(size)]);
  // One pair's ratio varies by more than the tolerance, so the middle one counts.
  const [, [tenth, whole]] = pairs.toSorted(([a, b], [c, d]) => b.cpuMs / a.cpuMs - d.cpuMs / c.cpuMs);
  const row = (measure: string, key: keyof typeof whole) => ({
    measure: `${measure} for each ticket, ${size.toLocaleString("en")} ${what}`,
    piroom: `${whole[key].toFixed(0)} ms`,
    baseline: `${tenth[key].toFixed(0)} ms (a tenth of the size)`,
    ratio: `${(whole[key] / tenth[key]).toFixed(2)}x as much`,
  });
  return [
    { ...row("the room's CPU", "cpuMs"), target: `≤ ${TOLERANCE}x`, met: whole.cpuMs <= TOLERANCE * tenth.cpuMs },
    row("wall time with git's", "wallMs"),
  ];
}

export const measureTickets = () => compare("tickets", 1000, amongTickets);
export const measureFiles = () => compare("files", 50_000, amongFiles);

export async function measure(): Promise<Row[]> {
  return [...(await measureTickets()), ...(await measureFiles())];
}
