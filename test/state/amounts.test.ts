import { expect, test } from "vitest";
import { formatDuration, formatShare, formatTokens, formatUsd } from "../../state/amounts.ts";

test("an amount that rounds up moves to the next unit", () => {
  expect([0, 999, 999.6, 8100, 9960, 59_600, 245_000, 3_599_700, 9e7].map(formatDuration).join()).toBe(
    "0ms,999ms,1.0s,8.1s,10s,1m 00s,4m 05s,1h 00m,1d 1h",
  );
  expect([0, 999, 1234, 9960, 212_000, 999_600, 2e9].map(formatTokens).join()).toBe("0,999,1.2k,10k,212k,1.0M,2.0G");
});

test("a little never reads as nothing", () => {
  expect([0, 0.00001, 0.0042, 0.01, 12.5].map(formatUsd).join()).toBe("$0.00,<$0.0001,$0.0042,$0.01,$12.50");
  expect([0, 0.001, 0.41].map(formatShare).join()).toBe("0%,<1%,41%");
});
