// A run folder and all else that packets are made from. Free of the test runner, so that benchmarks can use it.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { writePlan } from "../../src/plans/run-folder.ts";
import { pipelineNodes } from "../../state/pipeline.ts";
import { settingsSchema } from "../../state/settings.ts";

export const planned = (id, more = {}) => ({
  id,
  title: `Ticket ${id}`,
  blockers: [],
  ownership: [],
  verify: [],
  noTests: false,
  status: "open",
  body: `The work of ${id}.`,
  ...more,
});

const work = () => ({ nodes: {}, rounds: 0, usage: {}, evidence: [], replies: [] });

/** What packets are made from, with the plan written to a run folder under `root`. */
export async function packetSource(root, { spec, tickets = [planned("01")], settings = {}, ...more } = {}) {
  mkdirSync(root, { recursive: true });
  const [dir, checkout] = [join(root, "run"), join(root, "checkout")];
  const stored = await writePlan(dir, { spec: spec && { text: spec }, tickets });
  const run = {
    ...work(),
    id: "cart",
    stage: "implementing",
    tickets: stored.tickets.map((ticket) => ({ ...ticket, ...work(), stage: "ready" })),
  };
  const [writer, reviewer] = pipelineNodes();
  return {
    dir,
    checkout,
    run,
    settings: settingsSchema.parse(settings),
    contextWindow: 32_768,
    verify: ["npm test"],
    stacks: ["node"],
    userSkills: [],
    ticket: run.tickets[0],
    node: writer,
    reviewer,
    notes: [],
    ...more,
  };
}
