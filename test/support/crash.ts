// The real room as a process of its own, for stories in which it is killed.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { attach } from "../../src/room/client.ts";
import { cliProject } from "./cli.ts";
import { scratchFolder } from "./repository.ts";
import { runs } from "./stories.ts";

/** Starts the tickets as the feature `cart`. `crash` kills the room with SIGKILL. */
export async function startRun(options) {
  const project = await cliProject(options);
  const { root, env } = project.repo;
  const running = project.piroom("run", project.ticketsDir);
  async function crash() {
    const link = await attach(root, { env });
    process.kill(link.greeting.pid, "SIGKILL");
    await Promise.all([link.closed, running]);
  }
  return { ...project, running, crash };
}

/** A reply whose command leaves a mark outside the worktree each time it runs, and hangs until `release` is called. */
export function effect({ hangs = true, more = "" } = {}) {
  const dir = scratchFolder();
  const [marks, released] = [join(dir, "marks"), join(dir, "released")];
  const command = `${more}echo >>${marks}; until test -e ${released}; do sleep 0.05; done`;
  const times = () => (existsSync(marks) ? readFileSync(marks).length : 0);
  const release = () => writeFileSync(released, "");
  if (!hangs) release();
  const begun = () => expect.poll(times, { timeout: 50_000, interval: 20 }).toBeGreaterThan(0);
  return { ...runs(command), command, times, release, begun };
}
