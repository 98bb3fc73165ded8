// A random workload in a namespace of its own.
//
// How many of its pods start does not depend on the order of scheduling, by construction: its pods
// are alike, and each rule is a filter of nodes, a cap on nested sets of nodes, or a cap on how
// many pods are created. `pod-rules.ts` has the cases that need more care. Workloads that have
// different pools, or none, cannot affect each other.

import type { Random } from "../../../support/random.ts";
import { type KubeObject, object } from "../kube-object.ts";
import { addLimitRange, addQuotas } from "./admission.ts";
import { type Cluster, container, NAMESPACE_PREFIX, type Pool, TIERS } from "./cluster.ts";
import { addDevices } from "./devices.ts";
import type { Draft, Purpose, WorkloadKind } from "./draft.ts";
import {
  addHostPort,
  addNodeSelector,
  addRequests,
  addRuntimeClass,
  addTolerations,
  confine,
} from "./node-rules.ts";
import { addAffinity, addAntiAffinity, addNeighbours, addSpread, addVictims } from "./pod-rules.ts";
import { addVolume } from "./volumes.ts";

/** The label that only the pods of a generated workload have. Its value is the workload's name. */
export const WORKLOAD_LABEL = "workload";

export interface Workload extends Readonly<Draft> {
  readonly manifest: KubeObject;
}

function addHold(draft: Draft): void {
  const { random, spec, rules } = draft;
  const hold = random.pick([
    "gate",
    "gate",
    "other scheduler",
    "missing priority class",
    "suspended",
  ]);
  if (hold === "suspended" && draft.kind !== "Job") return;
  if (hold === "gate") spec.schedulingGates = [{ name: "example.com/approval" }];
  if (hold === "other scheduler") [spec.schedulerName, draft.isIgnored] = ["other", true];
  if (hold === "missing priority class") spec.priorityClassName = "absent";
  rules.add(hold);
}

function chooseRules(draft: Draft, index: number): void {
  const { random, pool, purpose, kind } = draft;
  const sometimes = (count: number, add: (draft: Draft) => void) => {
    if (random.oneIn(count)) add(draft);
  };
  if (pool && (purpose === "preempt" || !random.oneIn(6))) addRequests(draft, pool);
  // A DaemonSet on every node of the cluster would be slow, and show nothing more.
  sometimes(kind === "DaemonSet" && !pool ? 1 : 4, addNodeSelector);
  sometimes(3, addTolerations);
  if (random.oneIn(purpose === "preempt" ? 3 : 7)) addHostPort(draft, 20_000 + index);
  if (pool) confine(draft, pool);
  if (pool && purpose === "preempt") {
    draft.spec.priorityClassName = "urgent";
    draft.rules.add("preemption");
    sometimes(2, addAntiAffinity);
    addVictims(draft, pool);
    return;
  }
  if (purpose === "fit") sometimes(3, addNeighbours);
  sometimes(pool || purpose === "drain" ? 4 : 2, addSpread);
  sometimes(pool ? 5 : 3, addAntiAffinity);
  sometimes(6, addAffinity);
  sometimes(kind === "StatefulSet" ? 2 : 5, addVolume);
  if (pool?.hasDevices && !random.oneIn(3)) addDevices(draft);
  sometimes(12, addRuntimeClass);
  if (purpose === "drain") return;
  if (random.oneIn(6)) draft.spec.priorityClassName = random.pick(["low", "polite"]);
  if (pool) sometimes(5, addLimitRange);
  sometimes(3, addQuotas);
  sometimes(25, addHold);
}

