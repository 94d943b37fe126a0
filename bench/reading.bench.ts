// `status`, `inbox` and `plan` with 100 features stored, beside a Node that does nothing.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, ticket } from "../test/support/stories.ts";
import { PIROOM, type Rig, withRig } from "./rig.ts";
import { median, type Row } from "./row.ts";

const FEATURES = 100;
const ROUNDS = 21;
const TARGET = 2.5;

/** Copies of a feature that a real room has run: 90 accepted, and 10 with work that waits for a person. */
async function storeFeatures({ client, repo, ticketsDir }: Rig): Promise<void> {
  const room = await client();
  await room.link.send({ type: "import", path: ticketsDir, feature: "shipped", approve: true, autoAccept: true });
  await room.accepted("shipped");
  await room.link.send({ type: "import", path: ticketsDir, feature: "underway", approve: true });
  await room.idle();
  await room.link.stop();
  const runs = join(repo.root, ".git/piroom/runs");
  for (let copy = 2; copy < FEATURES; copy++) {
    const from = copy % 10 === 0 ? "underway" : "shipped";
    const run = readFileSync(join(runs, from, "run.json"), "utf8").replaceAll(from, `${from}-${copy}`);
    mkdirSync(join(runs, `${from}-${copy}`));
    writeFileSync(join(runs, `${from}-${copy}`, "run.json"), run);
  }
}

function compare({ repo }: Rig, commands: Record<string, string[]>): Row[] {
  function time(args: string[]): number {
    const began = performance.now();
    const { status, stderr } = spawnSync(process.execPath, args, { cwd: repo.root, env: repo.env, maxBuffer: 2 ** 26 });
    if (status !== 0) throw new Error(`${args.join(" ")} failed: ${stderr}`);
    return performance.now() - began;
  }
  return Object.entries(commands).map(([measure, args]) => {
    const pairs = Array.from({ length: ROUNDS }, () => [time([PIROOM, ...args]), time(["-e", "0"])]);
    const [own, bare] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
    return {
      measure,
      piroom: `${own.toFixed(0)} ms`,
      baseline: `${bare.toFixed(0)} ms`,
      ratio: `${(own / bare).toFixed(2)}x as long`,
      target: `${TARGET}x at most`,
      met: own / bare <= TARGET,
    };
  });
}

export function measure(): Promise<Row[]> {
  const tickets = ["01", "02", "03", "04", "05", "06", "07", "08"].map((id) =>
    id > "04" ? ticket(id, after("01", "02")) : ticket(id),
  );
  return withRig({ tickets }, async (rig) => {
    await storeFeatures(rig);
    const alone = compare(rig, {
      status: ["status"],
      "status --json": ["status", "--json"],
      inbox: ["inbox"],
      "plan, of 8 tickets": ["plan", rig.ticketsDir],
    });
    await rig.client({});
    return [...alone, ...compare(rig, { "status, with a room running": ["status"] })];
  });
}
