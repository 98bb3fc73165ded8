// Storage classes, volumes and claims.

import type { Random } from "../../../support/random.ts";
import { HOST, type KubeObject, nodesWith, object, ZONE } from "../kube-object.ts";
import type { Node } from "./cluster.ts";
import type { Draft } from "./draft.ts";

/** Nodes limit how many of its volumes they attach. */
const DISK_DRIVER = "disk.csi.example.com";
const FILE_DRIVER = "file.csi.example.com";
/** Its volumes can be reached from every node. */
const SHARE_DRIVER = "share.csi.example.com";
/** The class whose claims get a volume before any pod uses them. */
export const IMMEDIATE_CLASS = "file-now";

function storageClass(name: string, provisioner: string, fields: object = {}, isDefault = false) {
  const annotations = { "storageclass.kubernetes.io/is-default-class": String(isDefault) };
  const all = { provisioner, volumeBindingMode: "WaitForFirstConsumer", ...fields };
  return object("StorageClass", name, all, { annotations });
}

export function storageClasses(random: Random, zones: readonly string[]): KubeObject[] {
  const within = (values: string[]) => ({
    allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values }] }],
  });
  return [
    storageClass("disk", DISK_DRIVER),
    storageClass("disk-zonal", DISK_DRIVER, within(random.some(zones, 2))),
    storageClass("file", FILE_DRIVER, {}, !random.oneIn(4)),
    storageClass("file-zonal", FILE_DRIVER, within(random.some(zones, 2))),
    storageClass(IMMEDIATE_CLASS, SHARE_DRIVER, { volumeBindingMode: "Immediate" }),
  ];
}

export function csiNode(random: Random, { name, labels }: Node): KubeObject {
  const topologyKeys = [ZONE in labels ? ZONE : HOST];
  const limit = random.oneIn(10) ? {} : { allocatable: { count: random.between(1, 3) } };
  const drivers = [
    { name: DISK_DRIVER, nodeID: name, topologyKeys, ...limit },
    { name: FILE_DRIVER, nodeID: name, topologyKeys },
    { name: SHARE_DRIVER, nodeID: name },
  ];
  return object("CSINode", name, { spec: { drivers } });
}

function claimSpec(storageClassName?: string, storage = "10Gi", mode = "ReadWriteOnce") {
  return { storageClassName, accessModes: [mode], resources: { requests: { storage } } };
}

interface Bound {
  zone?: string;
  /** Whether a label gives the zone, as on old volumes, and not node affinity. */
  isLabelled?: boolean;
  driver?: string;
  mode?: string;
}

/** A claim and its volume. */
export function boundClaim(id: string, bound: Bound): KubeObject[] {
  const { zone, isLabelled, driver = DISK_DRIVER, mode } = bound;
  const [namespace, name] = id.split("/");
  const [volumeName, spec] = [id.replace("/", "-"), claimSpec("", "10Gi", mode)];
  const volume = {
    capacity: spec.resources.requests,
    accessModes: spec.accessModes,
    claimRef: { namespace, name },
    csi: { driver, volumeHandle: volumeName },
    nodeAffinity: zone && !isLabelled ? { required: nodesWith(ZONE, zone.split("__")) } : undefined,
  };
  const labels = zone && isLabelled ? { [ZONE]: zone } : undefined;
  return [
    object("PersistentVolume", volumeName, { spec: volume }, { labels }),
    object("PersistentVolumeClaim", id, { spec: { ...spec, volumeName } }),
  ];
}

/** A class of its own with no provisioner, and a few volumes of it, each on one node. */
function addLocalVolumes({ random, name, pool, cluster, objects, rules }: Draft): string {
  objects.push(storageClass(name, "kubernetes.io/no-provisioner"));
  for (let index = random.between(1, 6); index > 0; index--) {
    const spec = {
      storageClassName: name,
      capacity: { storage: random.pick(["5Gi", "10Gi", "10Gi", "50Gi"]) },
      accessModes: ["ReadWriteOnce"],
      local: { path: "/data" },
      nodeAffinity: { required: nodesWith(HOST, [random.pick((pool ?? cluster).nodes).name]) },
    };
    objects.push(object("PersistentVolume", `${name}-${index}`, { spec }));
  }
  rules.add("local volumes");
  return name;
}

/** A class for new claims. `undefined` is the cluster's default, if it has one. */
function chooseClass(draft: Draft): string | undefined {
  const { random, pool, rules } = draft;
  if (random.oneIn(5)) return addLocalVolumes(draft);
  if (random.oneIn(14)) return "absent";
  const limited = pool ? ["disk", "disk", "disk", "disk-zonal"] : [];
  const name = random.pick([...limited, "file", "file-zonal", IMMEDIATE_CLASS, undefined]);
  if (name?.startsWith("disk")) rules.add("attach limit");
  if (name?.endsWith("zonal")) rules.add("class with topologies");
  return name;
}

function addClaimForEachPod(draft: Draft): void {
  const { random, cluster, namespace, name, objects, rules } = draft;
  const spec = claimSpec(chooseClass(draft));
  draft.claimClass = spec.storageClassName ?? "file";
  if (draft.kind !== "StatefulSet") {
    draft.spec.volumes = [{ name: "data", ephemeral: { volumeClaimTemplate: { spec } } }];
    rules.add("ephemeral volume");
    return;
  }
  draft.claimTemplates.push({ metadata: { name: "data" }, spec });
  rules.add("claim template");
  // Only a pod that is placed before all others may differ from them.
  if (
    draft.isOrdered &&
    draft.purpose === "fit" &&
    !rules.has("local volumes") &&
    random.oneIn(2)
  ) {
    const driver = rules.has("attach limit") ? DISK_DRIVER : FILE_DRIVER;
    const zone = random.pick(cluster.zones);
    objects.push(...boundClaim(`${namespace}/data-${name}-0`, { zone, driver }));
    rules.add("claim left by an earlier pod");
  }
}

function addSharedClaim(draft: Draft): void {
  const { random, cluster, pool, objects, rules } = draft;
  const id = `${draft.namespace}/shared`;
  draft.spec.volumes = [{ name: "data", persistentVolumeClaim: { claimName: "shared" } }];
  if (random.oneIn(10)) {
    rules.add("missing claim");
  } else if (random.oneIn(4) && draft.kind !== "DaemonSet") {
    // A second pod would have to fit wherever the first one had the volume made.
    draft.replicas = 1;
    objects.push(object("PersistentVolumeClaim", id, { spec: claimSpec(chooseClass(draft)) }));
    rules.add("unbound claim");
  } else {
    const mode = random.pick(["ReadWriteMany", "ReadWriteMany", "ReadWriteOncePod"]);
    const zone = random.some(cluster.zones, 2).join("__");
    const driver = pool ? DISK_DRIVER : FILE_DRIVER;
    objects.push(...boundClaim(id, { zone, driver, mode, isLabelled: random.oneIn(3) }));
    rules.add(mode === "ReadWriteOncePod" ? "volume for one pod" : "bound volume");
  }
}

export function addVolume(draft: Draft): void {
  const isForEachPod =
    draft.kind === "StatefulSet" ? !draft.random.oneIn(6) : draft.random.oneIn(3);
  (isForEachPod ? addClaimForEachPod : addSharedClaim)(draft);
}
