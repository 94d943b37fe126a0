import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cliProject } from "../support/cli.ts";

test("it checks the model that tickets would be written with", async () => {
  const { piroom, repo } = await cliProject({ tickets: [] });
  mkdirSync(join(repo.root, ".pi"), { recursive: true });
  writeFileSync(
    join(repo.root, ".pi/piroom.yaml"),
    "model: scripted/demo\nroles: { writer: { model: scripted/typo } }\nverify: ['true']\n",
  );
  const { stdout, exitCode } = await piroom("doctor");
  expect(stdout).toContain("FAILED  model: Pi knows no model scripted/typo");
  expect(exitCode).toBe(1);
});
