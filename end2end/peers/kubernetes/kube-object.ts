// Kubernetes objects of any kind, and their paths.

import type { Labels } from "./pods.ts";

export const HOST = "kubernetes.io/hostname";
export const ZONE = "topology.kubernetes.io/zone";
export const REGION = "topology.kubernetes.io/region";
export const RACK = "example.com/rack";
export const POOL = "example.com/pool";

export interface Metadata {
  name: string;
  namespace?: string;
  labels?: Labels;
  annotations?: Labels;
}

export interface KubeObject {
  apiVersion: string;
  kind: Kind;
  metadata: Metadata;
}

/** Each kind's API version, in an order in which objects can be created. */
export const KINDS = {
  Namespace: "v1",
  PriorityClass: "scheduling.k8s.io/v1",
  RuntimeClass: "node.k8s.io/v1",
  StorageClass: "storage.k8s.io/v1",
  DeviceClass: "resource.k8s.io/v1",
  Node: "v1",
  CSINode: "storage.k8s.io/v1",
  ResourceSlice: "resource.k8s.io/v1",
  ResourceClaim: "resource.k8s.io/v1",
  ResourceClaimTemplate: "resource.k8s.io/v1",
  PersistentVolume: "v1",
  PersistentVolumeClaim: "v1",
  Pod: "v1",
  LimitRange: "v1",
  ResourceQuota: "v1",
  PodDisruptionBudget: "policy/v1",
  Deployment: "apps/v1",
  ReplicaSet: "apps/v1",
  StatefulSet: "apps/v1",
  DaemonSet: "apps/v1",
  Job: "batch/v1",
  ControllerRevision: "apps/v1",
  Event: "v1",
} as const;

export type Kind = keyof typeof KINDS;

/** `id` is `NAME` or `NAMESPACE/NAME`. */
export function object<Fields extends object>(
  kind: Kind,
  id: string,
  fields: Fields,
  metadata: Partial<Metadata> = {},
): KubeObject & Fields {
  const [name = "", namespace] = id.split("/").reverse();
  return { apiVersion: KINDS[kind], kind, metadata: { name, namespace, ...metadata }, ...fields };
}

export function resourceOf(kind: Kind): string {
  return kind.toLowerCase() + (kind.endsWith("s") ? "es" : "s");
}

export function collectionPath(kind: Kind, namespace?: string): string {
  const root = KINDS[kind] === "v1" ? "/api/v1" : `/apis/${KINDS[kind]}`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ""}/${resourceOf(kind)}`;
}

export function objectPath({ kind, metadata }: KubeObject): string {
  return `${collectionPath(kind, metadata.namespace)}/${metadata.name}`;
}

/** A node selector that asks for one of these values. */
export function nodesWith(key: string, values: readonly string[]): object {
  return { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: "In", values }] }] };
}
