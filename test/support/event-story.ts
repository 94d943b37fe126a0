// Events and stored runs with known figures, for the tests of the log and of what is folded from it.

import { EventLog } from "../../src/store/event-log.ts";
import { readEvents } from "../../src/store/event-reader.ts";
import { Mask } from "../../src/store/mask.ts";
import type { Happening, RoomEvent } from "../../state/events.ts";
import { newWork } from "../../state/move.ts";
import { observabilitySchema } from "../../state/observability.ts";
import { RUN_FORMAT, type Run, type Ticket } from "../../state/run.ts";

export const START = 1_700_000_000_000;

/** Writes one task's events on a clock of its own. */
export function story(task = "cart/01", ts = START) {
  const events: RoomEvent[] = [];
  let step = 0;
  let calls = 0;
  const add = (type: Happening["type"], payload: unknown, after = 0) => {
    ts += after;
    events.push({ ts, task_id: task, step, type, payload } as RoomEvent);
  };
  const call = (tool: string, input: unknown, { ok = true, ms = 100, output = "done", node = "writer" } = {}) => {
    const id = `call-${++calls}`;
    add("tool.call", { node, id, tool, input });
    add("tool.result", { node, id, tool, ok, ms, output }, ms);
  };
  const takeStep = (
    { node = "writer", model = "local/small", queueMs = 0, modelMs = 1000, usd = 0, context = 1000, tokens = {} } = {},
    tools = () => {},
  ) => {
    step++;
    const began = ts;
    add("step.begin", { node, model });
    ts += queueMs + modelMs;
    tools();
    const used = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0, ...tokens };
    const times = { ms: ts - began, modelMs, queueMs };
    add("step.end", {
      node,
      model,
      ...times,
      stop: "stop",
      tokens: used,
      usd,
      context: { tokens: context, window: 128_000 },
    });
  };
  const change = (path: string, content: string) =>
    add("file.change", { path, status: "modified", added: 1, removed: 1, content });
  return { events, add, call, step: takeStep, change };
}

export const passed = (gate: string, more = {}) => ({
  gate,
  ok: true,
  tree: "tree",
  at: START,
  summary: "fine",
  ...more,
});

export function storedTicket(more = {}): Ticket {
  const commands = [{ command: "npm test", exit: 0, ms: 900 }];
  return {
    ...newWork(),
    ...{ id: "01", title: "Money type", blockers: [], ownership: ["src/**"], verify: [], noTests: false },
    ...{ status: "open", stage: "accepted", acceptedBy: "person", file: "issues/01.md", digest: "d" },
    proposal: { commit: "commit", tree: "tree" },
    usage: { steps: 1, tokens: 0, usd: 0, ms: 0 },
    evidence: [passed("scope"), passed("red"), passed("verify", { commands }), passed("review")],
    ...more,
  } as Ticket;
}

export function storedRun(more = {}): Run {
  return {
    ...newWork(),
    ...{ version: RUN_FORMAT, id: "cart", createdAt: START, stage: "accepted", specStatus: "approved" },
    ...{ ticketsApproved: true, base: { branch: "main", commit: "base" }, branch: "piroom/cart/integration" },
    ...{ head: "head", tickets: [storedTicket()], decisions: [], lastDecision: 0, warnings: [] },
    ...more,
  } as Run;
}

export function openLog(dir: string, observability = {}, secrets: string[] = []) {
  const settings = observabilitySchema.parse(observability);
  const mask = new Mask();
  mask.add(secrets);
  const problems: string[] = [];
  const log = new EventLog({ dir, settings: () => settings, mask, onProblem: (message) => problems.push(message) });
  const writeAll = (events: RoomEvent[]) => events.map((event) => log.write(event));
  return { log, problems, writeAll };
}

export async function storedEvents(dir: string, filter?: Parameters<typeof readEvents>[1]) {
  const all: RoomEvent[] = [];
  for await (const events of readEvents(dir, filter)) all.push(...events);
  return all;
}
