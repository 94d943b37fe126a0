import { readdirSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { PIROOM } from "../support/cli.ts";
import { scratchFolder } from "../support/repository.ts";

test("the demo goes from a request to a landed branch by commands alone, and leaves nothing behind", async () => {
  const [home, temp] = [scratchFolder(), scratchFolder()];
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: temp };
  const { stdout } = await execa(process.execPath, [PIROOM, "demo"], { env, extendEnv: false });
  expect(stdout).toMatch(
    /scripted model[\s\S]*question[\s\S]*piroom reject[\s\S]*Approve 6 tickets[\s\S]*Landed discounts on main/,
  );
  expect(stdout.split("$ git log --oneline\n")[1].trim().split("\n")).toHaveLength(8);
  expect([...readdirSync(home), ...readdirSync(temp)].filter((name) => /^\.pi|\.local|piroom/.test(name))).toEqual([]);
}, 120_000);
