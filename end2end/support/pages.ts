// The addresses of a cluster's pages, found through its API, for the checks that run on all pages.

import type { APIRequestContext } from "@playwright/test";

/** How many pages of each kind stand for the rest. ALLOT_ALL_PAGES takes them all, in some minutes. */
const SAMPLE = process.env.ALLOT_ALL_PAGES ? Infinity : 3;

const LISTS = [
  "/",
  "/?attention=all&waiting=all",
  "/clusters",
  "/search?q=a",
  "/nodes",
  "/labels",
  "/queues",
  "/queues?view=matrix",
  "/apps",
  "/events",
  "/usage",
  "/fit",
  "/whatif",
  "/help",
];

/** Some of `all`, evenly spread from the first to the last. */
function spread<T>(all: T[], count = SAMPLE): T[] {
  if (all.length <= count) return all;
  const step = (all.length - 1) / (count - 1);
  return all.filter((_, index) => index === Math.round(Math.round(index / step) * step));
}

export async function pagesOf(request: APIRequestContext): Promise<string[]> {
  const names = async (list: string, field: string) => {
    const reply = await request.get(`/api/v1/${list}${list.includes("?") ? "&" : "?"}limit=10000`);
    const { items } = (await reply.json()) as { items: Record<string, string>[] };
    return [...new Set(items.map((item) => encodeURIComponent(item[field] ?? "")))];
  };
  const nodes = spread(await names("nodes?sort=-tasks", "name"));
  const waiting = spread(await names("apps?state=waiting", "id"), 2 * SAMPLE);
  const partitions = spread(await names("partitions", "name"));
  const busyQueues = spread(await names("apps?state=waiting", "queue"));
  const queues = new Set([...spread(await names("queues", "path")), ...busyQueues]);
  const keys = await names("labels", "key");
  const labels = new Set([...keys.slice(0, 2), ...spread(keys)]);
  return [
    ...LISTS,
    ...partitions.flatMap((name) => [`/queues?partition=${name}`, `/nodes?partition=${name}`]),
    ...nodes.map((name) => `/nodes/${name}`),
    ...[...labels].map((key) => `/labels/${key}`),
    ...[...queues].map((path) => `/queues/${path}`),
    ...partitions.slice(0, 1).map((name) => `/queues/root?partition=${name}`),
    ...[...waiting, ...spread(await names("apps?state=running", "id"))].map((id) => `/apps/${id}`),
    ...waiting.slice(0, 1).map((id) => `/fit?like=${id}`),
    ...nodes.slice(0, 1).map((name) => `/whatif?change=drain+node+${name}`),
  ];
}
