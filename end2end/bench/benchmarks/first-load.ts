// What a first visit to the nodes page downloads, and whether its rows wait for the client.

import { chromium } from "@playwright/test";

import { launchOptions } from "../../support/chromium.ts";
import { demo } from "../../support/server.ts";
import { table } from "../../support/tables.ts";
import { type Benchmark, type Figure, withServer } from "../benchmark.ts";
import { download } from "../http.ts";

/** `most` is in kilobytes. */
async function sizes(
  name: string,
  url: string,
  most: { gzip: number; br: number },
): Promise<Figure[]> {
  const figures = [];
  for (const coding of ["gzip", "br"] as const) {
    const kilobytes = (await download(url, coding)).body.length / 1000;
    figures.push({
      name: `${name}, ${coding}`,
      measured: `${kilobytes.toFixed(1)} KB`,
      target: { text: `under ${most[coding]} KB`, met: kilobytes < most[coding] },
    });
  }
  return figures;
}

/** Opens the page with its wasm blocked, which also tells where the wasm is. */
async function visitWithoutWasm(url: string): Promise<{ showsRow: boolean; wasmUrl: string }> {
  const browser = await chromium.launch(launchOptions());
  try {
    const page = await browser.newPage();
    await page.route("**/*.wasm", (route) => route.abort());
    const [blocked] = await Promise.all([
      page.waitForEvent("requestfailed", (request) => request.url().endsWith(".wasm")),
      page.goto(url),
    ]);
    const showsRow = await table(page, "Node list").getByRole("rowheader").first().isVisible();
    return { showsRow, wasmUrl: blocked.url() };
  } finally {
    await browser.close();
  }
}

export const firstLoad: Benchmark = {
  name: "first-load",
  title: "First load, at 5,000 nodes",
  run: (binary) =>
    withServer(binary, demo(5000), async (server) => {
      const nodesPage = `${server.url}/nodes`;
      const { showsRow, wasmUrl } = await visitWithoutWasm(nodesPage);
      return [
        ...(await sizes("Nodes page", nodesPage, { gzip: 30, br: 30 })),
        ...(await sizes("Wasm client", wasmUrl, { gzip: 522, br: 400 })),
        {
          name: "First row, with the wasm blocked",
          measured: showsRow ? "shown" : "not shown",
          target: { text: "shown", met: showsRow },
        },
      ];
    }),
};
