// A cluster of any size with the same make-up: racks of five kinds, and about 20 tasks a node.

import { Random } from "../support/random.ts";
import type { Scenario } from "../support/simulate.ts";

const RACK = 20;
const DEPARTMENTS = 20;
const TEAMS = 5;
const GPU = "nvidia.com/gpu";

const KINDS = [
  { labels: { disk: "hdd" }, resources: { cpu: 48, memory: "192Gi" } },
  { labels: { disk: "ssd" }, resources: { cpu: 64, memory: "256Gi" } },
  { labels: { disk: "ssd", spot: "true" }, resources: { cpu: 96, memory: "384Gi" } },
  { labels: { disk: "ssd", pool: "highmem" }, resources: { cpu: 64, memory: "1Ti" } },
  { labels: { disk: "ssd", pool: "gpu" }, resources: { cpu: 96, memory: "768Gi", [GPU]: 8 } },
];

const SELECTORS = ["zone=a", "zone in (b,c)", "disk=ssd", "!spot", "zone!=c,disk=ssd", "spot"];

function rack(index: number): object {
  const kind = KINDS[index % KINDS.length];
  const labels = { ...kind?.labels, zone: "abc"[index % 3], rack: `r${index}` };
  return { ...kind, name: `r${index}`, count: RACK, labels };
}

function group(random: Random, racks: number): object {
  const cpu = random.pick([0.5, 0.5, 1, 1, 2, 2, 4, 8]);
  const resources = { cpu, memory: `${cpu * random.pick([1, 2, 4, 6])}Gi` };
  const count = random.between(10, 100);
  const zone = `zone=${random.pick(["a", "b", "c"])}`;
  const kind = random.between(1, 20);
  if (kind <= 3) {
    const gpus = { ...resources, [GPU]: random.pick([1, 1, 2, 4]) };
    return { count: random.between(2, 16), resources: gpus, partition: "gpu", selector: zone };
  }
  if (kind <= 7)
    return { count, resources: { cpu, memory: `${cpu * 12}Gi` }, partition: "highmem" };
  if (kind <= 9) return { count, resources, preferred: [{ selector: zone, weight: 10 }] };
  if (kind <= 10) return { count, resources, selector: `rack!=r${random.between(0, racks - 1)}` };
  if (kind <= 16) return { count, resources, selector: random.pick(SELECTORS) };
  return { count, resources };
}

export function each<T>(length: number, make: (index: number) => T): T[] {
  return Array.from({ length }, (_, index) => make(index));
}

/** How many teams a department has. */
export type Teams = (department: number) => number;

/** A cluster with no work yet, whose departments have a queue for each of their teams. */
export function empty(
  nodes: number,
  departments = DEPARTMENTS,
  teams: Teams = () => TEAMS,
): Scenario {
  const share = (weight: number) =>
    Object.fromEntries(
      ["default", "gpu", "highmem"].map((name) => [name, { guaranteed: `${weight}w` }]),
    );
  return {
    partitions: [
      { name: "gpu", selector: "pool=gpu" },
      { name: "highmem", selector: "pool=highmem", exclusive: false },
    ],
    queues: each(departments, (department) => ({
      name: `dept${department}`,
      max: "25%",
      partitions: share(1 + (department % 3)),
      queues: each(teams(department), (team) => ({ name: `team${team}`, partitions: share(1) })),
    })),
    nodes: each(Math.ceil(nodes / RACK), rack),
    applications: [],
  };
}

export function mixed(nodes: number): Scenario {
  const random = new Random(1);
  const applications = each(Math.ceil(nodes / 5), (index) => ({
    id: `job-${index}`,
    queue: `dept${random.between(0, DEPARTMENTS - 1)}.team${random.between(0, TEAMS - 1)}`,
    user: `user${random.between(0, 199)}`,
    tasks: each(random.between(1, 3), () => group(random, Math.ceil(nodes / RACK))),
  }));
  return { ...empty(nodes), applications };
}

/**
 * For each node, an application of 20 tasks that runs for ever. One more in a hundred waits, and
 * for ten minutes a short one arrives every half second.
 */
export function crowded(nodes: number, departments: number, teams: Teams = () => 19): Scenario {
  const random = new Random(1);
  const queueOf = (department: number) =>
    `dept${department}.team${random.between(0, teams(department) - 1)}`;
  const app = (id: string, tasks: object, more: object = {}) => ({
    id,
    queue: queueOf(random.between(0, departments - 1)),
    user: `user${random.between(0, 199)}`,
    tasks: [{ count: 20, ...tasks }],
    ...more,
  });
  const sized = (cpu: number) => ({ resources: { cpu, memory: `${cpu * 2}Gi` } });
  const lasting = each(nodes, (index) => {
    const size = sized(random.pick([0.5, 0.5, 1, 1, 2]));
    const kinds = [
      { resources: { ...size.resources, [GPU]: 1 }, partition: "gpu" },
      ...each(3, () => ({ ...size, partition: "highmem" })),
      ...each(4, () => ({ ...size, selector: random.pick(SELECTORS) })),
    ];
    return app(`job-${index}`, kinds[index % 25] ?? size);
  });
  const stuck = each(nodes / 100, (index) => app(`stuck-${index}`, sized(200)));
  const brief = each(1200, (index) =>
    app(`brief-${index}`, { ...sized(0.5), duration: "3s" }, { at: `${500 * index}ms` }),
  );
  return { ...empty(nodes, departments, teams), applications: [...lasting, ...stuck, ...brief] };
}
