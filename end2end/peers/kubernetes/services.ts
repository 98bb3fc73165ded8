// The Deployments and StatefulSets of a large cluster, with their scheduling rules.
//
// Twenty shapes of 1 to 100 pods repeat. In every second repeat one service is stuck, for each
// cause by turns.

import { HOST, ZONE } from "./kube-object.ts";
import type { Labels } from "./pods.ts";

/** A DaemonSet holds it on every node. */
export const DAEMON_PORT = 9100;

export interface Service {
  kind: "Deployment" | "StatefulSet";
  namespace: string;
  name: string;
  /** Its number in the cluster. */
  variety: number;
  /** Its rules, or why it is stuck, in a few words. */
  about: string;
  labels: Labels;
  replicas: number;
  running: number;
  /** Fields of its pods' spec. */
  rules?: object;
  /** Fields of their first container. */
  main?: object;
}

type Shape = Pick<Service, "about" | "replicas"> & Partial<Service>;

function term(kind: string, topologyKey: string, matchLabels: Labels, more: object = {}) {
  const terms = [{ topologyKey, labelSelector: { matchLabels }, ...more }];
  return { affinity: { [kind]: { requiredDuringSchedulingIgnoredDuringExecution: terms } } };
}

function hostPort(port: number) {
  return { ports: [{ containerPort: port, hostPort: port }] };
}

function stuck(labels: Labels, turn: number): Shape {
  const asking = (cpu: string) => ({
    resources: { requests: { cpu, memory: "1Gi" }, limits: { memory: "1Gi" } },
  });
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "absent" } }];
  const causes: Partial<Shape>[] = [
    { about: "a misspelt selector", rules: { nodeSelector: { "example.com/pool": "pol-1" } } },
    { about: "larger than any node", main: asking("100") },
    { about: "no node with room", main: asking("62") },
    { about: "a port that is taken", main: hostPort(DAEMON_PORT) },
    { about: "affinity to no pod", rules: term("podAffinity", HOST, { app: "absent" }) },
    { about: "a missing claim", rules: { volumes } },
    { about: "one pod a zone", rules: term("podAntiAffinity", ZONE, labels), running: 3 },
    { about: "too few zones to spread over", rules: spread(labels, { minDomains: 4 }), running: 3 },
  ];
  const cause = causes[turn % causes.length];
  return { about: "", replicas: (cause?.running ?? 0) + 1, running: 0, ...cause };
}

function spread(matchLabels: Labels, more: object = {}) {
  const rule = { maxSkew: 1, topologyKey: ZONE, whenUnsatisfiable: "DoNotSchedule" };
  return { topologySpreadConstraints: [{ ...rule, labelSelector: { matchLabels }, ...more }] };
}

function shapes(labels: Labels, repeat: number): Shape[] {
  const plain = { about: "no rules" };
  const apart = { about: "anti-affinity", rules: term("podAntiAffinity", HOST, labels) };
  const even = { about: "zone spread", rules: spread(labels) };
  const both = { about: "spread and anti-affinity", rules: { ...apart.rules, ...even.rules } };
  const stored = {
    about: "volumes and anti-affinity",
    rules: apart.rules,
    kind: "StatefulSet" as const,
  };
  const agent = term("podAffinity", HOST, { app: "node-agent-1" }, { namespaceSelector: {} });
  const sized = (shape: Omit<Shape, "replicas">, ...sizes: number[]) =>
    sizes.map((replicas) => ({ ...shape, replicas }));
  return [
    repeat % 2 === 0 ? stuck(labels, repeat / 2) : { ...plain, replicas: 1 },
    { about: "a host port", main: hostPort(20_000 + repeat), replicas: 1 },
    { about: "affinity across namespaces", rules: agent, replicas: 2 },
    ...sized(plain, 1, 1, 1, 2, 3, 10),
    ...sized(apart, 2, 2, 3, 20),
    ...sized(stored, 3, 10),
    ...sized(even, 3, 5, 5, 100),
    ...sized(both, 25),
  ];
}

/** Services that have this many pods in all. */
export function services(pods: number, namespaces: number): Service[] {
  const [all, count] = [[] as Service[], shapes({}, 0).length];
  for (let variety = 0, left = pods; left > 0; variety++) {
    const [name, repeat] = [`service-${variety}`, Math.floor(variety / count)];
    const labels = { "app.kubernetes.io/name": name };
    const shape = shapes(labels, repeat)[variety % count] ?? { about: "", replicas: 1 };
    const replicas = Math.min(shape.replicas, left);
    const running = Math.min(shape.running ?? replicas, replicas);
    const namespace = `team-${(variety + repeat) % namespaces}`;
    all.push({ kind: "Deployment", namespace, name, variety, labels, ...shape, replicas, running });
    left -= replicas;
  }
  return all;
}
