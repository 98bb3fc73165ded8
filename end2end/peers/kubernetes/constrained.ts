// Pods drawn from a seed that have every constraint which Allot honours, and a cluster for them.
//
// They come in waves, each with one pod of every family. Affinity and spread, for which it matters
// who came first, select only within a family. Room, ports and anti-affinity hold in every order
// or in none. So the order in which one wave is placed makes no difference to what is allowed.

import type { Random } from "../../support/random.ts";
import { type Manifest, manifest } from "./pods.ts";
import { node, pod, several, term } from "./workloads.ts";

const NODES = 48;
const FAMILIES = 25;
const WAVES = 20;
const VOLUMES = 6;
const RESIDENTS = 10;
const HOSTNAME = "kubernetes.io/hostname";
const NAMESPACES = ["red", "blue"];
const ROLES = ["server", "client", "cache"];
/** Some nodes lack the last two, and one value of the last is empty. */
const DOMAINS = [HOSTNAME, "rack", "zone", "example.com/disk"];

const numbers = (count: number) => Array.from({ length: count }, (_, index) => index);

function nodes(random: Random): object[] {
  return numbers(NODES).map((index) => {
    const drawn = node(random, index);
    const labels = { ...drawn.metadata.labels, [HOSTNAME]: `n${index}`, rack: `r${index % 6}` };
    return { ...drawn, metadata: { ...drawn.metadata, labels } };
  });
}

/** A volume and the claim that is bound to it, as their controller would leave them. */
function volume(random: Random, namespace: string, index: number): object[] {
  const [name, claim] = [`${namespace}-${index}`, `data-${index}`];
  const [accessModes, capacity] = [["ReadWriteMany"], { storage: "1Gi" }];
  const rack = { key: "rack", operator: "In", values: [`r${random.between(0, 5)}`] };
  const zone = { key: "zone", operator: random.pick(["In", "NotIn"]), values: ["a"] };
  const expressions = random.pick([[[rack]], [[zone]], [[rack], [zone]], [[rack, zone]]]);
  const nodeSelectorTerms = expressions.map((matchExpressions) => ({ matchExpressions }));
  const spec = {
    accessModes,
    capacity,
    local: { path: "/data" },
    claimRef: { namespace, name: claim },
    nodeAffinity: { required: { nodeSelectorTerms } },
  };
  const annotations = { "pv.kubernetes.io/bind-completed": "yes" };
  return [
    { apiVersion: "v1", kind: "PersistentVolume", metadata: { name }, spec },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { namespace, name: claim, annotations },
      spec: { accessModes, volumeName: name, resources: { requests: capacity } },
    },
  ];
}

/** The paths of the volumes and the claims, whose phase can be set only once they exist. */
export function volumePaths(): string[] {
  return NAMESPACES.flatMap((namespace) =>
    numbers(VOLUMES).flatMap((index) => [
      `/api/v1/persistentvolumes/${namespace}-${index}`,
      `/api/v1/namespaces/${namespace}/persistentvolumeclaims/data-${index}`,
    ]),
  );
}

function port(random: Random): object {
  return {
    containerPort: 80,
    hostPort: random.pick([8000, 8000, 8001]),
    protocol: random.pick(["TCP", "TCP", "UDP"]),
    hostIP: random.pick(["", "0.0.0.0", "10.0.0.1", "10.0.0.2"]),
  };
}

/** Some or all of a family. */
function relatives(random: Random, family: string): object {
  const role = {
    key: "role",
    operator: random.pick(["In", "NotIn"]),
    values: [random.pick(ROLES)],
  };
  return { matchLabels: { family }, matchExpressions: random.oneIn(2) ? [role] : [] };
}

function podTerm(random: Random, family: string): object {
  const where = random.pick([
    {},
    {},
    { namespaces: NAMESPACES },
    { namespaceSelector: {} },
    { namespaceSelector: { matchLabels: { colour: random.pick(NAMESPACES) } } },
  ]);
  return { labelSelector: relatives(random, family), topologyKey: random.pick(DOMAINS), ...where };
}

