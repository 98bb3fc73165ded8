// A random cluster: pools of nodes across zones, classes, and the pods that already run there.

import type { Random } from "../../../support/random.ts";
import { HOST, type KubeObject, object, POOL, RACK, REGION, ZONE } from "../kube-object.ts";
import type { Amounts, Labels } from "../pods.ts";
import { deviceClaim, deviceClasses, deviceSlice } from "./devices.ts";
import { boundClaim, csiNode, storageClasses } from "./volumes.ts";

/** Every generated namespace's name starts so. */
export const NAMESPACE_PREFIX = "gen-";
export const SHARED = { prod: `${NAMESPACE_PREFIX}prod`, dev: `${NAMESPACE_PREFIX}dev` };
/** Only resident pods have a `role` label. */
export const ROLES = ["cache", "broker", "proxy"];
/** Workloads have a `tier` label, which some resident pods keep away. */
export const TIERS = ["web", "batch", "noisy"];
export const PORTS = [8080, 9100, 53];
export const GPU = "nvidia.com/gpu";
/** Its nodes take few pods, and have a taint that only the pool's own workloads tolerate. */
export const SMALL_POOL = "pool-0";

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Node {
  name: string;
  labels: Labels;
}

export interface Pool {
  name: string;
  nodes: Node[];
  millicores: number;
  gibibytes: number;
  taint?: Taint;
  gpus: number;
  hasDevices: boolean;
}

export interface Cluster {
  zones: string[];
  pools: Pool[];
  nodes: Node[];
  hasDownNodes: boolean;
  objects: KubeObject[];
}

export function container(name: string, requests?: Amounts, limits?: Amounts) {
  return { name, image: "none", resources: { requests, limits } };
}

/** A pod that no controller owns. Unless `spec` gives it another class, nothing preempts it. */
export function barePod(id: string, spec: object, labels: Labels = {}): KubeObject {
  const containers = [container("main")];
  const base = { containers, priorityClassName: "resident", terminationGracePeriodSeconds: 0 };
  return object("Pod", id, { spec: { ...base, ...spec } }, { labels });
}

export function priorityClasses(hasDefault: boolean): KubeObject[] {
  return [
    object("PriorityClass", "low", { value: -10 }),
    object("PriorityClass", "normal", { value: 0, globalDefault: hasDefault }),
    object("PriorityClass", "polite", { value: 1000, preemptionPolicy: "Never" }),
    object("PriorityClass", "urgent", { value: 5000 }),
    object("PriorityClass", "resident", { value: 10_000 }),
  ];
}

function runtimeClasses(): KubeObject[] {
  const tolerations = [{ key: "sandbox", operator: "Exists" }];
  const runtime = (name: string, fields: object) =>
    object("RuntimeClass", name, { handler: name, ...fields });
  return [
    runtime("sandboxed", { scheduling: { nodeSelector: { disk: "ssd" }, tolerations } }),
    runtime("virtual", { overhead: { podFixed: { cpu: "500m", memory: "1Gi" } } }),
    runtime("wasm", { scheduling: { nodeSelector: { "example.com/wasm": "true" } } }),
  ];
}

function pool(random: Random, index: number, zones: readonly string[]): Pool {
  const name = `pool-${index}`;
  const ownZones = random.oneIn(4) ? random.some(zones, 2) : zones;
  const nodes = Array.from({ length: random.between(3, 7) }, (_, at) => {
    const [node, zone] = [`${name}-node-${at}`, ownZones[at % ownZones.length] ?? ""];
    // Each rack lies within one zone.
    const rack = random.oneIn(10) ? {} : { [RACK]: `${zone}-rack-${random.between(1, 2)}` };
    const labels = {
      [HOST]: node,
      [POOL]: name,
      [REGION]: "north",
      "kubernetes.io/arch": random.oneIn(4) ? "arm64" : "amd64",
      generation: String(random.between(3, 12)),
      ...(random.oneIn(4) ? {} : { disk: random.pick(["ssd", "ssd", "hdd"]) }),
      ...(random.oneIn(14) ? {} : { [ZONE]: zone, ...rack }),
    };
    return { name: node, labels: labels as Labels };
  });
  const isTainted = name === SMALL_POOL || random.oneIn(3);
  const effect = random.pick(["NoSchedule", "NoExecute"]);
  return {
    name,
    nodes,
    millicores: random.pick([2000, 3920, 4000, 8000]),
    gibibytes: random.pick([8, 15, 32]),
    taint: isTainted ? { key: name, value: "dedicated", effect } : undefined,
    gpus: index % 4 === 1 ? random.pick([2, 4, 8]) : 0,
    hasDevices: index % 4 === 2,
  };
}

