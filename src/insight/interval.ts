// A mean, and how far it can be trusted.

export interface Interval {
  mean: number;
  low: number;
  high: number;
}

export const mean = (values: readonly number[]) => values.reduce((sum, value) => sum + value, 0) / (values.length || 1);

/** Student's t at 0.95, for 1 to 10 degrees of freedom. */
const T95 = [6.314, 2.92, 2.353, 2.132, 2.015, 1.943, 1.895, 1.86, 1.833, 1.812];

/** The 90% interval of the mean of two or more values: the truth lies below it one time in twenty. */
export function interval(values: readonly number[]): Interval {
  const centre = mean(values);
  const freedom = values.length - 1;
  // Past the table, the first terms of the Cornish-Fisher series are right to three decimals.
  const t = T95[freedom - 1] ?? 1.645 + 1.524 / freedom + 1.42 / freedom ** 2;
  const margin = t * Math.sqrt(mean(values.map((value) => (value - centre) ** 2)) / freedom);
  return { mean: centre, low: centre - margin, high: centre + margin };
}

/** A difference in score, with its sign. */
export const formatPoints = (points: number) => `${points < 0 ? "" : "+"}${points.toFixed(1)}`;
