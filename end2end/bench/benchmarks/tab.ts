// A browser tab that is left open on a cluster that keeps changing.
//
// `BENCH_TAB_MINUTES` sets a time other than 10 minutes.

import { setTimeout as sleep } from "node:timers/promises";

import { type CDPSession, chromium, type Page } from "@playwright/test";

import { launchOptions } from "../../support/chromium.ts";
import { open } from "../../support/console.ts";
import type { Server } from "../../support/server.ts";
import { write } from "../api.ts";
import { type Benchmark, type Figure, withScheduled } from "../benchmark.ts";
import { growth, whole } from "../figures.ts";
import { download } from "../http.ts";
import { crowded } from "../mixed.ts";

const SECONDS = 60 * Number(process.env.BENCH_TAB_MINUTES ?? 10);
const CHANGES_A_SECOND = 100;
const PATH = "/nodes?sort=-used:cpu";
const FLAT = 1.1;

// As text, since the compiler adds helpers to a function that the page does not have.
const NOTE_WASM_MEMORY = `
  const instantiate = WebAssembly.instantiateStreaming;
  WebAssembly.instantiateStreaming = async (...given) => {
    const made = await instantiate(...given);
    window.wasmMemory = made.instance.exports.memory;
    return made;
  };`;

/** Starts and removes applications, which reorders the rows. Gives the changes made a second. */
async function churn(server: Server, until: AbortSignal): Promise<number> {
  const [start, lanes] = [performance.now(), 10];
  let made = 0;
  const lane = async (id: string) => {
    const app = { id, queue: "dept1.team1", tasks: [{ count: 5, resources: { cpu: 30 } }] };
    for (let step = 0; !until.aborted; step++) {
      await sleep(
        Math.max(0, start + (1000 * step * lanes) / CHANGES_A_SECOND - performance.now()),
      );
      await (step % 2 ? write(server, "DELETE", `apps/${id}`) : write(server, "POST", "apps", app));
      made++;
    }
  };
  await Promise.all(Array.from({ length: lanes }, (_, at) => lane(`lane-${at}`)));
  return (1000 * made) / (performance.now() - start);
}

async function held(page: Page, session: CDPSession) {
  await session.send("HeapProfiler.collectGarbage");
  const { usedSize } = await session.send("Runtime.getHeapUsage");
  const wasm = await page.evaluate<number>("window.wasmMemory.buffer.byteLength");
  const { nodes } = await session.send("Memory.getDOMCounters");
  return { megabytes: (usedSize + wasm) / 1e6, nodes };
}

async function watch(server: Server, page: Page): Promise<Figure[]> {
  await page.addInitScript(NOTE_WASM_MEMORY);
  await open(page, server.url + PATH);
  const session = await page.context().newCDPSession(page);
  const traffic = { replies: 0, bytes: 0 };
  await session.send("Network.enable");
  session.on("Network.loadingFinished", ({ encodedDataLength }) => {
    traffic.replies++;
    traffic.bytes += encodedDataLength;
  });

  await sleep(200 * SECONDS);
  const early = await held(page, session);
  await sleep(800 * SECONDS);
  const [late, shown] = [await held(page, session), { ...traffic }];
  if (shown.replies < SECONDS / 4) throw new Error(`the tab asked only ${shown.replies} times`);

  // A headless browser shows every tab, so the page is told otherwise.
  await page.evaluate('Object.defineProperty(document, "hidden", { value: true })');
  await sleep(2000);
  const before = traffic.replies;
  await sleep(20_000);
  const hidden = traffic.replies - before;
  const whileShown = [
    (await download(server.url + PATH, "br")).body.length,
    shown.bytes / shown.replies,
  ];
  return [
    growth("Script heap and wasm memory", [early.megabytes, late.megabytes], "MB", FLAT),
    growth("The document's nodes, detached ones too", [early.nodes, late.nodes], "nodes", FLAT),
    growth(
      "The page itself, and one refresh of it",
      whileShown.map((it) => it / 1000),
      "KB",
      1,
    ),
    { name: "Traffic", measured: `${(shown.bytes / SECONDS / 1000).toFixed(1)} KB a second` },
    {
      name: "Requests in 20 s while hidden",
      measured: String(hidden),
      target: { text: "none", met: hidden === 0 },
    },
  ];
}

async function measure(server: Server): Promise<Figure[]> {
  const [browser, end] = [await chromium.launch(launchOptions()), new AbortController()];
  const ended = () => {
    end.abort();
  };
  try {
    const watching = watch(server, await browser.newPage()).finally(ended);
    const [rate, figures] = await Promise.all([churn(server, end.signal), watching]);
    return [{ name: "Changes made", measured: `${whole(rate)} a second` }, ...figures];
  } finally {
    await browser.close();
  }
}

export const tab: Benchmark = {
  name: "tab",
  title: `A tab left for ${SECONDS / 60} minutes on 5,000 nodes`,
  run: (binary) => withScheduled(binary, crowded(5000, 10), measure),
};
