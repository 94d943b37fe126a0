// Takes one feature from its request to its landing with the real room process, killing the room along the way.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { eventLine } from "../../src/insight/event-lines.ts";
import { attach, connect } from "../../src/room/client.ts";
import { readRecords } from "../../src/store/json-lines.ts";
import { signal } from "../../src/workspace/process-table.ts";
import { isPlanning } from "../../state/stages.ts";
import { personFor } from "./chaos-person.ts";
import { chaosScript, EFFECTS, FILES } from "./chaos-story.ts";
import { processesOf } from "./chaos-traces.ts";
import { PIROOM } from "./cli.ts";
import { scratchFolder, writeFiles } from "./repository.ts";
import { makeProject } from "./room.ts";
import { seededRandom } from "./seeded-random.ts";

export const PHASES = ["planning", "tools", "gates", "merging", "landing"];

const PATIENCE = { timeout: 60_000 };

const perPhase = (value) => Object.fromEntries(PHASES.map((phase) => [phase, value(phase)]));

function phaseOf(run) {
  const some = (stage) => run.tickets.some((ticket) => ticket.stage === stage);
  if (!run || isPlanning(run.stage)) return "planning";
  if (run.stage === "accepted") return "landing";
  if (run.moving || some("merging")) return "merging";
  return some("implementing") ? "tools" : "gates";
}

/**
 * With `calm`, the result of an undisturbed run, the room is killed about `each` times in each phase. A moment is one of
 * the phase's writes, or up to 40 ms after it, so that a slow machine spreads the kills as a fast one does.
 */
