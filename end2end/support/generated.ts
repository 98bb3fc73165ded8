// Clusters that are too repetitive to keep as files.

import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";

import type { Source } from "./server.ts";

const range = (count: number) => Array.from({ length: count }, (_, number) => number);

/**
 * More of everything than a page lists at first: 25 queues on the node `shared`, each with as many
 * CPUs as its number, 14 partitions, 13 label keys, and 70 racks, of which the last is the largest.
 */
export function crowded(): Source {
  const keys = Object.fromEntries(range(13).map((key) => [`k${key}`, `v${key}`]));
  const inRack = (rack: number) => ({
    name: `rack${rack}`,
    count: rack === 69 ? 5 : 1,
    labels: { rack: `r${rack}`, hall: `h${rack % 14}` },
    resources: { cpu: 1 },
  });
  const teams = range(25).map((team) => team + 1);
  const cluster = {
    partitions: range(14).map((hall) => ({ name: `hall${hall}`, selector: `hall=h${hall}` })),
    queues: teams.map((team) => ({ name: `team${team}` })),
    nodes: [{ name: "shared", labels: keys, resources: { cpu: 400 } }, ...range(70).map(inRack)],
    applications: teams.map((team) => ({
      id: `job${team}`,
      queue: `team${team}`,
      tasks: [{ name: "worker", resources: { cpu: team }, node: "shared" }],
    })),
  };
  const folder = resolve(import.meta.dirname, "../../target/end2end");
  const path = resolve(folder, "crowded.yaml");
  mkdirSync(folder, { recursive: true });
  // Workers write it at the same time, and none may read another's half-written file.
  writeFileSync(`${path}.${process.pid}`, `# JSON is YAML.\n${JSON.stringify(cluster)}\n`);
  renameSync(`${path}.${process.pid}`, path);
  return { args: ["--file", path] };
}
