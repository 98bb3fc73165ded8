// What a server costs while nothing changes, with and without work that cannot run.

import { setTimeout as sleep } from "node:timers/promises";

import type { Server } from "../../support/server.ts";
import type { Scenario } from "../../support/simulate.ts";
import { waitingTasks, write } from "../api.ts";
import { type Benchmark, type Figure, withScheduled } from "../benchmark.ts";
import { growth, whole } from "../figures.ts";
import { median } from "../median.ts";
import { cpuSecondsOf } from "../memory.ts";
import { crowded, each } from "../mixed.ts";

const NODES = 50_000;
const BACKLOG = 100_000;
/** Long enough for all waiting work to have had its chance to reserve and to preempt. */
const SETTLING_SECONDS = 40;
const SECONDS = 60;

/** A quarter each waits for its queue's max, for GPUs, for a label and for a larger node. */
const STUCK = [
  { queue: "full", resources: { cpu: 1 } },
  { resources: { "nvidia.com/gpu": 8 }, partition: "gpu" },
  { resources: { cpu: 1 }, selector: "zone=d" },
  { resources: { cpu: 200 } },
];

function scenario(waiting: number): Scenario {
  const cluster = crowded(NODES, 100);
  const backlog = each(waiting / 10, (index) => {
    const { queue, ...group } = STUCK[index % STUCK.length] ?? {};
    const team = `dept${index % 100}.team${index % 19}`;
    return {
      id: `wait-${index}`,
      queue: queue ?? team,
      at: "1s",
      tasks: [{ count: 10, ...group }],
    };
  });
  const filler = { id: "filler", queue: "full", tasks: [{ count: 10, resources: { cpu: 1 } }] };
  return {
    ...cluster,
    queues: [...cluster.queues, { name: "full", max: { cpu: 10 } }],
    applications: [...cluster.applications.slice(0, NODES), filler, ...backlog],
  };
}

async function measure(servers: Server[]): Promise<Figure[]> {
  await sleep(1000 * SETTLING_SECONDS);
  const before = servers.map(({ pid }) => cpuSecondsOf(pid));
  await sleep(1000 * SECONDS);
  const used = servers.map(({ pid }, at) => cpuSecondsOf(pid) - (before[at] ?? NaN));

  const figures: Figure[] = [];
  const series = servers.map((server) => ({ server, times: [] as number[] }));
  for (const [at, server] of servers.entries()) {
    const percent = (100 * (used[at] ?? NaN)) / SECONDS;
    const waiting = whole(await waitingTasks(server));
    figures.push({
      name: `Idle, with ${waiting} tasks waiting`,
      measured: `${percent.toFixed(2)}% of a core`,
      target: { text: "under 1%", met: percent < 1 },
    });
  }
  const app = { id: "one", queue: "dept1.team1", tasks: [{ resources: { cpu: 1 } }] };
  for (let round = 0; round < 201; round++) {
    for (const { server, times } of series) {
      const started = await write(server, "POST", "apps", app);
      times.push(started + (await write(server, "DELETE", "apps/one")));
    }
  }
  const times = series.map((each) => median(each.times));
  const slowest = series.map((each) => `${whole(Math.max(...each.times))} ms`).join(" → ");
  return [
    ...figures,
    growth("Another task starts and ends, without and with them", times, "ms", 2),
    { name: "The slowest of those, which meets a search for victims", measured: slowest },
  ];
}

export const idle: Benchmark = {
  name: "idle",
  title: "An idle server and a backlog, at 50,000 nodes",
  run: (binary) =>
    withScheduled(binary, scenario(0), (without) =>
      withScheduled(binary, scenario(BACKLOG), (beside) => measure([without, beside])),
    ),
};
