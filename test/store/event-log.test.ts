import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readBlob } from "../../src/store/blobs.ts";
import { pairKey } from "../../src/store/event-pairs.ts";
import { openLog, START, storedEvents, story } from "../support/event-story.ts";
import { scratchFolder } from "../support/repository.ts";

const SECRET = "s3cret-value-0042";
const filesOf = (dir: string) => readdirSync(dir, { recursive: true }).map((name) => join(dir, String(name)));
const warning = (message: string) =>
  ({ ts: START, task_id: "cart", step: 0, type: "warning", payload: { message } }) as const;
const messages = async (dir: string) => (await storedEvents(dir)).map(({ payload }) => payload.message);

function busyStory(steps: number) {
  const told = story("cart/02");
  for (let step = 0; step < steps; step++) told.step({}, () => told.call("bash", { command: "x".repeat(1500) }));
  return told.events;
}

test("an event is in the file when write returns, and a hundred logs hold no file open", () => {
  const dir = scratchFolder();
  const before = readdirSync("/dev/fd").length;
  for (let feature = 0; feature < 100; feature++) openLog(join(dir, String(feature))).log.write(warning("one"));
  expect(readdirSync("/dev/fd").length).toBeLessThan(before + 5);
  expect(JSON.parse(readFileSync(join(dir, "99/events.jsonl"), "utf8"))).toEqual(warning("one"));
});

test.each([
  ['{"ts":1,"task_id":"ca', ["one", "three"]],
  [JSON.stringify(warning("two")), ["one", "two", "three"]],
])("a last line with no end is mended before the next is appended", (tail, expected) => {
  const dir = scratchFolder();
  openLog(dir).log.write(warning("one"));
  appendFileSync(join(dir, "events.jsonl"), tail);
  openLog(dir).log.write(warning("three"));
  const lines = readFileSync(join(dir, "events.jsonl"), "utf8").trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line).payload.message)).toEqual(expected);
});

test("reading skips what is no event, filters, and splits no character", async () => {
  const dir = scratchFolder();
  const { log } = openLog(dir);
  const wide = Array.from({ length: 40 }, (_, index) => `${index}${"日".repeat(1900)}`);
  for (const text of wide) log.write(warning(text));
  appendFileSync(join(dir, "events.jsonl"), 'null\n{"ts":\n\n');
  log.write({ ...warning("cart"), task_id: "cart/01", ts: START + 1 });
  expect(await messages(dir)).toEqual([...wide, "cart"]);
  expect(await storedEvents(dir, { task: "cart" })).toHaveLength(40);
  expect(await storedEvents(dir, { since: START + 1 })).toHaveLength(1);
  expect(await storedEvents(join(dir, "none"))).toEqual([]);
});

