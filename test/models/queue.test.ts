import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { inOrder, MAX_OVERTAKEN, PERSON_WAITS } from "../../src/models/queue-order.ts";
import { Servers } from "../../src/models/servers.ts";
import { endpointAt } from "../support/local-server.ts";
import { scratchFolder } from "../support/repository.ts";

beforeEach(() => vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] }));
afterEach(() => vi.useRealTimers());

function open(lockDir = scratchFolder(), slots = 1) {
  let changed = () => {};
  const servers = new Servers({ lockDir, settings: () => ({ box: { slots } }), onChange: () => changed() });
  onTestFinished(() => servers.close());
  const view = () => servers.view()[0];
  return {
    servers,
    lockDir,
    view,
    holders: () => view().holders.map(({ task, state }) => `${task} ${state}`),
    take(task, { model = "qwen", ...wish } = {}) {
      const slot = servers.take(endpointAt("http://127.0.0.1:1/v1", { model }), {
        task,
        session: task,
        priority: 0,
        ...wish,
      });
      slot.catch(() => {});
      return slot;
    },
    async until(holds) {
      while (!holds(view())) {
        await new Promise((resolve) => {
          changed = resolve;
        });
      }
    },
  };
}

/** A reply from a server that reads one token a millisecond. */
const reply = (promptTokens, cachedTokens = 0, hold = true) => ({
  hold,
  promptTokens,
  cachedTokens,
  outputTokens: 50,
  firstTokenMs: promptTokens - cachedTokens,
});

describe("holding a slot through a tool call", () => {
  test("the session goes on first when its tool is quicker than re-reading its prompt", async () => {
    const { take, holders, view } = open();
    const first = await take("a");
    take("b", { priority: 9 });
    first.release(reply(4000));
    vi.advanceTimersByTime(3999);
    expect(holders()).toEqual(["a holding"]);
    expect((await take("a")).waitedMs).toBe(0);
    expect(view().waiting.map(({ task }) => task)).toEqual(["b"]);
  });

  test("a slower tool loses the slot after that long", async () => {
    const { take, until } = open();
    const first = await take("a");
    const second = take("b");
    await until((view) => view.waiting.length === 1);
    first.release(reply(4000));
    vi.advanceTimersByTime(4000);
    expect((await second).waitedMs).toBe(4000);
  });

  test("nothing is held after a last reply, a failure, or across a decision", async () => {
    const { take, holders, servers, lockDir } = open();
    (await take("a")).release(reply(4000, 0, false));
    expect(holders()).toEqual([]);
    (await take("a")).release();
    expect(holders()).toEqual([]);
    (await take("a")).release(reply(4000));
    expect(holders()).toEqual(["a holding"]);
    servers.letGo("a");
    expect(existsSync(join(lockDir, "box-provider.lock"))).toBe(false);
  });

  test("nothing is held once the cache has survived a handover, until it is seen lost again", async () => {
    const { take, holders } = open();
    const step = async (session, figures) => (await take(session)).release(figures);
    await step("a", reply(4000, 0, false));
    await step("b", reply(4000, 1000, false));
    await step("a", reply(4500, 4000));
    expect(holders()).toEqual([]);
    await step("b", reply(4500, 1000));
    expect(holders()).toEqual(["b holding"]);
  });

  test("a hit while nobody came between proves nothing", async () => {
    const { take, holders } = open();
    (await take("a")).release(reply(4000, 0, false));
    (await take("a")).release(reply(4500, 4000));
    expect(holders()).toEqual(["a holding"]);
  });

  test.each([
    [500, []],
    [5000, ["a holding"]],
  ])("a server that counts no cached tokens is judged by its time: %i ms", async (firstTokenMs, expected) => {
    const { take, holders } = open();
    (await take("a")).release(reply(4000));
    (await take("a")).release({ ...reply(4500, 0, false), firstTokenMs: 500 });
    (await take("b")).release(reply(4000, 0, false));
    (await take("a")).release({ ...reply(5000), firstTokenMs });
    expect(holders()).toEqual(expected);
  });

  test.each(["this process", "another"])("a session that never stops gives way to one in %s", async (where) => {
    const here = open();
    const there = where === "another" ? open(here.lockDir) : here;
    let slot = await here.take("a");
    const other = there.take("b");
    await there.until((view) => view?.waiting.length === 1 && (there === here || view.heldBy === process.pid));
    let steps = 0;
    for (; steps < 100; steps++) {
      slot.release(reply(1000, steps === 0 ? 0 : 900));
      if (here.holders().length === 0) break;
      slot = await here.take("a");
      vi.advanceTimersByTime(1000);
    }
    expect(steps).toBe(10);
    expect((await other).waitedMs).toBe(10_000);
  });

  test.each(["this process", "another"])("a person who waits in %s ends the hold", async (where) => {
    const here = open();
    const there = where === "another" ? open(here.lockDir) : here;
    (await here.take("a")).release(reply(60_000));
    there.take("b");
    await there.until((view) => view?.waiting.length === 1 && (there === here || view.heldBy === process.pid));
    expect((await there.take("person", { priority: PERSON_WAITS })).waitedMs).toBe(0);
  });
});

