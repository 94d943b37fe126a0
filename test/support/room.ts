// A real room on a scratch repository, with a scripted model, for tests that tell a whole story.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { serveScript, writeAgentDir } from "../../demo/model/server.ts";
import { eventLine } from "../../src/insight/event-lines.ts";
import { connect } from "../../src/room/client.ts";
import { Room } from "../../src/room/room.ts";
import { socketFolder } from "../../src/room/socket.ts";
import { readRuns } from "../../src/store/runs.ts";
import { makeRepository, writeFiles } from "./repository.ts";
import { featureScript, PROJECT, ticketFiles } from "./stories.ts";

/** A repository with its tickets beside it, its settings, and a scripted model that Pi is set up to use. */
export async function makeProject({
  tickets = [],
  files = {},
  settings = {},
  spec,
  repository,
  model,
  script,
  ...roles
} = {}) {
  const repo = makeRepository(
    { ...PROJECT, ".pi/piroom.yaml": stringify({ verify: "sh check.sh", ...settings }), ...files },
    repository,
  );
  const ticketsDir = join(repo.dir, "cart");
  writeFiles(ticketsDir, { ...ticketFiles(tickets), ...(spec && { "spec.md": spec }) });
  const server = await serveScript(script ?? featureScript(tickets, roles), model);
  onTestFinished(() => server.close());
  writeAgentDir(repo.env.PI_CODING_AGENT_DIR, server.url, model);
  repo.env.PIROOM_PI = process.env.PIROOM_PI ?? "built-in";
  onTestFinished(() => rmSync(socketFolder(join(repo.root, ".git")), { recursive: true, force: true }));
  const runsDir = join(repo.root, ".git/piroom/runs");
  const stored = (id = "cart") => readRuns(runsDir).runs.find((run) => run.id === id);
  return {
    repo,
    server,
    ticketsDir,
    runDir: join(runsDir, "cart"),
    run: stored,
    ticket: (id) => stored().tickets.find((ticket) => ticket.id === id),
    /** The subjects of the commits that the feature added, oldest first. */
    integrationLog: () =>
      repo
        .git("log", "--reverse", "--format=%s", `${stored().base.commit}..${stored().branch}`)
        .split("\n")
        .filter(Boolean),
    /** The requests of a task's sessions in one role. */
    requests: (task, role = "writer") =>
      server.requests.filter(({ first }) => first.includes(`Task: ${task} · Role: ${role} `)),
  };
}

/** Opens a room in this process and, if there are tickets and `start` is not false, runs them as the feature `cart`. */
export async function openRoom({ start = true, autoAccept = false, jobs, ...options } = {}) {
  const project = await makeProject(options);
  const { root, env } = project.repo;
  const waiters = new Set<() => void>();
  const room = {
    ...project,
    events: [],
    view: undefined,
    link: undefined,
    /** Stops the room, and opens another. */
    async restart() {
      await room.stop();
      const opened = await Room.open(root, env);
      room.stop = () => opened.stop();
      room.link = await connect(root, { start: false, env });
      await room.link.follow({ events: true }, ({ view, events }) => {
        room.view = view;
        room.events.push(...events);
        for (const waiter of waiters) waiter();
      });
    },
    async stop() {},
    send: (command) => room.link.send(command),
    ask: (query) => room.link.ask(query),
    until(condition) {
      return new Promise((resolve) => {
        const waiter = () => {
          const result = condition();
          if (result && (waiters.delete(waiter) || true)) resolve(result);
        };
        waiters.add(waiter);
        waiter();
      });
    },
    /** Resolves when nothing more can move without a person. */
    async idle() {
      // Any answer brings the view up to date with what other clients have done.
      await room.ask({ type: "recap" });
      await room.until(() => room.view.busy.length === 0);
    },
    inbox: () => Object.values(room.view.runs).flatMap((run) => run.decisions),
    /** Decides the one decision that waits for a task, and then waits for idle. */
    async decide(task, verb = "approve", text = undefined) {
      const { id } = await room.until(() => room.inbox().find((decision) => decision.task === task));
      await room.send({ type: "decide", decision: id, verb, text });
      await room.idle();
    },
  };
  onTestFinished(({ task }) => {
    if (task.result?.state === "fail")
      console.log(room.events.map((event) => `${event.task_id} ${eventLine(event)}`).join("\n"));
    return room.stop();
  });
  await room.restart();
  if (start && options.tickets)
    await room.send({ type: "import", path: project.ticketsDir, approve: true, autoAccept, jobs });
  return room;
}
