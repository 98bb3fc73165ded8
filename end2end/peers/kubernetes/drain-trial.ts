// Drains nodes of a generated cluster as `kubectl drain` would, and finds what stays pending.

import { Random } from "../../support/random.ts";
import { inParallel, Refusal } from "./api-server.ts";
import { type ControlPlane, isBound, isReady, until } from "./control-plane.ts";
import { type Cluster, generateCluster } from "./generated/cluster.ts";
import { generateWorkload, type Workload, WORKLOAD_LABEL } from "./generated/workload.ts";
import { HOST, type KubeObject, type Metadata, object, RACK, ZONE } from "./kube-object.ts";
import { pathOf, type Pod } from "./pods.ts";
import { Watched } from "./watched.ts";

const POOLS = 10;
const WORKLOADS = 36;
const CORDON = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };

export interface Drain {
  random: Random;
  cluster: Cluster;
  workloads: Workload[];
  objects: KubeObject[];
  selector: string;
  nodes: Set<string>;
}

export interface Fate {
  /** `NAMESPACE/NAME`. */
  id: string;
  evicted: number;
  /** How many fewer of its pods run than before; `undefined` if that depends on the order. */
  stranded?: number;
  /** Whether its budget held a pod back for good; `undefined` if that depends on the order. */
  isBlocked?: boolean;
  refusals: string[];
}

interface Budget {
  metadata: Metadata;
  status: { observedGeneration?: number; currentHealthy: number; disruptedPods?: object };
}

export function generateDrain(seed: number): Drain {
  const random = new Random(seed);
  const cluster = generateCluster(random, POOLS);
  const workloads = Array.from({ length: WORKLOADS }, (_, index) =>
    generateWorkload(random, cluster, "drain", index, cluster.pools[index]),
  );
  const key = random.pick([ZONE, ZONE, ZONE, RACK, "generation"]);
  const present = cluster.nodes.flatMap(({ labels }) => labels[key] ?? []);
  const values = [
    ...new Set(Array.from({ length: key === ZONE ? 1 : 3 }, () => random.pick(present))),
  ];
  const selector = `${key} in (${values.join()})`;
  const nodes = cluster.nodes
    .filter(({ labels }) => values.includes(labels[key] ?? ""))
    .map(({ name }) => name);
  const objects = [cluster, ...workloads].flatMap((each) => each.objects);
  return {
    random,
    cluster,
    workloads,
    objects,
    selector,
    nodes: new Set(nodes),
  };
}

/** Whether the least count of its spread, which a drained domain lowers, can vary with the order. */
function spreadDependsOnOrder(
  drain: Drain,
  { ownSpread }: Workload,
  before: readonly Pod[],
): boolean {
  // The cordon takes the drained nodes out of the count before the first eviction.
  if (!ownSpread || ownSpread.nodeTaintsPolicy === "Honor") return false;
  const domainOf = ({ spec }: Pod) =>
    drain.cluster.nodes.find(({ name }) => name === spec.nodeName)?.labels[ownSpread.topologyKey];
  const domains = before.filter(isBound).map(domainOf);
  const counts = new Set(domains.map((domain) => domains.filter((each) => each === domain).length));
  const touched = new Set(
    before.filter((pod) => drain.nodes.has(pod.spec.nodeName ?? "")).map(domainOf),
  );
  // From an even spread with a skew of 1, only a domain that has lost a pod, or had none, takes one.
  const isEven = ownSpread.maxSkew === 1 && counts.size === 1;
  return !(isEven && (counts.has(1) || touched.size === 1 || ownSpread.topologyKey === HOST));
}

export class DrainTrial {
  /** By the names of the workloads that have a quota, the number of pods that it admits. */
  private readonly quotas = new Map<string, number>();

  private constructor(
    private readonly plane: ControlPlane,
    private readonly drain: Drain,
    private readonly budgets: Watched<Budget>,
  ) {}

  /** Starts the workloads, and gives some of them a budget, or a quota that they are over. */
  static async start(plane: ControlPlane, drain: Drain): Promise<DrainTrial> {
    const trial = new DrainTrial(
      plane,
      drain,
      await Watched.start(plane.kubernetes, "PodDisruptionBudget"),
    );
    await inParallel(drain.workloads, 8, (workload) => plane.submit(workload));
    await plane.settle(drain.workloads);
    const policies = drain.workloads.flatMap((workload) => trial.policiesFor(workload));
    await plane.create(policies);
    const budgets = policies.filter(({ kind }) => kind === "PodDisruptionBudget");
    await until(() => trial.budgets.all().length < budgets.length && "the budgets");
    await trial.settle();
    return trial;
  }

  /** Evicts until only budgets hold pods back, and then deletes those pods. */
  async run(): Promise<Fate[]> {
    const { plane, drain } = this;
    const before = new Map(drain.workloads.map((workload) => [workload, plane.podsOf(workload)]));
    const leaving = plane.pods.all().filter((pod) => this.mustLeave(pod));
    await inParallel([...drain.nodes], 8, (node) => this.cordon(node));
    // Pods with no controller go first, so that no rule is met by a pod that is yet to go.
    await this.evict(leaving.filter(({ metadata }) => !metadata.ownerReferences));
    let held = leaving.filter(({ metadata }) => metadata.ownerReferences);
    for (let count = Infinity; held.length < count && held.length > 0;) {
      count = held.length;
      held = await this.evict(held);
    }
    await inParallel(held, 8, (pod) => plane.kubernetes.call("DELETE", pathOf(pod)));
    await this.gone(held);
    this.budgets.stop();
    return [...before].map(([workload, pods]) => this.fateOf(workload, pods, held));
  }

