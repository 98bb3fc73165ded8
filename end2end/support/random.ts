// Choices that a seed repeats on every host.

import { createHash } from "node:crypto";

export class Random {
  private draws = 0;

  constructor(private readonly seed: number) {}

  /** A whole number from `least` to `most`, both included. */
  between(least: number, most: number): number {
    const digest = createHash("sha256").update(`${this.seed}:${this.draws++}`).digest();
    return least + (digest.readUInt32BE() % (most - least + 1));
  }

  oneIn(count: number): boolean {
    return this.between(1, count) === 1;
  }

  /** `fields` one time in `count`, else nothing: for spreading into an object. */
  sometimes<T extends object>(count: number, fields: T): Partial<T> {
    return this.oneIn(count) ? fields : {};
  }

  /** From one to `most` of the choices, each at most once. */
  some<T>(choices: readonly T[], most: number): T[] {
    const picks = Array.from({ length: this.between(1, most) }, () => this.pick(choices));
    return [...new Set(picks)];
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)] as T;
  }
}
