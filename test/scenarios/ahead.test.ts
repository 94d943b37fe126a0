// Work that the room does before it is needed: worktrees for the next tickets, and the checks of the next merge.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { scratchFolder } from "../support/repository.ts";
import { openRoom } from "../support/room.ts";
import { after, runs, ticket, work, writes } from "../support/stories.ts";

/** Nothing announces such work, so each command leaves a line in a file. */
function trail() {
  const file = join(scratchFolder(), "trail");
  writeFileSync(file, "");
  const lines = () => readFileSync(file, "utf8").split("\n").filter(Boolean);
  return {
    add: (words) => `echo ${words} >> ${file}`,
    lines,
    reaches: (line) => eventually(() => lines().includes(line)),
  };
}

const eventually = (condition) => vi.waitUntil(condition, { timeout: 30_000 });
const worktreeOf = (room, id) => join(dirname(room.ticket("01").worktree), id);
const isSetUp = (room, id) => {
  const dotGit = join(worktreeOf(room, id), ".git");
  return existsSync(join(readFileSync(dotGit, "utf8").slice("gitdir: ".length).trim(), "piroom-setup.json"));
};

/** 01 waits for acceptance, and the setup of 02 has run. */
async function withSpare(setup, first = ticket("01")) {
  const ran = trail();
  const room = await openRoom({
    tickets: [first, ticket("02", after("01"), runs("cat src/01.txt built/* node_modules/*"), writes(work("02")))],
    files: { ".gitignore": "node_modules\nbuilt\n" },
    settings: { setup: `${setup} && ${ran.add('"$(basename "$PWD")"')}` },
  });
  await room.idle();
  await ran.reaches("02");
  await eventually(() => isSetUp(room, "02"));
  return {
    room,
    setups: () => ran.lines().filter((line) => line === "02").length,
    saw: () => room.requests("cart/02")[1].last,
  };
}

const INSTALL = "mkdir -p node_modules && { cat package.json || echo nothing installed; } > node_modules/list";

test("a dependant's worktree is set up before it starts, and then holds its blocker's work", async () => {
  const { room, setups, saw } = await withSpare(INSTALL);
  expect(room.repo.git("branch", "--list", "piroom/cart/02")).toBe("");
  await room.restart();
  await room.decide("cart/01");
  expect(saw()).toMatch(/part 01.*nothing installed/s);
  expect(setups()).toBe(1);
  expect(room.ticket("02").files.map(({ path }) => path)).toEqual(["src/02.txt", "test/02.sh"]);
  expect(room.repo.gitIn(room.ticket("02").worktree, "status", "-sb")).toBe("## piroom/cart/02");
});

test.each([
  ["changed a manifest", INSTALL, { "package.json": '{ "name": "shop" }\n' }, '"name": "shop"'],
  [
    "changed what setup builds from",
    "mkdir -p built && touch built/x && { ls src | sed s/^/built:/ >> built/x; }",
    {},
    "built:01.txt",
  ],
])("setup runs again if the blocker %s", async (_, setup, files, expected) => {
  const { room, setups, saw } = await withSpare(setup, ticket("01", writes({ ...work("01"), ...files })));
  await room.decide("cart/01");
  expect(saw()).toContain(expected);
  expect(setups()).toBe(2);
});

test("a dropped ticket's spare goes, and what someone wrote in it is kept under a ref", async () => {
  const { room } = await withSpare(INSTALL);
  writeFileSync(join(worktreeOf(room, "02"), "notes.txt"), "mine");
  await room.send({ type: "drop", task: "cart/02" });
  await eventually(() => !existsSync(worktreeOf(room, "02")));
  expect(room.repo.git("show", "refs/piroom/saved/cart/02:notes.txt")).toBe("mine");
});

test("clean removes spares and the checks' worktrees, and no ticket's", async () => {
  const { room } = await withSpare(INSTALL);
  expect((await room.send({ type: "clean" })).message).toMatch(/Removed [23] worktrees/);
  const feature = dirname(room.ticket("01").worktree);
  expect([readdirSync(feature), readdirSync(join(feature, "../_checks"))]).toEqual([["01"], []]);
});

test("the next merge is verified while the person reads, and not again", async () => {
  const ran = trail();
  const room = await openRoom({
    tickets: [ticket("01"), ticket("02")],
    settings: { verify: `sh check.sh && ${ran.add("$(ls src)")}` },
  });
  await room.idle();
  await room.decide("cart/01");
  await ran.reaches("01.txt 02.txt");
  expect(room.integrationLog()).toEqual(["Part 01"]);
  await room.decide("cart/02");
  expect(room.integrationLog()).toEqual(["Part 01", "Part 02"]);
  expect(ran.lines().filter((line) => line === "01.txt 02.txt")).toHaveLength(1);
});

test("work accepted during a merge's checks is verified beside them, and is not merged if it fails", async () => {
  const ran = trail();
  const go = join(scratchFolder(), "go");
  const hold = `if [ -f src/01.txt ] && [ -f src/02.txt ]; then ${ran.add("$(ls src)")}; until [ -f ${go} ]; do sleep 0.05; done; fi`;
  const culprit = ticket("03", writes({ ...work("03"), "test/alone.sh": "test ! -f src/02.txt\n" }));
  const room = await openRoom({
    tickets: [ticket("01"), ticket("02"), culprit],
    settings: { verify: `${hold}; sh check.sh`, rounds: 1 },
  });
  const accept = (task) =>
    room.send({ type: "decide", decision: room.inbox().find((each) => each.task === task).id, verb: "approve" });
  await room.idle();
  await room.decide("cart/01");
  await accept("cart/02");
  await ran.reaches("01.txt 02.txt");
  await accept("cart/03");
  await ran.reaches("01.txt 02.txt 03.txt");
  writeFileSync(go, "");
  await room.idle();
  expect(room.integrationLog()).toEqual(["Part 01", "Part 02"]);
  expect(room.ticket("03").stage).toBe("blocked");
});
