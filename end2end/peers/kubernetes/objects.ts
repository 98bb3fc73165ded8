// The objects of a large cluster, each made from its number, as wordy as an API server's are.
//
// Each node runs five DaemonSet pods. The other pods belong to the services of `services.ts`. Each
// namespace has a quota and a LimitRange.

import { nodesWith, ZONE } from "./kube-object.ts";
import { DAEMON_PORT, type Service, services } from "./services.ts";

const PODS_A_NODE = 30;
const DAEMONS = 5;
const NODES_A_NAMESPACE = 5;
/** Of each Deployment's ReplicaSets, the first is current and the others have no pods. */
const TEMPLATE_HASHES = ["7d9f8b6c5d", "5c6b8f9d7c", "6f8d9c7b5f"];
const DRIVER = "ebs.csi.aws.com";

/** A resource's objects. */
export interface List {
  total: number;
  make(index: number): object;
}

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

function zoneOf(node: number): string {
  return `eu-west-1${node % 3}`;
}

function listOf<T>(items: readonly T[], make: (item: T) => object): List {
  return { total: items.length, make: (index) => make(items[index] as T) };
}

function metadata(namespace: string | undefined, name: string, more: object = {}) {
  const uid = `uid-${namespace ?? ""}-${name}`;
  return { namespace, name, uid, creationTimestamp: CREATED, managedFields: MANAGED, ...more };
}

function ownedBy(kind: string, namespace: string, name: string) {
  const uid = metadata(namespace, name).uid;
  return { ownerReferences: [{ apiVersion: "apps/v1", kind, name, uid, controller: true }] };
}

function containersOf(namespace: string, workload: string, variety: number, main: object = {}) {
  const requests = { cpu: `${50 * (1 + (variety % 19))}m`, memory: `${64 << (variety % 7)}Mi` };
  return [workload, "proxy"].map((name, at) => ({
    name,
    image: `registry.example.com/${namespace}/${name}:1.2.3`,
    env: Array.from({ length: 8 }, (_, at) => ({ name: `SETTING_${at}`, value: name })),
    resources: { requests, limits: { memory: requests.memory } },
    ...(at === 0 ? main : {}),
  }));
}

function serviceTemplate({ namespace, name, variety, labels, main, rules }: Service) {
  const spec = {
    nodeSelector: { "kubernetes.io/os": "linux" },
    priorityClassName: "standard",
    containers: containersOf(namespace, name, variety, main),
    ...rules,
  };
  return { metadata: { labels }, spec };
}

function daemonTemplate(variety: number) {
  const name = `node-agent-${variety}`;
  const ports = variety === 0 ? [{ containerPort: DAEMON_PORT, hostPort: DAEMON_PORT }] : [];
  const containers = containersOf("kube-system", name, variety, { ports });
  return {
    metadata: { labels: { app: name } },
    spec: { tolerations: DAEMON_TOLERATIONS, containers },
  };
}

const CLAIM = {
  storageClassName: "gp3",
  accessModes: ["ReadWriteOnce"],
  resources: { requests: { storage: "100Gi" } },
};

/** A pod of a service. */
interface Replica {
  service: Service;
  ordinal: number;
}

export class Objects {
  readonly services: Service[];
  private readonly replicas: Replica[];

  constructor(readonly nodes: number) {
    this.services = services(this.pods - nodes * DAEMONS, this.namespaces);
    this.replicas = this.services.flatMap((service) =>
      Array.from({ length: service.replicas }, (_, ordinal) => ({ service, ordinal })),
    );
  }

  get pods(): number {
    return this.nodes * PODS_A_NODE;
  }

  get namespaces(): number {
    return Math.ceil(this.nodes / NODES_A_NAMESPACE);
  }

