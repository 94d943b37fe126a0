// One line of the benchmark: a figure, its baseline from the same run, and the target.

export interface Row {
  measure: string;
  piroom: string;
  baseline?: string;
  ratio?: string;
  target?: string;
  /** Absent where there is no target, or the measure could not be taken. */
  met?: boolean;
}

export function percentile(values: readonly number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))] ?? Number.NaN;
}

export const median = (values: readonly number[]) => percentile(values, 0.5);
