// The screen on a real room, with a scripted model.
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../src/room/client.ts";
import { ATTACK, unsafeIn } from "../support/escapes.ts";
import { openRoom } from "../support/room.ts";
import { attachScreen } from "../support/screen.ts";
import { gate, runs, says, ticket, work, writes } from "../support/stories.ts";

async function screenOn({ repo }, { readOnly, ...options } = {}) {
  const link = await connect(repo.root, { start: false, env: repo.env, readOnly });
  onTestFinished(() => link.close());
  return Object.assign(await attachScreen(link, options), { link });
}

test("two screens that decide at once give one result, and one that watches gives none", async () => {
  const room = await openRoom({ tickets: [ticket("01")] });
  const screens = [await screenOn(room), await screenOn(room)];
  const watcher = await screenOn(room, { readOnly: true });
  for (const screen of screens) await screen.shows("⚑ Accept Part 01?");
  const approve = { type: "decide", decision: room.inbox()[0].id, verb: "approve" };
  await expect(watcher.link.send(approve)).rejects.toThrow("only watches");

  // Each command is held until both screens have sent theirs.
  const both = gate();
  let sent = 0;
  for (const { link } of screens) {
    const { send } = link;
    link.send = async (command) => {
      if (++sent === screens.length) both.release();
      await both();
      return send(command);
    };
  }
  await Promise.all(screens.map((screen) => screen.press("a")));
  await Promise.all(screens.map((screen) => screen.shows(/→ accept|decided/)));
  await room.idle();
  expect(screens.filter((screen) => screen.text().includes("→ accept"))).toHaveLength(1);
  expect(room.integrationLog()).toEqual(["Part 01"]);
  await watcher.shows(/01 Part 01 +merged/);
});

test("a session goes on behind a stalled terminal, and its escape sequences never reach it", async () => {
  const hostile = writes({ ...work("01"), [`src/${ATTACK.replaceAll("/", "")}.txt`]: ATTACK });
  const first = gate({ ...says(ATTACK), thinking: ATTACK, ...hostile });
  const room = await openRoom({ tickets: [ticket("01", first, runs("cat src/EVIL*"))] });
  const screen = await screenOn(room, { width: 200, height: 50 });
  await screen.shows("01 Part 01");
  const readAgain = screen.stall();
  first.release();
  await room.idle();
  expect(room.ticket("01").stage).toBe("proposed");
  expect(screen.text()).not.toContain("EVIL");

  readAgain();
  await screen.shows(/EVIL.*⚑ Accept/s);
  screen.send("d");
  await screen.shows("+ EVIL^[]52;c;");
  screen.send("zo");
  await screen.shows("o fold all");
  expect(unsafeIn(screen.bytes)).toEqual([]);
});
