import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { attach, connect } from "../../src/room/client.ts";
import { Room } from "../../src/room/room.ts";
import { claimRoom, findRoom } from "../../src/room/socket.ts";
import { transmit, version } from "../../src/room/wire.ts";
import { cliProject } from "../support/cli.ts";
import { makeRepository } from "../support/repository.ts";
import { makeProject, openRoom } from "../support/room.ts";
import { gate, says, ticket, work, writes } from "../support/stories.ts";

/** A client that speaks the protocol by hand. */
async function bareClient({ root, env }, hello = {}) {
  const socket = await findRoom(join(root, ".git"));
  const send = (method, params) => transmit(socket, { jsonrpc: "2.0", id: 1, method, params });
  send("hello", { version: version(), readOnly: false, root, env, ...hello });
  await once(socket, "data");
  return { socket, send };
}

test("clients that start at once share one room, which leaves when the last has gone", async () => {
  const { repo } = await cliProject();
  const links = await Promise.all([1, 2, 3].map(() => connect(repo.root, { env: repo.env })));
  const [pid, ...others] = links.map((link) => link.greeting.pid);
  expect(others).toEqual([pid, pid]);
  for (const link of links) await link.ask({ type: "recap" }).then(() => link.close());
  await vi.waitFor(
    async () =>
      expect(await attach(repo.root, { env: repo.env }).then((link) => link?.close() ?? link)).toBeUndefined(),
    20_000,
  );
});

test("of many rooms that start over a dead one's socket, one stays", async () => {
  const { repo } = await makeProject();
  for (let round = 0; round < 3; round++) {
    const rooms = (await Promise.all([1, 2, 3, 4].map(() => Room.open(repo.root, repo.env)))).filter(Boolean);
    await Promise.all(rooms.map((room) => room.stop()));
    expect(rooms).toHaveLength(1);
  }
});

test("a client that stops reading, or sends nonsense, holds nothing up; a new screen gets the same panes", async () => {
  const last = gate(says("Done."));
  const chatty = { ...writes(work("01")), text: "A long line of thought. ".repeat(20_000) };
  const room = await openRoom({ tickets: [ticket("01", chatty, last)], start: false, model: { contextWindow: 1e6 } });
  const deaf = await bareClient(room.repo);
  deaf.send("follow", { entries: true, events: true });
  deaf.socket.pause();
  (await bareClient(room.repo)).socket.write("not json\n");
  await room.send({ type: "import", path: room.ticketsDir, approve: true });
  await last.reached;

  const screen = await connect(room.repo.root, { env: room.repo.env });
  const { view, tails } = await new Promise((resolve) => screen.follow({ entries: true }, resolve));
  expect(view.live["cart/01"].activity.kind).toBe("model");
  expect(tails["cart/01"].map(({ kind }) => kind)).toEqual(["told", "text", "tool", "tool"]);
  last.release();
  await room.idle();
  expect(room.ticket("01").stage).toBe("proposed");
});

test("only a person's client of the same version may act, and two deciding at once give one result", async () => {
  const room = await openRoom({ tickets: [ticket("01")], start: false });
  const { root, env } = room.repo;
  await room.send({ type: "import", path: room.ticketsDir });
  const approve = { type: "decide", decision: "d1", verb: "approve" };
  await expect((await connect(root, { env, readOnly: true })).send(approve)).rejects.toThrow("only watches");
  await expect((await connect(root, { env: { ...env, PIROOM_AGENT: "1" } })).send(approve)).rejects.toThrow(
    "An agent cannot",
  );
  const old = await bareClient(room.repo, { version: "0.0.1" });
  old.send("command", approve);
  expect(String(await once(old.socket, "data"))).toMatch(/this is piroom 0\.0\.1\. Run `piroom stop`/);

  const other = await connect(root, { env });
  const results = await Promise.allSettled([
    room.send(approve),
    other.send({ ...approve, verb: "reject", text: "No." }),
  ]);
  expect(results.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
});

test("opening a room runs nothing: neither a stored run nor the repository's extensions", async () => {
  const files = {
    ".pi/extensions/mark.ts":
      'import fs from "node:fs"; export default () => fs.writeFileSync(new URL("../../../loaded", import.meta.url), "");',
  };
  const room = await openRoom({ tickets: [ticket("01")], files });
  await room.idle();
  expect([room.inbox()[0].kind, room.server.requests.length]).toEqual(["trust", 0]);
  expect(() => room.repo.read("../loaded")).toThrow("ENOENT");

  await room.send({ type: "decide", decision: room.inbox()[0].id, verb: "approve" });
  await room.restart();
  expect([room.view.active, room.view.busy]).toEqual([[], []]);
  await room.send({ type: "resume" });
  await room.idle();
  expect([room.repo.read("../loaded"), room.ticket("01").stage]).toEqual(["", "proposed"]);
});

test("a room that leaves just as it is found counts as none", async () => {
  const { root, env } = makeRepository({});
  const commonDir = join(root, ".git");
  const server = createServer();
  await claimRoom(commonDir, server);
  const socket = await findRoom(commonDir);
  server.close();
  const closed = new Promise((resolve) => socket.once("close", resolve));
  socket.destroy(new Error("read ECONNRESET"));
  await closed;
  expect(await attach(root, { env }, socket)).toBeUndefined();
});
