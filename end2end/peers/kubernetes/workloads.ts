// Nodes and pods drawn from a seed. The pods ask for more than the nodes have, so that some are
// turned away for their labels, some for taints, and the later ones for room.

import type { Random } from "../../support/random.ts";

export const NODES = 16;

const LABELS: Record<string, readonly string[]> = {
  zone: ["a", "b", "c"],
  "example.com/disk": ["ssd", "hdd", ""],
  generation: ["3", "5", "12", "next"],
};
const KEYS = Object.keys(LABELS);

const TAINTS = [
  { key: "dedicated", value: "batch", effect: "NoSchedule" },
  { key: "dedicated", value: "web", effect: "NoSchedule" },
  { key: "spot", effect: "NoExecute" },
  { key: "old", value: "true", effect: "PreferNoSchedule" },
];

const TOLERATIONS = [
  { key: "dedicated", operator: "Exists" },
  { key: "dedicated", operator: "Equal", value: "batch" },
  { key: "dedicated", value: "web", effect: "NoSchedule" },
  { key: "dedicated", value: "web", effect: "NoExecute" },
  { key: "spot" },
  { operator: "Exists", effect: "NoExecute" },
];

export function several<T>(random: Random, least: number, most: number, draw: () => T): T[] {
  return Array.from({ length: random.between(least, most) }, draw);
}

function label(random: Random, key: string): [string, string] {
  return [key, random.pick(LABELS[key] ?? [])];
}

export function node(random: Random, index: number) {
  const labels = KEYS.filter(() => !random.oneIn(5)).map((key) => label(random, key));
  const allocatable = {
    cpu: random.pick(["3920m", "8", "16", "31850m"]),
    memory: random.pick(["15Gi", "32G", "64Gi"]),
    "ephemeral-storage": "100Gi",
    pods: random.pick(["5", "110", "110"]),
    ...(random.oneIn(3) && { "nvidia.com/gpu": random.pick(["1", "4"]) }),
  };
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: `n${index}`, labels: Object.fromEntries(labels) },
    spec: { unschedulable: index === 0, taints: random.oneIn(2) ? [random.pick(TAINTS)] : [] },
    status: { allocatable, conditions: [{ type: "Ready", status: "True" }] },
  };
}

function container(random: Random, name: string): object {
  const amounts = {
    cpu: random.pick(["100m", "250m", "0.5", "1", "1500m", "3", "7"]),
    memory: random.pick(["128Mi", "500M", "1Gi", "1.5Gi", "4Gi", "14Gi"]),
    ...(random.oneIn(8) && { "ephemeral-storage": "40Gi" }),
  };
  const gpus = random.oneIn(10) && { "nvidia.com/gpu": random.pick(["1", "2"]) };
  // A limit with no request is the request too.
  const resources = random.oneIn(5)
    ? { limits: { ...amounts, ...gpus } }
    : { requests: amounts, limits: { ...gpus } };
  return { name, image: "none", resources };
}

function expression(random: Random): object {
  const key = random.pick(KEYS);
  const operator = random.pick(["In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
  if (operator === "Gt" || operator === "Lt") {
    return { key: "generation", operator, values: [random.pick(["3", "5", "10"])] };
  }
  const values = several(random, 1, 2, () => label(random, key)[1]);
  return operator.endsWith("In") ? { key, operator, values } : { key, operator };
}

export function term(random: Random): object {
  const values = [`n${random.between(0, NODES - 1)}`];
  const byName = { key: "metadata.name", operator: random.pick(["In", "NotIn"]), values };
  const matchExpressions = several(random, 1, 2, () => expression(random));
  return random.oneIn(6) ? { matchFields: [byName] } : { matchExpressions };
}

function nodeAffinity(random: Random): object {
  const nodeSelectorTerms = several(random, 1, 2, () => term(random));
  const preferred = { weight: 50, preference: { matchExpressions: [expression(random)] } };
  return {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
    preferredDuringSchedulingIgnoredDuringExecution: random.oneIn(3) ? [preferred] : [],
  };
}

export function pod(random: Random, name: string) {
  const selected = several(random, 0, 1, () => label(random, random.pick(KEYS)));
  const sidecar = { ...container(random, "sidecar"), restartPolicy: "Always" };
  const before = [sidecar, container(random, "init")].filter(() => random.oneIn(6));
  const spec = {
    containers: [container(random, "main")],
    initContainers: before,
    nodeSelector: Object.fromEntries(selected),
    tolerations: several(random, 0, 2, () => random.pick(TOLERATIONS)),
    ...(random.oneIn(2) && { affinity: { nodeAffinity: nodeAffinity(random) } }),
  };
  return { apiVersion: "v1", kind: "Pod", metadata: { namespace: "default", name }, spec };
}
