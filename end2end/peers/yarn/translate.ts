// A ResourceManager's scenario as an allot.yaml that means the same.
//
// It covers what the generated scenarios use: percentages, labels, and limits on users and masters.

import type { Scenario } from "../../support/simulate.ts";
import type { Applications, Size, YarnScenario } from "./scenario.ts";

export function resources({ memoryMb = 1024, vcores = 1, gpus = 0 }: Size): object {
  return { cpu: vcores, memory: `${memoryMb}Mi`, ...(gpus > 0 && { "yarn.io/gpu": gpus }) };
}

function list(text: string | undefined): string[] | undefined {
  return text?.split(",").filter((name) => name.trim() !== "");
}

/** The children of the queue at `parent`. Notes each leaf's path in `leaves`. */
function queues(scenario: YarnScenario, parent: string, leaves: Map<string, string>): object[] {
  const { settings, labels } = scenario;
  return (list(settings.get(`${parent}.queues`)) ?? []).map((name) => {
    const path = `${parent}.${name}`;
    const own = (key: string) => settings.get(`${path}.${key}`);
    const number = (key: string, unset: number) => Number(own(key) ?? settings.get(key) ?? unset);

    const partitions: Record<string, object> = {};
    for (const label of ["", ...labels.map((label) => label.name)]) {
      const percent = (key: string) => {
        const value = own(label ? `accessible-node-labels.${label}.${key}` : key);
        return value && `${value}%`;
      };
      const [guaranteed, max] = [percent("capacity"), percent("maximum-capacity")];
      if (guaranteed ?? max) partitions[label || "default"] = { guaranteed, max };
    }
    const common = { name, partitions, access: list(own("accessible-node-labels")) };
    if (own("queues")) return { ...common, queues: queues(scenario, path, leaves) };

    leaves.set(name, path);
    return {
      ...common,
      defaultPartition: own("default-node-label-expression"),
      ordering: own("ordering-policy"),
      userLimit: { factor: number("user-limit-factor", 1) },
      driverShare: `${100 * number("maximum-am-resource-percent", 0.1)}%`,
    };
  });
}

function applications(entry: Applications, queue: string | undefined, seconds: number): object[] {
  const { name, count, user, label, am = {}, containers = [] } = entry;
  const tasks = [
    { driver: true, resources: resources(am), partition: am.label },
    ...containers.map((group) => ({
      count: group.count,
      resources: resources(group),
      partition: group.label === "" ? "default" : group.label,
    })),
  ];
  return Array.from({ length: count ?? 1 }, (_, index) => ({
    id: count === undefined ? name : `${name}-${index}`,
    queue,
    user,
    partition: label ?? undefined,
    at: `${seconds}s`,
    tasks,
  }));
}

export function translate(scenario: YarnScenario): Scenario {
  const leaves = new Map<string, string>();
  return {
    // That ResourceManager runs no preemption monitor, and its containers never end, so nothing
    // that it reserves is ever granted.
    scheduling: { preemptAfter: "never", reserveAfter: "never" },
    partitions: scenario.labels,
    queues: queues(scenario, "root", leaves),
    nodes: scenario.nodes.map((node) => ({
      name: node.name,
      count: node.count,
      partition: node.label ?? undefined,
      resources: resources(node),
    })),
    applications: scenario.applications.flatMap((entry, index) =>
      applications(entry, leaves.get(entry.queue), scenario.together ? 0 : index),
    ),
  };
}
