// Runs the built `piroom` command, as a user would.
import { join } from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { attach } from "../../src/room/client.ts";
import { makeProject } from "./room.ts";

export const PIROOM = join(import.meta.dirname, "../../dist/piroom.cjs");

/** A project, and `piroom(...args)` to run in it. Its room is stopped when the test ends. */
export async function cliProject(options = {}) {
  const project = await makeProject(options);
  const { root, env } = project.repo;
  onTestFinished(() =>
    attach(root, { env })
      .then((link) => link?.stop())
      .catch(() => {}),
  );
  const piroomIn = (cwd, ...args) =>
    execa(process.execPath, [PIROOM, ...args], { cwd, env, extendEnv: false, reject: false });
  const piroom = (...args) => piroomIn(root, ...args);
  const json = async (...args) => JSON.parse((await piroom(...args, "--json")).stdout);
  return { ...project, piroom, piroomIn, json };
}
