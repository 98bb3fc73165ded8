// A cluster under the real controller manager and scheduler, with stand-ins for the kubelets and for
// a volume driver. It can tell when they have nothing more to do for a workload.

import { setTimeout as sleep } from "node:timers/promises";

import { type ApiServer, inParallel, Refusal } from "./api-server.ts";
import { barePod, NAMESPACE_PREFIX } from "./generated/cluster.ts";
import { LINGER_SECONDS } from "./generated/pod-rules.ts";
import { IMMEDIATE_CLASS } from "./generated/volumes.ts";
import { type Workload, WORKLOAD_LABEL } from "./generated/workload.ts";
import {
  collectionPath,
  HOST,
  type Kind,
  KINDS,
  type KubeObject,
  type Metadata,
  nodesWith,
  object,
  objectPath,
  resourceOf,
  ZONE,
} from "./kube-object.ts";
import { Kubelet } from "./kubelet.ts";
import { hasEnded, isAnswered, isLeaving, pathOf, type Pod, Pods, refusalOf } from "./pods.ts";
import { Watched } from "./watched.ts";

const TIMEOUT_SECONDS = 120;

interface Claim {
  metadata: Metadata & { uid: string };
  spec: {
    storageClassName?: string;
    volumeName?: string;
    accessModes: string[];
    resources: { requests: object };
  };
  status: { phase: string };
}

interface Warning {
  metadata: Metadata;
  involvedObject: { kind: string; name: string };
  reason: string;
  message: string;
}

interface WithStatus<Status> {
  metadata: Metadata;
  status: Status;
}

type Quota = WithStatus<{ hard?: object; used?: object }>;
type DaemonSet = WithStatus<{ observedGeneration?: number; desiredNumberScheduled: number }>;

/** Resolves once `lacking` gives nothing. It says what is yet to happen. */
export async function until(lacking: () => string | undefined | false): Promise<void> {
  const deadline = performance.now() + TIMEOUT_SECONDS * 1000;
  for (let what = lacking(); what; what = lacking()) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(25);
  }
}

export function isBound(pod: Pod): boolean {
  return pod.spec.nodeName !== undefined;
}

export function isReady(pod: Pod): boolean {
  return pod.status.phase === "Running";
}

/** Makes a volume for each claim that asks for one: in its node's zone, or else on that node. */
function provisioner(kubernetes: ApiServer, nodes: readonly KubeObject[]) {
  const made = new Set<string>();
  return ({ metadata, spec }: Claim) => {
    const { namespace, name, uid, annotations = {} } = metadata;
    const driver = annotations["volume.kubernetes.io/storage-provisioner"];
    if (!driver || made.has(uid)) return;
    made.add(uid);
    const node = annotations["volume.kubernetes.io/selected-node"];
    const zone = nodes.find((each) => each.metadata.name === node)?.metadata.labels?.[ZONE];
    const required = node && (zone ? nodesWith(ZONE, [zone]) : nodesWith(HOST, [node]));
    const volume = {
      storageClassName: spec.storageClassName,
      accessModes: spec.accessModes,
      capacity: spec.resources.requests,
      claimRef: { namespace, name, uid },
      csi: { driver, volumeHandle: uid },
      nodeAffinity: required && { required },
    };
    const body = object("PersistentVolume", `pvc-${uid}`, { spec: volume });
    void kubernetes.call("POST", collectionPath("PersistentVolume"), body);
  };
}

export class ControlPlane {
  private probes = 0;

  private constructor(
    readonly kubernetes: ApiServer,
    readonly pods: Pods,
    private readonly kubelet: Kubelet,
    private readonly watched: {
      claims: Watched<Claim>;
      deviceClaims: Watched<WithStatus<{ allocation?: object }>>;
      quotas: Watched<Quota>;
      daemonSets: Watched<DaemonSet>;
      warnings: Watched<Warning>;
    },
  ) {}

  /** Runs `use` on a settled cluster of these objects, and then removes them all. */
  static async with<T>(
    kubernetes: ApiServer,
    objects: readonly KubeObject[],
    use: (plane: ControlPlane) => Promise<T>,
  ): Promise<T> {
    const pods = await Pods.watch(kubernetes);
    const onChange = provisioner(
      kubernetes,
      objects.filter(({ kind }) => kind === "Node"),
    );
    const plane = new ControlPlane(kubernetes, pods, await Kubelet.start(kubernetes, pods), {
      claims: await Watched.start(kubernetes, "PersistentVolumeClaim", { onChange }),
      deviceClaims: await Watched.start(kubernetes, "ResourceClaim"),
      quotas: await Watched.start(kubernetes, "ResourceQuota"),
      daemonSets: await Watched.start(kubernetes, "DaemonSet"),
      warnings: await Watched.start(kubernetes, "Event", { fields: "type=Warning" }),
    });
    try {
      await plane.load(objects);
      return await use(plane);
    } finally {
      await plane.clear();
    }
  }

