// A small cluster in which the chart's release schedules, audited from the first pod to the last.
//
// The tests share the API server and the nodes. Each gets a new Allot, and no pods.

import { test as base, expect } from "@playwright/test";

import type { Server } from "../../support/server.ts";
import { ApiServer } from "./api-server.ts";
import { Auditor, type Quota } from "./auditor.ts";
import { Release } from "./chart.ts";
import { Kubelet } from "./kubelet.ts";
import { isAnswered, type Manifest, Pods, readyNode, refusalOf } from "./pods.ts";

export const GPU = "nvidia.com/gpu";
export const A100 = { accelerator: "a100" };
export const T4 = { accelerator: "t4" };
const LEASE = "/apis/coordination.k8s.io/v1/namespaces/allot/leases";

export function config(webCores = 20): string {
  return `scheduling: {preemptAfter: 1s, reserveAfter: never}
partitions:
  - {name: a100, selector: accelerator=a100}
  - {name: t4, selector: accelerator=t4}
  - {name: inference}
queues:
  - name: research
    acl: {namespaces: [ml]}
    partitions:
      a100: {max: {${GPU}: 6}}
      t4: {guaranteed: {${GPU}: 2}}
    queues:
      - name: vision
        partitions:
          a100: {max: {${GPU}: 3}}
          t4: {guaranteed: {${GPU}: 2}}
      - {name: speech}
  - {name: web, access: [], max: {cpu: ${webCores}}}
  - {name: batch}
`;
}

/** The limits of `config`, as the auditor takes them. */
export function quotas(webCores = 20): Quota[] {
  return [
    { queue: "root.research", on: A100, resource: GPU, max: "6" },
    { queue: "root.research.vision", on: A100, resource: GPU, max: "3" },
    { queue: "root.web", on: {}, resource: "cpu", max: String(webCores) },
    { queue: "root.web", on: A100, resource: "pods", max: "0" },
    { queue: "root.web", on: T4, resource: "pods", max: "0" },
  ];
}

export const VALUES = { mode: "scheduling", leaseDuration: "3s", config: config() };

const SIZE = { cpu: "16", memory: "64Gi" };
export const NODES = [
  ...["a", "a", "b", "b"].map((zone, at) => readyNode(`cpu-${at}`, { pool: "cpu", zone }, SIZE)),
  ...[0, 1].map((at) => readyNode(`a100-${at}`, A100, { ...SIZE, [GPU]: "4" })),
  readyNode("t4-0", T4, { ...SIZE, [GPU]: "2" }),
  // The one node that a test may change.
  readyNode("spare", {}, SIZE, { taints: [{ key: "spare", effect: "NoSchedule" }] }),
];

interface Shared {
  kubernetes: ApiServer;
  pods: Pods;
  kubelet: Kubelet;
  release: Release;
}

export class Cluster {
  readonly auditor: Auditor;

  constructor(
    private readonly shared: Shared,
    readonly allot: Server,
  ) {
    this.auditor = new Auditor(shared.pods, NODES, quotas());
  }

  /** The nodes of those pods that have one. */
  nodes(pods: readonly Manifest[]): string[] {
    return pods.flatMap(({ metadata }) => this.shared.pods.get(metadata.name)?.spec.nodeName ?? []);
  }

  /** How many are bound, and how many wait for each reason. */
  tally(pods: readonly Manifest[]): Record<string, number> {
    const counts: Record<string, number> = {};
    for (const { metadata } of pods) {
      const pod = this.shared.pods.get(metadata.name);
      const state = pod?.spec.nodeName ? "bound" : (refusalOf(pod)?.reason ?? "unanswered");
      counts[state] = (counts[state] ?? 0) + 1;
    }
    return counts;
  }

  async expectTally(pods: readonly Manifest[], wanted: Record<string, number>): Promise<void> {
    await expect(() => {
      const said = new Set(pods.map((pod) => this.message(pod)));
      expect(this.tally(pods), [...said].join("\n")).toEqual(wanted);
    }).toPass({ intervals: [25], timeout: 45_000 });
  }

  /** Creates the pods, and waits until they stand as `wanted`. */
  async submit(pods: readonly Manifest[], wanted: Record<string, number>): Promise<void> {
    await this.shared.pods.create(pods);
    await this.expectTally(pods, wanted);
  }

  /** That of its `PodScheduled=False` condition. */
  message({ metadata }: Manifest): string {
    return refusalOf(this.shared.pods.get(metadata.name))?.message ?? "";
  }

  /** The messages of a pod's events that have this reason, a line each. */
  async events({ metadata }: Manifest, reason: string): Promise<string> {
    const fields = `involvedObject.name=${metadata.name},reason=${reason}`;
    const path = `/api/v1/namespaces/${metadata.namespace}/events?fieldSelector=${fields}`;
    const list = (await this.shared.kubernetes.call("GET", path)) as {
      items: { message: string }[];
    };
    return list.items.map(({ message }) => message).join("\n");
  }

  /** Who holds the Lease; empty if nobody does. */
  async leader(): Promise<string> {
    const list = (await this.shared.kubernetes.call("GET", LEASE)) as {
      items: { spec: { holderIdentity?: string } }[];
    };
    return list.items[0]?.spec.holderIdentity ?? "";
  }

  async configure(text: string): Promise<void> {
    const { kubernetes, release } = this.shared;
    await kubernetes.call("PATCH", release.path("configmaps"), { data: { "allot.yaml": text } });
  }

  /** Leaves nothing for the next test to find. */
  async clear(): Promise<void> {
    const { kubernetes, pods } = this.shared;
    this.auditor.stop();
    kubernetes.stopScheduler();
    await this.allot.stop();
    await pods.remove(pods.all());
    await kubernetes.call("DELETE", LEASE);
    await this.configure(config());
  }
}

export const test = base.extend<{ cluster: Cluster }, { shared: Shared }>({
  shared: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from it.
    async ({}, use) => {
      const kubernetes = await ApiServer.create();
      try {
        await kubernetes.start();
        const release = await Release.install(kubernetes, "allot", VALUES);
        const pods = await Pods.watch(kubernetes);
        const kubelet = await Kubelet.start(kubernetes, pods);
        for (const node of NODES) {
          const status = { ...node.status, ...kubelet.address };
          await kubernetes.call("POST", "/api/v1/nodes", { ...node, status });
        }
        for (const name of ["ml", "web", "batch"]) {
          await kubernetes.call("POST", "/api/v1/namespaces", { metadata: { name } });
        }
        await use({ kubernetes, pods, kubelet, release });
        kubelet.stop();
        pods.stop();
      } finally {
        await kubernetes.remove();
      }
    },
    { scope: "worker", timeout: 180_000 },
  ],

  cluster: async ({ shared }, use) => {
    const cluster = new Cluster(shared, await shared.release.start());
    try {
      await use(cluster);
      expect(cluster.auditor.faults, "what the auditor found").toEqual([]);
      const lost = shared.pods.all().filter((pod) => !isAnswered(pod));
      const names = lost.map(({ metadata }) => metadata.name);
      expect(names, "pods with neither a node nor a reason").toEqual([]);
    } finally {
      await cluster.clear();
    }
  },
});
