// The whole screen: header, banner, the page, a dialog and the footer.

import { Box } from "ink";
import { widthOf } from "../src/terminal/cells.ts";
import type { Size } from "../src/terminal/device.ts";
import { wrap } from "../src/terminal/lines.ts";
import { findTask } from "../state/doing.ts";
import type { Controller } from "./controller.ts";
import { bannerRows } from "./frame/banner.ts";
import { keysRow, statusRows } from "./frame/footer.ts";
import { Header } from "./frame/header.tsx";
import { Rows } from "./frame/rows.tsx";
import { inboxOf } from "./tasks.ts";

const SMALLEST: Size = { width: 40, height: 12 };
const PAGE_ROWS = 5;

interface Props {
  readonly desk: Controller;
  readonly size: Size;
  readonly now: number;
}

export const isTooSmall = ({ width, height }: Size) => width < SMALLEST.width || height < SMALLEST.height;

export function App({ desk, size, now }: Props) {
  const { width, height } = size;
  if (isTooSmall(size)) {
    const needs = `piroom needs ${SMALLEST.width}x${SMALLEST.height} or more. The work goes on.`;
    return <Rows width={width} lines={wrap(needs, width).slice(0, height)} />;
  }
  const { view, page, dialog, home, notice } = desk;
  const run = findTask(view, page.task)?.run ?? home.run;
  const dialogRows = dialog?.rows({ width, height: height - 3 }) ?? [];
  const status = statusRows(desk, { notice, run, figures: desk.totals.of(run) }, width);
  const foot = [...(dialog?.floats ? [] : dialogRows), ...status, keysRow(desk, width)].slice(1 - height);
  const free = height - 1 - foot.length;
  const banner = page === home ? bannerRows(desk, width).slice(0, Math.max(0, free - PAGE_ROWS)) : [];
  const body = { width, height: free - banner.length };
  const floatWidth = widthOf(dialogRows[0] ?? "");
  desk.pageTop = 1 + banner.length;

  return (
    <Box flexDirection="column" width={width} height={height}>
      <Header width={width} root={view.root} run={run} waiting={inboxOf(view).length} />
      <Rows width={width} lines={banner} />
      <Box {...body} flexShrink={0}>
        {page.render(body, now)}
      </Box>
      <Rows width={width} lines={foot} />
      {dialog?.floats && (
        <Box position="absolute" marginLeft={Math.floor((width - floatWidth) / 2)} marginTop={height > 30 ? 4 : 1}>
          <Rows width={floatWidth} lines={dialogRows} />
        </Box>
      )}
    </Box>
  );
}
