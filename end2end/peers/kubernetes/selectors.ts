// Labels and selectors drawn from a seed, over a vocabulary that is rich in edge cases.

const VALUES: Record<string, readonly string[]> = {
  zone: ["a", "b", "A", ""],
  "example.com/pool": ["gpu", "cpu", "gpu-2", "x.y_z"],
  cores: ["4", "16", "016", "128", "many", ""],
  in: ["in", "notin", "a"],
  spot: ["true", ""],
};
const KEYS = [...Object.keys(VALUES), "Zone", "absent"];

export class Draw {
  constructor(private state: number) {}

  /** A linear congruential generator, of which only the high bits are used. */
  private below(bound: number): number {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * bound);
  }

  private one(choices: readonly string[]): string {
    return choices[this.below(choices.length)] ?? "";
  }

  private some(most: number, draw: () => string): string {
    return Array.from({ length: 1 + this.below(most) }, draw).join(this.one([",", ", "]));
  }

  labels(): Record<string, string> {
    const present = Object.entries(VALUES).filter(() => this.below(4) > 0);
    return Object.fromEntries(present.map(([key, values]) => [key, this.one(values)]));
  }

  selector(): string {
    return this.some(3, () => this.requirement());
  }

  private requirement(): string {
    const key = this.one(KEYS);
    const value = () => this.one([...(VALUES[key] ?? []), "other"]);
    const gap = this.one(["", "", " "]);
    switch (this.below(8)) {
      case 0:
        return this.one([key, `!${gap}${key}`]);
      case 1:
        return ["cores", this.one([">", "<"]), this.one(["0", "4", "16", "100"])].join(gap);
      case 2:
      case 3:
      case 4:
        return [key, this.one(["=", "==", "!=", "!="]), value()].join(gap);
      default:
        return `${key} ${this.one(["in", "notin"])}${gap}(${this.some(3, value)})`;
    }
  }
}
