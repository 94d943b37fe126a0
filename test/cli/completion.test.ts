import { expect, test } from "vitest";
import { candidates } from "../../src/cli/completion.ts";
import { buildProgram } from "../../src/cli/program.ts";
import { openRoom } from "../support/room.ts";
import { ticket } from "../support/stories.ts";

test("completion knows commands, options and their choices, and the repository's tasks and decisions", async () => {
  const room = await openRoom({ tickets: [ticket("01")], start: false });
  await room.send({ type: "import", path: room.ticketsDir });
  const after = (line) => candidates(buildProgram(), line.split(" "), room.repo.root);
  expect(after("sta")).toEqual(["status"]);
  expect(after("run --auto")).toEqual(["--auto-accept"]);
  expect(after("trace export --format t")).toEqual(["timeline", "trajectory"]);
  expect(after("diff ")).toEqual(["cart", "cart/01"]);
  expect(after("approve ")).toEqual([room.inbox()[0].id]);
  expect(after("-C . land ")).toEqual(["cart"]);
});
