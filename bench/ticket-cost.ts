// What a ticket costs the room in a very large feature, and in a very large repository.
import { chains, projectFiles } from "./flow-project.ts";
import { usage, withRig } from "./rig.ts";
import type { Row } from "./row.ts";

const JOBS = 4;
/** What counts as the same cost. */
const TOLERANCE = 1.25;

/** The room's own CPU time leaves git's aside. The first tickets, which warm the room up, are not counted. */
export function costPerTicket({ tickets, files }: { tickets: number; files: number }) {
  return withRig({ tickets: chains(tickets, JOBS), files: projectFiles(files) }, async (rig) => {
    const client = await rig.client({});
    await client.link.send({ type: "import", path: rig.ticketsDir, approve: true, autoAccept: true, jobs: JOBS });
    const merged = () => client.view().runs.cart.tickets.filter(({ commit }) => commit).length;
    const sample = () => ({ merged: merged(), wallMs: performance.now(), cpuMs: usage(client.pid).cpuMs });
    await client.until(({ busy }) => merged() >= JOBS || busy.length === 0);
    const first = sample();
    await client.accepted();
    const last = sample();
    const each = (key: "wallMs" | "cpuMs") => (last[key] - first[key]) / (last.merged - first.merged);
    return { cpuMs: each("cpuMs"), wallMs: each("wallMs") };
  });
}

type Cost = Awaited<ReturnType<typeof costPerTicket>>;

export function costRows(size: string, large: Cost, tenth: Cost): Row[] {
  const row = (what: string, key: keyof Cost) => ({
    measure: `${what} for each ticket, ${size}`,
    piroom: `${large[key].toFixed(0)} ms`,
    baseline: `${tenth[key].toFixed(0)} ms (a tenth of the size)`,
    ratio: `${(large[key] / tenth[key]).toFixed(2)}x as much`,
  });
  return [
    { ...row("the room's CPU", "cpuMs"), target: `≤ ${TOLERANCE}x`, met: large.cpuMs <= TOLERANCE * tenth.cpuMs },
    row("wall time with git's", "wallMs"),
  ];
}
