// Real Pi sessions on a scripted model, in a scratch repository. PIROOM_PI chooses the line of Pi.
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { serveScript, writeAgentDir } from "../../demo/model/server.ts";
import { Agents } from "../../src/agent/agents.ts";
import { Servers } from "../../src/models/servers.ts";
import { Processes } from "../../src/workspace/processes.ts";
import { Repository } from "../../src/workspace/repository.ts";
import { settingsSchema } from "../../state/settings.ts";
import { makeRepository, writeFiles } from "./repository.ts";

export const PI = process.env.PIROOM_PI || "built-in";

export const call = (name, input) => ({ calls: [{ name, input }] });

/** A script that gives these replies in turn, and the last one ever after. A function is given the request. */
export function inTurn(...replies) {
  let at = 0;
  return (request) => {
    const reply = replies[Math.min(at++, replies.length - 1)];
    return typeof reply === "function" ? reply(request) : reply;
  };
}

/** A reply that never comes. */
export const silence = (request) =>
  new Promise((resolve) => request.signal.addEventListener("abort", () => resolve({})));

/** `script`, on a server that also passes the doctor's probe. */
export const probed = (script) => (request) =>
  request.tools.includes("pi_local_probe") ? call("pi_local_probe", {}) : script(request);

/** Time goes on as ever, and the function that this gives makes it jump. */
export function fakeClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  return (ms) => void vi.advanceTimersByTime(ms);
}

export async function startAgents(script, { settings: given = {}, agentFiles = {}, model = {} } = {}) {
  const repository = makeRepository({ "README.md": "A shop.\n" });
  const env = { ...repository.env, PIROOM_PI: PI, PI_OFFLINE: "1" };
  const agentDir = env.PI_CODING_AGENT_DIR;
  const server = await serveScript(script);
  writeAgentDir(agentDir, server.url, model);
  writeFiles(agentDir, agentFiles);
  const settings = settingsSchema.parse({ sandbox: { enabled: false }, ...given });
  const servers = new Servers({ lockDir: agentDir, settings: () => settings.servers, onChange() {} });
  const agents = new Agents({ agentDir, env: () => env, settings: () => settings, servers });
  const processes = new Processes(join(repository.dir, "processes"));
  const repo = await Repository.open(repository.root, env);
  const sessionsDir = join(repository.dir, "sessions");
  onTestFinished(async () => {
    await agents.close();
    servers.close();
    await Promise.all([processes.endAll(), server.close()]);
  });

  async function open(overrides = {}) {
    const cwd = overrides.cwd ?? repository.root;
    const seen = { events: [], steps: [], lives: [], entries: new Map() };
    let waiters = [];
    const changed = () => {
      waiters = waiters.filter(({ condition, resolve }) => !condition() || resolve());
    };
    let step = 0;
    const session = await agents.open({
      task: "cart/01",
      node: "writer",
      cwd,
      checkout: repository.root,
      sessionsDir,
      access: "write",
      instructions: "Only the controller commits.",
      tools: [],
      shell: processes.shell({ cwd, env, settings, repo, owner: "cart/01" }),
      trusted: false,
      priority: () => 0,
      nextStep: () => ++step,
      anchor: async () => "TICKET: percent coupons",
      isCheck: (command) => command.startsWith("test "),
      beforeTool: async () => undefined,
      afterTool: async () => undefined,
      afterStep: (done) => seen.steps.push(done),
      ask: async () => undefined,
      emit(happening, number) {
        seen.events.push({ ...happening, step: number });
        changed();
      },
      show(change) {
        if (change.op === "put") seen.entries.set(change.entry.id, { ...change.entry });
        else seen.entries.get(change.id).text += change.text;
        changed();
      },
      live(live) {
        seen.lives.push(live);
        changed();
      },
      ...overrides,
    });
    const payloads = (type) => seen.events.filter((event) => event.type === type).map((event) => event.payload);
    return {
      ...seen,
      session,
      payloads,
      shown: (kind) => [...seen.entries.values()].filter((entry) => entry.kind === kind),
      /** Resolves once the session has reported something that makes `condition` true. */
      until: (condition) => (condition() ? undefined : new Promise((resolve) => waiters.push({ condition, resolve }))),
      /** Also checks what holds however a prompt ends: every step and every call is closed, and nothing is going on. */
      async prompt(text = "TICKET: percent coupons", signal = new AbortController().signal) {
        const outcome = await session.prompt(text, signal);
        const ids = (...types) =>
          seen.events.filter(({ type }) => types.includes(type)).map((e) => e.payload.id ?? e.step);
        expect(ids("step.end")).toEqual(ids("step.begin"));
        expect(ids("tool.result", "tool.timeout")).toEqual(ids("tool.call"));
        expect(seen.lives.at(-1).activity).toBeUndefined();
        return outcome;
      },
    };
  }

  return { repository, env, agentDir, sessionsDir, server, requests: server.requests, servers, agents, open };
}
