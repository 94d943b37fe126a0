import { fork } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { serveScript } from "../../demo/model/server.ts";
import { countingOverlap } from "../support/local-server.ts";
import { scratchFolder } from "../support/repository.ts";

/** Real processes before one server, which answers each request only when told to. */
async function share(processes, slots = 1) {
  const dir = scratchFolder();
  const client = join(dir, "client.mjs");
  buildSync({
    entryPoints: ["test/support/lock-client.ts"],
    bundle: true,
    platform: "node",
    format: "esm",
    outfile: client,
  });
  const news = new EventEmitter().setMaxListeners(0);
  const heard = new Set();
  const tell = (what) => heard.add(what) && news.emit(what);
  const until = async (what) => heard.has(what) || once(news, what);
  const overlap = countingOverlap(async ({ last }) => {
    tell(`serving ${last}`);
    if (!last.startsWith("quick")) await until(`answer ${last}`);
    await new Promise(setImmediate);
    return { text: "ok" };
  });
  const server = await serveScript(overlap.script);
  onTestFinished(server.close);
  const children = Array.from({ length: processes }, () => {
    const child = fork(client, [dir, server.url, String(slots)], { execArgv: [] });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child.on("message", (message) => tell(Object.entries(message)[0].join(" ")));
  });
  const send = (child, name, state) => child.send({ send: name }) && until(`${state} ${name}`);
  const served = () => server.requests.map(({ last }) => last);
  return { children, send, until, tell, overlap, served, lock: join(dir, "box-provider.lock") };
}

test("one slot never sees two requests, through aborts and killed processes, and processes take turns", async () => {
  const { children, send, until, tell, overlap, served, lock } = await share(4);
  const [a, b, c, d] = children;
  await send(a, "a1", "serving");
  await send(a, "a2", "waiting");
  await send(b, "b1", "waiting");
  await send(c, "c1", "waiting");
  await send(d, "d1", "waiting");

  a.send({ abort: "a1" });
  await until("serving b1");
  // The dead holder's PID now names a process that lives.
  writeFileSync(lock, readFileSync(lock, "utf8").replace(`"pid":${b.pid}`, `"pid":${process.pid}`));
  c.kill("SIGKILL");
  await once(c, "exit");
  b.kill("SIGKILL");
  await until("serving d1");
  tell("answer d1");
  await until("serving a2");
  tell("answer a2");
  await Promise.all([a, d].flatMap((child, n) => [1, 2, 3, 4, 5].map((i) => send(child, `quick${n}${i}`, "done"))));

  expect(served().slice(0, 4)).toEqual(["a1", "b1", "d1", "a2"]);
  expect(overlap.most).toBe(1);
});

test("two slots serve two processes at once, and a suspended process does not hold up the line", async () => {
  const { children, send, until, tell, overlap, served } = await share(3, 2);
  const [a, b, c] = children;
  await send(a, "a1", "serving");
  await send(c, "c1", "serving");
  await send(b, "b1", "waiting");
  b.kill("SIGSTOP");
  await send(c, "c2", "waiting");
  tell("answer a1");
  await until("serving c2");
  b.kill("SIGCONT");
  tell("answer c1");
  await until("serving b1");
  expect(served()).toEqual(["a1", "c1", "c2", "b1"]);
  expect(overlap.most).toBe(2);
});