  node(index: number, more: Record<string, string> = {}): object {
    const [name, zone, type] = [nodeName(index), zoneOf(index), `m7i.${index % 8}xlarge`];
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

  pod(index: number, phase = "Running"): object {
    const replica = this.replicas[index - this.nodes * DAEMONS];
    const { metadata, spec } = replica ? this.servicePod(replica) : this.daemonPod(index);
    if (spec.nodeName === undefined) return { metadata, spec, status: { phase: "Pending" } };
    const containerStatuses = spec.containers.map(({ name, image, resources }) => ({
      name,
      image,
      resources,
      allocatedResources: resources.requests,
      state: { running: { startedAt: CREATED } },
    }));
    const status = { phase, containerStatuses, conditions: conditions("Initialized", "Ready") };
    return { metadata, spec, status };
  }

  /** By the resource's name in a URL. */
  lists(): Record<string, List> {
    const numbers = (length: number) => Array.from({ length }, (_, index) => index);
    const teams = numbers(this.namespaces).map((index) => `team-${index}`);
    const ofKind = (kind: string) => this.services.filter((service) => service.kind === kind);
    const revisions = ofKind("Deployment").flatMap((service) =>
      TEMPLATE_HASHES.map((hash) => ({ service, hash })),
    );
    const stored = this.replicas.filter(({ service }) => service.kind === "StatefulSet");
    const none = listOf([], () => ({}));
    return {
      nodes: listOf(numbers(this.nodes), (index) => this.node(index)),
      pods: { total: this.pods, make: (index) => this.pod(index) },
      namespaces: listOf([...teams, "kube-system"], (name) => ({
        metadata: metadata(undefined, name, { labels: { "kubernetes.io/metadata.name": name } }),
      })),
      resourcequotas: listOf(teams, (team) => this.quota(team)),
      limitranges: listOf(teams, (team) => {
        const limits = [
          { type: "Container", defaultRequest: { cpu: "100m" }, default: { memory: "1Gi" } },
        ];
        return { metadata: metadata(team, "defaults"), spec: { limits } };
      }),
      deployments: listOf(ofKind("Deployment"), (service) => this.owner(service)),
      statefulsets: listOf(ofKind("StatefulSet"), (service) => this.owner(service)),
      replicasets: listOf(revisions, ({ service, hash }) => this.replicaSet(service, hash)),
      daemonsets: listOf(numbers(DAEMONS), (variety) => ({
        metadata: metadata("kube-system", `node-agent-${variety}`),
        spec: { template: daemonTemplate(variety) },
        status: { desiredNumberScheduled: this.nodes, currentNumberScheduled: this.nodes },
      })),
      poddisruptionbudgets: listOf(
        this.services.filter(({ replicas }) => replicas > 2),
        (service) => this.budget(service),
      ),
      persistentvolumeclaims: listOf(stored, (replica) => this.storage(replica).claim),
      persistentvolumes: listOf(stored, (replica) => this.storage(replica).volume),
      storageclasses: listOf(["gp3"], (name) => ({
        metadata: metadata(undefined, name),
        provisioner: DRIVER,
        volumeBindingMode: "WaitForFirstConsumer",
      })),
      csinodes: listOf(numbers(this.nodes), (index) => ({
        metadata: metadata(undefined, nodeName(index)),
        spec: { drivers: [{ name: DRIVER, nodeID: `i-${index}`, allocatable: { count: 25 } }] },
      })),
      priorityclasses: listOf(["standard"], (name) => ({
        metadata: metadata(undefined, name),
        value: 0,
      })),
      ...{ events: none, jobs: none, cronjobs: none, runtimeclasses: none, deviceclasses: none },
      ...{ csidrivers: none, csistoragecapacities: none, replicationcontrollers: none },
      ...{ resourceclaims: none, resourceclaimtemplates: none, resourceslices: none },
    };
  }

  /** As it would be written to make the service. */
  owner(service: Service): object {
    const { namespace, name, kind, labels, replicas, running } = service;
    const claims =
      kind === "StatefulSet" ? [{ metadata: { name: "data" }, spec: CLAIM }] : undefined;
    return {
      apiVersion: "apps/v1",
      kind,
      metadata: metadata(namespace, name),
      spec: {
        replicas,
        selector: { matchLabels: labels },
        template: serviceTemplate(service),
        volumeClaimTemplates: claims,
      },
      status: { replicas, readyReplicas: running },
    };
  }

  private replicaSet(service: Service, hash: string): object {
    const { namespace, name, labels } = service;
    const replicas = hash === TEMPLATE_HASHES[0] ? service.replicas : 0;
    const matchLabels = { ...labels, "pod-template-hash": hash };
    const template = { ...serviceTemplate(service), metadata: { labels: matchLabels } };
    return {
      metadata: metadata(namespace, `${name}-${hash}`, ownedBy("Deployment", namespace, name)),
      spec: { replicas, selector: { matchLabels }, template },
      status: { replicas },
    };
  }

  private quota(namespace: string): object {
    const hard = {
      "requests.cpu": "2000",
      "requests.memory": "8Ti",
      "limits.memory": "16Ti",
      pods: "3000",
      "requests.storage": "100Ti",
    };
    const used = {
      "requests.cpu": "125",
      "requests.memory": "280Gi",
      "limits.memory": "280Gi",
      pods: "125",
      "requests.storage": "800Gi",
    };
    return { metadata: metadata(namespace, "compute"), spec: { hard }, status: { hard, used } };
  }

  private budget({ namespace, name, labels, replicas, running }: Service): object {
    const desiredHealthy = replicas - 1;
    const disruptionsAllowed = Math.max(0, running - desiredHealthy);
    return {
      metadata: metadata(namespace, name),
      spec: { maxUnavailable: 1, selector: { matchLabels: labels } },
      status: {
        expectedPods: replicas,
        currentHealthy: running,
        desiredHealthy,
        disruptionsAllowed,
      },
    };
  }

  private storage(replica: Replica) {
    const { namespace, name: service } = replica.service;
    const name = `data-${service}-${replica.ordinal}`;
    const [volumeName, status] = [`pvc-${name}`, { phase: "Bound" }];
    const spec = {
      capacity: CLAIM.resources.requests,
      accessModes: CLAIM.accessModes,
      storageClassName: CLAIM.storageClassName,
      claimRef: { namespace, name },
      csi: { driver: DRIVER, volumeHandle: volumeName },
      nodeAffinity: { required: nodesWith(ZONE, [zoneOf(this.nodeOf(replica))]) },
    };
    return {
      claim: { metadata: metadata(namespace, name), spec: { ...CLAIM, volumeName }, status },
      volume: { metadata: metadata(undefined, volumeName), spec, status },
    };
  }

  /** A service's pods are on nodes that follow each other, and so in the zones by turns. */
  private nodeOf({ service, ordinal }: Replica): number {
    return (service.variety * 7919 + ordinal) % this.nodes;
  }

  private daemonPod(index: number) {
    const [variety, node] = [Math.floor(index / this.nodes), nodeName(index % this.nodes)];
    const term = { matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] };
    const required = { nodeSelectorTerms: [term] };
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } };
    const [owner, template] = [`node-agent-${variety}`, daemonTemplate(variety)];
    const more = { ...template.metadata, ...ownedBy("DaemonSet", "kube-system", owner) };
    return {
      metadata: metadata("kube-system", `${owner}-${index.toString(36).padStart(5, "0")}`, more),
      spec: { ...template.spec, nodeName: node, affinity },
    };
  }

  private servicePod(replica: Replica) {
    const { service, ordinal } = replica;
    const { namespace, name, kind, labels, running } = service;
    const node = ordinal < running ? nodeName(this.nodeOf(replica)) : undefined;
    const spec = {
      ...serviceTemplate(service).spec,
      nodeName: node,
      tolerations: DEFAULT_TOLERATIONS,
      priority: 0,
    };
    if (kind === "StatefulSet") {
      const pod = `${name}-${ordinal}`;
      const own = {
        "statefulset.kubernetes.io/pod-name": pod,
        "apps.kubernetes.io/pod-index": String(ordinal),
      };
      const volumes = [{ name: "data", persistentVolumeClaim: { claimName: `data-${pod}` } }];
      const more = { labels: { ...labels, ...own }, ...ownedBy(kind, namespace, name) };
      return { metadata: metadata(namespace, pod, more), spec: { ...spec, volumes } };
    }
    const [hash = ""] = TEMPLATE_HASHES;
    const more = {
      labels: { ...labels, "pod-template-hash": hash },
      ...ownedBy("ReplicaSet", namespace, `${name}-${hash}`),
    };
    return {
      metadata: metadata(
        namespace,
        `${name}-${hash}-${ordinal.toString(36).padStart(5, "0")}`,
        more,
      ),
      spec,
    };
  }
}
