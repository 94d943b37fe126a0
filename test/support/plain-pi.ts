// A real `pi` of either line in RPC mode, with this package installed by `pi install`. Needs `npm run build` first.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import split from "split2";
import { onTestFinished } from "vitest";
import { packageRoot } from "../../src/workspace/places.ts";

const { PIROOM_TEST_NODE24, PIROOM_TEST_NEW_PI } = process.env;

function commandOf(line) {
  if (line === "newer" && !(PIROOM_TEST_NODE24 && PIROOM_TEST_NEW_PI)) {
    throw new Error(
      "Set PIROOM_TEST_NODE24 to a node 24 program, and PIROOM_TEST_NEW_PI to the newer Pi's package folder.",
    );
  }
  const [node, dir] =
    line === "newer"
      ? [PIROOM_TEST_NODE24, PIROOM_TEST_NEW_PI]
      : [process.execPath, join(packageRoot(), "node_modules/@mariozechner/pi-coding-agent")];
  return [node, join(dir, JSON.parse(readFileSync(join(dir, "package.json"), "utf8")).bin.pi)];
}

export function installPackage(line, { root, env }) {
  const [node, cli] = commandOf(line);
  execFileSync(node, [cli, "install", packageRoot()], { cwd: root, env: { ...env, PI_OFFLINE: "1" } });
}

export function startPi(line, { root, env }, ...args) {
  const [node, cli] = commandOf(line);
  const PATH = dirname(node) + delimiter + env.PATH;
  const child = spawn(node, [cli, "--mode", "rpc", ...args], { cwd: root, env: { ...env, PATH, PI_OFFLINE: "1" } });
  const exited = once(child, "exit");
  onTestFinished(() => child.kill("SIGKILL") && exited);
  const heard = [];
  let errors = "";
  child.stderr.on("data", (text) => {
    errors += text;
  });
  const lines = child.stdout.pipe(split(JSON.parse)).setMaxListeners(0);
  lines.on("data", (message) => heard.push(message));

  /** The first message from now on that matches. */
  const next = (matches) =>
    new Promise((resolve, reject) => {
      lines.on("data", (message) => matches(message) && resolve(message));
      exited.then(() => child.killed || reject(new Error(`pi ended: ${errors}`)));
    });
  let id = 0;
  function rpc(type, fields = {}) {
    const mine = `${++id}`;
    child.stdin.write(`${JSON.stringify({ id: mine, type, ...fields })}\n`);
    return next((message) => message.type === "response" && message.id === mine);
  }
  const settled = () => next(({ type }) => type === (line === "newer" ? "agent_settled" : "agent_end"));
  return {
    child,
    exited,
    rpc,
    next,
    settled,
    /** Errors that Pi caught in the extension. */
    faults: () => heard.filter(({ type }) => type === "extension_error"),
    notices: () => heard.filter(({ method }) => method === "notify").map(({ message }) => message),
    prompt: (message) => Promise.all([settled(), rpc("prompt", { message })]),
    /** Runs a slash command, and gives what it told the person. */
    async command(message) {
      const [notice] = await Promise.all([next(({ method }) => method === "notify"), rpc("prompt", { message })]);
      return notice.message;
    },
    async entries() {
      const { sessionFile } = (await rpc("get_state")).data;
      return readFileSync(sessionFile, "utf8").trim().split("\n").map(JSON.parse);
    },
  };
}
