// Seeded scenarios with exclusive labels, in which queues ask for more than there is.
//
// The containers of one partition are all of one size. With several, what is left over on each
// node would depend on the order of heartbeats, which Allot does not have.

import { Random } from "../../support/random.ts";
import type { Applications, Size, YarnScenario } from "./scenario.ts";

/** The default partition's label is empty. */
interface Pool {
  label: string;
  container: Required<Size>;
  nodes: number;
  containersPerNode: number;
}

interface Leaf {
  name: string;
  pools: Pool[];
  home: Pool | undefined;
}

export interface Generated {
  scenario: YarnScenario;
  /** The memory of one container, by partition. */
  containerBytes: Map<string, number>;
}

function pool(random: Random, label: string): Pool {
  const vcores = random.pick([1, 2, 4]);
  return {
    label,
    container: { vcores, memoryMb: vcores * random.pick([1024, 4096]), gpus: +(label === "gpu") },
    nodes: random.between(4, 12),
    containersPerNode: random.pick([8, 12, 16]),
  };
}

/** Percentages that add up to 100. */
export function split(random: Random, count: number): number[] {
  const weights = Array.from({ length: count }, () => random.between(2, 5));
  const total = weights.reduce((sum, weight) => sum + weight);
  const rest = weights.slice(1).map((weight) => Math.floor((100 * weight) / total));
  return [rest.reduce((left, percent) => left - percent, 100), ...rest];
}

class Tree {
  readonly leaves: Leaf[] = [];
  readonly settings = new Map([
    ["resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"],
    ["maximum-am-resource-percent", "1"],
    ["user-limit-factor", "100"],
  ]);

  constructor(
    private readonly random: Random,
    pools: Pool[],
  ) {
    for (const pool of pools) this.share("root", pool, "capacity", 100);
    this.addChildren("root", "q", pools);
  }

  private share(path: string, { label }: Pool, key: string, percent: number): void {
    const scope = label && `accessible-node-labels.${label}.`;
    this.settings.set(`${path}.${scope}${key}`, String(percent));
  }

  private addChildren(parent: string, stem: string, pools: Pool[]): void {
    const { random, settings } = this;
    const children = Array.from({ length: random.between(2, 3) }, (_, index) => ({
      name: `${stem}${index}`,
      path: `${parent}.${stem}${index}`,
      // YARN wants all of a parent's capacity given out, so the first child has every label.
      pools: pools.filter(({ label }) => index === 0 || !label || !random.oneIn(3)),
    }));
    settings.set(`${parent}.queues`, children.map(({ name }) => name).join());

    for (const pool of pools) {
      const sharers = children.filter((child) => child.pools.includes(pool));
      const percents = split(random, sharers.length);
      sharers.forEach(({ path }, index) => {
        const percent = percents[index] ?? 0;
        this.share(path, pool, "capacity", percent);
        if (random.oneIn(3)) return;
        this.share(path, pool, "maximum-capacity", Math.min(100, percent + random.between(0, 30)));
      });
    }

    for (const { name, path, pools } of children) {
      const labels = pools.map(({ label }) => label).filter(Boolean);
      settings.set(`${path}.accessible-node-labels`, labels.join() || " ");
      if (parent === "root" && random.oneIn(2)) this.addChildren(path, name, pools);
      else this.addLeaf(name, path, pools);
    }
  }

  private addLeaf(name: string, path: string, pools: Pool[]): void {
    const { random, settings } = this;
    const home = random.oneIn(3) ? pools.slice(1).at(-1) : undefined;
    if (home) settings.set(`${path}.default-node-label-expression`, home.label);
    if (random.oneIn(3)) settings.set(`${path}.ordering-policy`, "fair");
    if (random.oneIn(6)) settings.set(`${path}.user-limit-factor`, random.pick(["1", "1.5"]));
    this.leaves.push({ name, pools, home });
  }
}

/** Up to two applications on each partition that the leaf may use. */
function work(random: Random, { name, pools, home }: Leaf): Applications[] {
  // A master cannot ask for the default partition in a queue whose default is a label.
  const open = pools.filter(({ label }) => label || !home);
  return open.flatMap((pool) =>
    Array.from({ length: random.pick([0, 1, 1, 1, 2]) }, (_, index) => {
      const count = random.between(2, Math.floor(pool.nodes * pool.containersPerNode * 0.8));
      return {
        name: `${name}-${pool.label || "default"}-${index}`,
        queue: name,
        user: `user-${name}`,
        label: pool === home || !pool.label ? null : pool.label,
        am: pool.container,
        containers: [{ ...pool.container, count }],
      };
    }),
  );
}

/** With an even seed all applications are submitted at once, and otherwise one after another. */
export function generate(seed: number): Generated {
  const random = new Random(seed);
  const labels = ["gpu", "ssd", "highmem"].slice(0, random.between(1, 3));
  const pools = ["", ...labels].map((label) => pool(random, label));
  const { settings, leaves } = new Tree(random, pools);
  const applications = leaves
    .flatMap((leaf) => work(random, leaf))
    .map((application) => ({ application, turn: random.between(0, 999) }))
    .sort((a, b) => a.turn - b.turn)
    .map(({ application }) => application);
  const scenario = {
    settings,
    together: seed % 2 === 0,
    labels: labels.map((name) => ({ name })),
    nodes: pools.map(({ label, container, nodes, containersPerNode }) => ({
      name: label || "worker",
      label: label || null,
      count: nodes,
      memoryMb: container.memoryMb * containersPerNode,
      vcores: container.vcores * containersPerNode,
      gpus: container.gpus * containersPerNode,
    })),
    applications,
  };
  const containerBytes = new Map(
    pools.map(({ label, container }) => [label || "default", container.memoryMb * 2 ** 20]),
  );
  return { scenario, containerBytes };
}
