// The gates against real Maven, pytest, Cargo and Go.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stackEnv } from "../../src/workspace/stacks.ts";
import { openGates } from "../support/gates.ts";
import { scratchFolder, writeFiles } from "../support/repository.ts";
import { MAVEN_REPOSITORY, STACK_PROJECTS, TOOLCHAIN_ENV } from "../support/stack-projects.ts";

const sandboxed = { sandbox: { enabled: true } };

test.each(Object.entries(STACK_PROJECTS))(
  "%s: red, green and a useful log",
  { timeout: 900_000 },
  async (name, sample) => {
    const gates = await openGates(sample.files, sandboxed, TOOLCHAIN_ENV);
    expect(gates.project.stacks).toEqual([name]);
    const good = { ...sample.test, ...sample.code };

    expect(await gates.verify(good)).toMatchObject({ ok: true, summary: expect.not.stringContaining("flaky") });
    // The same scratch worktree has just built the code: none of that may be left to pass the test.
    expect(await gates.red(good)).toMatchObject({ ok: true, output: expect.stringMatching(/discount/i) });
    expect((await gates.red({ ...sample.idleTest, ...sample.code })).summary).toContain("pass without the change");
    expect(await gates.verify({ ...sample.test, ...sample.wrongCode })).toMatchObject({
      ok: false,
      output: expect.stringContaining("110"),
    });

    const worktree = await gates.repo.worktree({
      feature: "cart",
      name: "01",
      branch: "piroom/cart/01",
      at: gates.base,
    });
    await gates.checks.setUp(worktree, gates.base, gates.watch);
    writeFiles(worktree.path, good);
    const env = stackEnv(gates.project, worktree.path, { ...gates.env, ...TOOLCHAIN_ENV });
    execFileSync("sh", ["-c", gates.project.verify.join(" && ")], { cwd: worktree.path, env, stdio: "pipe" });
    expect(await worktree.snapshot()).toBe(gates.treeWith(good));
  },
);

test("pytest imports the worktree's code, though the user's checkout is installed", async () => {
  const { files, wrongCode, code, test: tests } = STACK_PROJECTS.pytest;
  const installed = scratchFolder();
  writeFiles(installed, { ...files, ...code });
  const { verify } = await openGates(files, sandboxed, { ...TOOLCHAIN_ENV, PYTHONPATH: join(installed, "src") });
  expect((await verify({ ...tests, ...wrongCode })).ok).toBe(false);
});

test("mvn install puts no worktree's modules in the shared repository", { timeout: 900_000 }, async () => {
  const { verify } = await openGates(
    STACK_PROJECTS.maven.files,
    { ...sandboxed, verify: ["mvn -B install"] },
    TOOLCHAIN_ENV,
  );
  expect((await verify({})).ok).toBe(true);
  expect([existsSync(join(MAVEN_REPOSITORY, "org/junit")), existsSync(join(MAVEN_REPOSITORY, "shop/core"))]).toEqual([
    true,
    false,
  ]);
});
