// The objects of a large cluster, each made from its number, as wordy as an API server's are.
//
// Each node runs five DaemonSet pods. The other pods belong to ReplicaSets of 1 to 100, scattered
// over the nodes, and one in fifty waits. Each namespace has a quota.

const PODS_A_NODE = 30;
const DAEMONS = 5;
const NODES_A_NAMESPACE = 5;
/** The sizes of the ReplicaSets, which repeat. */
const REPLICAS = [1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 5, 5, 10, 10, 20, 25, 100];
const SET_OF_POD = REPLICAS.flatMap((size, set) => Array<number>(size).fill(set));

const CREATED = "2026-01-05T09:30:00Z";
const MANAGED = ["kube-controller-manager", "kubelet"].map((manager) => ({
  manager,
  operation: "Update",
  fieldsV1: Object.fromEntries(Array.from({ length: 50 }, (_, at) => [`f:someField${at}`, {}])),
}));
const DEFAULT_TOLERATIONS = ["not-ready", "unreachable"].map(toleration);
const DAEMON_TOLERATIONS = [
  ...DEFAULT_TOLERATIONS,
  ...["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"].map(toleration),
];

function toleration(name: string) {
  return { key: `node.kubernetes.io/${name}`, operator: "Exists", effect: "NoExecute" };
}

function conditions(...types: string[]) {
  return types.map((type) => ({ type, status: "True", lastTransitionTime: CREATED }));
}

function nodeName(index: number): string {
  return `ip-10-0-${index >> 8}-${index & 255}.eu-west-1.compute.internal`;
}

export class Objects {
  constructor(readonly nodes: number) {}

  get pods(): number {
    return this.nodes * PODS_A_NODE;
  }

  get namespaces(): number {
    return Math.ceil(this.nodes / NODES_A_NAMESPACE);
  }

  node(index: number, more: Record<string, string> = {}): object {
    const [name, zone, type] = [nodeName(index), `eu-west-1${index % 3}`, `m7i.${index % 8}xlarge`];
    const labels = {
      "beta.kubernetes.io/arch": "amd64",
      "beta.kubernetes.io/instance-type": type,
      "beta.kubernetes.io/os": "linux",
      "example.com/capacity-type": index % 5 ? "on-demand" : "spot",
      "example.com/pool": `pool-${index % 8}`,
      "example.com/rack": `rack-${Math.floor(index / 40)}`,
      "kubernetes.io/arch": "amd64",
      "kubernetes.io/hostname": name,
      "kubernetes.io/os": "linux",
      "node.kubernetes.io/instance-type": type,
      "topology.kubernetes.io/region": "eu-west-1",
      "topology.kubernetes.io/zone": zone,
      ...more,
    };
    const capacity = {
      cpu: "63770m",
      "ephemeral-storage": "95551679124",
      "hugepages-1Gi": "0",
      "hugepages-2Mi": "0",
      memory: `${251_000_000 + (index % 16)}Ki`,
      pods: "110",
    };
    const images = Array.from({ length: 30 }, (_, at) => ({
      names: [`registry.example.com/team/image-${at}@sha256:${"0".repeat(64)}`],
    }));
    const status = { capacity, allocatable: capacity, conditions: conditions("Ready"), images };
    return { metadata: { name, labels, managedFields: MANAGED }, spec: {}, status };
  }

  quota(index: number): object {
    const hard = { "requests.cpu": "2000", "requests.memory": "8Ti", "limits.memory": "16Ti" };
    const metadata = { namespace: `team-${index}`, name: "compute" };
    return { metadata, spec: { hard }, status: { hard } };
  }

  pod(index: number, phase = "Running"): object {
    const { namespace, owner, variety, spec } =
      index < this.nodes * DAEMONS ? this.daemon(index) : this.replica(index);
    const requests = { cpu: `${50 * (1 + (variety % 20))}m`, memory: `${64 << (variety % 7)}Mi` };
    const containers = [owner.name, "proxy"].map((name) => ({
      name,
      image: `registry.example.com/${namespace}/${name}:1.2.3`,
      env: Array.from({ length: 8 }, (_, at) => ({ name: `SETTING_${at}`, value: name })),
      resources: { requests, limits: { memory: requests.memory } },
    }));
    const containerStatuses = containers.map(({ name, image, resources }) => ({
      name,
      image,
      resources,
      allocatedResources: requests,
      state: { running: { startedAt: CREATED } },
    }));
    return {
      metadata: {
        namespace,
        name: `${owner.name}-${index.toString(36).padStart(5, "0")}`,
        creationTimestamp: CREATED,
        labels: { "app.kubernetes.io/name": owner.name, "pod-template-hash": "7d9f8b6c5d" },
        ownerReferences: [{ ...owner, controller: true }],
        managedFields: MANAGED,
      },
      spec: { ...spec, containers },
      status: { phase, containerStatuses, conditions: conditions("Initialized", "Ready") },
    };
  }

  private daemon(index: number) {
    const [variety, node] = [Math.floor(index / this.nodes), nodeName(index % this.nodes)];
    const term = { matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] };
    const required = { nodeSelectorTerms: [term] };
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } };
    const spec = { nodeName: node, affinity, tolerations: DAEMON_TOLERATIONS };
    const owner = { kind: "DaemonSet", name: `node-agent-${variety}` };
    return { namespace: "kube-system", owner, variety, spec };
  }

  private replica(index: number) {
    const round = Math.floor(index / SET_OF_POD.length);
    const variety = round * REPLICAS.length + (SET_OF_POD[index % SET_OF_POD.length] ?? 0);
    const spec = {
      nodeName: index % 50 ? nodeName((index * 7919 + round) % this.nodes) : undefined,
      nodeSelector: { "kubernetes.io/os": "linux" },
      tolerations: DEFAULT_TOLERATIONS,
    };
    const owner = { kind: "ReplicaSet", name: `service-${variety}-7d9f8b6c5d` };
    return { namespace: `team-${(variety + round) % this.namespaces}`, owner, variety, spec };
  }
}
