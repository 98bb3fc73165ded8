// Seeded applications for a generated cluster, as YARN takes them and as `allot fit` does.

import type { Random } from "../../../support/random.ts";
import type { Applications, Size } from "../scenario.ts";
import { resources } from "../translate.ts";
import { type GeneratedCluster, GROUPS_BY_USER, type Leaf, USERS } from "./cluster.ts";

export interface Request {
  application: Applications;
  /** The same, as an application of allot.yaml. */
  manifest: object;
  /** How many containers it asks for, the master included. */
  containers: number;
  /** What decides its fate and is in no reply, so that `unknown` is a right answer. */
  hiddenFact?: string;
}

function size(random: Random, cluster: GeneratedCluster, label: string, isMaster: boolean): Size {
  const fixed = cluster.partitions.find((partition) => partition.label === label)?.container;
  if (fixed) return fixed;
  const gpus = label === "gpu" && !isMaster ? random.between(0, 3) : 0;
  if (cluster.options.theme === "minimum and maximum allocations") {
    const sizes = isMaster
      ? [300, 1024, 1500, 2500, 4097]
      : [100, 700, 1025, 2049, 3072, 4096, 4900, 6500, 9000];
    return { memoryMb: random.pick(sizes), vcores: random.pick([1, 1, 1, 1, 2, 2, 3, 5]) };
  }
  // Larger than most queues, or than any node.
  if (random.oneIn(25)) return { memoryMb: random.pick([30, 120]) * 1024, vcores: 1, gpus };
  const sizes = isMaster ? [1024, 1024, 2048, 3072, 4096] : [1024, 1500, 2048, 3072, 4096];
  return { memoryMb: random.pick(sizes), vcores: random.pick([1, 1, 2, 3]), gpus };
}

/** The queue to name to YARN and to Allot. One in twenty is no leaf. */
function queueNames(random: Random, cluster: GeneratedCluster, leaf: Leaf, user: string) {
  const shortName = (path: string) => path.slice(path.lastIndexOf(".") + 1);
  const path = leaf.path.replace("%user", user);
  const isShared = cluster.leaves.some(
    (other) => other !== leaf && shortName(other.path) === shortName(path),
  );
  if (leaf.madeBy === "mapping") return { yarn: "default", allot: path };
  if (random.oneIn(20)) {
    const wrong = isShared ? shortName(path) : random.pick(["root.missing", ...cluster.parents]);
    return { yarn: wrong, allot: wrong };
  }
  const byShortName = !isShared && !leaf.madeBy && random.oneIn(2);
  return { yarn: byShortName ? shortName(path) : path, allot: path };
}

export function generateRequest(random: Random, cluster: GeneratedCluster, name: string): Request {
  const { theme, acls } = cluster.options;
  const leaf = random.pick(cluster.leaves);
  const user = random.pick(USERS);
  const queue = queueNames(random, cluster, leaf, user);

  const everyLabel = cluster.partitions.map(({ label }) => label);
  const wrongLabels = everyLabel.length > 1 && random.oneIn(8);
  const label = random.pick(wrongLabels ? [...everyLabel, "missing"] : leaf.labels) || undefined;
  const masterLabel = label ?? leaf.defaultLabel ?? "";
  const taskLabel = everyLabel.length > 1 && random.oneIn(4) ? random.pick(everyLabel) : undefined;

  const am = size(random, cluster, masterLabel, true);
  const task = size(random, cluster, taskLabel ?? masterLabel, false);
  const count = random.pick(theme.startsWith("AM") ? [0, 0, 1, 2] : [0, 1, 2, 3, 5, 8, 13, 30]);
  const groups = count > 0 ? [{ ...task, count, label: taskLabel }] : [];

  const tasks = [
    { driver: true, resources: resources(am) },
    ...groups.map((group) => ({
      count,
      resources: resources(group),
      partition: taskLabel === "" ? "default" : taskLabel,
    })),
  ];
  const tellsGroups = acls && random.oneIn(2);
  const tags = tellsGroups ? { "allot.io/groups": GROUPS_BY_USER[user] } : undefined;
  const dependsOnGroups = acls && !tellsGroups && cluster.accessDependsOnGroups(queue.allot, user);
  return {
    application: { name, queue: queue.yarn, user, label, am, containers: groups },
    manifest: { id: name, queue: queue.allot, user, tags, partition: label, tasks },
    containers: 1 + count,
    ...(dependsOnGroups && { hiddenFact: "the user's groups" }),
  };
}