  /** Creates them kind by kind, and resolves once the controller has counted each quota's use. */
  async create(objects: readonly KubeObject[]): Promise<void> {
    await this.post(objects);
    await this.quotasCounted(objects);
  }

  /** Creates the workload. Says whether the API server admitted it. */
  async submit({ manifest }: Workload): Promise<boolean> {
    try {
      await this.post([manifest]);
      return true;
    } catch (error) {
      if (error instanceof Refusal && error.message.includes("exceeded quota")) return false;
      throw error;
    }
  }

  /** Resolves once its pods have gone, and their devices are free. */
  async remove(workload: Workload): Promise<void> {
    await this.kubernetes.call("DELETE", objectPath(workload.manifest), {
      propagationPolicy: "Background",
    });
    const holdsDevices = () =>
      this.watched.deviceClaims.in(workload.namespace).some(({ status }) => status.allocation);
    const remains = () => this.podsOf(workload).length > 0 || holdsDevices();
    // Its controller may still be replacing a pod, and the scheduler may not have seen the last go.
    do {
      await until(() => remains() && `${workload.name} to go`);
      await this.probe();
      await this.probe();
    } while (remains());
  }

  podsOf({ name }: Workload): Pod[] {
    return this.pods.all().filter(({ metadata }) => metadata.labels?.[WORKLOAD_LABEL] === name);
  }

  /** What Kubernetes says of those of its pods that were refused or not placed. */
  refusalsOf(workload: Workload): string[] {
    const ofScheduler = this.podsOf(workload).flatMap((pod) => refusalOf(pod)?.message ?? []);
    const ofAdmission = this.creationRefusals(workload).map(({ message }) => message);
    return [...ofAdmission.slice(0, 1), ...new Set(ofScheduler)];
  }

  /**
   * Resolves once the controllers and the scheduler are done with the workloads. `lacking` may name
   * something more to wait for.
   */
  async settle(workloads: readonly Workload[], lacking?: () => string | undefined): Promise<void> {
    const unsettled = () =>
      workloads.map((each) => this.lacking(each)).find(Boolean) ?? lacking?.();
    const state = () =>
      workloads
        .flatMap((each) => this.podsOf(each).map((pod) => pod.metadata.resourceVersion))
        .join();
    for (let before; before !== state() || unsettled();) {
      await until(unsettled);
      before = state();
      // The scheduler takes a new pod before those that it has to try again, so one probe is too few.
      await this.probe();
      await this.probe();
    }
  }

  /** Resolves once the scheduler has answered a new pod, and so has seen all earlier changes to pods. */
  private async probe(): Promise<void> {
    const name = `probe-${this.probes++}`;
    const pod = barePod(`default/${name}`, {
      nodeSelector: { absent: "true" },
      priorityClassName: "low",
    });
    await this.post([pod]);
    await this.pods.until(name, () => isAnswered(this.pods.get(name)), TIMEOUT_SECONDS);
    await this.kubernetes.call("DELETE", objectPath(pod));
  }

  /** The warnings by which admission refused something that a controller made for the workload. */
  private creationRefusals({ namespace }: Workload): Warning[] {
    const isFinal = ({ message }: Warning) =>
      /is (forbidden|invalid)/.test(message) && !message.includes("status unknown");
    return this.watched.warnings.in(namespace).filter(isFinal);
  }

