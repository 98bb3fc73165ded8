// Finds how many pods of generated workloads really start.

import { Random } from "../../support/random.ts";
import { type ControlPlane, isBound } from "./control-plane.ts";
import { generateCluster } from "./generated/cluster.ts";
import { generateRounds, type Workload } from "./generated/workload.ts";
import type { KubeObject } from "./kube-object.ts";

const POOLS = 8;
const ROUNDS = 5;

export interface Outcome {
  started: number;
  /** Whether some pod that it wants was refused, or has no node. */
  isShort: boolean;
  /** In Kubernetes' words. */
  refusals: string[];
}

/** A cluster, and 50 workloads to try on it. */
export function generateTrial(seed: number): { objects: KubeObject[]; rounds: Workload[][] } {
  const random = new Random(seed);
  const cluster = generateCluster(random, POOLS);
  const rounds = generateRounds(random, cluster, ROUNDS);
  return { objects: [cluster, ...rounds.flat()].flatMap(({ objects }) => objects), rounds };
}

/** Each round meets the cluster as it was at first. Gives the outcomes by the workloads' names. */
export async function runRounds(plane: ControlPlane, rounds: readonly Workload[][]) {
  const outcomes = new Map<string, Outcome>();
  for (const round of rounds) {
    const admitted = await Promise.all(round.map((workload) => plane.submit(workload)));
    const running = round.filter((_, at) => admitted[at]);
    await plane.settle(running);
    for (const workload of round) {
      const pods = plane.podsOf(workload);
      const started = pods.filter(isBound).length;
      const refusals = running.includes(workload)
        ? plane.refusalsOf(workload)
        : ["A quota refused the workload itself."];
      const wanted = workload.kind === "DaemonSet" ? pods.length : workload.replicas;
      outcomes.set(workload.name, { started, isShort: started < wanted, refusals });
    }
    if (round !== rounds.at(-1))
      await Promise.all(running.map((workload) => plane.remove(workload)));
  }
  return outcomes;
}
