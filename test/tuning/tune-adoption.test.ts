import { expect, test } from "vitest";
import { adopt, keepResult, planAdoption, withVariant } from "../../src/tuning/tune-adoption.ts";
import { locate } from "../../src/workspace/locate.ts";
import { settingsSchema } from "../../state/settings.ts";
import { makeRepository, writeFiles } from "../support/repository.ts";

const variant = { prompts: { writer: "Be brief." } };
const ADDED = "prompts:\n  writer: Be brief.\n";

test.each([
  ["no file", "", ADDED],
  ["comments alone", "# Ours.", `# Ours.\n${ADDED}`],
  ["odd spacing", "jobs:    2   # few\nverify: [a,b]", `jobs:    2   # few\nverify: [a,b]\n${ADDED}`],
  ["a blank key", "prompts:\njobs: 2\n", `${ADDED}jobs: 2\n`],
  ["a mark and CRLF", "\ufeffjobs: 2\r\n", `\ufeffjobs: 2\r\n${ADDED.replaceAll("\n", "\r\n")}`],
  ["a mark before the key", "\ufeffprompts:\n  writer: Old.\n", `\ufeff${ADDED}`],
  ["document markers", "---\njobs: 2\n...\n", `---\njobs: 2\n${ADDED}...\n`],
  ["four spaces", "prompts:\n    research: Cite.\n", "prompts:\n    research: Cite.\n    writer: Be brief.\n"],
  ["JSON", '{ "jobs": 2 }\n', '{ "jobs": 2, prompts: { writer: Be brief. } }\n'],
  [
    "a neighbour and comments",
    "# Above.\nprompts:\n  research: Cite. # why\n  writer: Old.\n\n# Below.\njobs: 2\n",
    "# Above.\nprompts:\n  research: Cite. # why\n  writer: Be brief.\n\n# Below.\njobs: 2\n",
  ],
])("adopting changes only what it must, in a file with %s", (_, before, after) => {
  expect(withVariant(before, variant)).toBe(after);
});

test("a gain is adopted once, and only over the settings that it was measured against", () => {
  const { root, env, write, read } = makeRepository();
  writeFiles(root, { ".git/piroom/room.log": "" });
  const where = locate(root);
  keepResult(where, settingsSchema.parse({}), { verdict: "gain", winner: { variant }, message: "A gain." });
  write({ ".pi/piroom.yaml": "packet: { summary_chars: 9 }\n" });
  expect(() => planAdoption(where, env)).toThrow("have changed in the settings since the search");
  write({ ".pi/piroom.yaml": "jobs: 2\n" });
  adopt(where, planAdoption(where, env));
  expect(read(".pi/piroom.yaml")).toBe(`jobs: 2\n${ADDED}`);
  expect(() => planAdoption(where, env)).toThrow("no confirmed gain");
});
