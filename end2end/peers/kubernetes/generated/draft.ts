// A workload while its rules are being chosen.

import type { Random } from "../../../support/random.ts";
import type { KubeObject } from "../kube-object.ts";
import type { Amounts, Labels } from "../pods.ts";
import type { Cluster, Pool } from "./cluster.ts";

export type WorkloadKind = "Deployment" | "StatefulSet" | "Job" | "DaemonSet";

/** What a workload is for. Each use rules out what would make its outcome depend on the order. */
export type Purpose = "fit" | "preempt" | "drain";

export interface Container {
  name: string;
  image: string;
  resources: { requests?: Amounts; limits?: Amounts };
  ports?: object[];
  restartPolicy?: "Always";
}

export interface Spread {
  topologyKey: string;
  maxSkew: number;
  nodeTaintsPolicy?: string;
}

export interface Draft {
  readonly random: Random;
  readonly cluster: Cluster;
  readonly purpose: Purpose;
  readonly kind: WorkloadKind;
  readonly name: string;
  readonly namespace: string;
  /** With a pool, it runs only there. With none, it takes nothing that others could run out of. */
  readonly pool?: Pool;
  /** Whether it is a StatefulSet that makes each pod only when the one before is ready. */
  readonly isOrdered: boolean;
  replicas: number;
  labels: Labels;
  main: Container;
  /** Fields of the pod's spec, but for those below. */
  spec: Record<string, unknown>;
  nodeSelector: Labels;
  /** Node selector terms, of which a node must match one. */
  nodeTerms: { matchExpressions?: object[]; matchFields?: object[] }[];
  tolerations: object[];
  affinity: object[];
  antiAffinity: object[];
  spreads: object[];
  claimTemplates: object[];
  /** The spread constraint that counts the workload's own pods. */
  ownSpread?: Spread;
  /** Whether its pods repel each other. */
  hasOwnAntiAffinity: boolean;
  /** The class of the claim that each pod has to itself. */
  claimClass?: string;
  /** Whether kube-scheduler will say nothing of its pods. */
  isIgnored: boolean;
  /** What must exist before it. */
  objects: KubeObject[];
  /** The names of the rules that it has. */
  rules: Set<string>;
}
