import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { askerOf } from "../../demo/model/asker.ts";
import { serveScript, writeAgentDir } from "../../demo/model/server.ts";
import { PROTOCOL } from "../../src/models/discipline.ts";
import { attach, connect } from "../../src/room/client.ts";
import { countingOverlap } from "../support/local-server.ts";
import { installPackage, startPi } from "../support/plain-pi.ts";
import { makeProject } from "../support/room.ts";
import { calls, featureScript, gate, has, runs, says, ticket, work, writes } from "../support/stories.ts";

const FULL = { prompt: 125_000, completion: 10 };
const LONG = "A line of the long report. ".repeat(2000);

test.each(["older", "newer"])(
  "three rooms and the %s pi share a one-slot server, through compaction, aborts and a holder killed with SIGKILL",
  async (line) => {
    const [killed, paused, aborted] = [1, 2, 3].map(() => gate(says("Never sent.")));
    const owning = (id, ...replies) => ticket(id, has({ Owns: Object.keys(work(id)).join(", ") }), ...replies);
    const filling = [
      { ...runs("true"), text: LONG },
      { ...runs("ls"), text: LONG },
      { ...writes(work("01")), usage: FULL },
    ];
    const tickets = {
      compacts: [owning("01", ...filling), owning("02")],
      pauses: [owning("01", paused), owning("02")],
      dies: [owning("01", killed)],
    };
    const summaries = [];
    let full = false;
    const overlap = countingOverlap(async (request) => {
      // Long enough for a second request to be seen beside this one.
      await sleep(30);
      if (request.tools.includes("pi_local_probe")) return calls("pi_local_probe", {});
      if (request.tools.length === 0) return summaries.push(request) && says("A summary.");
      const { task } = askerOf(request);
      if (!task) return request.last === "Wait." ? aborted(request) : says(LONG);
      if (full && task === "compacts/01" && !request.tools.includes("submit_review")) return says("Done.");
      const reply = await featureScript(tickets[task.split("/")[0]])(request);
      full ||= reply.usage === FULL;
      return reply;
    });
    const server = await serveScript(overlap.script);
    onTestFinished(server.close);

    const { repo: plain } = await makeProject();
    const agentDir = plain.env.PI_CODING_AGENT_DIR;
    writeAgentDir(agentDir, server.url, { provider: "lmstudio" });
    // The rooms use the same folder, so they too have the package installed, and must not lock twice.
    installPackage(line, plain);
    const pi = startPi(line, plain);
    const [compacts, pauses, dies] = await Promise.all(
      Object.entries(tickets).map(async ([feature, own]) => {
        const { repo, ticketsDir } = await makeProject({ tickets: own });
        const env = { ...repo.env, PI_CODING_AGENT_DIR: agentDir };
        const link = await connect(repo.root, { env });
        onTestFinished(async () => (await attach(repo.root, { env }))?.stop());
        await link.send({ type: "import", path: ticketsDir, feature, approve: true, autoAccept: true });
        const idle = () =>
          new Promise((resolve) =>
            link.follow({}, ({ view }) => view.busy.length === 0 && resolve(view.runs[feature])),
          );
        return { link, idle };
      }),
    );

    async function workInPlainPi() {
      for (const prompt of ["One.", "Two.", "Three."]) await pi.prompt(prompt);
      await Promise.all([pi.prompt("Wait."), aborted.reached.then(() => pi.rpc("abort"))]);
      return pi.rpc("compact");
    }
    const [compacted] = await Promise.all([
      workInPlainPi(),
      killed.reached.then(() => process.kill(dies.link.greeting.pid, "SIGKILL")),
      paused.reached.then(() => pauses.link.send({ type: "pause", task: "pauses/01" })),
    ]);

    expect(compacted.success).toBe(true);
    expect((await compacts.idle()).stage).toBe("accepted");
    expect((await pauses.idle()).tickets.map(({ stage }) => stage)).toEqual(["implementing", "accepted"]);
    expect(summaries.some(({ last }) => last.includes("Three.") || last.includes("One."))).toBe(true);
    expect(summaries.some(({ last }) => last.includes("Part 01"))).toBe(true);
    expect([killed, paused, aborted].map(({ request }) => request.signal.aborted)).toEqual([true, true, true]);
    expect(paused.request.system.split(PROTOCOL)).toHaveLength(2);
    expect(overlap.most).toBe(1);
  },
);
