/** The middle sample; of an even number, the greater of the middle two. */
export function median(samples: readonly number[]): number {
  const middle = samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 2)];
  if (middle === undefined) throw new Error("there are no samples");
  return middle;
}
