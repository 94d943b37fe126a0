// Shows the commands of a gate or a setup in their task's pane, as they run.

import { randomUUID } from "node:crypto";
import type { Judgement } from "../../state/evidence.ts";
import type { TaskId } from "../../state/run.ts";
import type { Watch } from "../gates/run-command.ts";
import type { Feature } from "./feature.ts";

const SHOWN_CHARS = 32 * 1024;

export function watchFor(
  feature: Feature,
  tasks: readonly TaskId[],
  name: string,
  signal: AbortSignal,
): Required<Watch> {
  const doing = (kind: "command" | "held", label: string) => {
    for (const task of tasks) feature.setLive(task, { activity: { kind, label, since: Date.now() } });
  };
  return {
    signal,
    onWait: () => doing("held", "waits its turn to verify"),
    onCommand(command) {
      const entry = {
        id: randomUUID(),
        kind: "tool",
        tool: name,
        summary: command,
        status: "running",
        text: "",
      } as const;
      let text = "";
      doing("command", command);
      for (const task of tasks) feature.show(task, { op: "put", entry });
      return {
        output(more) {
          text = (text + more).slice(-SHOWN_CHARS);
          for (const task of tasks) feature.show(task, { op: "append", id: entry.id, text: more });
        },
        end(ok, ms) {
          for (const task of tasks) feature.put(task, { ...entry, status: ok ? "ok" : "failed", text, ms });
        },
      };
    },
  };
}

/** Runs a gate for some tasks, and gives its judgement with the evidence to store. */
export async function runGate<Result extends Judgement>(
  feature: Feature,
  tasks: readonly [TaskId, ...TaskId[]],
  { name, signal }: { name: string; signal: AbortSignal },
  gate: (watch: Watch) => Promise<Result>,
) {
  const started = Date.now();
  try {
    const result = await gate(watchFor(feature, tasks, name, signal));
    signal.throwIfAborted();
    const { gate: kind, ok, tree, at, summary, commands, findings, paths, output } = result;
    const judgement = { gate: kind, ok, tree, at, summary, commands, findings, paths, output };
    const [first, ...others] = tasks;
    const ms = Date.now() - started;
    feature.setLive(first, { gates: { ...feature.live.get(first)?.gates, [kind]: ok } });
    for (const task of others) feature.judged(task, judgement, ms);
    return { ...result, ms, evidence: feature.judged(first, judgement, ms) };
  } finally {
    for (const task of tasks) feature.setLive(task, { activity: undefined });
  }
}