function nodeObject(random: Random, pool: Pool, node: Node, mayBeDown: boolean): KubeObject {
  const [isCordoned, isDown] = [random.oneIn(14), mayBeDown && random.oneIn(12)];
  const taints = [
    pool.taint,
    random.oneIn(12) && { key: "sandbox", effect: "NoSchedule" },
    random.oneIn(12) && { key: "spot", value: "true", effect: "NoSchedule" },
    random.oneIn(8) && { key: "aging", effect: "PreferNoSchedule" },
    isCordoned && { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" },
    isDown && { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" },
    isDown && { key: "node.kubernetes.io/not-ready", effect: "NoExecute" },
  ].filter(Boolean);
  const allocatable = {
    cpu: `${pool.millicores}m`,
    memory: `${pool.gibibytes}Gi`,
    "ephemeral-storage": random.pick(["20Gi", "50G"]),
    pods: pool.name === SMALL_POOL ? String(random.between(3, 7)) : "250",
    ...(pool.gpus ? { [GPU]: String(pool.gpus) } : {}),
  };
  const conditions = [{ type: "Ready", status: isDown ? "False" : "True" }];
  const status = { capacity: allocatable, allocatable, conditions };
  const spec = { unschedulable: isCordoned, taints };
  return object("Node", node.name, { spec, status }, { labels: node.labels });
}

/** A term by which a resident pod keeps one tier away, in some namespaces or in all. */
function keepAway(random: Random): object {
  const scope = random.pick([
    { namespaceSelector: {} },
    { namespaceSelector: { matchLabels: { env: "prod" } } },
    { namespaceSelector: { matchExpressions: [{ key: "env", operator: "DoesNotExist" }] } },
    {},
  ]);
  const term = {
    topologyKey: random.pick([HOST, HOST, HOST, RACK, ZONE]),
    labelSelector: { matchLabels: { tier: "noisy" } },
    ...scope,
  };
  return { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
}

function residents(random: Random, pool: Pool, { name: nodeName, labels }: Node): KubeObject[] {
  const namespace = random.pick(Object.values(SHARED));
  const id = (name: string) => `${namespace}/${name}-${nodeName}`;
  const objects = [];
  for (let filler = random.between(0, 2); filler > 0; filler--) {
    const gpus: Amounts = pool.gpus ? { [GPU]: String(random.between(0, pool.gpus / 2)) } : {};
    const requests = {
      cpu: `${250 * random.between(1, Math.floor(pool.millicores / 600))}m`,
      memory: `${random.between(1, Math.floor(pool.gibibytes / 3))}Gi`,
      ...gpus,
    };
    const containers = [container("main", requests, gpus)];
    const spec = { nodeName, containers, priorityClassName: undefined };
    objects.push(barePod(id(`filler-${filler}`), spec));
  }
  if (random.oneIn(2)) {
    const port = random.pick(PORTS);
    const address = random.sometimes(3, { hostIP: "10.0.0.1" });
    const protocol = random.pick(["TCP", "TCP", "UDP"]);
    const ports = [{ containerPort: port, hostPort: port, protocol, ...address }];
    const containers = [{ ...container("main", { cpu: "250m" }), ports }];
    const spec = { nodeName, containers, ...random.sometimes(5, { affinity: keepAway(random) }) };
    objects.push(barePod(id("service"), spec, { role: random.pick(ROLES) }));
  }
  if (random.oneIn(3)) {
    const claimName = `data-${nodeName}`;
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName } }];
    objects.push(...boundClaim(`${namespace}/${claimName}`, { zone: labels[ZONE] }));
    objects.push(barePod(id("store"), { nodeName, volumes }));
  }
  if (pool.hasDevices && random.oneIn(3)) {
    // Only the scheduler can allocate its device.
    const resourceClaims = [{ name: "device", resourceClaimName: `device-${nodeName}` }];
    const place = {
      nodeSelector: { [HOST]: nodeName },
      tolerations: [{ key: pool.name, operator: "Exists" }],
    };
    objects.push(object("ResourceClaim", id("device"), { spec: deviceClaim(1) }));
    objects.push(barePod(id("device"), { resourceClaims, ...place }));
  }
  return objects;
}

export function generateCluster(random: Random, poolCount: number): Cluster {
  const zones = ["a", "b", "c", "d"].slice(0, random.pick([2, 3, 3, 4])).map((z) => `north-${z}`);
  const pools = Array.from({ length: poolCount }, (_, index) => pool(random, index, zones));
  const hasDownNodes = random.oneIn(2);
  const objects = [
    ...Object.entries(SHARED).map(([env, name]) =>
      object("Namespace", name, {}, { labels: { env } }),
    ),
    ...priorityClasses(random.oneIn(2)),
    ...runtimeClasses(),
    ...storageClasses(random, zones),
    ...deviceClasses(),
    ...pools.flatMap((each) =>
      each.nodes.flatMap((node) => [
        nodeObject(random, each, node, hasDownNodes),
        csiNode(random, node),
        ...(each.hasDevices ? [deviceSlice(random, node.name)] : []),
        ...residents(random, each, node),
      ]),
    ),
  ];
  return { zones, pools, nodes: pools.flatMap(({ nodes }) => nodes), hasDownNodes, objects };
}