describe("the order", () => {
  test("is a person, then the loaded model, then the critical path, then arrival", async () => {
    const { take } = open();
    const first = await take("first");
    const served = [];
    const wishes = {
      "other model": { model: "llama", priority: 5 },
      short: { priority: 1 },
      long: { priority: 3 },
      "also long": { priority: 3 },
      person: { priority: PERSON_WAITS },
    };
    const all = Object.entries(wishes).map(async ([name, wish]) => {
      const slot = await take(name, wish);
      served.push(name);
      slot.release();
    });
    first.release();
    await Promise.all(all);
    expect(served).toEqual(["person", "long", "also long", "short", "other model"]);
  });

  test("starves nobody under a stream of more urgent requests", async () => {
    const { take, until } = open();
    let slot = await take("first");
    const low = take("low", { model: "llama" }).then(() => "low");
    let overtakes = 0;
    for (; overtakes < 100; overtakes++) {
      const urgent = take(`urgent ${overtakes}`, { priority: PERSON_WAITS });
      await until((view) => view.waiting.length === 2);
      slot.release();
      slot = await Promise.race([urgent, low]);
      if (slot === "low") break;
    }
    expect(overtakes).toBe(MAX_OVERTAKEN);
  });

  test("keeps every request, and puts none before one that is overdue and older", () => {
    const ranked = fc.record({
      model: fc.constantFrom("a", "b"),
      priority: fc.constantFrom(0, 1, PERSON_WAITS),
      since: fc.constant(0),
      overtaken: fc.nat(MAX_OVERTAKEN),
    });
    const property = fc.property(fc.array(ranked), (waiting) => {
      const order = inOrder(waiting, "a", 0);
      const overdue = waiting.filter(({ overtaken }) => overtaken === MAX_OVERTAKEN);
      expect(new Set(order)).toEqual(new Set(waiting));
      expect(order.slice(0, overdue.length)).toEqual(overdue);
    });
    fc.assert(property, { seed: 7 });
  });
});

test("a request that is aborted while it waits leaves the queue, and those behind move up", async () => {
  const { take, until } = open();
  const first = await take("a");
  const stop = new AbortController();
  const positions = [];
  const leaving = take("b", { signal: stop.signal });
  const staying = take("c", { onPosition: (position) => positions.push(position) });
  await until((view) => view.waiting.length === 2);
  stop.abort(new Error("stopped"));
  await expect(leaving).rejects.toThrow("stopped");
  first.release();
  await staying;
  expect(positions).toEqual([2, 1]);
});

test("a second release does not free the slot that the session has taken again", async () => {
  const { take, holders } = open();
  const first = await take("a");
  first.release(reply(4000));
  await take("a");
  first.release();
  expect(holders()).toEqual(["a streaming"]);
});

test("the view gives the holders, each wait, tokens a second and cache hits", async () => {
  const { take, view, until } = open(undefined, 2);
  const start = Date.now();
  const [a] = await Promise.all([take("a"), take("b")]);
  take("c");
  await until((now) => now.waiting.length === 1);
  vi.advanceTimersByTime(3000);
  a.release(reply(4000, 3000));
  expect(view()).toEqual({
    provider: "box",
    slots: 2,
    holders: [
      { task: "a", since: start + 3000, state: "holding" },
      { task: "b", since: start, state: "streaming" },
    ],
    waiting: [{ task: "c", since: start }],
    tokensPerSecond: 25,
    cacheHit: 0.75,
  });
});

test.each([
  ["500 Context size has been exceeded.", 1],
  ["500 Something else", 4],
])("after the failure %j, a server with four slots is given %i requests at once", async (error, slots) => {
  const { take, view } = open(undefined, 4);
  for (const slot of await Promise.all([take("a"), take("b")])) slot.release({ error });
  await take("a");
  expect(view().slots).toBe(slots);
});

test("closing frees the lock and refuses those who wait", async () => {
  const { take, servers, lockDir, until } = open();
  await take("a");
  const waiting = take("b");
  await until((view) => view.waiting.length === 1);
  servers.close();
  await expect(waiting).rejects.toThrow("closed");
  expect(existsSync(join(lockDir, "box-provider.lock"))).toBe(false);
});
