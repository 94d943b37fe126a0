import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ProviderLock } from "../../src/models/lock.ts";
import { scratchFolder } from "../support/repository.ts";

/** A claim by a lock of its own, as another process would make it. */
function claim(dir, options = {}) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  let onBlocked = () => {};
  const blocked = new Promise((resolve) => {
    onBlocked = resolve;
  });
  const lease = new ProviderLock(dir, "lmstudio").claim({ slots: 1, signal: stop.signal, onBlocked, ...options });
  lease.then((held) => onTestFinished(held.release)).catch(() => {});
  return { lease, blocked, stop, outcome: Promise.race([lease.then(() => "held"), blocked.then(() => "blocked")]) };
}

const lockIn = (dir) => join(dir, "lmstudio-provider.lock");

async function deadPid() {
  const child = spawn("true");
  await once(child, "exit");
  return child.pid;
}

test("the lock file holds the PID and the time, and nothing is left after its release", async () => {
  const dir = scratchFolder();
  const before = Date.now();
  const lease = await claim(dir).lease;
  const { pid, time } = JSON.parse(readFileSync(lockIn(dir), "utf8"));
  expect(pid).toBe(process.pid);
  expect(Date.parse(time)).toBeGreaterThanOrEqual(before);
  lease.release();
  expect(readdirSync(dir, { recursive: true })).toEqual(["lmstudio-provider.line"]);
});

test("claims are served in their order of arrival, and one that gives up holds nobody back", async () => {
  const dir = scratchFolder();
  const first = await claim(dir, { since: 1 }).lease;
  const served = [];
  const waiting = [];
  for (const since of [2, 3, 4, 5]) {
    waiting.push(claim(dir, { since }));
    expect(await waiting.at(-1).blocked).toBe(process.pid);
  }
  const ends = waiting.map(({ lease }, index) =>
    lease.then((held) => {
      served.push(index);
      held.release();
    }),
  );
  waiting[1].stop.abort();
  first.release();
  await Promise.allSettled(ends);
  expect(served).toEqual([0, 2, 3]);
});

test("two slots admit two, and a third when either is free", async () => {
  const dir = scratchFolder();
  await claim(dir, { slots: 2 }).lease;
  const second = await claim(dir, { slots: 2 }).lease;
  const third = claim(dir, { slots: 2 });
  expect(await third.outcome).toBe("blocked");
  second.release();
  expect((await third.lease).waited).toBe(true);
});

test("the holder learns who waits", async () => {
  const dir = scratchFolder();
  const lease = await claim(dir).lease;
  expect(lease.wanted()).toBe("no");
  await claim(dir).blocked;
  expect(lease.wanted()).toBe("yes");
  await claim(dir, { person: true }).blocked;
  expect(lease.wanted()).toBe("by a person");
});

test("a folder too deep for a socket's path, and a provider with a slash in its name, still lock", async () => {
  const dir = join(scratchFolder(), "deep".repeat(30));
  const { signal } = new AbortController();
  const lease = await new ProviderLock(dir, "../box").claim({ slots: 1, signal });
  expect(existsSync(join(dir, "..%2Fbox-provider.lock"))).toBe(true);
  const next = await new ProviderLock(dir, "../box").claim({ slots: 1, signal, onBlocked: () => lease.release() });
  expect(next.waited).toBe(true);
  next.release();
});

test("a release leaves alone a lock that is no longer its own", async () => {
  const dir = scratchFolder();
  const lease = await claim(dir).lease;
  rmSync(lockIn(dir));
  await claim(dir).lease;
  lease.release();
  expect(existsSync(lockIn(dir))).toBe(true);
});

describe("a lock that another program wrote", () => {
  test.each([`{"pid": PID, "createdAt": 1}`, "\uFEFFPID\r\n2026-01-01T00:00:00Z\r\n"])(
    "is waited for while its PID lives, until it is removed: %j",
    async (text) => {
      const dir = scratchFolder();
      writeFileSync(lockIn(dir), text.replace("PID", String(process.pid)));
      const { lease, blocked } = claim(dir);
      expect(await blocked).toBe(process.pid);
      rmSync(lockIn(dir));
      await lease;
    },
  );

  test("is taken over when its PID is dead, by one of many at a time", async () => {
    const dir = scratchFolder();
    writeFileSync(lockIn(dir), JSON.stringify({ pid: await deadPid() }));
    let inside = 0;
    const seen = await Promise.all(
      Array.from({ length: 8 }, async () => {
        const lease = await claim(dir).lease;
        const together = ++inside;
        await new Promise(setImmediate);
        inside--;
        lease.release();
        return together;
      }),
    );
    expect(seen).toEqual(Array(8).fill(1));
  });

  test.each([
    ["its PID now belongs to a younger process", JSON.stringify({ pid: process.pid })],
    ["it was left empty", ""],
  ])("is taken over when %s", async (_why, text) => {
    const dir = scratchFolder();
    writeFileSync(lockIn(dir), text);
    utimesSync(lockIn(dir), new Date("2020-01-01"), new Date("2020-01-01"));
    expect((await claim(dir).lease).waited).toBe(true);
  });

  test("is not taken over while it is still being written", async () => {
    const dir = scratchFolder();
    writeFileSync(lockIn(dir), "");
    expect(await claim(dir).outcome).toBe("blocked");
  });
});

test("a takeover that died half-way is finished by the next", async () => {
  const dir = scratchFolder();
  const pid = await deadPid();
  const line = join(dir, "lmstudio-provider.line");
  mkdirSync(line);
  writeFileSync(lockIn(dir), JSON.stringify({ pid, claim: "000000001-holder" }));
  writeFileSync(join(line, "000000002-taker"), "");
  writeFileSync(join(line, "000000001-holder.takeover0"), JSON.stringify({ pid, claim: "000000002-taker" }));
  (await claim(dir).lease).release();
  expect(readdirSync(line)).toEqual([]);
});
