// The verify and merge gates: the project's own commands pass on a tree.
import { formatDuration } from "../../state/amounts.ts";
import type { Judgement } from "../../state/evidence.ts";
import { howItFailed, type Ran, runAll } from "./run-command.ts";
import type { Scratch } from "./scratch-pool.ts";

export type Outcome = Pick<Judgement, "ok" | "summary" | "commands" | "output">;

/** A second run of these would only cost the same time again. */
const isFinal = ({ record: { timedOut, exit } }: Ran) => timedOut || exit === 126 || exit === 127;

export function failedSetup(failed: Ran): Outcome {
  return { ok: false, summary: `setup: ${howItFailed(failed)}`, commands: [failed.record], output: failed.output };
}

export async function verifyIn(scratch: Scratch, tree: string, commands: readonly string[]): Promise<Outcome> {
  let first: Ran | undefined;
  for (;;) {
    // The second run starts from the tree again, or a check that mends files would pass for the wrong reason.
    const setup = await scratch.prepare(tree);
    if (setup) return failedSetup(setup);
    const { ran, failed } = await runAll(scratch.run, commands);
    if (failed && !first && !isFinal(failed)) {
      first = failed;
      continue;
    }
    const flaky = ran.find(({ ok, record }) => ok && record.command === first?.record.command)?.record;
    const records = ran.map(({ record }) => (record === flaky ? { ...record, flaky: true } : record));
    if (failed) return { ok: false, summary: howItFailed(failed), commands: records, output: failed.output };
    const passed = `passed in ${formatDuration(records.reduce((sum, record) => sum + record.ms, 0))}`;
    const summary = flaky ? `${passed}, but ${flaky.command} is flaky: it failed once on the same tree` : passed;
    return { ok: true, summary, commands: records, ...(first && { output: first.output }) };
  }
}
