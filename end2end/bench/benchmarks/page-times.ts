// How much longer each page takes on a cluster that is a hundred times as large.

import { demo, type Server } from "../../support/server.ts";
import { type Benchmark, type Figure, withServer } from "../benchmark.ts";
import { growth } from "../figures.ts";
import { download } from "../http.ts";
import { median } from "../median.ts";

const WARM_UP_ROUNDS = 5;
const ROUNDS = 51;
const MOST_RATIO = 5;

const SELECTOR = `selector=${encodeURIComponent(
  "topology.kubernetes.io/zone in (us-east-1a,us-east-1b),karpenter.sh/capacity-type!=spot",
)}`;

interface TimedPage {
  name: string;
  path: string | ((server: Server) => Promise<string>);
  /** The name of a table that must have rows. */
  table: string;
}

/** Applications come and go, so one is looked up before each request. */
async function runningApp(server: Server): Promise<string> {
  const { body } = await download(`${server.url}/api/v1/apps?state=running&limit=1`);
  const [app] = (JSON.parse(body.toString()) as { items: { id: string }[] }).items;
  if (!app) throw new Error("the demo has no running application");
  return `/apps/${encodeURIComponent(app.id)}`;
}

async function firstNode(server: Server): Promise<string> {
  const { body } = await download(`${server.url}/api/v1/nodes?limit=1`);
  const [node] = (JSON.parse(body.toString()) as { items: { name: string }[] }).items;
  return `/nodes/${encodeURIComponent(node?.name ?? "")}`;
}

const PAGES: readonly TimedPage[] = [
  { name: "Overview", path: "/", table: "Partition list" },
  { name: "Nodes", path: "/nodes", table: "Node list" },
  { name: "Nodes, with a selector", path: `/nodes?${SELECTOR}`, table: "Node list" },
  { name: "Nodes, sorted by use", path: "/nodes?sort=-used:cpu", table: "Node list" },
  { name: "Node", path: firstNode, table: "Resource list" },
  { name: "Labels", path: "/labels", table: "Label keys" },
  {
    name: "Label: zone",
    path: "/labels/topology.kubernetes.io%2Fzone?resource=cpu",
    table: "Values",
  },
  { name: "Label: rack", path: "/labels/rack", table: "Values" },
  { name: "Label: hostname", path: "/labels/kubernetes.io%2Fhostname", table: "Values" },
  { name: "Queues", path: "/queues", table: "Queue tree" },
  { name: "Queues, on a partition", path: "/queues?partition=a100", table: "Queue tree" },
  { name: "Queues, with a selector", path: `/queues?${SELECTOR}`, table: "Queue tree" },
  { name: "Queues, as a matrix", path: "/queues?view=matrix", table: "Queues by partition" },
  { name: "Queue", path: "/queues/root.research.vision?partition=a100", table: "Limits" },
  { name: "Applications", path: "/apps", table: "Application list" },
  { name: "Application", path: runningApp, table: "Task groups" },
];

async function timeOnce(server: Server, { path, table }: TimedPage): Promise<number> {
  const url = server.url + (typeof path === "string" ? path : await path(server));
  const { body, milliseconds } = await download(url);
  const markup = new RegExp(`aria-label="${table}".*?</table>`, "s").exec(body.toString())?.[0];
  if (!markup?.includes('scope="row"')) throw new Error(`${url} has no rows in "${table}"`);
  return milliseconds;
}

async function compare(small: Server, large: Server): Promise<Figure[]> {
  const series = PAGES.map((page) => ({ page, onSmall: [] as number[], onLarge: [] as number[] }));
  // Interleaved, so that a busy moment on the host weighs on every page and both sizes alike.
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    for (const { page, onSmall, onLarge } of series) {
      onSmall.push(await timeOnce(small, page));
      onLarge.push(await timeOnce(large, page));
    }
  }
  return series.map(({ page, onSmall, onLarge }) => {
    const times = [onSmall, onLarge].map((all) => median(all.slice(WARM_UP_ROUNDS)));
    return growth(page.name, times, "ms", MOST_RATIO);
  });
}

export const pageTimes: Benchmark = {
  name: "page-times",
  title: "Page times, from 500 to 50,000 nodes",
  run: (binary) =>
    withServer(binary, demo(500), (small) =>
      withServer(binary, demo(50_000), (large) => compare(small, large)),
    ),
};
