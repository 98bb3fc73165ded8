// Runs the benchmarks that are named on the command line, or all of them.
//
// A missed target is printed and is no failure, since times depend on what else the host is doing.

import { findBinary } from "../support/server.ts";
import type { Benchmark } from "./benchmark.ts";
import { contention } from "./benchmarks/contention.ts";
import { explain } from "./benchmarks/explain.ts";
import { firstLoad } from "./benchmarks/first-load.ts";
import { idle } from "./benchmarks/idle.ts";
import { kubernetes } from "./benchmarks/kubernetes.ts";
import { pageTimes } from "./benchmarks/page-times.ts";
import { readers } from "./benchmarks/readers.ts";
import { refusals } from "./benchmarks/refusals.ts";
import { relabel } from "./benchmarks/relabel.ts";
import { scale } from "./benchmarks/scale.ts";
import { scheduler } from "./benchmarks/scheduler.ts";
import { search } from "./benchmarks/search.ts";
import { shim } from "./benchmarks/shim.ts";
import { startUp } from "./benchmarks/start-up.ts";
import { tab } from "./benchmarks/tab.ts";
import { viewers } from "./benchmarks/viewers.ts";
import { yarn } from "./benchmarks/yarn.ts";
import { describeHardware, formatTable } from "./report.ts";

const BENCHMARKS: readonly Benchmark[] = [
  firstLoad,
  pageTimes,
  search,
  startUp,
  scale,
  contention,
  idle,
  tab,
  viewers,
  readers,
  refusals,
  kubernetes,
  yarn,
  relabel,
  scheduler,
  shim,
  explain,
];

const known = BENCHMARKS.map(({ name }) => name);
const wanted = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = wanted.find((name) => !known.includes(name));
if (unknown !== undefined) {
  console.error(`there is no benchmark \`${unknown}\`; choose from ${known.join(", ")}`);
  process.exit(2);
}

const binary = findBinary("release");
console.log(describeHardware());
for (const benchmark of BENCHMARKS.filter(({ name }) => wanted.includes(name))) {
  console.log(`\n## ${benchmark.title}\n`);
  console.log(formatTable(await benchmark.run(binary)));
}
