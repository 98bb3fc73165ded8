// Has the real kube-scheduler judge another scheduler's choices, by making them again.
//
// An extender is shown the nodes that pass all of kube-scheduler's filters, and lets only the chosen
// one through. That steers a pod with no change to it: a node affinity would alter its spread.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

import type { ApiServer } from "./api-server.ts";
import { isAnswered, type Manifest, pathOf, type Pod, type Pods, refusalOf } from "./pods.ts";

/** What a scheduler did with one pod. */
export interface Choice {
  pod: Manifest;
  node: string | undefined;
  /** Its reason, if it chose no node. */
  message: string | undefined;
}

/** Creates the pods for a scheduler, and lifts their gates. Those that it leaves are deleted. */
export async function offer(
  kubernetes: ApiServer,
  pods: Pods,
  schedulerName: string,
  wave: readonly Manifest[],
): Promise<Choice[]> {
  await pods.create(wave.map((pod) => ({ ...pod, spec: { ...pod.spec, schedulerName } })));
  for (const gated of wave.filter(({ spec }) => "schedulingGates" in spec)) {
    await kubernetes.call("PATCH", pathOf(gated), { spec: { schedulingGates: null } });
  }
  const now = (pod: Manifest) => pods.get(pod.metadata.name);
  await pods.until(`${schedulerName} to answer`, () => wave.map(now).every(isAnswered));
  const choices = wave.map((pod) => {
    return { pod, node: now(pod)?.spec.nodeName, message: refusalOf(now(pod))?.message };
  });
  await pods.remove(choices.filter(({ node }) => !node).map(({ pod }) => pod));
  return choices;
}

export class Referee {
  /** Why kube-scheduler had no node for each pod that was rightly left. */
  readonly refusals: string[] = [];
  private readonly chosen = new Map<string, string | undefined>();
  private readonly accepted = new Map<string, string[]>();
  private readonly extender = createServer((request, response) => {
    void json(request).then((body) => {
      const { Pod: pod, NodeNames: nodes } = body as { Pod: Pod; NodeNames: string[] };
      const { name } = pod.metadata;
      this.accepted.set(name, nodes);
      const through = nodes.filter((node) => node === this.chosen.get(name));
      response.end(JSON.stringify({ NodeNames: through }));
    });
  });

  private constructor(
    private readonly kubernetes: ApiServer,
    private readonly pods: Pods,
  ) {}

  /** The cluster must be as the other scheduler found it. */
  static async start(kubernetes: ApiServer, pods: Pods): Promise<Referee> {
    const referee = new Referee(kubernetes, pods);
    await once(referee.extender.listen(0, "127.0.0.1").unref(), "listening");
    const urlPrefix = `http://127.0.0.1:${(referee.extender.address() as AddressInfo).port}`;
    await kubernetes.startScheduler({
      percentageOfNodesToScore: 100,
      profiles: [{ plugins: { postFilter: { disabled: [{ name: "*" }] } } }],
      extenders: [{ urlPrefix, filterVerb: "filter", nodeCacheCapable: true, httpTimeout: "60s" }],
    });
    return referee;
  }

  /**
   * Makes one wave's choices again, and then offers the pods that were left. Gives what was wrong;
   * after that the cluster is no longer the one in which the later waves were placed.
   */
  async judge(wave: readonly Choice[]): Promise<string[]> {
    for (const { pod, node } of wave) this.chosen.set(pod.metadata.name, node);
    const faults = [];
    for (const part of [wave.filter(({ node }) => node), wave.filter(({ node }) => !node)]) {
      const manifests = part.map(({ pod }) => pod);
      const again = await offer(this.kubernetes, this.pods, "default-scheduler", manifests);
      for (const [at, { pod, node, message }] of part.entries()) {
        // With no node to show, kube-scheduler does not call the extender.
        const accepted = this.accepted.get(pod.metadata.name) ?? [];
        const theirs = again[at]?.message ?? "";
        if (node ? again[at]?.node !== node : accepted.length > 0) {
          const did = node ? `was put on ${node}` : `was left (${String(message)})`;
          const verdict = `kube-scheduler accepts [${accepted.join(" ")}] (${theirs})`;
          faults.push(`${pod.metadata.name} ${did}, but ${verdict}: ${JSON.stringify(pod)}`);
        } else if (!node) {
          this.refusals.push(theirs);
        }
      }
    }
    return faults;
  }
}