test("rotation keeps the newest files, in order, and for their owner alone", async () => {
  const dir = join(scratchFolder(), "run");
  const { log, problems } = openLog(dir, { sinks: [{ type: "file", max_size_mb: 0.001, keep: 2 }] });
  for (let count = 0; count < 100; count++) {
    log.write(warning(String(count)));
    await log.close();
  }
  log.blob("output");
  const kept = (await messages(dir)).map(Number);
  expect(kept.length).toBeGreaterThan(20);
  expect(kept).toEqual(kept.map((_, index) => 100 - kept.length + index));
  expect(readdirSync(dir).filter((name) => name.includes("jsonl"))).toEqual([
    "events.jsonl",
    "events.jsonl.1",
    "events.jsonl.2",
  ]);
  expect([dir, ...filesOf(dir)].filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  expect(problems).toEqual([]);
});

test("blobs take no more room than the rotated files may, and a gate's output outlasts them", async () => {
  const dir = scratchFolder();
  const { log } = openLog(dir, { sinks: [{ type: "file", max_size_mb: 0.01, keep: 2 }] });
  const evidence = log.blob("A gate's output.");
  const refs = [];
  for (let count = 10; count < 30; count++) {
    refs.push(log.write(warning(String(count).repeat(2000))).blobs.message);
    await log.close();
    // Two writes within a tick of the file system's clock would be of one age.
    utimesSync(join(dir, refs.at(-1)), count, count);
  }
  expect(refs.filter((ref) => readBlob(dir, ref))).toEqual(refs.slice(-4));
  expect(readBlob(dir, evidence)).toBe("A gate's output.");
});

test("events written and read during a rotation keep their order", async () => {
  const dir = scratchFolder();
  const { log } = openLog(dir, { sinks: [{ type: "file", max_size_mb: 0.001, keep: 100 }] });
  const written: string[] = [];
  while (written.length < 150) {
    written.push(log.write(warning(String(written.length))).payload.message);
    expect(await messages(dir)).toEqual(written);
  }
  await log.close();
  expect(readdirSync(dir)).toContain("events.jsonl.2");
});

test("after a crash every call and step has one end, though it began far back and in a rotated file", async () => {
  const dir = scratchFolder();
  const settings = { sinks: [{ type: "file", max_size_mb: 0.2 }] };
  const first = openLog(dir, settings);
  const waiting = story("cart/01");
  waiting.step({}, () => waiting.call("ask_user", { question: "Which?" }));
  first.writeAll(waiting.events.slice(0, 2));
  for (const event of busyStory(400).slice(0, -2)) {
    first.log.write(event);
    await first.log.close();
  }
  expect(readdirSync(dir)).toContain("events.jsonl.3");

  openLog(dir, settings).log.closeOpen();
  const third = openLog(dir, settings);
  third.writeAll(waiting.events);
  await third.log.close();

  const events = await storedEvents(dir);
  const open = new Set();
  for (const event of events) {
    const begins = event.type === "step.begin" || event.type === "tool.call";
    expect(open.delete(pairKey(event))).toBe(!begins);
    if (begins) open.add(pairKey(event));
  }
  expect(open.size).toBe(0);
  expect(events.filter(({ payload }) => payload.stop === "interrupted").map(({ task_id }) => task_id)).toEqual([
    "cart/01",
    "cart/02",
  ]);
});

test("a diff over 2,000 characters, and any large payload, goes to a blob", () => {
  const dir = scratchFolder();
  const { log, writeAll } = openLog(dir);
  const told = story();
  const input = { path: "a.ts", content: "😀".repeat(50_000) };
  const list = Array.from({ length: 50_000 }, (_, index) => index);
  for (const length of [2000, 2001]) told.add("file.change", { path: "a.ts", diff: "+".repeat(length) });
  told.call("write", input);
  told.add("custom.list", list);
  told.add("custom.table", { ...list });
  const [small, large, call, , custom, table] = writeAll(told.events);
  expect(small).toEqual(told.events[0]);
  expect(large.payload.diff.length).toBeLessThan(500);
  expect(readBlob(dir, large.blobs.diff)).toBe("+".repeat(2001));
  expect(call.payload.input.path).toBe("a.ts");
  expect(JSON.parse(readBlob(dir, call.blobs.input))).toEqual(input);
  expect(JSON.parse(readBlob(dir, custom.blobs.payload))).toEqual(list);
  expect(JSON.parse(readBlob(dir, table.blobs.payload))).toEqual({ ...list });
  expect(statSync(join(dir, "events.jsonl")).size).toBeLessThan(20_000);
  expect(readBlob(dir, log.blob("output"))).toBe("output");
  expect(readBlob(dir, "blobs/../events.jsonl")).toBeUndefined();
});

test("no secret reaches the disk, not even where a text is cut, and piroom's own names stay", () => {
  const dir = scratchFolder();
  const { log, writeAll } = openLog(dir, {}, [SECRET, "local/small"]);
  const told = story();
  const output = `${"x".repeat(190)}${SECRET}${"y".repeat(3000)}`;
  told.step({}, () => told.call("bash", { command: `echo ${SECRET}`, [SECRET]: 1 }, { output }));
  told.add("custom.note", { model: SECRET });
  const stored = writeAll(told.events);
  log.blob(`KEY=${SECRET}`);
  const files = filesOf(dir).filter((path) => statSync(path).isFile());
  expect(files.map((path) => readFileSync(path, "utf8")).join() + JSON.stringify(stored)).not.toContain("s3cret");
  expect(stored[0].payload.model).toBe("local/small");
  expect(told.events[1].payload.input.command).toContain(SECRET);
});

test("an extension's payload cannot break the log", async () => {
  const dir = scratchFolder();
  const told = story();
  const cycle = {};
  Object.assign(cycle, { cycle });
  for (const payload of [cycle, 10n, undefined, () => {}]) told.add("custom.odd", payload);
  openLog(dir).writeAll(told.events);
  expect(await storedEvents(dir)).toHaveLength(4);
});

test("only debug events are sampled", async () => {
  const dir = scratchFolder();
  const told = story();
  for (let count = 0; count < 100; count++) {
    for (const name of ["often", "never"]) told.add("debug", { name });
    told.add("warning", { message: "core" });
  }
  const passedOn = openLog(dir, { sampling: { debug: 0.1, "debug.never": 0 } }).writeAll(told.events);
  expect(passedOn.filter(Boolean)).toEqual(await storedEvents(dir));
  expect((await storedEvents(dir, { types: ["debug"] })).map(({ payload }) => payload.name)).toEqual(
    Array(10).fill("often"),
  );
  expect(await storedEvents(dir, { types: ["warning"] })).toHaveLength(100);
});

test("a disk that refuses is told once, stops nothing, and gets the events when it is back", async () => {
  const dir = scratchFolder();
  const file = join(dir, "events.jsonl");
  const { log, problems } = openLog(dir);
  log.write(warning("one"));
  renameSync(file, `${file}-away`);
  mkdirSync(file);
  log.write(warning("two"));
  log.write(warning("three"));
  expect(problems).toEqual([expect.stringMatching(/EISDIR.*The run goes on/)]);
  rmSync(file, { recursive: true });
  renameSync(`${file}-away`, file);
  appendFileSync(file, '{"ts":17');
  log.write(warning("four"));
  expect(await messages(dir)).toEqual(["one", "two", "three", "four"]);
});

/** Runs `script` in a process of its own, which has `log`, `problems` and `warning`, after a shell command. */
function inAnotherProcess(dir: string, shell: string, script: string) {
  const program = `
    import { openLog } from "./test/support/event-story.ts";
    const { log, problems } = openLog(process.argv[1]);
    const warning = (message) => ({ ts: 1, task_id: "cart", step: 0, type: "warning", payload: { message } });
    ${script}`;
  const node = [process.execPath, "--import=tsx", "--input-type=module", "-e", program, dir];
  const env = { ...process.env, TSX_DISABLE_CACHE: "1" };
  return spawnSync("sh", ["-c", `${shell}; exec "$@"`, "sh", ...node], { encoding: "utf8", env });
}

test("a SIGKILL straight after write loses nothing", async () => {
  const dir = scratchFolder();
  const script = `for (let n = 0; n < 500; n++) log.write(warning(String(n))); process.kill(process.pid, "SIGKILL");`;
  expect(inAnotherProcess(dir, ":", script).signal).toBe("SIGKILL");
  expect(await messages(dir)).toHaveLength(500);
});

test("a disk that fills in the middle of a line or a blob stops nothing, and leaves no half of either", async () => {
  const dir = scratchFolder();
  const script = `for (let n = 0; n < 500; n++) log.write(warning("x".repeat(n * 100))); console.log(problems.join());`;
  const { status, stdout } = inAnotherProcess(dir, "ulimit -f 16", script);
  expect([status, stdout]).toEqual([0, expect.stringContaining("EFBIG")]);
  openLog(dir).log.write(warning("last"));
  const lines = readFileSync(join(dir, "events.jsonl"), "utf8").trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line).payload.message).at(-1)).toBe("last");
  const blobs = filesOf(join(dir, "blobs")).filter((path) => path.endsWith(".txt"));
  expect(new Set(blobs.map((path) => statSync(path).size % 100))).toEqual(new Set([0]));
});
