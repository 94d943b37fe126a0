// Series of numbers as bars.

const BARS = " ▁▂▃▄▅▆▇█";

/** The last `width` values as columns of `height` rows, top row first, scaled to the largest. */
export function columnChart(values: readonly number[], width: number, height: number): string[] {
  const shown = values.slice(-width);
  const most = Math.max(...shown) || 1;
  const eighths = shown.map((value) => Math.max(1, Math.round((value / most) * height * 8)));
  return Array.from({ length: height }, (_, row) =>
    eighths.map((value) => BARS[Math.max(0, Math.min(8, value - (height - 1 - row) * 8))]).join(""),
  );
}

/** The shape of the last `width` values, from their least to their most. */
export function sparkline(values: readonly number[], width: number): string {
  const shown = values.slice(-width);
  const least = Math.min(...shown);
  const range = Math.max(...shown) - least || 1;
  return shown.map((value) => BARS[1 + Math.round(((value - least) / range) * 5)]).join("");
}

/** A share from 0 to 1. Anything above nothing shows. */
export const bar = (share: number, width: number) => "▇".repeat(Math.ceil(Math.min(1, share || 0) * width));
