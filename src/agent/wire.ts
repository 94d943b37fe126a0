// Sees what Pi does not report of a request: a failure's status and Retry-After, and whether the stream had its end.
// Pi's providers call the global fetch, so a request is marked with a header that is taken off again here.
import { Agent, type Dispatcher, EnvHttpProxyAgent, fetch as undiciFetch } from "undici";

const MARK = "x-piroom-request";
/** Silence after which a provider counts as down. A local server has no such limit: its prefill may take any time. */
export const SILENCE_MS = 600_000;
/** How the event streams of OpenAI's, Google's and Mistral's formats end. */
const STREAM_END = /"finish_?[rR]eason"\s*:\s*"\w|^data: ?\[DONE\]|"response\.(completed|done|incomplete|failed)"/m;

export interface Exchange {
  /** To be sent with the request. */
  headers: Record<string, string>;
  status?: number;
  retryAfter?: string;
  /** The body was an event stream that has not shown its end. */
  unfinished?: boolean;
  /** Why no response came. */
  failure?: string;
  end(): void;
}

interface Watch {
  /** Waits through any silence. */
  patient: boolean;
  checkEnd: boolean;
}

const open = new Map<string, Watch & { exchange: Exchange }>();
const dispatchers = new Map<string, Dispatcher>();
let count = 0;

export function watchExchange(watch: Watch): Exchange {
  const id = String(++count);
  const exchange = { headers: { [MARK]: id }, end: () => open.delete(id) };
  open.set(id, { ...watch, exchange });
  return exchange;
}

let installed: typeof fetch | undefined;

/** `httpProxy` is from Pi's settings. As in Pi, the environment's own comes first. */
export function installWire(httpProxy: string | undefined): void {
  if (httpProxy?.trim()) {
    process.env.HTTP_PROXY ??= httpProxy.trim();
    process.env.HTTPS_PROXY ??= httpProxy.trim();
  }
  if (globalThis.fetch === installed) return;
  const plainFetch = globalThis.fetch;
  installed = async (input, init) => {
    const request = input instanceof Request ? input : undefined;
    const url = new URL(request?.url ?? String(input));
    const headers = new Headers(init?.headers ?? request?.headers);
    const watched = open.get(headers.get(MARK) ?? "");
    // Pi's own command sends its other requests, such as a login's renewal, through the user's proxy too.
    if (!watched && !proxyFor(url)) return plainFetch(input, init);
    headers.delete(MARK);
    const options = {
      ...(request && { method: request.method, body: request.body && (await request.text()), signal: request.signal }),
      ...init,
      headers: [...headers],
      dispatcher: dispatcherFor(url, watched?.patient ?? false),
    };
    const sent = undiciFetch(url, options as Parameters<typeof undiciFetch>[1]) as unknown as Promise<Response>;
    return watched ? observe(sent, watched.exchange, watched.checkEnd) : sent;
  };
  globalThis.fetch = installed;
}

async function observe(sent: Promise<Response>, exchange: Exchange, checkEnd: boolean): Promise<Response> {
  const response = await sent.catch((error: Error) => {
    const cause = error.cause as NodeJS.ErrnoException | undefined;
    exchange.failure = cause?.message || cause?.code || error.message;
    throw error;
  });
  exchange.status = response.status;
  exchange.retryAfter = response.headers.get("retry-after") ?? undefined;
  exchange.unfinished = checkEnd && response.ok && response.headers.get("content-type")?.includes("event-stream");
  if (!exchange.unfinished || !response.body) return response;

  const reader = response.body.getReader();
  let tail = "";
  const body = new ReadableStream({
    async pull(controller) {
      const { value } = await reader.read();
      if (!value) return controller.close();
      tail = tail.slice(-32) + Buffer.from(value.buffer, value.byteOffset, value.length).toString("latin1");
      if (STREAM_END.test(tail)) exchange.unfinished = false;
      controller.enqueue(value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return new Response(body, response);
}

function proxyFor({ hostname }: URL): string | undefined {
  if (/^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname)) return undefined;
  const { env } = process;
  return env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY;
}

function dispatcherFor(url: URL, patient: boolean): Dispatcher {
  const proxy = proxyFor(url);
  const key = `${patient} ${proxy}`;
  // A local server gets a connection for each request, since llama.cpp drops one that it has offered to keep.
  const options = patient
    ? { headersTimeout: 0, bodyTimeout: 0, pipelining: 0 }
    : { headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS };
  const dispatcher = dispatchers.get(key) ?? new (proxy ? EnvHttpProxyAgent : Agent)(options);
  dispatchers.set(key, dispatcher);
  return dispatcher;
}
