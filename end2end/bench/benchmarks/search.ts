// A search against the nodes page, on the largest demo and on the largest Kubernetes cluster.

import { setTimeout as sleep } from "node:timers/promises";

import { Objects } from "../../peers/kubernetes/objects.ts";
import { StandIn } from "../../peers/kubernetes/stand-in.ts";
import { demo, type Server } from "../../support/server.ts";
import { type Benchmark, type Figure, withServer } from "../benchmark.ts";
import { againstNodesPage, whole } from "../figures.ts";
import { download } from "../http.ts";
import { median } from "../median.ts";

const DEMO_NODES = Number(process.env.ALLOT_BENCH_NODES ?? 50_000);
const KUBERNETES_NODES = Number(process.env.BENCH_KUBERNETES_NODES ?? 5000);
const WARM_UP_ROUNDS = 5;
const ROUNDS = 51;
const MOST_RATIO = 2;

interface Found {
  total: number;
  items: { name: string }[];
}

async function find(server: Server, query: string): Promise<Found> {
  const { body } = await download(`${server.url}/api/v1/search?${query}`);
  return JSON.parse(body.toString()) as Found;
}

/** The texts to time, by what they stand for. One letter is the worst: most names have it. */
async function textsFor(server: Server): Promise<Map<string, string>> {
  const texts = new Map([
    ["one letter", "e"],
    ["a GPU model", "a100"],
    ["no match", "zzqzz"],
  ]);
  for (const kind of ["node", "app", "pod"]) {
    const [item] = (await find(server, `q=1&kind=${kind}&limit=1`)).items;
    if (item) texts.set(`the name of one ${kind}`, item.name);
  }
  return texts;
}

async function measure(server: Server, cluster: string): Promise<Figure[]> {
  const first = await download(`${server.url}/search?q=e`);
  const searches = Array.from(await textsFor(server), ([name, text]) => ({
    name,
    query: new URLSearchParams({ q: text }).toString(),
    times: [] as number[],
  }));
  const nodesPage = [];
  // Interleaved, so that a busy moment on the host weighs on all alike.
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    nodesPage.push((await download(`${server.url}/nodes`)).milliseconds);
    for (const { query, times } of searches) {
      times.push((await download(`${server.url}/search?${query}`)).milliseconds);
    }
  }
  const page = median(nodesPage.slice(WARM_UP_ROUNDS));
  const figures: Figure[] = [
    { name: `${cluster}: the nodes page`, measured: `${page.toFixed(1)} ms` },
    {
      name: `${cluster}: the first search, which packs the names`,
      measured: `${first.milliseconds.toFixed(1)} ms`,
    },
  ];
  for (const { name, query, times } of searches) {
    const title = `${cluster}: ${name}, with ${whole((await find(server, query)).total)} results`;
    figures.push(againstNodesPage(title, median(times.slice(WARM_UP_ROUNDS)), page, MOST_RATIO));
  }
  return figures;
}

async function onKubernetes(binary: string): Promise<Figure[]> {
  const objects = new Objects(KUBERNETES_NODES);
  const standIn = await StandIn.start(objects);
  try {
    return await withServer(binary, standIn.source, async (server) => {
      for (let seconds = 0; !(await fetch(`${server.url}/api/v1/partitions`)).ok; seconds++) {
        if (seconds > 900) throw new Error("gave up waiting for a reading");
        await sleep(1000);
      }
      return measure(server, `Kubernetes, ${whole(objects.pods)} pods`);
    });
  } finally {
    await standIn.stop();
  }
}

export const search: Benchmark = {
  name: "search",
  title: "The search page, against the nodes page",
  run: async (binary) => [
    ...(await withServer(binary, demo(DEMO_NODES), (server) =>
      measure(server, `Demo, ${whole(DEMO_NODES)} nodes`),
    )),
    ...(await onKubernetes(binary)),
  ],
};
