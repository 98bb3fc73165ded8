// Seeded capacity-scheduler.xml settings: a sound tree, and one edit that may or may not break it.
// The edits do not say which they are, since the real ResourceManagers judge that.

import { Random } from "../../../support/random.ts";
import { split } from "../generate.ts";

/** Keys are without the prefix `yarn.scheduler.capacity.`, and `undefined` removes one. */
type Changes = Record<string, string | number | undefined>;

/** Root has the leaf `a` and the parent `b`, which has the leaves `x` and `y`. */
const A = "root.a";
const B = "root.b";
const X = "root.b.x";
const Y = "root.b.y";
const SSD = "accessible-node-labels.ssd";
const LEGACY_AUTO = { [`${A}.auto-create-child-queue.enabled`]: "true" };

function amount(gib: number, vcores = gib): string {
  return `[memory=${gib * 1024},vcores=${vcores}]`;
}

function capacities(
  a: string | number,
  b: string | number,
  x: string | number,
  y: string | number,
  key = "capacity",
): Changes {
  return { [`${A}.${key}`]: a, [`${B}.${key}`]: b, [`${X}.${key}`]: x, [`${Y}.${key}`]: y };
}

function percentages(random: Random, key = "capacity"): Changes {
  const [a = 0, b = 0] = split(random, 2);
  const [x = 0, y = 0] = split(random, 2);
  return capacities(a, b, x, y, key);
}

function label(random: Random): Changes {
  return {
    [`root.${SSD}.capacity`]: 100,
    [`${A}.accessible-node-labels`]: "ssd",
    [`${B}.accessible-node-labels`]: "ssd",
    ...percentages(random, `${SSD}.capacity`),
  };
}

const AMOUNTS = capacities(amount(8), amount(16), amount(4), amount(8));
const WEIGHTS = capacities("1w", "3w", "2w", "1w");

/** An edit that gives one key one of some values, on top of `base`. */
function oneOf(
  key: string,
  values: Changes[string][],
  base: Changes | ((random: Random) => Changes) = {},
) {
  return (random: Random): Changes => ({
    ...(typeof base === "function" ? base(random) : base),
    [key]: random.pick(values),
  });
}

