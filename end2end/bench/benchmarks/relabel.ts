// One request that moves every node to another partition, on a real ResourceManager and on Allot.
//
// `YARN_NODES` sets a size other than 5,000.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { LabelRoutes } from "../../peers/yarn/label-routes.ts";
import { ResourceManager } from "../../peers/yarn/manager.ts";
import { writeYarnScenario } from "../../peers/yarn/scenario.ts";
import { TOKEN } from "../../support/server.ts";
import { type Benchmark, withServer } from "../benchmark.ts";
import { median } from "../median.ts";

const COUNT = Number(process.env.YARN_NODES ?? 5000);
const NODES = Array.from({ length: COUNT }, (_, at) => `worker-${at}:8041`);
const PARTITIONS = ["blue", "green"];
/** A JVM needs these to compile what it runs. */
const WARM_UPS = 10;
const SAMPLES = 11;

function partitionOf(move: number): string {
  return PARTITIONS[move % PARTITIONS.length] ?? "";
}

async function checkAllIn(routes: LabelRoutes, partition: string): Promise<void> {
  const labels = await routes.byNode();
  const stray = NODES.find((node) => labels[node] !== partition);
  const size = (await routes.labels("get-rm-node-labels"))[partition];
  if (stray !== undefined || size !== `true,${COUNT},${COUNT * 131072},${COUNT * 32}`) {
    throw new Error(`${stray ?? "some capacity"} has not moved to ${partition}`);
  }
}

/** The median milliseconds of a move, from sending it to its answer. Each is checked afterwards. */
async function time(routes: LabelRoutes): Promise<number> {
  const samples = [];
  for (let move = 0; move < WARM_UPS + SAMPLES; move++) {
    const nodeToLabels = NODES.map((nodeId) => ({ nodeId, labels: [partitionOf(move)] }));
    const request = { route: "replace-node-to-labels", body: JSON.stringify({ nodeToLabels }) };
    const start = performance.now();
    const { status, message = "" } = await routes.post(request, { name: "yarn", token: TOKEN });
    samples.push(performance.now() - start);
    if (status !== 200) throw new Error(`the move was answered with ${status} ${message}`);
    await checkAllIn(routes, partitionOf(move));
  }
  return median(samples.slice(WARM_UPS));
}

async function timeYarn(folder: string): Promise<number> {
  writeYarnScenario(folder, {
    settings: new Map([
      ["resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"],
      ["root.queues", "batch"],
      ["root.batch.capacity", "100"],
    ]),
    yarnSite: { "yarn.node-labels.fs-store.root-dir": `file://${join(folder, "labels")}` },
    // Allot has no heartbeats to answer meanwhile, so neither has it.
    heartbeatMs: 300_000,
    labels: PARTITIONS.map((name) => ({ name })),
    nodes: [{ name: "worker", count: COUNT, memoryMb: 131072, vcores: 32 }],
    applications: [],
  });
  const manager = await ResourceManager.start(folder);
  return time(new LabelRoutes(manager.url)).finally(() => manager.stop());
}

async function timeAllot(binary: string, folder: string): Promise<number> {
  const file = join(folder, "allot.yaml");
  const cluster = {
    partitions: PARTITIONS.map((name) => ({ name })),
    queues: [{ name: "batch" }],
    nodes: NODES.map((name) => ({ name, resources: { cpu: 32, memory: "128Gi" } })),
  };
  writeFileSync(file, JSON.stringify(cluster));
  const args = ["--schedule", "--file", file, "--data", join(folder, "data")];
  return withServer(binary, { args }, async (server) => {
    const routes = new LabelRoutes(server.url);
    const milliseconds = await time(routes);
    await server.restart();
    await checkAllIn(routes, partitionOf(WARM_UPS + SAMPLES - 1));
    return milliseconds;
  });
}

export const relabel: Benchmark = {
  name: "relabel",
  title: `Moving ${COUNT.toLocaleString("en")} nodes to another partition`,
  async run(binary) {
    // Not the system's folder for temporary files, which may be in memory.
    const disk = resolve(import.meta.dirname, "../../../target");
    mkdirSync(disk, { recursive: true });
    const folder = mkdtempSync(join(disk, "relabel-"));
    try {
      const theirs = await timeYarn(folder);
      const ours = await timeAllot(binary, folder);
      return [
        { name: "The ResourceManager", measured: `${theirs.toFixed(0)} ms` },
        {
          name: "Allot, with --data",
          measured: `${ours.toFixed(0)} ms: ${(theirs / ours).toFixed(1)} times as fast`,
          target: { text: "less than the ResourceManager", met: ours < theirs },
        },
      ];
    } finally {
      rmSync(folder, { recursive: true });
    }
  },
};
