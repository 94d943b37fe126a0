// The doctor's verdicts on a real llama.cpp, each against what is known to be so of the server.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { examine } from "../src/models/doctor.ts";
import { type Endpoint, request, routeOf } from "../src/models/endpoint.ts";
import { PROBE_TOOL } from "../src/models/probe.ts";
import { Servers } from "../src/models/servers.ts";
import { skipped, withServer } from "./llama-server.ts";
import type { Row } from "./row.ts";

const { signal } = new AbortController();

async function verdicts(lockDir: string): Promise<Row[]> {
  const servers = new Servers({ lockDir, settings: () => ({}), onChange() {} });
  const judge = async (measure: string, endpoint: Endpoint, right: RegExp): Promise<Row> => {
    const { message } = await examine(endpoint, servers);
    return { measure: `doctor: ${measure}`, piroom: message.replaceAll("|", "/"), met: right.test(message) };
  };
  const key = "a-key-for-the-benchmark";
  const brief = ["--temp", "0", "--n-predict", "64", "--threads", "1"];
  const flags = [...brief, "--api-key", key];
  const { rows, endpoint } = await withServer(flags, async (keyless) => {
    const endpoint = { ...keyless, apiKey: key };
    const tools = [
      { type: "function", function: { name: PROBE_TOOL, parameters: { type: "object", properties: {} } } },
    ];
    const asked = { messages: [{ role: "user", content: `Call ${PROBE_TOOL}.` }], tools };
    const answer = await (await request(endpoint, routeOf(endpoint, "chat/completions"), signal, asked)).text();
    const callsTools = answer.includes('"tool_calls":[');
    const rows = [
      callsTools
        ? await judge("a model that calls tools", endpoint, /^llama\.cpp ready/)
        : await judge("a model that calls no tool", endpoint, /did not call|did not parse/),
      await judge("another model's name", { ...endpoint, model: "large" }, /not listed by llama\.cpp/),
      await judge("a wrong key", { ...endpoint, apiKey: "wrong" }, /refused the API key/),
    ];
    return { rows, endpoint };
  });
  const taught = [
    ...brief,
    "--chat-template-file",
    join(import.meta.dirname, "llama-tools.jinja"),
    "--ctx-size",
    "4096",
  ];
  rows.push(
    ...(await withServer(taught, async (able) => [
      await judge("a template that shows how to call", able, /^llama\.cpp ready/),
      await judge("a larger context declared", { ...able, contextWindow: 32768 }, /a context of 4096 tokens/),
    ])),
    await withServer([...taught, "--skip-chat-parsing"], (raw) =>
      judge("--skip-chat-parsing", raw, /as <tool_call> text/),
    ),
    await withServer(["--no-jinja"], (plain) => judge("--no-jinja", plain, /Start llama-server with --jinja/)),
    await judge("the server stopped", endpoint, /not reachable/),
  );
  servers.close();
  return rows;
}

export async function measure(): Promise<Row[]> {
  if (skipped) return skipped;
  const dir = mkdtempSync(join(tmpdir(), "piroom-llama-"));
  return verdicts(dir).finally(() => rmSync(dir, { recursive: true, force: true }));
}