  private fateOf(workload: Workload, before: Pod[], held: Pod[]): Fate {
    const { name, namespace, kind, replicas } = workload;
    const evicted = before.filter((pod) => this.mustLeave(pod)).length;
    const [ran, runs] = [before, this.plane.podsOf(workload)].map(
      (pods) => pods.filter(isBound).length,
    ) as [number, number];
    const fate = { id: `${namespace}/${name}`, evicted, refusals: this.plane.refusalsOf(workload) };
    if (evicted === 0) return { ...fate, stranded: 0, isBlocked: false };

    const hasOwnClaims = kind === "StatefulSet" && workload.claimClass !== undefined;
    // Pods that already waited competed with the evicted ones for some room.
    const hadRivals = ran < replicas && runs > ran - evicted && runs < replicas;
    // A pod that cannot come back keeps those after it from being made again.
    const isChained = workload.isOrdered && hasOwnClaims && evicted > 1 && runs < ran;
    if (hadRivals || isChained || spreadDependsOnOrder(this.drain, workload, before)) return fate;

    const stranded = Math.max(0, ran - runs);
    const isBlocked = held.some((pod) => before.includes(pod));
    // If only certain pods come back, a budget may or may not be spent on the others first.
    const podsDiffer =
      hasOwnClaims || workload.hasOwnAntiAffinity || workload.ownSpread !== undefined;
    const isUncertain = (podsDiffer && stranded > 0 && stranded < evicted) || runs > ran;
    return { ...fate, stranded, isBlocked: isUncertain ? undefined : isBlocked };
  }

  private policiesFor(workload: Workload): KubeObject[] {
    const { random } = this.drain;
    const { name, namespace, kind, replicas } = workload;
    if (kind === "Job" || kind === "DaemonSet") return [];
    const limit = random.pick([
      ...[
        { maxUnavailable: 1 },
        { maxUnavailable: 1 },
        { maxUnavailable: random.pick([0, 2, "25%"]) },
      ],
      ...[
        { minAvailable: Math.max(1, replicas - 1) },
        { minAvailable: random.pick([1, "50%", "100%"]) },
      ],
    ]);
    const spec = { selector: { matchLabels: { [WORKLOAD_LABEL]: name } }, ...limit };
    const policies: KubeObject[] = random.oneIn(4)
      ? []
      : [object("PodDisruptionBudget", `${namespace}/${name}`, { spec })];
    const pods = Math.max(0, replicas - random.between(0, 2));
    const runsWhole = this.plane.podsOf(workload).filter(isBound).length === replicas;
    if (random.oneIn(5) && kind === "Deployment" && runsWhole) {
      this.quotas.set(name, pods);
      policies.push(
        object("ResourceQuota", `${namespace}/pods`, { spec: { hard: { pods: String(pods) } } }),
      );
    }
    return policies;
  }

  private mustLeave({ metadata, spec }: Pod): boolean {
    return (
      this.drain.nodes.has(spec.nodeName ?? "") &&
      metadata.ownerReferences?.[0]?.kind !== "DaemonSet"
    );
  }

  /** Adds the taint too, as the node lifecycle controller would. */
  private async cordon(name: string): Promise<void> {
    const path = `/api/v1/nodes/${name}`;
    const { spec } = (await this.plane.kubernetes.call("GET", path)) as {
      spec: { taints?: { key: string }[] };
    };
    const taints = [...(spec.taints ?? []).filter(({ key }) => key !== CORDON.key), CORDON];
    await this.plane.kubernetes.call("PATCH", path, { spec: { unschedulable: true, taints } });
  }

  /** Gives the pods that a budget held back, once the cluster has settled. */
  private async evict(pods: readonly Pod[]): Promise<Pod[]> {
    const held: Pod[] = [];
    for (const pod of pods) {
      const eviction = {
        apiVersion: "policy/v1",
        kind: "Eviction",
        metadata: { name: pod.metadata.name },
      };
      try {
        await this.plane.kubernetes.call("POST", `${pathOf(pod)}/eviction`, eviction);
      } catch (error) {
        if (!(error instanceof Refusal && error.message.includes('"code":429'))) throw error;
        held.push(pod);
      }
    }
    await this.gone(pods.filter((pod) => !held.includes(pod)));
    return held;
  }

  private async gone(pods: readonly Pod[]): Promise<void> {
    const remains = ({ metadata }: Pod) =>
      this.plane.pods.get(metadata.name)?.metadata.uid === metadata.uid;
    await until(() => pods.some(remains) && "evicted pods to go");
    await this.settle();
  }

  private settle(): Promise<void> {
    const lacking = (workload: Workload) => {
      const { name, namespace } = workload;
      const pods = this.plane.podsOf(workload);
      // A quota refuses a replacement until it has been told of the evicted pod.
      if (pods.length < (this.quotas.get(name) ?? 0)) return `the quota of ${name}`;
      const isStale = ({ status }: Budget) =>
        !status.observedGeneration ||
        status.disruptedPods !== undefined ||
        status.currentHealthy !== pods.filter(isReady).length;
      return this.budgets.in(namespace).some(isStale) ? `the budget of ${name}` : undefined;
    };
    const { workloads } = this.drain;
    return this.plane.settle(workloads, () => workloads.map(lacking).find(Boolean));
  }
}
