// What `why` and `fit` cost on a large, busy cluster, as a multiple of its nodes page.

import { demo, type Server } from "../../support/server.ts";
import { type Benchmark, type Figure, withServer } from "../benchmark.ts";
import { againstNodesPage } from "../figures.ts";
import { download } from "../http.ts";
import { median } from "../median.ts";

const NODES = Number(process.env.ALLOT_BENCH_NODES ?? 50_000);
const ROUNDS = 11;

const GPU_WORK = { partition: "a100", tolerate: "nvidia.com/gpu" };
const FITS: Record<string, Record<string, string>> = {
  "one small task": { queue: "product.search", request: "cpu=1,memory=2Gi" },
  "1,000 small tasks": { queue: "product.search", request: "cpu=1,memory=2Gi", count: "1000" },
  "a whole node": { queue: "product.search", request: "cpu=64,memory=200Gi" },
  "larger than any node": { queue: "product.search", request: "cpu=200" },
  "a misspelt selector": { queue: "product.search", request: "cpu=1", selector: "pool=generl" },
  "a full pool": {
    queue: "data.etl",
    request: "cpu=8,memory=256Gi",
    partition: "highmem",
    tolerate: "dedicated",
  },
  "a gang of 64 GPUs": {
    ...GPU_WORK,
    queue: "research.language",
    request: "cpu=16,gpu=8",
    count: "8",
    gang: "true",
  },
};

async function read<T>(server: Server, path: string): Promise<T> {
  return JSON.parse((await download(`${server.url}/api/v1/${path}`)).body.toString()) as T;
}

/** Applications come and go, so they are chosen afresh for each round. */
async function questions(server: Server): Promise<[name: string, path: string][]> {
  const why = (id = "") => `apps/${encodeURIComponent(id)}/why`;
  const held = await read<{ items: { title: string; examples: string[] }[] }>(
    server,
    "bottlenecks",
  );
  const { total } = await read<{ total: number }>(server, "apps?state=waiting&limit=0");
  const middle = `apps?state=waiting&limit=1&offset=${total >> 1}`;
  const [app] = (await read<{ items: { id: string }[] }>(server, middle)).items;
  return [
    ...held.items.map(({ title, examples }): [string, string] => [
      `Why: ${title}`,
      why(examples.at(-1)),
    ]),
    ["Why: the middle of the waiting list", why(app?.id)],
    ["Why: a rejected gang", why("thesis-llm")],
    ...Object.entries(FITS).map(([name, params]): [string, string] => [
      `Fit: ${name}`,
      `fit?${new URLSearchParams(params).toString()}`,
    ]),
  ];
}

async function measure(server: Server): Promise<Figure[]> {
  const pages: number[] = [];
  const series = new Map<string, { times: number[]; verdict: string }>();
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, path] of await questions(server)) {
      // Interleaved, so that a busy moment on the host weighs on both alike.
      pages.push((await download(`${server.url}/nodes`)).milliseconds);
      const { body, milliseconds } = await download(`${server.url}/api/v1/${path}`);
      const { verdict } = JSON.parse(body.toString()) as { verdict: string };
      // One that has started since it was chosen needs no explaining, and would flatter the figure.
      if (verdict === "none") continue;
      series.set(name, { times: [...(series.get(name)?.times ?? []), milliseconds], verdict });
    }
  }
  const page = median(pages);
  const figure = (name: string, time: number) => againstNodesPage(name, time, page);
  const rows = [...series].filter(([, { times }]) => times.length > ROUNDS / 2);
  const medians = rows.map(([, { times }]) => median(times));
  return [
    { name: "The nodes page", measured: `${page.toFixed(1)} ms` },
    ...rows.map(([name, { times, verdict }]) => figure(`${name} (${verdict})`, median(times))),
    figure("The median question", median(medians)),
    figure("The worst question", Math.max(...medians)),
  ];
}

export const explain: Benchmark = {
  name: "explain",
  title: `Why and fit, at ${NODES.toLocaleString("en")} nodes`,
  run: (binary) => withServer(binary, demo(NODES), measure),
};