  /** What is yet to happen to the workload, if anything. */
  private lacking(workload: Workload): string | undefined {
    const { name, namespace, kind, rules } = workload;
    const [pods, refusals] = [this.podsOf(workload), this.creationRefusals(workload)];
    const isProvisioning = ({ metadata, spec, status }: Claim) =>
      status.phase === "Pending" &&
      (spec.storageClassName === IMMEDIATE_CLASS ||
        metadata.annotations?.["volume.kubernetes.io/selected-node"]);
    const claims = this.watched.claims.in(namespace);
    if (claims.some(isProvisioning)) return `the volumes of ${name}`;

    const isDecided = (pod: Pod) => {
      if (isLeaving(pod)) return false;
      if (isBound(pod)) return isReady(pod);
      if (workload.isIgnored || rules.has("gate")) return true;
      // Its claim was refused.
      if (refusals.some(({ involvedObject }) => involvedObject.name === pod.metadata.name))
        return true;
      const { reason, message = "" } = refusalOf(pod) ?? {};
      // The scheduler tries again after an error, a preemption, or a claim that it saw too late.
      const missing = /persistentvolumeclaim "(.+?)" not found/.exec(message)?.[1];
      const isStale =
        message.includes("waiting for ephemeral") ||
        claims.some(({ metadata }) => metadata.name === missing) ||
        (message.includes("unbound immediate") &&
          claims.every(({ status }) => status.phase === "Bound"));
      return reason === "Unschedulable" && !pod.status.nominatedNodeName && !isStale;
    };
    const undecided = pods.find((pod) => !isDecided(pod));
    if (undecided)
      return `an answer for ${undecided.metadata.name}: ${JSON.stringify(undecided.status)}`;

    if (
      rules.has("suspended") ||
      refusals.some(({ involvedObject }) => involvedObject.kind !== "Pod")
    )
      return undefined;
    let wanted = workload.replicas;
    if (kind === "DaemonSet") {
      const status = this.watched.daemonSets.in(namespace)[0]?.status;
      wanted = status?.observedGeneration ? status.desiredNumberScheduled : Infinity;
    }
    if (workload.isOrdered) {
      const inOrder = Array.from({ length: wanted }, (_, at) => this.pods.get(`${name}-${at}`));
      const first = inOrder.findIndex((pod) => !pod || !isReady(pod));
      return first >= 0 && !inOrder[first] ? `${name}-${first}` : undefined;
    }
    return pods.length < wanted ? `${wanted} pods of ${name}` : undefined;
  }

  private async post(objects: readonly KubeObject[]): Promise<void> {
    for (const kind of Object.keys(KINDS)) {
      await inParallel(
        objects.filter((each) => each.kind === kind),
        8,
        (each) =>
          this.kubernetes.call("POST", collectionPath(each.kind, each.metadata.namespace), each),
      );
    }
  }

  private async quotasCounted(objects: readonly KubeObject[]): Promise<void> {
    const size = (terms = {}) => Object.keys(terms).length;
    const isCounted = ({ metadata }: KubeObject) => {
      const quota = this.watched.quotas
        .in(metadata.namespace)
        .find((each) => each.metadata.name === metadata.name);
      return quota?.status.hard && size(quota.status.used) === size(quota.status.hard);
    };
    const quotas = objects.filter(({ kind }) => kind === "ResourceQuota");
    await until(() => quotas.filter((quota) => !isCounted(quota)).map(objectPath)[0]);
  }

  /** The controllers start last, so that they begin with the whole cluster in their caches. */
  private async load(objects: readonly KubeObject[]): Promise<void> {
    await this.post(objects);
    const count = objects.filter(({ kind }) => kind === "Pod").length;
    const hasRun = (pod: Pod) =>
      pod.spec.containers[0]?.image === "none" ? isReady(pod) : hasEnded(pod);
    await until(
      () =>
        (this.pods.all().length < count || !this.pods.all().filter(isBound).every(hasRun)) &&
        "pods to run",
    );
    const lingering = this.pods
      .all()
      .filter(({ spec }) => spec.terminationGracePeriodSeconds === LINGER_SECONDS);
    await inParallel(lingering, 8, (pod) => this.kubernetes.call("DELETE", pathOf(pod)));

    this.kubernetes.startControllerManager();
    await this.kubernetes.startScheduler();
    await this.quotasCounted(objects);
    const isBinding = ({ spec, status }: Claim) =>
      status.phase === "Pending" &&
      (spec.volumeName !== undefined || spec.storageClassName === IMMEDIATE_CLASS);
    await until(() => this.watched.claims.all().some(isBinding) && "claims to be bound");
    const isDecided = (pod: Pod) => (isBound(pod) ? hasRun(pod) : isAnswered(pod));
    await until(() => !this.pods.all().every(isDecided) && "the scheduler's first answers");
  }

  private async clear(): Promise<void> {
    this.kubernetes.stopControllerManager();
    this.kubernetes.stopScheduler();
    this.kubelet.stop();
    this.pods.stop();
    for (const watched of Object.values(this.watched)) watched.stop();
    for (const kind of Object.keys(KINDS) as Kind[]) {
      // etcd has nodes under their old name.
      const resource = kind === "Node" ? "minions" : resourceOf(kind);
      await this.kubernetes.wipe(resource, kind === "Namespace" ? NAMESPACE_PREFIX : "");
    }
  }
}