export async function chaosRun({ calm = undefined, seed = 0, each = 0 } = {}) {
  const random = seededRandom(seed);
  const effectsFile = join(scratchFolder(), "effects");
  writeFileSync(effectsFile, "");
  const settings = { setup: "sh setup.sh", rounds: 5 };
  const project = await makeProject({ script: chaosScript(effectsFile), files: FILES, settings });
  const { repo, runDir } = project;
  const { root, env } = repo;
  // Outside a sandbox, a dead room's commands live on.
  if (seed % 2 === 1) writeFiles(env.PI_CODING_AGENT_DIR, { "piroom.yaml": "sandbox: { enabled: false }\n" });
  const count = (effect) =>
    readFileSync(effectsFile, "utf8")
      .split("\n")
      .filter((line) => line === effect).length;
  const person = personFor(project, count, random);
  const writes = perPhase(() => 0);
  const kills = perPhase(() => 0);
  let clientKills = 0;
  const moments = perPhase((phase) => Array.from({ length: each }, () => random() * calm.writes[phase] * 1.2));
  const soon = (strike, ...args) => setTimeout(strike, random() ** 2 * 40, ...args);
  let room: { pid: number; killed: boolean } | undefined;

  function kill(victim) {
    if (!victim || victim !== room || victim.killed) return;
    victim.killed = signal(victim.pid, "SIGKILL");
    kills[phaseOf(project.run())] += 1;
  }

  mkdirSync(runDir, { recursive: true });
  let doomed: unknown;
  const watcher = watch(runDir, (_, file) => {
    if ((file !== "run.json" && file !== "events.jsonl") || doomed === room) return;
    const phase = phaseOf(project.run());
    if (phase === "landing") return;
    const due = moments[phase].findIndex((moment) => moment <= writes[phase]);
    writes[phase] += 1;
    if (due < 0) return;
    moments[phase].splice(due, 1);
    doomed = room;
    soon(kill, room);
  });
  onTestFinished(async () => {
    watcher.close();
    await (await attach(root, { env }))?.stop();
  });

  /** Starts a room and gives what `work` gives, or nothing if the room was killed first. */
  async function withRoom(work) {
    const link = await connect(root, { env });
    const leftovers = (await processesOf(repo)).filter((line) => !/^piroom-room|dist\/room\.js/.test(line));
    expect(leftovers, "a dead room's processes are ended before anything else").toEqual([]);
    const own = { pid: link.greeting.pid, killed: false };
    room = own;
    try {
      return await work(link);
    } catch (error) {
      if (!own.killed || !/room stopped before/.test(error.message)) throw error;
    } finally {
      room = undefined;
      await (own.killed ? link.closed : link.stop());
    }
  }

  async function build(link) {
    let view: { busy: string[]; runs: Record<string, ReturnType<typeof project.run>>; problems: string[] };
    let wake = () => {};
    await link.follow({}, (update) => {
      view = update.view;
      wake();
    });
    if (!project.run()) await link.send({ type: "new", feature: "cart", request: "Let shoppers use coupons" });
    else await link.send(random() < 0.7 ? { type: "resume" } : { type: "run", feature: "cart" });
    for (;;) {
      const { stage, decisions } = view.runs.cart;
      if (decisions[0]) {
        await person.decide(link, decisions[0]);
        // The moment at which a decision is likeliest to be forgotten.
        if (random() < each / 20) return kill(room);
      } else if (view.busy.length === 0) return expect([stage, ...view.problems]).toEqual(["accepted"]) ?? true;
      else if (await Promise.race([new Promise<void>((done) => (wake = done)), link.closed.then(() => true)]))
        return void expect(room.killed, "the room died by itself").toBe(true);
    }
  }

  /** Kills the room, the landing client or both, after that many of this landing's writes. */
  async function land(moment = Number.POSITIVE_INFINITY) {
    const before = writes.landing;
    const client = spawn(process.execPath, [PIROOM, "land", "cart"], { cwd: root, env });
    const victims = [["room"], ["client", "room"], ["room"], ["client", "room"], ["client"]][Math.floor(random() * 5)];
    let timer: NodeJS.Timeout | undefined;
    let struck = false;
    function strike() {
      struck = true;
      if (victims.includes("client")) client.kill("SIGKILL");
      if (victims.includes("room")) kill(room);
      else clientKills += 1;
    }
    const watchers = [runDir, root, join(root, ".git"), join(root, ".git/objects")].map((dir) =>
      watch(dir, () => {
        writes.landing += 1;
        if (writes.landing - before >= moment) timer ??= soon(strike);
      }),
    );
    const [said, [exit]] = await Promise.all([text(client.stderr), once(client, "exit")]);
    for (const one of watchers) one.close();
    clearTimeout(timer);
    if (!struck) expect([exit, said]).toEqual([0, ""]);
    // The client's own git is left to finish, so that the user's files are never half updated.
    const clientsGit = async () => (await processesOf(repo)).filter((line) => /^git (?!-c)/.test(line));
    await expect.poll(clientsGit, PATIENCE).toEqual([]);
  }

  try {
    while (!(await withRoom(build)));
    repo.commit({ "NEWS.md": "The base has moved.\n" });
    // Earliest first, and in its first part: a landing that has got through leaves nothing to cut short.
    for (const moment of moments.landing.toSorted((a, b) => a - b))
      if (!project.run().landed) await withRoom(() => land(moment * 0.6));
    await withRoom(() => land());

    const files = (dir) => readdirSync(dir, { recursive: true });
    expect(EFFECTS.map((effect) => [effect, count(effect)])).toEqual(Object.entries(person.wanted));
    await expect.poll(() => processesOf(repo), PATIENCE).toEqual([]);
    expect([...files(join(root, ".git")), ...files(repo.home)].filter((file) => file.endsWith(".lock"))).toEqual([]);
    expect(readFileSync(join(root, ".git/piroom/room.log"), "utf8")).toBe("");
    repo.git("fsck", "--no-dangling");
    const { tickets, landed } = project.run();
    const end = {
      tree: repo.git("rev-parse", "main^{tree}"),
      files: repo.git("ls-files").split("\n"),
      uncommitted: repo.git("status", "--porcelain"),
      commits: repo.git("log", "--format=%s", "main").split("\n").sort(),
      landed: landed.commit === repo.git("rev-parse", "main"),
      rounds: tickets.reduce((sum, { rounds }) => sum + rounds, 0),
      withEvidence: tickets.map(({ file, commit }) => repo.read(join(runDir, file)).includes(commit.slice(0, 7))),
    };
    if (calm) expect(end).toEqual(calm.end);
    return { end, writes, kills, clientKills, interruptedCommands: person.rulings.size };
  } catch (error) {
    const events = readRecords(join(runDir, "events.jsonl")).slice(-60);
    console.log(`Seed ${seed}:\n${events.map((event) => `${event.task_id} ${eventLine(event)}`).join("\n")}`);
    throw error;
  }
}

/** Checks the undisturbed run, which every other must then equal. */
export async function calmRun() {
  const calm = await chaosRun();
  const commits = ["Change", "Merge cart", "Part 01", "Part 02", "Part 03", "Record the terms and decisions of cart"];
  expect(calm.end).toMatchObject({
    commits: [...commits, "Start"],
    files: expect.arrayContaining(["CONTEXT.md", "HELP.md", "src/02.md"]),
    uncommitted: "",
    landed: true,
    rounds: 5,
    withEvidence: [true, true, true],
  });
  expect(calm.end.files).not.toContain("generated.txt");
  return calm;
}