function podTemplate(draft: Draft): object {
  const required = (rules: object, isEmpty: boolean) =>
    isEmpty ? undefined : { requiredDuringSchedulingIgnoredDuringExecution: rules };
  const spec = {
    containers: [draft.main],
    // A budget waits two minutes for an evicted pod if it never sees that pod's name go unused.
    terminationGracePeriodSeconds:
      draft.purpose === "drain" && draft.kind === "StatefulSet" ? 1 : 0,
    restartPolicy: draft.kind === "Job" ? "Never" : undefined,
    nodeSelector: draft.nodeSelector,
    tolerations: draft.tolerations,
    affinity: {
      nodeAffinity: required({ nodeSelectorTerms: draft.nodeTerms }, draft.nodeTerms.length === 0),
      podAffinity: required(draft.affinity, draft.affinity.length === 0),
      podAntiAffinity: required(draft.antiAffinity, draft.antiAffinity.length === 0),
    },
    topologySpreadConstraints: draft.spreads,
    ...draft.spec,
  };
  return { metadata: { labels: draft.labels }, spec };
}

function manifest(draft: Draft): KubeObject {
  const { random, kind, name, replicas } = draft;
  const selector = { matchLabels: { [WORKLOAD_LABEL]: name } };
  const fields = {
    Deployment: { selector, replicas },
    DaemonSet: { selector },
    StatefulSet: {
      selector,
      replicas,
      podManagementPolicy: draft.isOrdered ? undefined : "Parallel",
      volumeClaimTemplates: draft.claimTemplates,
    },
    Job: {
      suspend: draft.rules.has("suspended"),
      ...random.pick([
        { parallelism: replicas },
        { parallelism: replicas, completions: replicas + 5, completionMode: "Indexed" },
        { parallelism: replicas + 5, completions: replicas },
      ]),
    },
  }[kind];
  const spec = { ...fields, template: podTemplate(draft) };
  return object(kind, `${draft.namespace}/${name}`, { spec });
}

/** `index` must be the only one of its value in the cluster. */
export function generateWorkload(
  random: Random,
  cluster: Cluster,
  purpose: Purpose,
  index: number,
  pool?: Pool,
): Workload {
  const kinds: WorkloadKind[] = [
    "Deployment",
    "Deployment",
    "Deployment",
    "StatefulSet",
    "StatefulSet",
  ];
  if (purpose !== "drain") kinds.push("Job", "Job");
  else if (random.oneIn(4)) kinds.push("Job");
  if (pool || random.oneIn(3)) kinds.push("DaemonSet");
  const [kind, name] = [random.pick(kinds), `work-${index}`];
  const namespace = `${NAMESPACE_PREFIX}${index}`;
  const env = random.pick([{ env: "prod" }, { env: "dev" }, undefined]);
  const draft: Draft = {
    ...{ random, cluster, purpose, kind, name, namespace, pool },
    isOrdered: kind === "StatefulSet" && random.oneIn(2),
    // A Job waits 10 s to replace a pod, and twice as long for each further one.
    replicas:
      purpose === "drain" ? random.between(1, kind === "Job" ? 1 : 6) : random.between(2, 8),
    labels: { [WORKLOAD_LABEL]: name, app: name, revision: "new", tier: random.pick(TIERS) },
    main: container("main"),
    ...{ spec: {}, nodeSelector: {}, nodeTerms: [], tolerations: [], claimTemplates: [] },
    ...{ affinity: [], antiAffinity: [], spreads: [], hasOwnAntiAffinity: false, isIgnored: false },
    objects: [object("Namespace", namespace, {}, { labels: env })],
    rules: new Set([kind]),
  };
  chooseRules(draft, index);
  return { ...draft, manifest: manifest(draft) };
}

/**
 * Rounds of workloads that can run at once: one in each pool, and two in none. Some of the last
 * round preempt, which leaves the cluster changed.
 */
export function generateRounds(random: Random, cluster: Cluster, count: number): Workload[][] {
  return Array.from({ length: count }, (_, round) => {
    const pools = [...cluster.pools, undefined, undefined];
    return pools.map((pool, at) => {
      const preempts = pool && round === count - 1 && at % 2 === 1;
      return generateWorkload(
        random,
        cluster,
        preempts ? "preempt" : "fit",
        round * pools.length + at,
        pool,
      );
    });
  });
}
