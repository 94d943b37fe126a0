// Stand-ins for local model servers: the routes by which each tells what it is, and a count of requests at once.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { Script } from "../../demo/model/server.ts";

/** A route's answer: JSON, text, or a function of the request's body and headers that may give `{ status, body }`. */
export async function serveRoutes(routes) {
  const asked = [];
  const server = createServer(async (request, response) => {
    const path = request.url.split("?")[0];
    const sent = await text(request);
    asked.push(path);
    const route = routes[path] ?? { status: 404, body: { error: "Not found" } };
    const answer = typeof route === "function" ? await route(sent && JSON.parse(sent), request.headers) : route;
    const { status, body, headers } = typeof answer.status === "number" ? answer : { status: 200, body: answer };
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, asked, close };
}

export const listing = (owner, ...ids) => ({ object: "list", data: ids.map((id) => ({ id, owned_by: owner })) });

export const endpointAt = (baseUrl, more = {}) => ({
  provider: "box",
  model: "qwen",
  baseUrl,
  api: "openai-completions",
  contextWindow: 32768,
  ...more,
});

/** Counts the requests that `script` is answering at once. One whose client has hung up is over. */
export function countingOverlap(script: Script) {
  const open = new Set();
  const seen = { most: 0, script: undefined };
  seen.script = async (request) => {
    open.add(request);
    request.signal.addEventListener("abort", () => open.delete(request));
    seen.most = Math.max(seen.most, open.size);
    try {
      return await script(request);
    } finally {
      open.delete(request);
    }
  };
  return seen;
}
