// Sends spans to an OpenTelemetry receiver over HTTP, in batches, without ever holding up the run.
import type { RoomEvent } from "../../state/events.ts";
import type { OtlpSettings } from "../../state/observability.ts";
import { messageOf } from "../../state/refusal.ts";
import { EventSpans, OTLP_CLOSING, OTLP_OPENING } from "./event-spans.ts";

const BATCH_SPANS = 512;
const QUEUE_SPANS = 8192;
const BATCH_DELAY_MS = 1000;
const REQUEST_MS = 10_000;
/** How long a receiver may delay the room's exit. */
const CLOSE_MS = 2000;
/** The answers after which OTLP lets a client send the same data again. */
const RETRYABLE = [429, 502, 503, 504];

export class OtlpSink {
  private readonly spans: EventSpans;
  private readonly url: URL;
  private readonly queue: string[] = [];
  private readonly closing = new AbortController();
  private timer: NodeJS.Timeout | undefined;
  private sending: Promise<void> | undefined;

  constructor(
    dir: string,
    private readonly settings: OtlpSettings,
    private readonly onProblem: (message: string) => void,
  ) {
    this.spans = new EventSpans(dir);
    this.url = new URL(settings.endpoint);
    if (!/\/traces\/?$/.test(this.url.pathname)) this.url.pathname = this.url.pathname.replace(/\/?$/, "/v1/traces");
  }

  add(event: RoomEvent): void {
    const spans = this.spans.add(event);
    if (this.queue.length < QUEUE_SPANS) this.queue.push(...spans);
    else this.failed("it fell too far behind");
    // Only an event sets the timer, so a receiver that is down costs an idle room nothing.
    this.timer ??= setTimeout(() => void this.send(), BATCH_DELAY_MS).unref();
  }

  async close(): Promise<void> {
    this.queue.push(...this.spans.finish());
    const deadline = setTimeout(() => this.closing.abort(new Error("no answer in time")), CLOSE_MS);
    await this.sending;
    await this.send();
    clearTimeout(deadline);
  }

  private send(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.sending ??= this.drain().finally(() => {
      this.sending = undefined;
    });
    return this.sending;
  }

  private async drain(): Promise<void> {
    while (this.queue.length > 0) {
      const batch = this.queue.slice(0, BATCH_SPANS);
      if (!(await this.post(batch))) return;
      this.queue.splice(0, batch.length);
    }
  }

  /** False when the batch is worth sending again. */
  private async post(batch: string[]): Promise<boolean> {
    try {
      const headers = new Headers(this.settings.headers);
      headers.set("content-type", "application/json");
      const response = await fetch(this.url, {
        method: "POST",
        headers,
        body: OTLP_OPENING + batch.join(",") + OTLP_CLOSING,
        // Traces and headers go to the address in the settings, and to no other.
        redirect: "manual",
        signal: AbortSignal.any([this.closing.signal, AbortSignal.timeout(REQUEST_MS)]),
      });
      await response.body?.cancel();
      if (!response.ok) this.failed(`it answered ${response.status}`);
      return !RETRYABLE.includes(response.status);
    } catch (error) {
      const cause = (error as { cause?: NodeJS.ErrnoException }).cause;
      this.failed(cause?.code ?? messageOf(cause ?? error));
      return false;
    }
  }

  private failed(cause: string): void {
    this.onProblem(
      `Traces did not reach ${this.url.origin}${this.url.pathname} (${cause}). The run goes on; ` +
        "`piroom trace export --format otlp` gives them again.",
    );
  }
}
