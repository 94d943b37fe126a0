// The last lines: the latest notice or the feature's totals, and the keys that apply now.
import { widthOf } from "../../src/terminal/cells.ts";
import { clip, joinFitting, spread, wrap } from "../../src/terminal/lines.ts";
import { sanitize } from "../../src/terminal/sanitize.ts";
import { accent, attention, bad, good, muted, special } from "../../src/terminal/style.ts";
import { formatDuration, formatShare, formatTokens, formatUsd } from "../../state/amounts.ts";
import { featureUsage } from "../../state/budget.ts";
import type { Run } from "../../state/run.ts";
import type { Figures } from "../../state/telemetry.ts";
import { type Action, BINDINGS } from "../bindings.ts";
import type { Desk, Notice } from "../desk.ts";
import { sparkline } from "./charts.ts";
import { HINT_GAP, hint } from "./hint.ts";

const NOTICE_LINES = 8;
const TONES = { info: accent, good, bad };

function totals({ view }: Desk, run: Run, figures: Figures | undefined, width: number): string {
  const { tokens, usd, steps } = featureUsage(run);
  const used = steps > 0 ? [`${formatTokens(tokens)} tokens`, formatUsd(usd)] : [];
  const rates = figures?.steps
    ? [`step p95 ${formatDuration(figures.stepMs.p95)}`, `tool errors ${formatShare(figures.toolFailureRate)}`]
    : [];
  const spark = figures?.steps ? `${accent(sparkline(figures.series.tokens, 8))} ` : "";
  return spark + muted(joinFitting([...used, ...rates, `jobs ${run.jobs ?? view.jobs}`], " · ", width - 9));
}

export function statusRows(
  desk: Desk,
  { notice, run, figures }: { notice: Notice | undefined; run: Run | undefined; figures: Figures | undefined },
  width: number,
): string[] {
  const badges = [
    desk.link.readOnly && accent("watching"),
    desk.view.scripted && special("scripted model"),
    desk.view.sandbox === "none" && attention("no sandbox"),
  ].filter(Boolean);
  const right = badges.length > 0 ? `${badges.join(muted(" · "))} ` : "";
  const room = width - widthOf(right) - 2;
  if (!notice) return [spread(` ${run ? totals(desk, run, figures, room) : ""}`, right, width)];
  const lines = sanitize(notice.text).replaceAll("\t", " ").trim().split("\n", NOTICE_LINES);
  const rows = lines.flatMap((line) => wrap(TONES[notice.tone](line), room)).slice(0, NOTICE_LINES);
  return rows.map((row, index) => spread(` ${row}`, index === rows.length - 1 ? right : "", width));
}

export function keysRow(desk: Desk, width: number): string {
  if (desk.dialog) return clip(` ${desk.dialog.hints.join(HINT_GAP)}`, width);
  const offers = desk.offers();
  const hints = (actions: Action[]) =>
    actions.flatMap((action) => {
      const offer = offers[action];
      return typeof offer === "object" ? [hint(desk.keymap.main(action), offer.label ?? BINDINGS[action].label)] : [];
    });
  const right = `${hints(["help", "detach"]).join(HINT_GAP)} `;
  return spread(` ${joinFitting(hints(desk.page.hints()), HINT_GAP, width - widthOf(right) - 3)}`, right, width);
}
