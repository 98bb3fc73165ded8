/** The middle sample; of an even number, the greater of the middle two. */
export function median(samples: readonly number[]): number {
  const middle = samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 2)];
  if (middle === undefined) throw new Error("there are no samples");
  return middle;
}

/** The sample that 99 in 100 do not exceed. */
export function p99(samples: readonly number[]): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(0.99 * samples.length) - 1] ?? NaN;
}
