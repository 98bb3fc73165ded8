// Allot's pages beside those of the ResourceManager that it reads, and what the reading costs it.
//
// `YARN_NODES` sets a size other than 5,000.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, get, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { type Browser, chromium } from "@playwright/test";

import { ResourceManager, scenario } from "../../peers/yarn/manager.ts";
import { launchOptions } from "../../support/chromium.ts";
import { type Benchmark, type Figure, withServer } from "../benchmark.ts";
import { median } from "../median.ts";

const NODES = Number(process.env.YARN_NODES ?? 5000);
const VISITS = 5;
const PATIENCE_MS = 600_000;

/** What a page must show to count as loaded. With `whole`, all its HTML must have come too. */
interface Goal {
  path: string;
  selector: string;
  whole: boolean;
}

const ALLOT_NODES = { path: "/nodes", selector: '[aria-label="Node list"] tbody th', whole: false };
const ALLOT_QUEUES = {
  path: "/queues",
  selector: '[aria-label="Queue tree"] tbody th',
  whole: true,
};
const YARN_NODES = { path: "/cluster/nodes", selector: "#nodes tbody td a", whole: false };
const YARN_QUEUES = {
  path: "/cluster/scheduler",
  selector: "#cs.jstree li.jstree-open",
  whole: true,
};

/** Milliseconds by the page's own clock, from the navigation to the frame that shows the goal. */
async function visit(browser: Browser, origin: string, goal: Goal): Promise<number> {
  const page = await browser.newPage();
  try {
    await page.addInitScript(`(function look() {
      const read = ${!goal.whole} || document.readyState !== "loading";
      if (read && document.querySelector(${JSON.stringify(goal.selector)})?.checkVisibility()) {
        performance.mark("shown");
      } else {
        requestAnimationFrame(look);
      }
    })()`);
    const response = await page.goto(origin + goal.path, {
      waitUntil: "commit",
      timeout: PATIENCE_MS,
    });
    if (!response?.ok())
      throw new Error(`${origin}${goal.path} answered ${response?.status() ?? "nothing"}`);
    const shown = await page.waitForFunction(
      () => performance.getEntriesByName("shown")[0]?.startTime,
      null,
      {
        polling: 250,
        timeout: PATIENCE_MS,
      },
    );
    return Number(await shown.jsonValue());
  } finally {
    await page.close();
  }
}

/** The median of some visits with an empty cache, after one that warms the server. */
async function time(browser: Browser, origin: string, goal: Goal): Promise<number> {
  const samples = [];
  for (let count = 0; count <= VISITS; count++) samples.push(await visit(browser, origin, goal));
  return median(samples.slice(1));
}

/** One GET passed on, with its reply whole and as it was sent. */
async function pass(origin: string, { url = "/", headers }: IncomingMessage) {
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    get(origin + url, { headers }, resolve).on("error", reject);
  });
  return { status: reply.statusCode ?? 502, headers: reply.headers, body: await buffer(reply) };
}

type Answer = (request: IncomingMessage) => ReturnType<typeof pass>;

async function withRelay<T>(answer: Answer, use: (url: string) => Promise<T>): Promise<T> {
  const listener: RequestListener = (request, response) => {
    answer(request).then(
      ({ status, headers, body }) => response.writeHead(status, headers).end(body),
      () => response.destroy(),
    );
  };
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  try {
    return await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  } finally {
    server.close().closeAllConnections();
  }
}

/** Answers each path from memory after the first time: a copy that costs no server any work. */
function staticCopy(origin: string): Answer {
  const copies = new Map<string | undefined, ReturnType<Answer>>();
  return (request) => {
    const copy = copies.get(request.url) ?? pass(origin, request);
    copies.set(request.url, copy);
    return copy;
  };
}

/** Passes Allot's requests on, and notes when each reading began and how long YARN took on it. */
class Meter {
  private readonly readings: { start: number; busy: number }[] = [];

  constructor(private readonly origin: string) {}

