// ResourceQuotas and LimitRanges for a workload's namespace.

import { object } from "../kube-object.ts";
import type { Amounts } from "../pods.ts";
import { GPU } from "./cluster.ts";
import { DEVICE_CLASS } from "./devices.ts";
import type { Draft } from "./draft.ts";

function computeTerms({ random }: Draft): Amounts[] {
  const [cpu, memory] = [`${500 * random.between(2, 16)}m`, `${random.between(4, 32)}Gi`];
  return [
    { [random.pick(["requests.cpu", "cpu"])]: cpu },
    { [random.pick(["requests.memory", "memory"])]: memory },
    { "limits.cpu": cpu },
    { "limits.memory": memory },
  ];
}

/** Terms on what a pod has a claim of its own for. Two such terms could go to different pods. */
function claimTerms({ random, claimClass, rules }: Draft): Amounts[] {
  const [count, storage] = [String(random.between(1, 5)), `${5 * random.between(1, 10)}Gi`];
  if (claimClass) {
    const ofClass = `${claimClass}.storageclass.storage.k8s.io`;
    return [
      { [random.pick(["", "count/", `${ofClass}/`]) + "persistentvolumeclaims"]: count },
      { [random.pick(["", `${ofClass}/`]) + "requests.storage"]: storage },
    ];
  }
  if (!rules.has("device claim template")) return [];
  return [
    { "count/resourceclaims.resource.k8s.io": count },
    { [`${DEVICE_CLASS}.deviceclass.resource.k8s.io/devices`]: count },
  ];
}

function scope(draft: Draft): object {
  const { random } = draft;
  const byClass = (fields: object) => ({
    scopeSelector: { matchExpressions: [{ scopeName: "PriorityClass", ...fields }] },
  });
  const values = random.some(["low", "normal", "polite"], 3);
  if (random.oneIn(2)) draft.spec.priorityClassName = random.pick(["low", "normal", "polite"]);
  // A controller that restarts its pods allows them no deadline.
  if (draft.kind === "Job" && random.oneIn(2)) draft.spec.activeDeadlineSeconds = 3600;
  return random.pick([
    { scopes: [random.pick(["Terminating", "NotTerminating"])] },
    { scopes: [random.pick(["BestEffort", "NotBestEffort"])] },
    { scopes: ["NotTerminating", "NotBestEffort"] },
    { scopes: ["CrossNamespacePodAffinity"] },
    byClass({ operator: "In", values }),
    byClass({ operator: random.pick(["In", "NotIn"]), values }),
    byClass({ operator: random.pick(["Exists", "DoesNotExist"]) }),
  ]);
}

function addQuota(draft: Draft, name: string): void {
  const { random, kind, rules } = draft;
  const pods = String(random.between(1, 8));
  const compute = draft.pool || random.oneIn(6) ? computeTerms(draft) : [];
  const claims = name === "first" ? claimTerms(draft) : [];
  let spec: object;
  if (kind === "DaemonSet") {
    // Which nodes get the pods that a quota admits depends on the order, so it admits all or none.
    spec = { hard: random.pick([{ pods: "0" }, { "limits.cpu": "9999" }, { memory: "99Ti" }]) };
  } else if (claims.length > 0 && !random.oneIn(4)) {
    spec = { hard: random.pick(claims) };
    rules.add("quota on claims");
  } else if (random.oneIn(3)) {
    const scoped = scope(draft);
    const onlyPods = JSON.stringify(scoped).includes('"BestEffort"');
    spec = { hard: random.pick([{ pods }, ...(onlyPods ? [] : compute)]), ...scoped };
    rules.add("scoped quota");
  } else if (random.oneIn(10)) {
    const owners = {
      Deployment: ["deployments.apps", "replicasets.apps"],
      StatefulSet: ["statefulsets.apps"],
      Job: ["jobs.batch"],
    };
    spec = { hard: { [`count/${random.pick(owners[kind])}`]: random.pick(["0", "0", "1"]) } };
    rules.add("quota on owners");
  } else {
    const terms: Amounts[] = [{ pods }, { "count/pods": pods }, ...compute];
    if (rules.has("GPUs")) terms.push({ [`requests.${GPU}`]: pods }, { [`requests.${GPU}`]: pods });
    if (draft.pool) terms.push({ "requests.ephemeral-storage": "30Gi" });
    spec = {
      hard: Object.fromEntries(random.some(terms, 3).flatMap((term) => Object.entries(term))),
    };
  }
  draft.objects.push(object("ResourceQuota", `${draft.namespace}/${name}`, { spec }));
  rules.add("quota");
}

export function addQuotas(draft: Draft): void {
  addQuota(draft, "first");
  if (draft.random.oneIn(4)) addQuota(draft, "second");
}

export function addLimitRange(draft: Draft): void {
  const { random, main, claimClass } = draft;
  const cpu = (least: number, most: number) => `${250 * random.between(least, most)}m`;
  const defaults = {
    defaultRequest: { cpu: cpu(1, 4), memory: "1Gi" },
    default: { cpu: cpu(4, 12), memory: random.pick(["2Gi", "16Gi"]) },
  };
  const forContainers = random.pick([
    defaults,
    defaults,
    { default: defaults.default },
    { defaultRequest: defaults.defaultRequest },
    { max: { cpu: cpu(2, 12), memory: "8Gi" } },
    { min: { cpu: cpu(1, 3) } },
    { ...defaults, maxLimitRequestRatio: { cpu: random.pick(["1500m", "2", "12"]) } },
  ]);
  const limits: object[] = [{ type: "Container", ...forContainers }];
  if (random.oneIn(5))
    limits.push({ type: "Pod", [random.pick(["max", "max", "min"])]: { cpu: cpu(2, 16) } });
  if (claimClass && random.oneIn(2)) {
    limits.push({ type: "PersistentVolumeClaim", max: { storage: random.pick(["5Gi", "10Gi"]) } });
  }
  if (random.oneIn(2) && !draft.rules.has("GPUs")) main.resources = {};
  draft.objects.push(object("LimitRange", `${draft.namespace}/limits`, { spec: { limits } }));
  draft.rules.add("LimitRange");
}
