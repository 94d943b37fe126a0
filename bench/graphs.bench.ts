// A feature's wall time on random ticket graphs, beside the same schedule with no overhead, and beside waves.
import { availableParallelism } from "node:os";
import { setTimeout as pause } from "node:timers/promises";
import pLimit from "p-limit";
import { remainingPath, waves } from "../state/graph.ts";
import { seededRandom } from "../test/support/seeded-random.ts";
import { idOf, part, projectFiles } from "./flow-project.ts";
import { withRig } from "./rig.ts";
import type { Row } from "./row.ts";

const GRAPHS = Number(process.env.GRAPHS ?? 20);
const TICKETS = 12;
const JOBS = 4;
/** The sessions mostly sleep, but rooms that share two cores slow one another's gates. */
const ROOMS_AT_ONCE = Number(process.env.ROOMS ?? Math.ceil(availableParallelism() / 2));
/** Starting a room takes a core for a moment, so they start one by one. */
const STAGGER_MS = 1500;
const stagger = pLimit(1);
const TARGET = 1.1;

type Graph = { id: string; blockers: string[]; ms: number }[];

/** Each ticket takes 2 to 8 s, and waits for each earlier one with a chance of one in five. */
function randomGraph(seed: number): Graph {
  const random = seededRandom(seed);
  return Array.from({ length: TICKETS }, (_, n) => ({
    id: idOf(n),
    blockers: Array.from({ length: n }, (_, earlier) => idOf(earlier)).filter(() => random() < 0.2),
    ms: Math.round(2000 + 6000 * random()),
  }));
}

/** Whenever a job is free, the ticket with the longest chain behind it starts, at no cost. */
function withNoOverhead(graph: Graph): number {
  const length = remainingPath(graph);
  const waiting = new Set(graph.toSorted((a, b) => (length.get(b.id) ?? 0) - (length.get(a.id) ?? 0)));
  const unfinished = new Set(graph.map(({ id }) => id));
  const running: { id: string; end: number }[] = [];
  let now = 0;
  while (unfinished.size > 0) {
    for (const ticket of waiting) {
      if (running.length === JOBS || ticket.blockers.some((id) => unfinished.has(id))) continue;
      waiting.delete(ticket);
      running.push({ id: ticket.id, end: now + ticket.ms });
    }
    const [first] = running.sort((a, b) => a.end - b.end).splice(0, 1);
    now = first.end;
    unfinished.delete(first.id);
  }
  return now;
}

/** Each wave waits for all of the one before it. It too has no overhead, and no polling. */
function inWaves(graph: Graph): number {
  return sum(waves(graph).map((wave) => withNoOverhead(graph.filter(({ id }) => wave.includes(id)))));
}

/** From the command that imports the tickets to the feature's acceptance, with every gate on the way. */
async function inPiroom(graph: Graph): Promise<number> {
  const indexOf = (id: string) => graph.findIndex((other) => other.id === id);
  const tickets = graph.map(({ blockers, ms }, n) => part(n, blockers.map(indexOf), ms));
  if (ROOMS_AT_ONCE > 1) await stagger(pause, STAGGER_MS);
  return withRig({ tickets, files: projectFiles(100) }, async (rig) => {
    const client = await rig.client();
    const began = Date.now();
    await client.link.send({ type: "import", path: rig.ticketsDir, approve: true, autoAccept: true, jobs: JOBS });
    await client.accepted();
    return Date.now() - began;
  });
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;

export async function measure(): Promise<Row[]> {
  const graphs = Array.from({ length: GRAPHS }, (_, seed) => randomGraph(seed + 1));
  graphs.sort((a, b) => withNoOverhead(b) - withNoOverhead(a));
  const limit = pLimit(ROOMS_AT_ONCE);
  const runs = await Promise.all(
    graphs.map(async (graph) => ({
      ours: await limit(inPiroom, graph),
      ideal: withNoOverhead(graph),
      waves: inWaves(graph),
    })),
  );
  const mean = (key: keyof (typeof runs)[number]) => sum(runs.map((run) => run[key])) / runs.length;
  const againstIdeal = (measure: string, { ours, ideal }: { ours: number; ideal: number }): Row => ({
    measure,
    piroom: seconds(ours),
    baseline: `${seconds(ideal)} (no overhead)`,
    ratio: `${(ours / ideal).toFixed(2)}x as long`,
    target: `≤ ${TARGET}x`,
    met: ours / ideal <= TARGET,
  });
  const [worst] = runs.toSorted((a, b) => b.ours / b.ideal - a.ours / a.ideal);
  return [
    againstIdeal(`a feature's wall time, mean of ${GRAPHS} graphs`, { ours: mean("ours"), ideal: mean("ideal") }),
    againstIdeal("the worst of those graphs", worst),
    {
      measure: "the mean, beside a wave schedule",
      piroom: seconds(mean("ours")),
      baseline: `${seconds(mean("waves"))} (waves, no overhead)`,
      ratio: `${(mean("waves") / mean("ours")).toFixed(2)}x sooner`,
    },
  ];
}
