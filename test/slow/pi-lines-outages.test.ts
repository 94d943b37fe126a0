// Outages that take seconds to play out.
import { expect, test } from "vitest";
import { startAgents } from "../support/agents.ts";

/** One session's request fails `failures` times, and after each the provider serves another session. */
async function failAlone(status, failures) {
  let failed = 0;
  const { open } = await startAgents(({ first }) =>
    first === "Poison." && failed++ < failures ? { status } : { text: "Done." },
  );
  const [unlucky, other] = await Promise.all([open(), open()]);
  let outcome: unknown;
  const ended = unlucky.prompt("Poison.").then((result) => {
    outcome = result;
  });
  while (!outcome) await other.prompt("Fine.");
  await ended;
  return outcome;
}

test("a request that alone keeps failing is given up", async () => {
  expect(await failAlone(500, 99)).toMatchObject({ kind: "fault", message: expect.stringContaining("10 times") });
});

test("an overloaded provider is waited for, though it serves others", async () => {
  expect(await failAlone(529, 14)).toEqual({ kind: "finished", text: "Done." });
});
