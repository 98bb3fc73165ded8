// Checks each change to a pod of Allot's against the nodes and the quotas, and asks Allot nothing.

import { type Amounts, hasEnded, isLeaving, type Labels, type Pod, type Pods } from "./pods.ts";

export interface Node {
  metadata: { name: string; labels: Labels };
  status: { allocatable: Amounts };
}

/** The most that a queue and those below it may hold, on the nodes with these labels. */
export interface Quota {
  queue: string;
  on: Labels;
  resource: string;
  max: string;
}

const QUEUE_LABELS = ["allot/queue", "yunikorn.apache.org/queue", "queue"];
const UNITS: Record<string, number> = {
  m: 1,
  "": 1000,
  Mi: 1000 * 2 ** 20,
  Gi: 1000 * 2 ** 30,
};

function thousandths(quantity = "0"): number {
  const [, digits, unit = "?"] = /^(\d+)(\D*)$/.exec(quantity) ?? [];
  const scale = UNITS[unit];
  if (scale === undefined) throw new Error(`the auditor cannot read the quantity ${quantity}`);
  return Number(digits) * scale;
}

function total(pods: readonly Pod[], resource: string): number {
  if (resource === "pods") return 1000 * pods.length;
  const containers = pods.flatMap(({ spec }) => spec.containers);
  return containers.reduce((sum, it) => sum + thousandths(it.resources.requests?.[resource]), 0);
}

function isOurs(pod: Pod): boolean {
  return pod.spec.schedulerName === "allot";
}

function isIn({ metadata }: Pod, queue: string): boolean {
  const named = QUEUE_LABELS.map((key) => metadata.labels?.[key]).find(Boolean);
  const path = `root.${(named ?? metadata.namespace).replace(/^root\./, "")}.`;
  return path.startsWith(`${queue}.`);
}

export class Auditor {
  readonly faults: string[] = [];
  /** The names of the pods that may be deleted before they have ended. */
  readonly expendable = new Set<string>();
  readonly stop: () => void;
  /** Which change made each pod, and which bound it. */
  private readonly madeAt = new Map<string, number>();
  private readonly boundAt = new Map<string, number>();
  private changes = 0;

  constructor(
    private readonly pods: Pods,
    private readonly nodes: readonly Node[],
    public quotas: readonly Quota[],
  ) {
    this.stop = pods.listen((before, after) => {
      this.changes++;
      if (after && !before) this.madeAt.set(after.metadata.uid, this.changes);
      if (after?.spec.nodeName && !before?.spec.nodeName) this.bound(after);
      if (before && !isLeaving(before) && (!after || isLeaving(after))) this.deleted(before);
    });
  }

  private deleted(pod: Pod): void {
    const { name } = pod.metadata;
    if (!hasEnded(pod) && !this.expendable.has(name)) this.faults.push(`${name} was deleted`);
  }

  private bound(pod: Pod): void {
    this.boundAt.set(pod.metadata.uid, this.changes);
    if (!isOurs(pod)) return;
    const holders = this.pods.all().filter((it) => it.spec.nodeName && !hasEnded(it));
    this.checkRoom(pod, holders);
    this.checkQuotas(pod, holders);
  }

  /**
   * Allot has one watch on pods, so when it saw this pod it had seen every bind before the pod was
   * made. It may have missed another scheduler's later ones, and is held to all the rest.
   */
  private checkRoom(pod: Pod, holders: readonly Pod[]): void {
    const made = this.madeAt.get(pod.metadata.uid) ?? 0;
    const wasSeen = (it: Pod) => isOurs(it) || (this.boundAt.get(it.metadata.uid) ?? 0) < made;
    const beside = holders.filter((it) => it.spec.nodeName === pod.spec.nodeName && wasSeen(it));
    const asked = pod.spec.containers.flatMap((it) => Object.keys(it.resources.requests ?? {}));
    for (const resource of new Set(["pods", ...asked])) {
      const room = this.nodeOf(pod)?.status.allocatable[resource];
      if (total(beside, resource) > thousandths(room)) {
        this.faults.push(`${pod.metadata.name} overfills the ${resource} of its node`);
      }
    }
  }

  private checkQuotas(pod: Pod, holders: readonly Pod[]): void {
    for (const { queue, on, resource, max } of this.quotas) {
      const isThere = (it: Pod) =>
        Object.entries(on).every(([key, value]) => this.nodeOf(it)?.metadata.labels[key] === value);
      const counts = (it: Pod) => isOurs(it) && !isLeaving(it) && isIn(it, queue) && isThere(it);
      if (counts(pod) && total(holders.filter(counts), resource) > thousandths(max)) {
        const quota = `${max} ${resource} on ${JSON.stringify(on)}`;
        this.faults.push(`${pod.metadata.name} takes ${queue} past its ${quota}`);
      }
    }
  }

  private nodeOf(pod: Pod): Node | undefined {
    return this.nodes.find(({ metadata }) => metadata.name === pod.spec.nodeName);
  }
}
