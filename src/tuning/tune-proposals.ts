// Has a model read how tickets went wrong, and propose variants of the settings.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { CheckFailed } from "../../state/refusal.ts";
import { PACKET_SECTIONS, ticketVariantSchema, type Variant, variantSchema } from "../../state/tunables.ts";
import { defineTool } from "../agent/tool.ts";
import { isTrusted } from "../flow/trust.ts";
import type { FailureGroup } from "../insight/failures.ts";
import { fenced } from "../plans/packet-parts.ts";
import type { Lab } from "./replay-lab.ts";
import { recordedFailures } from "./replay-record.ts";
import type { Subject } from "./replay-subjects.ts";

const MOST_PROPOSED = 4;
const MOST_STEPS = 3;
const CAUSES_SHOWN = 12;
const TOOL = "propose_variants";

function packet(
  { settings: { prompts, packet } }: Lab,
  failures: readonly FailureGroup[],
  researched: boolean,
): string {
  const traces = failures
    .slice(0, CAUSES_SHOWN)
    .flatMap(({ cause, count, examples }) => [
      `${count} × ${cause}`,
      ...examples.map(({ task, text }) => `  ${task}: ${text}`),
    ]);
  const now = {
    prompts: { writer: prompts.writer ?? "", research: researched ? (prompts.research ?? "") : undefined },
    packet: { summary_chars: packet.summary_chars, order: packet.order },
  };
  const research = researched ? "prompts.research, the same for the agent that gathers the packet's facts; " : "";
  return [
    "Coding agents work on this repository's tickets, each from a packet of text. Propose changes to that packet which would make the failures below rarer, on other tickets too. Each will be tested.",
    `A variant may set prompts.writer, advice that replaces the present advice to every writer; ${research}packet.summary_chars, how much of an earlier ticket's summary is shown; and packet.order, the order of the sections ${PACKET_SECTIONS.join(", ")}. They now are:`,
    fenced(JSON.stringify(now), "json"),
    "What went wrong:",
    fenced(traces.join("\n")),
    `Call \`${TOOL}\` once, with up to ${MOST_PROPOSED} variants. Use no other tool.`,
    "Task: tune · Role: tuner · Stage: tuning",
  ].join("\n\n");
}

/** It sees the traces of `searched` and nothing else, so the held-out tickets stay unseen. No failure, no request. */
export async function proposeVariants(lab: Lab, searched: readonly Subject[], researched: boolean): Promise<Variant[]> {
  const failures = await recordedFailures(searched);
  if (failures.length === 0 || lab.signal.aborted) return [];
  const { settings, env, repo } = lab;
  const cwd = join(lab.dir, "tuner");
  mkdirSync(cwd);
  const text = packet(lab, failures, researched);
  const enough = new AbortController();
  let proposed: Variant[] = [];
  let steps = 0;
  const tool = defineTool({
    name: TOOL,
    description: "Hand in the variants to test. This ends your part.",
    parameters: z.strictObject({
      variants: z.array(researched ? variantSchema : ticketVariantSchema).max(MOST_PROPOSED),
    }),
    ends: true,
    async run({ variants }) {
      proposed = variants;
      return "Recorded.";
    },
  });
  const role = { ...settings.roles.planner, ...settings.roles.tuner };
  const session = await lab.agents.open({
    task: "tune",
    node: "tuner",
    cwd,
    checkout: repo.root,
    sessionsDir: cwd,
    model: role.model ?? settings.model ?? searched.at(-1)?.run.model,
    thinking: role.thinking,
    access: "read",
    instructions: "You work inside piroom, a controller of coding agents. Your first message says what your part is.",
    tools: [tool],
    shell: lab.processes.shell({ cwd, env, settings, repo, owner: "tune" }),
    trusted: isTrusted(lab) === true,
    priority: () => 0,
    nextStep: () => ++steps,
    anchor: async () => text,
    isCheck: () => false,
    beforeTool: async ({ tool }) => (tool === TOOL ? undefined : `There is nothing to read. Call ${TOOL}.`),
    afterTool: async () => undefined,
    afterStep: ({ number }) => void (number >= MOST_STEPS && enough.abort()),
    ask: async () => undefined,
    emit() {},
    show() {},
    live() {},
  });
  const outcome = await session.prompt(text, AbortSignal.any([lab.signal, enough.signal]));
  await session.close();
  if (outcome.kind === "fault") throw new CheckFailed(`No variants could be proposed: ${outcome.message}`);
  return proposed;
}
