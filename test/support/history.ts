// A project with finished tickets to replay, and a scripted model whose writers can be swapped afterwards.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { askerOf } from "../../demo/model/asker.ts";
import { cliProject } from "./cli.ts";
import { featureScript, has, says, ticket } from "./stories.ts";

export const ids = (count) => Array.from({ length: count }, (_, index) => String(index + 1).padStart(2, "0"));

/** Passes every gate by a test of its own, and fails the accepted one. */
export const misses = (id) => ({ [`src/${id}.txt`]: "other\n", [`test/${id}.sh`]: `grep -qs other src/${id}.txt\n` });

/** A script for writers alone. `replies(id, request)` gives a writer's replies, turn by turn. */
export const writing = (replies) => (request) => {
  const { task, role, turn } = askerOf(request);
  return role === "writer" ? (replies(task.split("/")[1], request)[turn] ?? says("Done.")) : undefined;
};

/** Runs the tickets to their acceptance. From then on `script(request)` answers; where it gives nothing, the first script does. */
export async function finishedProject({ count = 1, tickets = undefined, ...options } = {}) {
  const all = tickets ?? ids(count).map((id) => ticket(id, has({ Owns: `src/${id}.txt, test/${id}*.sh` })));
  const first = featureScript(all, options);
  let later = () => undefined;
  const project = await cliProject({ ...options, tickets: all, script: (request) => later(request) ?? first(request) });
  const ran = await project.piroom("run", project.ticketsDir, "--auto-accept");
  expect(ran.exitCode, ran.stdout + ran.stderr).toBe(0);
  await project.piroom("stop");
  const { root, git } = project.repo;
  return {
    ...project,
    answerWith(script) {
      later = script;
      project.server.requests.length = 0;
    },
    /** Every file of the checkout and of its git folder, and so every run, ref and object. */
    contents: () => ({
      worktrees: git("worktree", "list"),
      ...Object.fromEntries(
        readdirSync(root, { recursive: true, withFileTypes: true })
          .filter((entry) => entry.isFile())
          .map((entry) => join(entry.parentPath, entry.name))
          .map((path) => [path, readFileSync(path, "latin1")]),
      ),
    }),
  };
}
