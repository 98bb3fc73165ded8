// What readers cost a scheduler that is never idle, and what that scheduler costs readers.

import { setTimeout as sleep } from "node:timers/promises";

import type { Server } from "../../support/server.ts";
import { counters, write } from "../api.ts";
import { type Benchmark, type Figure, withScheduled } from "../benchmark.ts";
import { growth, whole } from "../figures.ts";
import { download } from "../http.ts";
import { median, p99 } from "../median.ts";
import { cpuSecondsOf } from "../memory.ts";
import { crowded } from "../mixed.ts";

const SPELLS = 3;
const SPELL_SECONDS = 5;

/** The time of each request for the nodes page, asked back to back for one spell. */
async function readAll(server: Server): Promise<number[]> {
  const [times, end] = [[] as number[], performance.now() + 1000 * SPELL_SECONDS];
  while (performance.now() < end) times.push((await download(`${server.url}/nodes`)).milliseconds);
  return times;
}

async function spell(server: Server, during: () => Promise<number[]>) {
  const now = async () => ({
    ...(await counters(server)),
    seconds: performance.now() / 1000,
    cpu: cpuSecondsOf(server.pid),
  });
  const [before, times, after] = [await now(), await during(), await now()];
  const each = (key: keyof typeof before) =>
    (after[key] - before[key]) / (after.seconds - before.seconds);
  return { times, rate: each("started"), busy: each("busy"), cores: each("cpu") };
}

async function measure(server: Server): Promise<Figure[]> {
  const idle = [];
  for (let count = 0; count < SPELLS; count++) idle.push(...(await readAll(server)));

  // The queue's max lets 2,000 run at once, and each has ended before the next round.
  const tasks = [{ count: 1_000_000, resources: { cpu: 1 }, duration: "1ms" }];
  for (let count = 0; count < 20; count++) {
    await write(server, "POST", "apps", { id: `churn-${count}`, queue: "churn", tasks });
  }
  const [alone, beside] = [[], []] as [Spell[], Spell[]];
  for (let count = 0; count < SPELLS; count++) {
    alone.push(await spell(server, () => sleep(1000 * SPELL_SECONDS, [])));
    beside.push(await spell(server, () => readAll(server)));
  }
  const describe = (spells: Spell[]) => {
    const of = (key: "rate" | "busy" | "cores") => median(spells.map((each) => each[key]));
    if (of("busy") < 0.8) throw new Error(`the scheduler was busy for only ${of("busy")}`);
    const text = `${whole(of("rate"))} tasks a second, with ${of("cores").toFixed(2)} cores in use`;
    return { rate: of("rate"), text };
  };
  const kept = (100 * describe(beside).rate) / describe(alone).rate;
  const busy = beside.flatMap(({ times }) => times);
  return [
    { name: "The scheduler alone", measured: describe(alone).text },
    { name: "The scheduler beside a reader", measured: describe(beside).text },
    {
      name: "Rate kept",
      measured: `${whole(kept)}%`,
      target: { text: "at least 70%", met: kept >= 70 },
    },
    growth("The page's p99, beside an idle and a busy scheduler", [p99(idle), p99(busy)], "ms", 3),
  ];
}

type Spell = Awaited<ReturnType<typeof spell>>;

export const contention: Benchmark = {
  name: "contention",
  title: "Readers beside a saturated scheduler, at 50,000 nodes",
  run(binary) {
    const cluster = crowded(50_000, 100);
    const queues = [...cluster.queues, { name: "churn", max: { cpu: 2000 } }];
    return withScheduled(binary, { ...cluster, queues }, measure);
  },
};
