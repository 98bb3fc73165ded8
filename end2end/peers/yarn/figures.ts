// Every queue's figures on every partition, in one form from YARN's reply and from Allot's API.

import type { ResourceManager } from "./manager.ts";

interface Resource {
  memory: number;
  vCores: number;
  resourceInformations: { resourceInformation: { name: string; value: number }[] };
}

interface Queue {
  queueName: string;
  nodeLabels?: string[];
  queues?: { queue?: Queue[] };
  capacities: {
    queueCapacitiesByPartition: {
      partitionName: string;
      effectiveMinResource: Resource;
      effectiveMaxResource: Resource;
    }[];
  };
  resources?: {
    resourceUsagesByPartition: {
      partitionName: string;
      used: Resource;
      reserved: Resource;
      pending: Resource;
    }[];
  };
}

type Amounts = Partial<Record<string, number | null>>;

type Row = Record<"capacity" | "guaranteed" | "resolvedMax", Amounts> &
  Record<"used" | "reserved" | "pending", Amounts> & {
    path: string;
    partition: string | null;
  };

/** Bytes, millicores and GPUs, under keys such as `root.a on gpu: used`. */
export type Figures = Record<string, number[]>;

const RESOURCES = ["memory", "cpu", "yarn.io/gpu"];

function amounts({ memory, vCores, resourceInformations }: Resource): number[] {
  const gpu = resourceInformations.resourceInformation.find(({ name }) => name === "yarn.io/gpu");
  return [memory * 2 ** 20, vCores * 1000, gpu?.value ?? 0];
}

function addQueue(figures: Figures, queue: Queue, path: string): void {
  const key = (label: string, name: string) => `${path} on ${label || "default"}: ${name}`;
  const open = ["", ...(path === "root" ? ["*"] : (queue.nodeLabels ?? []))];
  for (const row of queue.capacities.queueCapacitiesByPartition) {
    if (!open.includes(row.partitionName) && !open.includes("*")) continue;
    figures[key(row.partitionName, "guaranteed")] = amounts(row.effectiveMinResource);
    figures[key(row.partitionName, "max")] = amounts(row.effectiveMaxResource);
  }
  for (const row of queue.resources?.resourceUsagesByPartition ?? []) {
    for (const name of ["used", "reserved", "pending"] as const) {
      figures[key(row.partitionName, name)] = amounts(row[name]);
    }
  }
  for (const child of queue.queues?.queue ?? []) {
    addQueue(figures, child, `${path}.${child.queueName}`);
  }
}

export async function yarnFigures(manager: ResourceManager): Promise<Figures> {
  const reply = await manager.get<{ scheduler: { schedulerInfo: Queue } }>("scheduler");
  const figures = {};
  addQueue(figures, reply.scheduler.schedulerInfo, "root");
  return figures;
}

/** In YARN's terms: no max is the partition's size, and used includes reserved. */
export async function allotFigures(url: string): Promise<Figures> {
  const response = await fetch(`${url}/api/v1/queues?limit=500`);
  if (!response.ok) return {};
  const figures: Figures = {};
  for (const row of ((await response.json()) as { items: Row[] }).items) {
    const add = (name: string, amount: (resource: string) => number | null | undefined) => {
      const key = `${row.path} on ${row.partition ?? "all"}: ${name}`;
      figures[key] = RESOURCES.map((resource) => amount(resource) ?? 0);
    };
    add("guaranteed", (resource) => row.guaranteed[resource]);
    add("max", (resource) => row.resolvedMax[resource] ?? row.capacity[resource]);
    add("used", (resource) => (row.used[resource] ?? 0) + (row.reserved[resource] ?? 0));
    add("reserved", (resource) => row.reserved[resource]);
    add("pending", (resource) => row.pending[resource]);
  }
  return figures;
}
