// All the pods of a cluster, followed through a watch, and plain manifests of pods and nodes.
//
// Pods go by name alone, so no two may share one, even in different namespaces.

import type { IncomingMessage } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { type ApiServer, inParallel } from "./api-server.ts";

export type Labels = Record<string, string>;
/** Quantities by resource. */
export type Amounts = Record<string, string>;

export interface Manifest {
  metadata: { namespace: string; name: string; labels?: Labels };
  spec: object;
}

interface Container {
  name: string;
  image: string;
  command?: string[];
  args?: string[];
  resources: { requests?: Amounts };
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

export interface Pod {
  metadata: Manifest["metadata"] & {
    uid: string;
    resourceVersion: string;
    ownerReferences?: { kind: string }[];
    deletionGracePeriodSeconds?: number;
  };
  spec: {
    schedulerName: string;
    nodeName?: string;
    containers: Container[];
    terminationGracePeriodSeconds: number;
  };
  status: { phase: string; nominatedNodeName?: string; conditions?: Condition[] };
}

/** `before` is missing for a new pod, and `after` for one that has gone. */
type Listener = (before: Pod | undefined, after: Pod | undefined) => void;

export interface Extras {
  namespace?: string;
  labels?: Labels;
  spec?: object;
}

/** A pod for Allot, unless `spec` names another scheduler. */
export function manifest(name: string, amounts: Amounts, extras: Extras = {}): Manifest {
  const { namespace = "default", labels, spec } = extras;
  const resources = { requests: amounts, limits: amounts };
  const containers = [{ name: "main", image: "none", resources }];
  return {
    metadata: { namespace, name, labels },
    spec: { schedulerName: "allot", terminationGracePeriodSeconds: 1, containers, ...spec },
  };
}

export function readyNode(name: string, labels: Labels, amounts: Amounts, spec: object = {}) {
  const allocatable: Amounts = { pods: "110", ...amounts };
  return {
    metadata: { name, labels: { "kubernetes.io/hostname": name, ...labels } as Labels },
    spec,
    status: { allocatable, conditions: [{ type: "Ready", status: "True" }] },
  };
}

export function pathOf({ metadata }: Manifest): string {
  return `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
}

export function hasEnded(pod: Pod): boolean {
  return ["Succeeded", "Failed"].includes(pod.status.phase);
}

export function isLeaving(pod: Pod): boolean {
  return pod.metadata.deletionGracePeriodSeconds !== undefined;
}

/** Why its scheduler has not placed it, once that has said so. */
export function refusalOf(pod: Pod | undefined): Condition | undefined {
  const condition = pod?.status.conditions?.find(({ type }) => type === "PodScheduled");
  const isRefusal = condition?.status === "False" && condition.reason !== "SchedulingGated";
  return isRefusal ? condition : undefined;
}

/** Whether its scheduler has placed it, or has said why not. */
export function isAnswered(pod: Pod | undefined): boolean {
  return pod?.spec.nodeName !== undefined || refusalOf(pod) !== undefined;
}

export class Pods {
  private readonly byName = new Map<string, Pod>();
  private readonly listeners = new Set<Listener>();
  private stream?: IncomingMessage;
  private isStopped = false;

  private constructor(private readonly kubernetes: ApiServer) {}

  /** It outlasts a restart of the API server. */
  static async watch(kubernetes: ApiServer): Promise<Pods> {
    const pods = new Pods(kubernetes);
    void pods.follow(await pods.list());
    return pods;
  }

  stop(): void {
    this.isStopped = true;
    this.stream?.destroy();
  }

  all(): Pod[] {
    return [...this.byName.values()];
  }

  get(name: string): Pod | undefined {
    return this.byName.get(name);
  }

  /** Tells of each change, in the order in which etcd took them. Gives a way to end that. */
  listen(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Resolves at the very change that makes `holds` true. */
  until(what: string, holds: () => boolean, seconds = 60): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        end();
        const unanswered = this.all().filter((pod) => !isAnswered(pod));
        const names = unanswered.slice(0, 10).map(({ metadata }) => metadata.name);
        reject(new Error(`gave up waiting for ${what}; pods with no answer: ${names.join(", ")}`));
      }, seconds * 1000).unref();
      const check = () => {
        if (!holds()) return;
        clearTimeout(timer);
        end();
        resolve();
      };
      const end = this.listen(check);
      check();
    });
  }

  /** Resolves once the watch has shown them all. */
  async create(manifests: readonly Manifest[]): Promise<void> {
    await inParallel(manifests, 8, (pod) =>
      this.kubernetes.call("POST", `/api/v1/namespaces/${pod.metadata.namespace}/pods`, pod),
    );
    await this.until("new pods", () => manifests.every((pod) => this.get(pod.metadata.name)));
  }

  /** Deletes them with no grace period, and resolves once the watch has shown that. */
  async remove(pods: readonly Manifest[]): Promise<void> {
    const remove = (pod: Manifest) =>
      this.kubernetes.call("DELETE", pathOf(pod), { gracePeriodSeconds: 0 });
    await inParallel(pods, 8, (pod) => remove(pod).catch(ignoreNotFound));
    await this.until("pods to go", () => !pods.some((pod) => this.get(pod.metadata.name)));
  }

  private change(name: string, after: Pod | undefined): void {
    const before = this.byName.get(name);
    if (after) this.byName.set(name, after);
    else this.byName.delete(name);
    for (const listener of this.listeners) listener(before, after);
  }

  /** Tells of what was missed as changes, those that have gone first. Gives the list's version. */
  private async list(): Promise<string> {
    const { metadata, items } = (await this.kubernetes.call("GET", "/api/v1/pods")) as {
      metadata: { resourceVersion: string };
      items: Pod[];
    };
    const listed = new Set(items.map((pod) => pod.metadata.uid));
    for (const [name, pod] of this.byName) {
      if (!listed.has(pod.metadata.uid)) this.change(name, undefined);
    }
    const version = (pod?: Pod) => Number(pod?.metadata.resourceVersion);
    for (const pod of items.sort((a, b) => version(a) - version(b))) {
      const { name } = pod.metadata;
      if (version(this.get(name)) !== version(pod)) this.change(name, pod);
    }
    return metadata.resourceVersion;
  }

  private async follow(first: string): Promise<void> {
    let version: string | undefined = first;
    while (!this.isStopped) {
      if (version !== undefined) await this.read(version);
      await sleep(200);
      version = await this.list().catch(() => undefined);
    }
  }

  /** Resolves when the watch ends, whatever the cause. */
  private async read(version: string): Promise<void> {
    const path = `/api/v1/pods?watch=true&resourceVersion=${version}`;
    const stream = await this.kubernetes.open("GET", path).catch(() => undefined);
    if (!stream) return;
    this.stream = stream;
    if (this.isStopped) stream.destroy();
    const lines = createInterface(stream).on("error", () => undefined);
    lines.on("line", (line) => {
      const { type, object } = JSON.parse(line) as { type: string; object: Pod };
      if (type === "ERROR") return;
      // The last state of a deleted pod may be news too.
      this.change(object.metadata.name, object);
      if (type === "DELETED") this.change(object.metadata.name, undefined);
    });
    await new Promise((resolve) => stream.on("close", resolve));
  }
}

function ignoreNotFound(error: unknown): void {
  if (!String(error).includes('"reason":"NotFound"')) throw error;
}
