// A local model server: who holds it, and who has waited for how long.
import { memo } from "react";
import { joinFitting, spread } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent, muted, strong } from "../../src/terminal/style.ts";
import { formatShare } from "../../state/amounts.ts";
import { formatWait } from "../../state/doing.ts";
import type { ServerView } from "../../state/view.ts";
import { inner, Panel } from "../frame/panel.tsx";

export const queueHeight = ({ holders, waiting, heldBy }: ServerView, most: number) =>
  2 + Math.min(most, Math.max(1, holders.length + waiting.length + (heldBy ? 1 : 0)));

interface Props {
  readonly width: number;
  readonly height: number;
  readonly server: ServerView;
  /** Its tickets go by their numbers alone. */
  readonly feature: string;
  readonly now: number;
}

export const ModelQueue = memo(function ModelQueue({ width, height, server, feature, now }: Props) {
  const { provider, slots, holders, waiting, heldBy, tokensPerSecond, cacheHit } = server;
  const room = inner({ width, height });
  const name = (task: string) => oneLine(task.startsWith(`${feature}/`) ? task.slice(feature.length + 1) : task);
  const rows = [
    ...(heldBy ? [`${accent("▸")} process ${heldBy} has the lock`] : []),
    ...holders.map(({ task, state }) =>
      spread(
        `${accent("▸")} ${name(task)}`,
        state === "streaming" ? "generating" : muted("keeps its cache"),
        room.width,
      ),
    ),
    ...waiting.map(({ task, since }, index) =>
      spread(`${muted(String(index + 1))} ${name(task)}`, muted(`waits ${formatWait(now - since)}`), room.width),
    ),
  ];
  const hidden = rows.length - room.height;
  const lines = hidden > 0 ? [...rows.slice(0, room.height - 1), muted(`  and ${hidden + 1} more`)] : rows;
  const rates = [
    tokensPerSecond === undefined ? "" : `${Math.round(tokensPerSecond)} tok/s`,
    cacheHit === undefined ? "" : `cache ${formatShare(cacheHit)}`,
  ];
  return (
    <Panel
      width={width}
      height={height}
      title={`${strong(`Model ${oneLine(provider)}`)} ${muted(`${holders.length}/${slots}`)}`}
      foot={muted(joinFitting(rates, " · ", room.width))}
      lines={lines.length > 0 ? lines : [muted("idle")]}
    />
  );
});
