// A whole feature, from tickets to a landed branch, with each real build tool.
import { execa } from "execa";
import { expect, test } from "vitest";
import { cliProject, PIROOM } from "../support/cli.ts";
import { STACK_PROJECTS, TOOLCHAIN_ENV } from "../support/stack-projects.ts";
import { PROJECT, says, ticket, writes } from "../support/stories.ts";

test.each(Object.entries(STACK_PROJECTS))("a feature goes through with %s, with no settings", async (_, project) => {
  const without = Object.fromEntries([...Object.keys(PROJECT), ".pi/piroom.yaml"].map((file) => [file, null]));
  const {
    piroom,
    repo,
    ticketsDir,
    ticket: stored,
  } = await cliProject({
    files: { ...without, ...project.files },
    tickets: [ticket("01", writes({ ...project.test, ...project.wrongCode }), says("Done."), writes(project.code))],
  });
  Object.assign(repo.env, TOOLCHAIN_ENV);
  const { exitCode, stdout } = await piroom("run", ticketsDir, "--auto-accept");
  expect(exitCode, stdout).toBe(0);
  expect(stored("01").rounds).toBe(1);
  expect(stored("01").evidence.find(({ gate }) => gate === "red").summary).toContain("fail without the change");
  expect((await piroom("land", "cart")).exitCode).toBe(0);
  expect(repo.git("diff", "--name-only", "HEAD^").split("\n")).toEqual(
    Object.keys({ ...project.test, ...project.code }).sort(),
  );
});

test.each([
  ["--stack=maven", 3],
  ["--pipeline", 6],
])("the demo lands with %s", async (option, tickets) => {
  const { stdout } = await execa(process.execPath, [PIROOM, "demo", option], { env: TOOLCHAIN_ENV });
  expect(stdout.split("$ git log --oneline\n")[1].trim().split("\n")).toHaveLength(tickets + 2);
});
