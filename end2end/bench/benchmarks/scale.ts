// The largest cluster that Allot is made for, beside one of a hundredth of its size.

import type { Server } from "../../support/server.ts";
import { read, runningTasks, write } from "../api.ts";
import { type Benchmark, type Figure, withScheduled } from "../benchmark.ts";
import { growth, whole } from "../figures.ts";
import { download } from "../http.ts";
import { median } from "../median.ts";
import { megabytesOf } from "../memory.ts";
import { crowded, type Teams } from "../mixed.ts";

const WARM_UP_ROUNDS = 3;
const ROUNDS = 21;
const [MOST_TIMES, MOST_BYTES] = [5, 1.5];
const MEBIBYTE = 1.048576;

const SELECTOR = `selector=${encodeURIComponent("zone in (a,b),!spot")}`;
const PATHS = [
  "/",
  "/nodes",
  `/nodes?${SELECTOR}`,
  "/nodes?sort=-used:cpu",
  "/nodes?queue=dept1",
  "/nodes/r1-1",
  "/labels",
  "/labels/zone",
  "/labels/slot",
  "/queues",
  `/queues?${SELECTOR}`,
  "/queues?view=matrix",
  "/queues/root.dept1",
  "/queues/root.dept1.team1",
  "/apps",
  "/apps?search=job-4",
  "/apps/job-9",
  "/events",
  "/usage",
  "/clusters",
  ...[
    "overview",
    "nodes",
    `nodes?${SELECTOR}&sort=-used:cpu`,
    "labels",
    "labels/slot",
    "queues",
    `queues?${SELECTOR}`,
    "partitions",
    "apps",
    "apps?state=running&queue=dept1&limit=3",
    "bottlenecks",
    "events",
    "clusters",
  ].map((list) => `/api/v1/${list}`),
];

/**
 * Even the small cluster fills a page with top-level queues, and with the values of `slot`, which
 * five nodes share.
 */
function scenario(nodes: number, teams?: Teams) {
  const cluster = crowded(nodes, 100, teams);
  const racks = cluster.nodes as { name: string; count: number; labels: object }[];
  const fifths = racks.flatMap(({ name, count, labels, ...rest }) =>
    Array.from({ length: count }, (_, at) => ({
      ...rest,
      name: `${name}-${at}`,
      labels: { ...labels, slot: `${name}-${Math.floor(at / 5)}` },
    })),
  );
  return { ...cluster, nodes: fifths };
}

/** The department whose page is read has as many teams as in the large cluster. */
const fewTeams: Teams = (department) => (department === 1 ? 19 : 1);

async function size(server: Server): Promise<Figure> {
  const total = async (list: string) => (await read<{ total: number }>(server, list)).total;
  const counts = [
    `${whole(await total("nodes"))} nodes`,
    `${whole(await runningTasks(server))} tasks`,
    `${whole(await total("apps"))} applications`,
    `${whole(await total("queues?partition=default"))} queues`,
  ];
  return { name: "The large cluster", measured: counts.join(", ") };
}

async function lists(servers: Server[]): Promise<Figure[]> {
  const series = PATHS.map((path) => ({
    path,
    sizes: servers.map((server) => ({ server, times: [] as number[], bytes: 0 })),
  }));
  // Interleaved, so that a busy moment on the host weighs on every page and both sizes alike.
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const { path, sizes } of series) {
      for (const each of sizes) {
        const { body, milliseconds } = await download(each.server.url + path);
        if (round >= 0) each.times.push(milliseconds);
        each.bytes = body.length;
      }
    }
  }
  return series.map(({ path, sizes }) => {
    const times = sizes.map((each) => median(each.times));
    const kilobytes = sizes.map((each) => each.bytes / 1000);
    const both = [growth("", times, "ms", MOST_TIMES), growth("", kilobytes, "KB", MOST_BYTES)];
    return {
      name: `\`${decodeURIComponent(path)}\``,
      measured: both.map(({ measured }) => measured).join("; "),
      target: {
        text: `${MOST_TIMES}×; ${MOST_BYTES}×`,
        met: both.every(({ target }) => target?.met),
      },
    };
  });
}

/** From the request to its answer, which comes once the change has been published. */
async function oneChange(servers: Server[]): Promise<Figure[]> {
  const app = { id: "one", queue: "dept1.team1", tasks: [{ resources: { cpu: 1 } }] };
  const node = (mark: number) => ({ labels: { mark: `m${mark % 2}` }, resources: { cpu: 8 } });
  const series = servers.map((server) => ({ server, apps: [] as number[], nodes: [] as number[] }));
  for (let round = 0; round < 201; round++) {
    for (const { server, apps, nodes } of series) {
      apps.push(await write(server, "POST", "apps", app));
      await write(server, "DELETE", "apps/one");
      nodes.push(await write(server, "PUT", "nodes/extra", node(round)));
    }
  }
  const of = (kind: "apps" | "nodes") => series.map((each) => median(each[kind]));
  return [
    growth("Submit a task, start it and publish", of("apps"), "ms", MOST_TIMES),
    growth("Relabel a node and publish", of("nodes"), "ms", MOST_TIMES),
  ];
}

async function measure(small: Server, large: Server): Promise<Figure[]> {
  const figures = [...(await lists([small, large])), ...(await oneChange([small, large]))];
  const memory = (name: string, field: "VmRSS" | "VmHWM"): Figure => {
    const mebibytes = megabytesOf(large.pid, field) / MEBIBYTE;
    const target = { text: "under 1 GiB", met: mebibytes < 1024 };
    return { name, measured: `${whole(mebibytes)} MiB`, target };
  };
  const held = [memory("Its memory at the end", "VmRSS"), memory("Its peak memory", "VmHWM")];
  return [await size(large), ...held, ...figures];
}

export const scale: Benchmark = {
  name: "scale",
  title: "From 500 to 50,000 nodes, with 1,000,000 tasks and 2,000 queues",
  run: (binary) =>
    withScheduled(binary, scenario(50_000), (large) =>
      withScheduled(binary, scenario(500, fewTeams), (small) => measure(small, large)),
    ),
};
