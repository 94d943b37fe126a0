import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cliProject } from "../support/cli.ts";
import { ATTACK, controlsIn } from "../support/escapes.ts";
import { calls, runs, ticket, work, writes } from "../support/stories.ts";

test("no command prints an escape sequence from a title, a model, a tool or a file's name", async () => {
  const name = ATTACK.replaceAll("/", "");
  const hostile = { text: ATTACK, ...writes({ ...work("01"), [`src/${name}.txt`]: ATTACK }) };
  const question = calls("ask_user", { question: ATTACK, evidence: ATTACK, options: [ATTACK, "No"] });
  const { piroom, ticketsDir } = await cliProject({
    tickets: [ticket("01", hostile, runs(`cat src/EVIL* # ${ATTACK}`)), ticket("02", question)],
    reviewer: () => calls("submit_review", { verdict: "approve", findings: [{ severity: "advisory", text: ATTACK }] }),
  });
  writeFileSync(join(ticketsDir, "issues/01-part.md"), `# 01 — ${ATTACK.replace("\r", "")}\n\n${ATTACK}\n`);
  const both = [["plan", ticketsDir], ["status"], ["inbox"], ["report", "cart/01"]].concat(
    ["packet", "diff"].map((command) => [command, "cart/01"]),
  );
  const commands = [
    ["run", ticketsDir],
    ...both.flatMap((words) => [words, [...words, "--json"]]),
    ["checkpoints", "cart/01", "--json"],
    ...["timeline", "jsonl", "otlp", "trajectory"].map((as) => [
      "trace",
      "export",
      "--task",
      "cart/01",
      "--format",
      as,
    ]),
    ["status", name],
  ];
  for (const words of commands) {
    const { stdout, stderr } = await piroom(...words);
    expect.soft(stdout + stderr, words.join(" ")).toContain("EVIL");
    expect.soft(controlsIn(stdout + stderr), words.join(" ")).toEqual([]);
  }
});
