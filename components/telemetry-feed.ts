// Keeps one feature's telemetry fresh. It asks only after the feature has changed, and not more often than it is told.
import type { Run } from "../state/run.ts";
import type { Telemetry } from "../state/telemetry.ts";
import type { RoomLink } from "../state/view.ts";

export class TelemetryFeed {
  private latest: Telemetry | undefined;
  private wanted: Run | undefined;
  private asked: Run | undefined;
  private resting = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly link: RoomLink,
    private readonly restMs: number,
    private readonly listener: { arrived(telemetry: Telemetry): void; failed?(error: unknown): void },
  ) {}

  of(run: Run | undefined): Telemetry["total"] | undefined {
    return this.latest?.feature === run?.id ? this.latest?.total : undefined;
  }

  want(run: Run | undefined): void {
    this.wanted = run;
    if (!run || run === this.asked || this.resting) return;
    this.asked = run;
    this.resting = true;
    this.link
      .ask({ type: "telemetry", feature: run.id })
      .then((telemetry) => {
        this.latest = telemetry;
        this.listener.arrived(telemetry);
      })
      .catch((error) => this.listener.failed?.(error))
      .finally(() => {
        this.timer = setTimeout(() => {
          this.resting = false;
          this.want(this.wanted);
        }, this.restMs).unref();
      });
  }

  close(): void {
    this.wanted = undefined;
    clearTimeout(this.timer);
  }
}
