import { expect, test } from "vitest";
import { telemetryParts } from "../../components/documents/telemetry.ts";
import { Metrics } from "../../src/insight/metrics.ts";
import { widthOf } from "../../src/terminal/cells.ts";
import { unstyled } from "../../src/terminal/lines.ts";
import { story } from "../support/event-story.ts";

test.each([56, 76, 116, 196])("every figure by task and by model is shown within %i columns", (width) => {
  const metrics = new Metrics();
  for (const told of [story("cart/10"), story("cart/9")]) {
    told.step({}, () => told.call("bash", {}, { ok: false }));
    for (const event of told.events) metrics.add(event);
  }
  const rows = telemetryParts(metrics.telemetry("cart")).flatMap((part) => part.rows(width).map(unstyled));
  expect(rows.filter((row) => widthOf(row) > width)).toEqual([]);
  const [, byTask, byModel] = rows.join("\n").split(/^By \w+/m);
  for (const title of ["p95", "full in", "tool errors", "requests", "queue", "conflicts", "ctx peak", "compactions"])
    for (const table of [byTask, byModel]) expect(table).toContain(title);
  expect(byTask).toMatch(/^9 .*\n10 /m);
});