const EDITS: Record<string, (random: Random) => Changes> = {
  "no edit": () => ({}),
  "a label": label,
  amounts: () => AMOUNTS,
  weights: () => WEIGHTS,
  "a sum near 100": (random) =>
    capacities(33.3, random.pick([66.6, 66.67, 66.7, 66.74, 66.8]), 50, 50),
  "a sum far from 100": (random) => capacities(50, 50, 40, random.pick([30, 70])),
  "a capacity's form": oneOf(
    `${A}.capacity`,
    ["50%", " 50 ", "5e1", "50f", "half", "-50", "150"],
    capacities(50, 50, 50, 50),
  ),
  "a missing capacity": (random) => ({
    ...capacities(0, 100, 50, 50),
    [`${random.pick([A, X])}.capacity`]: undefined,
  }),
  "children of a parent with no capacity": (random) =>
    capacities(100, 0, 0, random.pick([0, 50, 100])),
  "children with no capacity": oneOf(
    `${B}.allow-zero-capacity-sum`,
    ["true", undefined],
    capacities(50, 50, 0, 0),
  ),
  "root's capacity": oneOf("root.capacity", [50, 100, amount(64)]),
  "a max's form": oneOf(`${A}.maximum-capacity`, [-1, -2, 100, 101, "90%", "2w"]),
  "a max below the capacity": oneOf(`${A}.maximum-capacity`, [0, 10]),
  "a parent's max below its capacity": oneOf(`${B}.maximum-capacity`, [10, 20]),
  "a max as an amount beside percentages": oneOf(`${A}.maximum-capacity`, [amount(8)]),
  "an amount over its max": oneOf(
    `${A}.maximum-capacity`,
    [amount(4), amount(16, 2), amount(8)],
    AMOUNTS,
  ),
  "a max over the parent's": oneOf(
    `${X}.maximum-capacity`,
    [amount(32), amount(20), amount(8, 32)],
    { ...AMOUNTS, [`${B}.maximum-capacity`]: amount(20) },
  ),
  "amounts over the parent's": oneOf(
    `${X}.capacity`,
    [amount(9), amount(12), amount(4, 12)],
    AMOUNTS,
  ),
  "amounts under a percentage": () => capacities(50, 50, amount(4), amount(4)),
  "percentages under an amount": () => capacities(amount(8), amount(8), 50, 50),
  "an amount's form": oneOf(
    `${A}.capacity`,
    [
      "[memory=8Gi,vcores=8]",
      "[memory=8192]",
      "[memory=8192, vcores=8]",
      "[memory=lots,vcores=8]",
      "[memory=8192,vcores=8",
      "[]",
    ],
    AMOUNTS,
  ),
  "siblings in two modes": oneOf(`${Y}.capacity`, [amount(4), "1w"], capacities(50, 50, 100, 0)),
  "weights under a percentage, or the reverse": (random) =>
    random.oneIn(2) ? capacities(50, 50, "1w", "2w") : capacities("1w", "2w", 50, 50),
  "a weight's form": oneOf(`${A}.capacity`, ["0w", "0.5w", "10001w", "-2w", "w"], WEIGHTS),
  "modes mixed outside legacy mode": oneOf(
    `${A}.capacity`,
    [amount(4), "2w", 10, "[memory=25%,vcores=1w]"],
    { "legacy-queue-mode.enabled": "false" },
  ),
  "a label's sum": oneOf(`${X}.${SSD}.capacity`, [5, 95, undefined], label),
  "a label's max": oneOf(`${A}.${SSD}.maximum-capacity`, [-1, 5, 100, 120], label),
  "root's setting for a label": (random) => ({
    ...label(random),
    ...random.pick<Changes>([
      { [`root.${SSD}.capacity`]: undefined },
      { [`root.${SSD}.maximum-capacity`]: -1 },
      { [`root.${SSD}.capacity`]: 50 },
    ]),
  }),
  "capacity on a label without access": oneOf(`${A}.accessible-node-labels`, [" ", "gpu"], label),
  "access beyond the parent's": oneOf(
    `${X}.accessible-node-labels`,
    ["ssd,gpu", "*", "ssd"],
    label,
  ),
  "a default label": (random) => ({
    ...label(random),
    [`${random.pick([A, B, X])}.default-node-label-expression`]: random.pick([
      "ssd",
      "gpu",
      "ssd&amp;&amp;gpu",
    ]),
  }),
  "a state": oneOf(`${A}.state`, ["STOPPED", "stopped", "DRAINING", "PAUSED"]),
  "a state under a stopped parent": oneOf(`${X}.state`, ["RUNNING", "STOPPED", undefined], {
    [`${B}.state`]: "STOPPED",
  }),
  "a list of queues": oneOf(`${B}.queues`, ["x, y", "x,y,", "x,y,y", "x,y,z", "x", "x,,y"]),
  "no queues": oneOf("root.queues", [undefined, ""]),
  "a repeated name": (random) => {
    const name = random.pick(["a", "b", "root"]);
    return { [`${B}.queues`]: `x,y,${name}`, [`${B}.${name}.capacity`]: 0 };
  },
  "a user limit factor": oneOf(`${A}.user-limit-factor`, [-1, -2, 0, 0.5, "twice"]),
  "a minimum user limit": oneOf(`${A}.minimum-user-limit-percent`, [0, 12.5, 25, 150, -5, "25%"]),
  "a user's weight": oneOf(`${A}.user-settings.ann.weight`, [0.5, 2, 3, -1], {
    [`${A}.minimum-user-limit-percent`]: 50,
  }),
  "an AM share": oneOf(`${A}.maximum-am-resource-percent`, [0, 0.5, 20, -0.1, "10%"]),
  "a cap on applications": (random) => ({
    [`${A}.${random.pick(["maximum-applications", "max-parallel-apps"])}`]: random.pick([
      0,
      -1,
      10,
      2.5,
      "many",
    ]),
  }),
  "a maximum allocation": (random) =>
    random.pick<Changes>([
      { [`${A}.maximum-allocation-mb`]: 4096 },
      { [`${A}.maximum-allocation-mb`]: "4g" },
      { [`${A}.maximum-allocation`]: "memory-mb=4096,vcores=2" },
      { [`${A}.maximum-allocation`]: "plenty" },
      { [`${A}.maximum-allocation-vcores`]: "two" },
    ]),
  "a leaf's ordering": oneOf(`${A}.ordering-policy`, [
    "fair",
    "FAIR",
    "fifo-with-partitions",
    "utilization",
    "lifo",
  ]),
  "a parent's ordering": oneOf(`${B}.ordering-policy`, [
    "priority-utilization",
    "utilization",
    "fair",
    "fifo",
  ]),
  "an application's lifetime": oneOf(`${A}.default-application-lifetime`, [60, 7200, -1, "1h"], {
    [`${A}.maximum-application-lifetime`]: 3600,
  }),
  "a priority, a delay or a switch": (random) =>
    random.pick<Changes>([
      { [`${A}.priority`]: "high" },
      { [`${A}.priority`]: -3 },
      { [`${A}.default-application-priority`]: 1.5 },
      { "node-locality-delay": "none" },
      { [`${A}.disable_preemption`]: "yes" },
    ]),
  "a calculator": oneOf("resource-calculator", [
    "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
    "DominantResourceCalculator",
  ]),
  "a mapping's target": oneOf("queue-mappings", [
    "u:ann:a",
    "g:ops:x",
    "u:ann:root.b.x",
    "u:ann:b",
    "u:ann:missing",
    "u:%user:%user",
    "u:%user:b.%user",
    "u:ann:a.ann",
  ]),
  "a mapping's form": oneOf("queue-mappings", [
    "u:ann",
    "x:ann:a",
    "u:ann:a,u:bob:y",
    "u::a",
    "u:ann:a:b",
  ]),
  "legacy auto-creation": (random) => ({
    ...LEGACY_AUTO,
    "queue-mappings": "u:%user:a.%user",
    [`${A}.leaf-queue-template.capacity`]: random.pick([25, 120, amount(2), undefined]),
  }),
  "auto-creation beside listed children": (random) => ({
    [`${B}.${random.pick(["auto-create-child-queue", "auto-queue-creation-v2"])}.enabled`]: "true",
  }),
};

export interface Configuration {
  edit: string;
  settings: Map<string, string>;
}

/** Consecutive seeds take the edits in turn. */
export function generateConfiguration(seed: number): Configuration {
  const random = new Random(seed);
  const edits = Object.entries(EDITS);
  const [edit, change] = edits[seed % edits.length] ?? ["", () => ({})];
  const all: Changes = {
    "root.queues": "a,b",
    [`${B}.queues`]: "x,y",
    ...percentages(random),
    ...change(random),
  };
  const settings = new Map<string, string>();
  for (const [key, value] of Object.entries(all)) {
    if (value !== undefined) settings.set(key, String(value));
  }
  return { edit, settings };
}
