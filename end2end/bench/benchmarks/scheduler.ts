// How fast work is placed: beside a real ResourceManager, and as the cluster grows.
//
// `BENCH_SCHEDULER_NODES` sets a size other than 5,000. Memory is read from /proc, so it needs Linux.

import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { ResourceManager, scenario } from "../../peers/yarn/manager.ts";
import { readYarnScenario } from "../../peers/yarn/scenario.ts";
import { translate } from "../../peers/yarn/translate.ts";
import { type Run, type Scenario, simulate, writeScenario } from "../../support/simulate.ts";
import { type Benchmark, type Figure, withFolder } from "../benchmark.ts";
import { whole } from "../figures.ts";
import { median } from "../median.ts";
import { mixed } from "../mixed.ts";

const NODES = Number(process.env.BENCH_SCHEDULER_NODES ?? 5000);
const RUNS = 3;

interface Rate {
  placed: number;
  seconds: number;
}

const perSecond = ({ placed, seconds }: Rate) => placed / seconds;

function describe(rate: Rate): string {
  return `${whole(perSecond(rate))} a second (${whole(rate.placed)} in ${rate.seconds.toFixed(2)} s)`;
}

/** Counts only the heartbeat rounds that placed something, as the ResourceManager timed them. */
async function yarnRate(folder: string): Promise<Rate> {
  const manager = await ResourceManager.start(folder);
  await manager.stop();
  const rate = { placed: 0, seconds: 0 };
  for (const [, placed, ms] of manager.output
    .join("\n")
    .matchAll(/placed (\d+) \w+ in (\d+) ms/g)) {
    rate.placed += Number(placed);
    rate.seconds += Number(ms) / 1000;
  }
  return rate;
}

/** Counts the whole process, with the reading of its file and the writing of its report. */
async function allotRate(binary: string, folder: string, contents: Scenario) {
  const file = join(folder, "allot.yaml");
  writeScenario(file, contents);
  const runs: Run[] = [];
  for (let count = 0; count < RUNS; count++) runs.push(await simulate(binary, file));
  return {
    placed: median(runs.map(({ report }) => report.started)),
    seconds: median(runs.map(({ seconds }) => seconds)),
    megabytes: Math.max(...runs.map(({ peakBytes }) => peakBytes)) / 1e6,
  };
}

async function besideYarn(binary: string, folder: string): Promise<Figure[]> {
  execFileSync(join(scenario("large"), "generate"), [folder, String(NODES)]);
  const theirs = await yarnRate(folder);
  const ours = await allotRate(binary, folder, translate(readYarnScenario(folder)));
  if (ours.placed !== theirs.placed) {
    throw new Error(`Allot placed ${ours.placed} tasks, and the ResourceManager ${theirs.placed}`);
  }
  const times = perSecond(ours) / perSecond(theirs);
  return [
    { name: "Large scenario, the ResourceManager", measured: describe(theirs) },
    { name: "Large scenario, Allot", measured: describe(ours) },
    {
      name: "Allot's rate over the ResourceManager's",
      measured: `${times.toFixed(1)} times`,
      target: { text: "at least 20 times", met: times >= 20 },
    },
    {
      name: "Allot's peak memory",
      measured: `${whole(ours.megabytes)} MB`,
      target: { text: "under 100 MB", met: ours.megabytes < 100 },
    },
  ];
}

async function asItGrows(binary: string, folder: string): Promise<Figure[]> {
  const small = await allotRate(binary, folder, mixed(NODES));
  const large = await allotRate(binary, folder, mixed(10 * NODES));
  const kept = (100 * perSecond(large)) / perSecond(small);
  return [
    { name: `Mixed work, ${whole(NODES)} nodes`, measured: describe(small) },
    { name: `Mixed work, ${whole(10 * NODES)} nodes`, measured: describe(large) },
    {
      name: "Rate kept at ten times the size",
      measured: `${whole(kept)}%`,
      target: { text: "at least 50%", met: kept >= 50 },
    },
  ];
}

export const scheduler: Benchmark = {
  name: "scheduler",
  title: "Allocations a second",
  run: (binary) =>
    withFolder(async (folder) => [
      ...(await besideYarn(binary, folder)),
      ...(await asItGrows(binary, folder)),
    ]),
};
