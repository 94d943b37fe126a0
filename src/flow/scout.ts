// A read-only session proposes ownership for tickets that declare none. A person still approves it.

import * as z from "zod";
import { defineTool } from "../agent/tool.ts";
import { scoutPacket } from "../plans/packets.ts";
import { setOwnership } from "../plans/run-folder.ts";
import { noticeEdits } from "./approvals.ts";
import { converse, forgetSession } from "./conversation.ts";
import { modelFor, SCOUT } from "./model-choice.ts";
import { packetSource } from "./packets.ts";
import type { Task } from "./task.ts";
import { FEATURE_WORKTREE } from "./task.ts";

export async function scout(task: Task): Promise<void> {
  const { feature } = task;
  const proposed = new Set<string>();
  const tool = defineTool({
    name: "propose_ownership",
    description: "Give, for each ticket, the files and globs that it will change, its tests too. This ends your part.",
    parameters: z.object({ tickets: z.array(z.object({ id: z.string(), owns: z.array(z.string()).min(1) })) }),
    ends: true,
    async run({ tickets }) {
      for (const { id, owns } of tickets) {
        const ticket = feature.run.tickets.find((other) => other.id === id);
        if (!ticket) throw new Error(`There is no ticket "${id}". Use the ids as the packet gives them.`);
        if (ticket.ownership.length > 0 || ticket.stage !== "waiting") continue;
        await setOwnership(feature.dir, ticket.file, owns);
        proposed.add(id);
      }
      return "Recorded.";
    },
  });
  await task.enter({ name: FEATURE_WORKTREE });
  await forgetSession(task, SCOUT.id);
  await converse(task, {
    node: SCOUT.id,
    access: "read",
    independent: true,
    ...modelFor(feature, task.id, SCOUT),
    tools: [tool],
    packet: async () => scoutPacket(await packetSource(feature, task.id, SCOUT)),
    versions: async () => ({}),
  });
  const said = proposed.size > 0 ? `proposed ownership for ${[...proposed].join(", ")}` : "proposed nothing";
  feature.notice(task.id, proposed.size > 0 ? "good" : "warn", `The scout ${said}.`);
  await noticeEdits(feature);
  await task.update(({ run }) => {
    run.scouting = undefined;
  });
}
