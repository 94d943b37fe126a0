// What follows a person's acceptance: a dependant's first request, and the merge of many tickets at once.
import { setTimeout as pause } from "node:timers/promises";
import { askerOf } from "../demo/model/asker.ts";
import type { Script } from "../demo/model/server.ts";
import { featureScript } from "../test/support/stories.ts";
import { chains, idOf, projectFiles } from "./flow-project.ts";
import { type Client, withRig } from "./rig.ts";
import { median, type Row } from "./row.ts";

const HAND_OVER_MS = 150;
const READING_MS = 1500;
const VERIFY_MS = 3000;
const TOGETHER = 8;

const acceptances = (client: Client) => client.view().runs.cart.decisions.filter(({ kind }) => kind === "acceptance");
const accept = (client: Client, decision: string) => client.link.send({ type: "decide", decision, verb: "approve" });

/** One chain of tickets. The person reads each for a moment, and accepts it. */
async function handOver(label: string, o: { files: number; tickets: number; setup?: string }): Promise<Row> {
  const tickets = chains(o.tickets, 1);
  const firstRequests = new Map<string, number>();
  const replies = featureScript(tickets);
  const script: Script = (request) => {
    const { task } = askerOf(request);
    if (!firstRequests.has(task)) firstRequests.set(task, performance.now());
    return replies(request);
  };
  const times = await withRig(
    { tickets, script, files: projectFiles(o.files), settings: { setup: o.setup } },
    async (rig) => {
      const client = await rig.client();
      await client.link.send({ type: "import", path: rig.ticketsDir, approve: true });
      const accepted: number[] = [];
      for (const _ of tickets) {
        await client.idle();
        await pause(READING_MS);
        accepted.push(performance.now());
        await accept(client, acceptances(client)[0].id);
      }
      return accepted.slice(0, -1).map((at, n) => (firstRequests.get(`cart/${idOf(n + 1)}`) ?? Number.NaN) - at);
    },
  );
  return {
    measure: `acceptance to a dependant's first request, ${label}`,
    piroom: `${median(times).toFixed(0)} ms (worst ${Math.max(...times).toFixed(0)})`,
    target: `≤ ${HAND_OVER_MS} ms`,
    met: median(times) <= HAND_OVER_MS,
  };
}

function mergeTogether(label: string, apartMs: number): Promise<Row> {
  const verify = `sh check.sh && sleep ${VERIFY_MS / 1000}`;
  const options = { tickets: chains(TOGETHER, TOGETHER), files: projectFiles(100), settings: { verify } };
  return withRig(options, async (rig) => {
    const client = await rig.client();
    await client.link.send({ type: "import", path: rig.ticketsDir, approve: true, jobs: TOGETHER });
    await client.until(() => acceptances(client).length === TOGETHER);
    const began = performance.now();
    for (const { id } of acceptances(client)) await Promise.all([accept(client, id), pause(apartMs)]);
    await client.until(({ runs }) => runs.cart.tickets.every(({ stage }) => stage === "accepted"));
    const ms = performance.now() - began;
    return {
      measure: `${TOGETHER} tickets accepted ${label}, until all are merged`,
      piroom: `${(ms / 1000).toFixed(1)} s`,
      baseline: `${VERIFY_MS / 1000} s (one verify)`,
      ratio: `${(ms / VERIFY_MS).toFixed(2)} verify times`,
      target: "≤ 2",
      met: ms <= 2 * VERIFY_MS,
    };
  });
}

export async function measure(): Promise<Row[]> {
  return [
    await handOver("100 files", { files: 100, tickets: 8 }),
    await handOver("5,000 files and a setup of 1 s", { files: 5000, tickets: 6, setup: "sleep 1" }),
    await mergeTogether("together", 0),
    await mergeTogether("a key press every 200 ms", 200),
  ];
}