  readonly answer: Answer = async (request) => {
    const start = performance.now();
    if (request.url?.endsWith("/scheduler")) this.readings.push({ start, busy: 0 });
    const [reading, reply] = [this.readings.at(-1), await pass(this.origin, request)];
    if (reading) reading.busy += performance.now() - start;
    return reply;
  };

  /** Over whole cycles of a reading and the rest after it; waits until there are two. */
  async figures(): Promise<Figure[]> {
    while (this.readings.length < 3) await sleep(500);
    const starts = this.readings.map(({ start }) => start);
    const cycles = this.readings.slice(0, -1);
    const elapsed = Math.max(...starts) - Math.min(...starts);
    const percent = (100 * cycles.reduce((sum, { busy }) => sum + busy, 0)) / elapsed;
    return [
      {
        name: "Time from one reading to the next",
        measured: `${(elapsed / cycles.length / 1000).toFixed(1)} s`,
      },
      {
        name: "The ResourceManager's time spent answering Allot",
        measured: `${percent.toFixed(1)}%`,
        target: { text: "under 5%", met: percent < 5 },
      },
    ];
  }
}

async function untilReady(url: string): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS;
  while (!(await fetch(`${url}/readyz`)).ok) {
    if (performance.now() > deadline)
      throw new Error("Allot got no reading of the ResourceManager");
    await sleep(200);
  }
}

async function comparePages(allot: string, yarn: string): Promise<Figure[]> {
  const browser = await chromium.launch(launchOptions());
  try {
    const nodes = await time(browser, allot, ALLOT_NODES);
    const copy = await withRelay(staticCopy(allot), (url) => time(browser, url, ALLOT_NODES));
    const queues = await time(browser, allot, ALLOT_QUEUES);
    const theirNodes = await time(browser, yarn, YARN_NODES);
    const theirQueues = await time(browser, yarn, YARN_QUEUES);
    const ms = (milliseconds: number) => `${milliseconds.toFixed(0)} ms`;
    const times = (ratio: number) => `${ratio.toFixed(1)} times`;
    return [
      { name: "First row of YARN's nodes page", measured: ms(theirNodes) },
      { name: "First row of a static copy of /nodes", measured: ms(copy) },
      {
        name: "First row of /nodes",
        measured: `${ms(nodes)}: ${times(theirNodes / nodes)} sooner, ${times(nodes / copy)} the copy's`,
        target: {
          text: "10 times sooner, or within 1.5 times the copy's",
          met: theirNodes >= 10 * nodes || nodes <= 1.5 * copy,
        },
      },
      { name: "The whole of YARN's scheduler page", measured: ms(theirQueues) },
      {
        name: "The whole of /queues",
        measured: `${ms(queues)}: ${times(theirQueues / queues)} sooner`,
        target: { text: "5 times sooner", met: theirQueues >= 5 * queues },
      },
    ];
  } finally {
    await browser.close();
  }
}

async function measure(binary: string, manager: ResourceManager): Promise<Figure[]> {
  // A ResourceManager in service is warm, and a cold one's first replies would set Allot's pace.
  for (const route of ["scheduler", "nodes", "apps"]) await manager.get(route);
  const meter = new Meter(manager.url);
  return withRelay(meter.answer, (url) =>
    withServer(binary, { args: ["--yarn", url] }, async (server) => {
      await untilReady(server.url);
      return [...(await comparePages(server.url, manager.url)), ...(await meter.figures())];
    }),
  );
}

export const yarn: Benchmark = {
  name: "yarn",
  title: `Beside a ResourceManager with ${NODES.toLocaleString("en")} nodes`,
  async run(binary) {
    const folder = mkdtempSync(join(tmpdir(), "allot-yarn-"));
    try {
      execFileSync(join(scenario("large"), "generate"), [folder, String(NODES)]);
      const manager = await ResourceManager.start(folder);
      return await measure(binary, manager).finally(() => manager.stop());
    } finally {
      rmSync(folder, { recursive: true });
    }
  },
};
