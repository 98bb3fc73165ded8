// The forms in which figures are printed.

import type { Figure } from "./benchmark.ts";

export const whole = (number: number) => Math.round(number).toLocaleString("en");

/** Two measurements and their ratio, which may be at most `most`. */
export function growth(name: string, [from, to]: number[], unit: string, most: number): Figure {
  const ratio = (to ?? NaN) / (from ?? NaN);
  const text = (value = NaN) => `${value < 100 ? value.toFixed(1) : whole(value)} ${unit}`;
  return {
    name,
    measured: `${text(from)} → ${text(to)}, ${ratio.toFixed(ratio < 2 ? 2 : 1)}×`,
    target: { text: `at most ${most}×`, met: ratio <= most },
  };
}

/** The milliseconds of a question, which may be at most `most` times those of the nodes page. */
export function againstNodesPage(name: string, time: number, page: number, most = 20): Figure {
  return {
    name,
    measured: `${time.toFixed(1)} ms, ${(time / page).toFixed(1)}×`,
    target: { text: `at most ${most}×`, met: time <= most * page },
  };
}
