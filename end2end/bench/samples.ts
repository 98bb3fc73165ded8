// Files of each kind that Allot reads, of any size.

import { closeSync, openSync, writeSync } from "node:fs";

import { Objects } from "../peers/kubernetes/objects.ts";
import { each } from "./mixed.ts";

export function save(file: string, pieces: Iterable<string>): void {
  const handle = openSync(file, "w");
  for (const piece of pieces) writeSync(handle, piece);
  closeSync(handle);
}

function* objects(nodes: number) {
  const cluster = new Objects(nodes);
  const of = (kind: string, object: object) => ({ apiVersion: "v1", kind, ...object });
  for (let index = 0; index < nodes; index++) yield of("Node", cluster.node(index));
  for (let index = 0; index < cluster.pods; index++) yield of("Pod", cluster.pod(index));
}

/** As `kubectl get nodes,pods -A -o json` prints it, or with an `indent` of 0 on one line. */
export function* kubectlJson(nodes: number, indent = 4) {
  const margin = indent ? `\n${" ".repeat(2 * indent)}` : "";
  let before = '{\n    "apiVersion": "v1",\n    "items": [';
  for (const object of objects(nodes)) {
    yield before + margin + JSON.stringify(object, null, indent).replaceAll("\n", margin);
    before = ",";
  }
  yield '\n    ],\n    "kind": "List",\n    "metadata": {"resourceVersion": ""}\n}\n';
}

function blockYaml(value: unknown, margin: string): string {
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) {
    return ` ${JSON.stringify(value)}`;
  }
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  const lead = (key: string) => (Array.isArray(value) ? "-" : `${key}:`);
  return entries
    .map(([key, it]) => `\n${margin}${lead(key)}${blockYaml(it, `${margin}  `)}`)
    .join("");
}

function* kubectlYaml(nodes: number) {
  yield "apiVersion: v1\nitems:";
  for (const object of objects(nodes)) yield blockYaml([object], "");
  yield "\nkind: List\n";
}

function capacityScheduler(departments: number): string[] {
  const property = (key: string, value: string) =>
    `<property><name>yarn.scheduler.capacity.root${key}</name><value>${value}</value></property>\n`;
  const children = (path: string, names: string[]) => [
    property(`${path}.queues`, names.join(",")),
    ...names.map((name) => property(`${path}.${name}.capacity`, "1w")),
  ];
  const names = each(departments, (index) => `dept${index}`);
  const teams = each(20, (index) => `team${index}`);
  const below = names.flatMap((name) => children(`.${name}`, teams));
  return ["<configuration>", ...children("", names), ...below, "</configuration>"];
}

function queuesYaml(departments: number): string[] {
  const teams = each(20, (at) => ({ name: `team${at}`, resources: { max: { vcore: "10" } } }));
  const queues = each(departments, (index) => ({ name: `dept${index}`, queues: teams }));
  return [blockYaml({ partitions: [{ name: "default", queues: [{ name: "root", queues }] }] }, "")];
}

function allotYaml(nodes: number): string[] {
  const resources = { cpu: 64, memory: "256Gi" };
  const tasks = (at: number) => [{ count: 4, resources: { cpu: 1 }, node: `n${at}` }];
  const contents = {
    queues: [{ name: "all" }],
    nodes: each(nodes, (at) => ({ name: `n${at}`, labels: { rack: `r${at >> 5}` }, resources })),
    applications: each(nodes, (at) => ({ id: `job-${at}`, queue: "all", tasks: tasks(at) })),
  };
  return [blockYaml(contents, "")];
}

function yarnNodes(nodes: number): string[] {
  const room = { usedMemoryMB: 8192, availMemoryMB: 24576, usedVirtualCores: 3 };
  const node = each(nodes, (at) => ({
    id: `worker-${at}:8041`,
    nodeHostName: `worker-${at}`,
    rack: `/rack-${at >> 5}`,
    state: "RUNNING",
    availableVirtualCores: 13,
    ...room,
  }));
  return [JSON.stringify({ nodes: { node } })];
}

function yunikornNodes(nodes: number): string[] {
  const capacity = { memory: 2 ** 38, vcore: 64_000, pods: 110 };
  const node = (at: number) => ({ nodeID: `n${at}`, capacity, schedulable: true });
  return [JSON.stringify(each(nodes, node))];
}

function inventory(nodes: number): string[] {
  const rows = each(nodes, (at) => `n${at},64,256,${at % 9},r${at >> 5}\n`);
  return [`name,cpu,Memory (GiB),gpu,rack\n${rows.join("")}`];
}

/** Each kind, with its file at the size `times`. */
export const SAMPLES: Record<string, (times: number) => Iterable<string>> = {
  "`kubectl`'s JSON": (times) => kubectlJson(40 * times),
  "`kubectl`'s YAML": (times) => kubectlYaml(10 * times),
  "`allot.yaml`": (times) => allotYaml(5000 * times),
  "A CSV inventory": (times) => inventory(10_000 * times),
  "YARN's nodes": (times) => yarnNodes(10_000 * times),
  "`capacity-scheduler.xml`": (times) => capacityScheduler(100 * times),
  "YuniKorn's nodes": (times) => yunikornNodes(10_000 * times),
  "`queues.yaml`": (times) => queuesYaml(100 * times),
};
