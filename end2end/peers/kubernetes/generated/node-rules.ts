// What a pod asks of a node alone: labels, taints, room and ports.

import { HOST, POOL, RACK, ZONE } from "../kube-object.ts";
import type { Amounts } from "../pods.ts";
import { container, GPU, type Pool, PORTS } from "./cluster.ts";
import type { Container, Draft } from "./draft.ts";

/** Keeps the pods in `pool`. It must follow every other rule on nodes. */
export function confine(draft: Draft, pool: Pool): void {
  const { random, nodeTerms } = draft;
  if (random.oneIn(2)) {
    draft.nodeSelector[POOL] = pool.name;
  } else {
    if (nodeTerms.length === 0) nodeTerms.push({});
    const inPool = { key: POOL, operator: "In", values: [pool.name] };
    for (const term of nodeTerms) (term.matchExpressions ??= []).push(inPool);
  }
  if (!pool.taint) return;
  const { key, value, effect } = pool.taint;
  const right = [
    { key, operator: "Exists" },
    { key, value },
    { key, value, effect },
  ];
  const wrong = [
    { key, value: "other" },
    { key, value, effect: "PreferNoSchedule" },
  ];
  draft.tolerations.push(random.pick(random.oneIn(10) ? wrong : right));
  draft.rules.add("taint");
}

export function addNodeSelector(draft: Draft): void {
  const { random, cluster, pool } = draft;
  const expression = () =>
    random.pick([
      { key: ZONE, operator: random.pick(["In", "NotIn"]), values: random.some(cluster.zones, 2) },
      { key: "disk", operator: "NotIn", values: ["hdd"] },
      { key: random.pick(["disk", RACK]), operator: random.pick(["Exists", "DoesNotExist"]) },
      {
        key: "generation",
        operator: random.pick(["Gt", "Lt"]),
        values: [`${random.between(5, 10)}`],
      },
    ]);
  const byName = () => {
    const values = [random.pick((pool ?? cluster).nodes).name];
    return { key: "metadata.name", operator: random.pick(["In", "NotIn"]), values };
  };
  if (random.oneIn(3)) {
    const [key, value] = random.pick([
      ["kubernetes.io/arch", random.pick(["amd64", "amd64", "arm64"])],
      ["disk", "ssd"],
      [ZONE, random.pick(cluster.zones)],
      [HOST, random.pick((pool ?? cluster).nodes).name],
    ] as const);
    draft.nodeSelector[key] = value;
  } else {
    for (let terms = random.between(1, 2); terms > 0; terms--) {
      const term = random.oneIn(5)
        ? { matchFields: [byName()] }
        : { matchExpressions: [expression()] };
      draft.nodeTerms.push(term);
    }
  }
  draft.rules.add("node selector");
}

export function addTolerations({
  random,
  cluster,
  pool,
  purpose,
  tolerations,
  rules,
}: Draft): void {
  const choices: object[] = [
    { key: "spot", value: "true" },
    { key: "sandbox", operator: "Exists" },
  ];
  // A drained pod that tolerates a cordon can go back to its node.
  if (purpose !== "drain") {
    choices.push({ key: "node.kubernetes.io/unschedulable", operator: "Exists" });
    // A pod that is bound to a node that is down does not start.
    if (pool && !cluster.hasDownNodes) choices.push({ operator: "Exists" });
  }
  tolerations.push(...random.some(choices, 3));
  rules.add("tolerations");
}

export function addRequests(draft: Draft, pool: Pool): void {
  const { random, main, rules } = draft;
  const cpu = (most: number) => 250 * random.between(1, Math.ceil((pool.millicores * most) / 250));
  const amounts = (most: number): Amounts => ({
    cpu: `${cpu(most)}m`,
    memory: `${512 * random.between(1, Math.ceil(pool.gibibytes * most * 2))}Mi`,
  });
  const sized = (name: string, most: number): Container => {
    const requests = amounts(most);
    const twice = Object.entries(requests).map(([resource, amount]) => {
      return [resource, amount.replace(/\d+/, (digits) => String(2 * Number(digits)))] as const;
    });
    return random.pick([
      container(name, requests),
      container(name, undefined, requests),
      container(name, requests, requests),
      container(name, requests, Object.fromEntries(twice)),
    ]);
  };
  if (random.oneIn(10)) {
    const requests = amounts(0.5);
    draft.spec.resources = random.pick([
      { requests },
      { requests, limits: requests },
      { limits: requests },
    ]);
    rules.add("pod-level resources");
    return;
  }
  main.resources = sized("main", random.pick([0.1, 0.3, 0.3, 0.6, 1.1])).resources;
  if (pool.gpus && !random.oneIn(4)) {
    main.resources.limits = { ...main.resources.limits, [GPU]: String(random.between(1, 3)) };
    rules.add("GPUs");
  }
  if (random.oneIn(10)) {
    main.resources.requests = { ...main.resources.requests, "ephemeral-storage": "12Gi" };
  }
  if (random.oneIn(4)) {
    const sidecar = { ...sized("sidecar", 0.1), restartPolicy: "Always" };
    draft.spec.initContainers = random.some([sized("setup", 0.5), sidecar], 3);
    rules.add("init containers");
  }
}

export function addHostPort(draft: Draft, ownPort: number): void {
  const { random, pool, main } = draft;
  const port = pool ? random.pick(PORTS) : ownPort;
  const protocol = random.pick([undefined, "TCP", "UDP"]);
  const hostIP = random.pick([undefined, undefined, "0.0.0.0", "10.0.0.1", "10.0.0.2"]);
  const ports = [{ containerPort: port, hostPort: port, protocol, hostIP }];
  if (random.oneIn(4)) {
    draft.spec.hostNetwork = true;
    main.ports = [{ containerPort: port, protocol }];
  } else if (random.oneIn(5) && !draft.spec.initContainers) {
    // Only a sidecar keeps its port.
    const always = random.oneIn(3) ? {} : { restartPolicy: "Always" };
    draft.spec.initContainers = [{ ...container("helper"), ports, ...always }];
  } else {
    main.ports = ports;
  }
  draft.rules.add("host port");
}

export function addRuntimeClass({ random, pool, spec, rules }: Draft): void {
  const usable = pool ? ["sandboxed", "virtual"] : ["sandboxed"];
  spec.runtimeClassName = random.pick(random.oneIn(5) ? ["wasm", "absent"] : usable);
  rules.add("runtime class");
}
