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

function outcomeOf(plane: ControlPlane, workload: Workload): Outcome {
  const [pods, refusals] = [plane.podsOf(workload), plane.refusalsOf(workload)];
  const started = pods.filter(isBound).length;
  const isShort =
    workload.kind === "DaemonSet"
      ? started < pods.length || refusals.length > 0
      : started < workload.replicas;
  return { started, isShort, refusals };
}

/**
 * Each round meets the cluster as it was at first. `inspect` is called on each while it stands, with
 * the workloads that exist. Gives the outcomes by the workloads' names.
 */
export async function runRounds(
  plane: ControlPlane,
  rounds: readonly Workload[][],
  inspect: (round: [Workload, Outcome][]) => Promise<void>,
): Promise<Map<string, Outcome>> {
  const refused = { started: 0, isShort: true, refusals: ["A quota refused the workload itself."] };
  const outcomes = new Map<string, Outcome>(rounds.flat().map(({ name }) => [name, refused]));
  for (const round of rounds) {
    const admitted = await Promise.all(round.map((workload) => plane.submit(workload)));
    const running = round.filter((_, at) => admitted[at]);
    await plane.settle(running);
    const found = running.map((each): [Workload, Outcome] => [each, outcomeOf(plane, each)]);
    for (const [{ name }, outcome] of found) outcomes.set(name, outcome);
    await inspect(found);
    if (round !== rounds.at(-1)) await Promise.all(running.map((each) => plane.remove(each)));
  }
  return outcomes;
}
