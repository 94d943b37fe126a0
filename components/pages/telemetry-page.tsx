// A feature's telemetry, kept up to date.

import type { Size } from "../../src/terminal/device.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import type { TaskId } from "../../state/run.ts";
import type { Desk } from "../desk.ts";
import { telemetryParts } from "../documents/telemetry.ts";
import { TelemetryFeed } from "../telemetry-feed.ts";
import { DocumentPage } from "./document-page.tsx";

const REFRESH_MS = 1000;

export class TelemetryPage extends DocumentPage {
  private readonly feed: TelemetryFeed;

  constructor(
    desk: Desk,
    task: TaskId,
    private readonly feature: string,
  ) {
    super(desk, task, `Telemetry of ${oneLine(feature)}`);
    this.feed = new TelemetryFeed(desk.link, REFRESH_MS, {
      arrived: (telemetry) => this.reader.load(() => telemetryParts(telemetry)),
      failed: (error) => this.reader.load(() => Promise.reject(error)),
    });
    this.changed();
  }

  changed(): void {
    this.feed.want(this.desk.view.runs[this.feature]);
  }

  close(): void {
    this.feed.close();
  }

  override render(size: Size) {
    return this.reader.panel(size, this.title);
  }
}
