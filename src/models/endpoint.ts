// Where a model is served, and the one way that piroom itself asks that server anything.

export interface Endpoint {
  /** Pi's name for the provider, which also names its lock. */
  provider: string;
  model: string;
  baseUrl: string;
  /** Pi's name for the wire format, such as `openai-completions`. */
  api: string;
  apiKey?: string;
  headers?: Record<string, string>;
  contextWindow: number;
  /** As in Pi's models.json. They decide which roles and fields Pi sends, so the doctor sends the same. */
  reasoning?: boolean;
  compat?: object;
}

/** From one of Pi's models and its login, which may name another address. */
export function endpointOf(
  { provider, id, baseUrl, api, contextWindow, reasoning, compat }: Omit<Endpoint, "model"> & { id: string },
  login: Partial<Pick<Endpoint, "apiKey" | "headers" | "baseUrl">>,
): Endpoint {
  const { apiKey, headers } = login;
  return {
    provider,
    model: id,
    baseUrl: login.baseUrl ?? baseUrl,
    api,
    apiKey,
    headers,
    contextWindow,
    reasoning,
    compat,
  };
}

/** The URL of one of the API's routes, such as `models`. Anthropic's client adds the `/v1` itself. */
export function routeOf(endpoint: Endpoint, route: string): string {
  const base = endpoint.baseUrl.replace(/\/+$/, "");
  return `${base}${endpoint.api === "anthropic-messages" ? "/v1" : ""}/${route}`;
}

/** The URL of one of the server's own routes, which sit beside `/v1`. */
export function nativeRouteOf(endpoint: Endpoint, route: string): string {
  return `${endpoint.baseUrl.replace(/(\/v1)?\/*$/, "")}/${route}`;
}

/** A GET, or with `body` a POST. A redirect is not followed: the key goes to this server alone. */
export function request(endpoint: Endpoint, url: string, signal: AbortSignal, body?: object): Promise<Response> {
  const headers = new Headers(body && { "content-type": "application/json" });
  // llama.cpp offers to keep a connection, and then drops it after a stream: a next request on it would fail.
  headers.set("connection", "close");
  if (endpoint.apiKey) headers.set("authorization", `Bearer ${endpoint.apiKey}`);
  if (endpoint.api === "anthropic-messages") {
    headers.set("anthropic-version", "2023-06-01");
    if (endpoint.apiKey) headers.set("x-api-key", endpoint.apiKey);
  }
  for (const [name, value] of Object.entries(endpoint.headers ?? {})) if (value) headers.set(name, value);
  return fetch(url, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal, redirect: "manual" });
}
