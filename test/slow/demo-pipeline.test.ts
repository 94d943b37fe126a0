import { execa } from "execa";
import { expect, test } from "vitest";
import { PIROOM } from "../support/cli.ts";
import { scratchFolder } from "../support/repository.ts";

test("in the demo, four roles loop until the tests pass, stop at their limit, and resume in mid-node", async () => {
  const env = { PATH: process.env.PATH, HOME: scratchFolder(), TMPDIR: scratchFolder() };
  const { stdout } = await execa(process.execPath, [PIROOM, "demo", "--pipeline"], { env, extendEnv: false });
  const about = (id) => stdout.split("\n").filter((line) => line.includes(`discounts/${id}`));
  const inOrder = (...parts) => new RegExp(parts.join(".*"), "s");
  expect(about("02").join("\n")).toMatch(
    inOrder("note from planner", "note from coder", "note from reviewer", "✗ verify", "✓ verify", "→ proposed"),
  );
  expect(about("03").join("\n")).toMatch(
    inOrder("tester used its 3 iterations", "question", "piroom pause", "piroom resume", "✓ verify", "→ proposed"),
  );
  expect(about("03").filter((line) => line.includes("✗ verify"))).toHaveLength(3);
  expect(about("03").filter((line) => line.includes("note from coder"))).toHaveLength(1);
  expect(stdout).toContain("Landed discounts on main");
});
