// What a pod asks of other pods: affinity, anti-affinity and topology spread.
//
// A rule that selects only other pods is a fixed filter of nodes. A rule that selects the
// workload's own pods leaves their number the same in every order, provided that:
// - anti-affinity is by nested domains (host, rack, zone), so that each is a cap on a domain;
// - one spread constraint at most depends on the least count, and no cap is on a wider domain;
// - affinity has its domains fixed before the first pod is placed.

import { HOST, RACK, REGION, ZONE } from "../kube-object.ts";
import { barePod, container, type Pool, ROLES, SHARED } from "./cluster.ts";
import type { Draft } from "./draft.ts";

/** From the narrowest to the widest. */
const KEYS = [HOST, RACK, ZONE];
/** The grace period of a pod that is to be deleted, and to stay terminating. */
export const LINGER_SECONDS = 3600;

function own({ name }: Draft) {
  return { labelSelector: { matchLabels: { app: name } } };
}

/** Narrows a selector to the pods of the same revision. */
function sameRevision({ random, kind, rules }: Draft) {
  if (!random.oneIn(3)) return {};
  rules.add("matchLabelKeys");
  const keys = kind === "Deployment" ? ["revision", "pod-template-hash"] : ["revision", "absent"];
  return { matchLabelKeys: [random.pick(keys)] };
}

/** A term that selects resident pods, or none. */
function residentTerm({ random, rules }: Draft): object {
  const scope = random.pick<object>([
    { namespaces: random.some(Object.values(SHARED), 2) },
    { namespaceSelector: {} },
    { namespaceSelector: { matchLabels: { env: random.pick(["prod", "dev"]) } } },
    { namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": SHARED.dev } } },
    { namespaces: [SHARED.dev], namespaceSelector: { matchLabels: { env: "prod" } } },
    ...(random.oneIn(3) ? [{}] : []),
  ]);
  if ("namespaceSelector" in scope) rules.add("namespace selector");
  const labelSelector = random.pick([
    { matchLabels: { role: random.pick(ROLES) } },
    { matchExpressions: [{ key: "role", operator: "In", values: random.some(ROLES, 2) }] },
    { matchExpressions: [{ key: "role", operator: "Exists" }] },
  ]);
  return { topologyKey: random.pick([HOST, HOST, RACK, ZONE]), labelSelector, ...scope };
}

/** Pods of the same `app` in its namespace: running, ended, terminating or waiting. */
export function addNeighbours(draft: Draft): void {
  const { random, cluster, pool, namespace, name } = draft;
  for (let index = random.between(1, 4); index > 0; index--) {
    const nodeName = random.pick((pool && !random.oneIn(4) ? pool : cluster).nodes).name;
    const amounts = { cpu: "50m", memory: "64Mi" };
    const main = random.oneIn(3) ? container("main") : container("main", amounts, amounts);
    const state = random.pick([
      ...[{}, {}, {}, {}],
      { containers: [{ ...main, image: "exit:0" }], restartPolicy: "Never" },
      { terminationGracePeriodSeconds: LINGER_SECONDS },
      { nodeName: undefined, nodeSelector: { absent: "true" } },
    ]);
    const labels = { app: name, revision: random.pick(["old", "new"]) };
    const spec = { nodeName, containers: [main], ...state };
    draft.objects.push(barePod(`${namespace}/${name}-neighbour-${index}`, spec, labels));
  }
  draft.rules.add("neighbours");
}

/** Pods of lower priority that ask for no room, but have the workload's label and its host port. */
export function addVictims(draft: Draft, pool: Pool): void {
  const { random, namespace, name, main } = draft;
  for (const { name: nodeName } of random.some(pool.nodes, 4)) {
    const containers = [{ ...container("main"), ports: main.ports }];
    const { hostNetwork } = draft.spec;
    const spec = { nodeName, containers, hostNetwork, priorityClassName: "low" };
    const labels = { app: name, revision: "new" };
    draft.objects.push(barePod(`${namespace}/${name}-victim-on-${nodeName}`, spec, labels));
  }
}

export function addAffinity(draft: Draft): void {
  const { random, affinity, rules } = draft;
  if (!random.oneIn(3)) {
    affinity.push(residentTerm(draft));
    // One pod must match both terms.
    if (random.oneIn(4)) affinity.push(residentTerm(draft));
    rules.add("affinity");
    return;
  }
  let term: object = { topologyKey: REGION, ...own(draft) };
  if (draft.purpose === "fit" && rules.has("neighbours") && random.oneIn(2)) {
    term = { topologyKey: random.pick(KEYS), ...own(draft), mismatchLabelKeys: ["revision"] };
  } else if (draft.purpose === "fit" && draft.kind !== "DaemonSet" && random.oneIn(2)) {
    term = { topologyKey: random.pick(KEYS), ...own(draft), ...sameRevision(draft) };
    draft.replicas = 1;
  }
  affinity.push(term);
  rules.add("affinity to its own pods");
}

/** It must follow `addSpread`. */
export function addAntiAffinity(draft: Draft): void {
  const { random, antiAffinity, ownSpread, rules } = draft;
  if (random.oneIn(3)) {
    antiAffinity.push(residentTerm(draft));
    rules.add("anti-affinity");
    if (random.oneIn(2)) return;
  }
  const keys = ownSpread ? KEYS.slice(0, KEYS.indexOf(ownSpread.topologyKey) + 1) : KEYS;
  const selector = random.oneIn(6) ? { labelSelector: {} } : own(draft);
  antiAffinity.push({ topologyKey: random.pick(keys), ...selector, ...sameRevision(draft) });
  draft.hasOwnAntiAffinity = true;
  rules.add("anti-affinity to its own pods");
}

export function addSpread(draft: Draft): void {
  const { random, spreads, rules } = draft;
  const policy = () => random.pick([undefined, undefined, "Honor", "Ignore"]);
  const spread = {
    topologyKey: random.pick([HOST, RACK, ZONE, ZONE]),
    maxSkew: random.pick([1, 1, 1, 2, 3]),
    whenUnsatisfiable: "DoNotSchedule",
    minDomains: random.oneIn(4) ? random.between(2, 5) : undefined,
    nodeAffinityPolicy: policy(),
    nodeTaintsPolicy: policy(),
  };
  if (spread.minDomains) rules.add("minDomains");
  if (spread.nodeAffinityPolicy ?? spread.nodeTaintsPolicy) rules.add("spread policies");
  rules.add("spread");
  if (rules.has("neighbours") && random.oneIn(5)) {
    spreads.push({ ...spread, labelSelector: { matchLabels: { revision: "old" } } });
    return;
  }
  draft.ownSpread = spread;
  spreads.push({ ...spread, ...own(draft), ...sameRevision(draft) });
  if (spread.topologyKey !== HOST && random.oneIn(3)) {
    // With more domains wanted than there are, the least count is always 0: a cap on each node.
    const cap = { whenUnsatisfiable: "DoNotSchedule", minDomains: 1000 };
    const second = random.oneIn(3) ? { whenUnsatisfiable: "ScheduleAnyway" } : cap;
    spreads.push({ topologyKey: HOST, maxSkew: random.between(1, 2), ...own(draft), ...second });
  }
}