function spread(random: Random, family: string, topologyKey: string): object {
  const policy = () => random.pick([undefined, "Honor", "Ignore"]);
  const isHard = !random.oneIn(6);
  return {
    topologyKey,
    maxSkew: random.pick([1, 1, 2]),
    whenUnsatisfiable: isHard ? "DoNotSchedule" : "ScheduleAnyway",
    labelSelector: relatives(random, family),
    minDomains: isHard && random.oneIn(4) ? random.pick([2, 4, 7]) : undefined,
    matchLabelKeys: random.oneIn(5) ? ["revision"] : undefined,
    nodeAffinityPolicy: policy(),
    nodeTaintsPolicy: policy(),
  };
}

function required(terms: object[]): object {
  return { requiredDuringSchedulingIgnoredDuringExecution: terms };
}

function anyFamily(random: Random): string {
  return `f${random.between(0, FAMILIES - 1)}`;
}

function member(random: Random, wave: number, index: number): Manifest {
  const [name, family] = [`pod-${wave}-${index}`, `f${index}`];
  const { containers, affinity, ...drawn } = pod(random, name).spec;
  const terms = (draw: () => string) => several(random, 1, 2, () => podTerm(random, draw()));
  const keys = new Set(several(random, 1, 2, () => random.pick(DOMAINS)));
  const claimName = `data-${random.between(0, VOLUMES - 1)}`;
  const ports = random.oneIn(4) ? [port(random)] : [];
  const preferred = [{ weight: random.between(1, 100), preference: term(random) }];
  const spec = {
    ...drawn,
    containers: containers.map((container) => ({ ...container, ports })),
    // Half lose their rules about nodes, so that rules about other pods often decide.
    ...(random.oneIn(2) && { nodeSelector: {} }),
    affinity: {
      nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferred },
      ...(random.oneIn(2) && affinity),
      ...(random.oneIn(4) && { podAffinity: required(terms(() => family)) }),
      ...(random.oneIn(4) && {
        podAntiAffinity: required(terms(() => (random.oneIn(3) ? anyFamily(random) : family))),
      }),
    },
    ...(random.oneIn(3) && {
      topologySpreadConstraints: [...keys].map((key) => spread(random, family, key)),
    }),
    ...(random.oneIn(6) && { volumes: [{ name: "data", persistentVolumeClaim: { claimName } }] }),
    ...(random.oneIn(12) && { schedulingGates: [{ name: "example.com/hold" }] }),
  };
  const namespace = random.oneIn(5) ? "blue" : "red";
  const labels = { family, role: random.pick(ROLES), revision: random.pick(["1", "2"]) };
  return { metadata: { namespace, name, labels }, spec };
}

/** Another scheduler's pod, which is there from the start and keeps a family away. */
function resident(random: Random, index: number): Manifest {
  const spec = {
    schedulerName: "another",
    nodeName: `n${4 * index + 1}`,
    containers: [{ name: "main", image: "none", ports: [port(random)] }],
    affinity: { podAntiAffinity: required([podTerm(random, anyFamily(random))]) },
  };
  const labels = { family: anyFamily(random), role: random.pick(ROLES) };
  return manifest(`resident-${index}`, {}, { namespace: "red", labels, spec });
}

export function draw(random: Random) {
  const namespaces = NAMESPACES.map((name) => {
    return { apiVersion: "v1", kind: "Namespace", metadata: { name, labels: { colour: name } } };
  });
  const volumes = NAMESPACES.flatMap((namespace) =>
    numbers(VOLUMES).flatMap((index) => volume(random, namespace, index)),
  );
  return {
    objects: [...namespaces, ...nodes(random), ...volumes],
    residents: numbers(RESIDENTS).map((index) => resident(random, index)),
    waves: numbers(WAVES).map((wave) => numbers(FAMILIES).map((at) => member(random, wave, at))),
  };
}
