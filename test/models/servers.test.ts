import { expect, onTestFinished, test, vi } from "vitest";
import { isNearby } from "../../src/models/server-kind.ts";
import { Servers } from "../../src/models/servers.ts";
import { endpointAt, listing, serveRoutes } from "../support/local-server.ts";
import { scratchFolder } from "../support/repository.ts";

function open(settings = {}) {
  const servers = new Servers({ lockDir: scratchFolder(), settings: () => settings, onChange() {} });
  onTestFinished(() => servers.close());
  return async (endpoint) => {
    (await servers.take(endpoint, { task: "a", session: "a", priority: 0 })).release();
    return { local: await servers.isLocal(endpoint), slots: servers.view()[0]?.slots };
  };
}

const loaded = (config) => ({ models: [{ key: "qwen", loaded_instances: [{ id: "qwen", config }] }] });
const gateway = { "/v1/models": listing("openai", "qwen") };

test.each([
  ["LM Studio", { "/v1/models": listing("organization_owner", "qwen") }, 1],
  [
    "LM Studio with slots",
    { "/v1/models": listing("organization_owner", "qwen"), "/api/v1/models": loaded({ parallel: 4 }) },
    4,
  ],
  ["Ollama", { "/v1/models": listing("library", "qwen:latest") }, 1],
  ["Ollama with a user's model", { "/v1/models": listing("someone", "someone/qwen:7b"), "/": "Ollama is running" }, 1],
  ["llama.cpp", { "/v1/models": listing("llamacpp", "qwen") }, 1],
  ["llama.cpp with slots", { "/v1/models": listing("llamacpp", "qwen"), "/props": { total_slots: 3 } }, 3],
  ["vLLM", { "/v1/models": listing("vllm", "qwen") }, undefined],
])("%s is known by its own answer", async (_name, routes, slots) => {
  const { url } = await serveRoutes(routes);
  expect(await open()(endpointAt(url))).toEqual({ local: true, slots });
});

test.each([
  ["lmstudio", 1],
  ["LM-Studio", 1],
  ["ollama", 1],
  ["llama.cpp", 1],
  ["llama-server", 1],
  ["my-vllm", undefined],
])("%s is known by its name, even while it is down", async (provider, slots) => {
  const { url, close } = await serveRoutes({});
  close();
  expect(await open()(endpointAt(url, { provider }))).toEqual({ local: true, slots });
});

test("a loopback gateway is not local, and is asked once", async () => {
  const { url, asked } = await serveRoutes(gateway);
  const meet = open();
  await meet(endpointAt(url));
  expect(await meet(endpointAt(url))).toEqual({ local: false, slots: undefined });
  expect(asked).toEqual(["/v1/models"]);
});

test("a provider under `servers` is local, and queues only when given slots", async () => {
  const { url } = await serveRoutes(gateway);
  expect(await open({ box: null })(endpointAt(url))).toEqual({ local: true, slots: undefined });
  expect(await open({ box: { slots: 2 } })(endpointAt(url))).toEqual({ local: true, slots: 2 });
});

test("a cloud provider costs no request, and Ollama's cloud models are not local", async () => {
  const fetched = vi.spyOn(globalThis, "fetch").mockRejectedValue(new Error("no request was expected"));
  onTestFinished(() => fetched.mockRestore());
  for (const endpoint of [
    endpointAt("https://api.example.com/v1"),
    endpointAt("", { provider: "constructor" }),
    endpointAt("https://ollama.com/v1", { provider: "ollama" }),
    endpointAt("http://localhost:11434/v1", { provider: "ollama", model: "gpt-oss:120b-cloud" }),
  ]) {
    expect(await open()(endpoint)).toEqual({ local: false, slots: undefined });
  }
  expect(fetched).not.toHaveBeenCalled();
});

test("a server that was still loading is asked again", async () => {
  const routes = { "/v1/models": { status: 503, body: { error: { message: "Loading model" } } } };
  const { url } = await serveRoutes(routes);
  const meet = open();
  expect((await meet(endpointAt(url))).local).toBe(false);
  routes["/v1/models"] = listing("llamacpp", "qwen");
  expect(await meet(endpointAt(url))).toEqual({ local: true, slots: 1 });
});

test("a redirect is not followed", async () => {
  const other = await serveRoutes({});
  const { url } = await serveRoutes({ "/v1/models": { status: 307, body: "", headers: { location: other.url } } });
  await open()(endpointAt(url, { apiKey: "secret" }));
  expect(other.asked).toEqual([]);
});

test("only loopback and private addresses count as nearby", () => {
  const near = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    "10.1.2.3",
    "172.20.0.1",
    "192.168.1.9",
    "100.101.1.1",
    "[fd00::1]",
    "gpu",
    "mac.local",
  ];
  const far = ["example.com", "127.0.0.1.example.com", "172.32.0.1", "203.0.113.9", "[2001:db8::1]"];
  expect([...near, ...far].filter((host) => isNearby(endpointAt(`http://${host}:8080/v1`)))).toEqual(near);
});
