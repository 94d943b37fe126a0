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
import { packageRoot } from "../../src/workspace/places.ts";
import { signal } from "../../src/workspace/process-table.ts";
import { isPlanning } from "../../state/stages.ts";
import { ANSWER, chaosScript, EFFECTS, FILES, SPEC_CHANGE, TICKET_CHANGE } from "./chaos-story.ts";
import { processesOf } from "./chaos-traces.ts";
import { scratchFolder } from "./repository.ts";
import { makeProject } from "./room.ts";
import { seededRandom } from "./seeded-random.ts";

export const PHASES = ["planning", "tools", "gates", "merging", "landing"];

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
 * the phase's writes to the run folder, or up to 40 ms after it, so that a slow machine spreads the kills as a fast one does.
 */
export async function chaosRun({ calm = undefined, seed = 0, each = 0 } = {}) {
  const random = seededRandom(seed);
  const effectsFile = join(scratchFolder(), "effects");
  writeFileSync(effectsFile, "");
  const settings = { setup: "sh setup.sh", rounds: 5 };
  const project = await makeProject({ script: chaosScript(effectsFile), files: FILES, settings });
  const { repo, runDir } = project;
  const { root, env } = repo;
  const count = (effect) =>
    readFileSync(effectsFile, "utf8")
      .split("\n")
      .filter((line) => line === effect).length;
  const person = personFor(project, count, random);
  const writes = perPhase(() => 0);
  const kills = perPhase(() => 0);
  const moments = perPhase((phase) => Array.from({ length: each }, () => random() * calm.writes[phase] * 1.2));
  let room: { pid: number; killed: boolean } | undefined;

  function kill(victim) {
    if (victim !== room || victim.killed) return;
    victim.killed = signal(victim.pid, "SIGKILL");
    kills[phaseOf(project.run())] += 1;
  }

  mkdirSync(runDir, { recursive: true });
  let doomed: unknown;
  const watcher = watch(runDir, (_, file) => {
    if ((file !== "run.json" && file !== "events.jsonl") || doomed === room) return;
    const phase = phaseOf(project.run());
    const due = moments[phase].findIndex((moment) => moment <= writes[phase]);
    writes[phase] += 1;
    if (due < 0 || phase === "landing") return;
    moments[phase].splice(due, 1);
    doomed = room;
    setTimeout(kill, random() ** 2 * 40, room);
  });
  onTestFinished(async () => {
    watcher.close();
    await (await attach(root, { env }))?.stop();
  });

  /** Starts a room and gives what `work` gives, or nothing if the room was killed first. */
  async function withRoom(work) {
    const link = await connect(root, { env });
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
      if (decisions[0]) await person.decide(link, decisions[0]);
      else if (view.busy.length === 0) return expect([stage, ...view.problems]).toEqual(["accepted"]) ?? true;
      else if (await Promise.race([new Promise<void>((done) => (wake = done)), link.closed.then(() => true)]))
        return void expect(room.killed, "the room died by itself").toBe(true);
    }
  }

  /** Kills the landing client, the room or both after `ms`. Gives how long the landing took, if it got to its end. */
  async function land(ms) {
    const began = performance.now();
    const client = spawn(process.execPath, [join(packageRoot(), "dist/piroom.js"), "land", "cart"], { cwd: root, env });
    const victims = [["client"], ["room"], ["client", "room"]][Math.floor(random() * 3)];
    let struck = false;
    function strike() {
      struck = true;
      if (victims.includes("client")) client.kill("SIGKILL");
      if (victims.includes("room")) kill(room);
      else clientKills += 1;
    }
    const timer = ms === undefined ? undefined : setTimeout(strike, ms);
    const [said, [exit]] = await Promise.all([text(client.stderr), once(client, "exit")]);
    clearTimeout(timer);
    if (!struck) expect([exit, said]).toEqual([0, ""]);
    // A client that found no room has started one of its own.
    if (room.killed) await (await attach(root, { env }))?.stop();
    return performance.now() - began;
  }

  let clientKills = 0;
  try {
    while (!(await withRoom(build)));
    repo.commit({ "NEWS.md": "The base has moved.\n" });
    for (let tries = 0; tries < each; tries++) await withRoom(() => land((0.2 + random() * 0.8) * calm.landingMs));
    const landingMs = await withRoom(() => land(undefined));

    const files = (dir) => readdirSync(dir, { recursive: true });
    expect(EFFECTS.map((effect) => [effect, count(effect)])).toEqual(Object.entries(person.wanted));
    expect([...files(join(root, ".git")), ...files(repo.home)].filter((file) => file.endsWith(".lock"))).toEqual([]);
    await expect.poll(() => processesOf(repo), { timeout: 5000 }).toEqual([]);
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
    return { end, writes, landingMs, kills, clientKills, interruptedCommands: person.rulings.size };
  } catch (error) {
    const events = readRecords(join(runDir, "events.jsonl")).slice(-60);
    console.log(`Seed ${seed}:\n${events.map((event) => `${event.task_id} ${eventLine(event)}`).join("\n")}`);
    throw error;
  }
}

/** Decides by what each decision shows. Fails on one that no undisturbed run raises, or that was settled before. */
function personFor({ repo, runDir }, count, random) {
  const wanted = Object.fromEntries(EFFECTS.map((effect) => [effect, 1]));
  const rulings = new Map();
  const settled = new Set();

  function ruleOnCommand({ id, subject }) {
    const effect = EFFECTS.find((name) => subject.includes(`echo ${name} `));
    expect(effect, `asked about ${subject}`).toBeDefined();
    // Now and then they have a command run again that had in fact done its work.
    if (!rulings.has(id) && count(effect) === wanted[effect] && random() < 0.3) wanted[effect] += 1;
    if (!rulings.has(id)) rulings.set(id, count(effect) < wanted[effect] ? "approve" : "reject");
    return { verb: rulings.get(id) };
  }

  function wordOn(decision) {
    const { cause, task, subject, title, body } = decision;
    if (cause === "interrupted-command") return ruleOnCommand(decision);
    if (cause === "question") return { verb: "answer", text: ANSWER };
    if (cause === "spec" && !repo.read(join(runDir, "spec.md")).includes(SPEC_CHANGE))
      return { verb: "reject", text: SPEC_CHANGE };
    if (cause === "ticket-work" && task === "cart/03" && !repo.git("ls-tree", subject, "HELP.md"))
      return { verb: "reject", text: TICKET_CHANGE };
    expect(["spec", "tickets", "command", "ticket-work", "feature-work"], `${title}\n${body}`).toContain(cause);
    return { verb: "approve" };
  }

  async function decide(link, decision) {
    const { id, cause, task, subject, title } = decision;
    const matter = cause === "interrupted-command" ? id : `${cause} ${task} ${subject ?? title}`;
    expect(settled, "a decision was forgotten").not.toContain(matter);
    await link.send({ type: "decide", decision: id, ...wordOn(decision) });
    settled.add(matter);
  }

  return { wanted, rulings, decide };
}
