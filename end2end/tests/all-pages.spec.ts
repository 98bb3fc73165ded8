// What must hold on every page of a real cluster.

import type { Page } from "@playwright/test";

import { LinkedNumbers } from "../support/linked-numbers.ts";
import { pagesOf } from "../support/pages.ts";
import { company, yarnCapture, yunikornCapture } from "../support/server.ts";
import { expect, test } from "../support/test.ts";

const SOURCES = { Kubernetes: company, YARN: yarnCapture, YuniKorn: yunikornCapture };
const WIDTHS = [1280, 390];

/** What is wider than its room. Only the matrix, with a column for each partition, may scroll. */
function cutOff(page: Page): Promise<string[]> {
  return page.evaluate(() => {
    for (const folded of document.querySelectorAll("main details:not(.menu)")) {
      folded.setAttribute("open", "");
    }
    const boxes = document.querySelectorAll("html, .scroll:not(.matrix *)");
    return Array.from(boxes)
      .filter((box) => box.scrollWidth > box.clientWidth)
      .map((box) => {
        const name = box.getAttribute("aria-label") ?? "the page";
        return `${name} by ${box.scrollWidth - box.clientWidth} px`;
      });
  });
}

for (const [system, source] of Object.entries(SOURCES)) {
  test.describe(`on ${system}`, () => {
    test.use({ source: source() });

    // Pages are complete without the client, and a debug build of it is slow to load.
    test.beforeEach(async ({ page }) => {
      test.setTimeout(process.env.ALLOT_ALL_PAGES ? 0 : 600_000);
      await page.route("**/allot.js", (route) =>
        route.fulfill({
          contentType: "text/javascript",
          body: "export default async () => {}; export const hydrate = () => {};",
        }),
      );
    });

    test("no table is cut off, at 1,280 px or on a phone", async ({ page, request }) => {
      const faults = [];
      for (const path of await pagesOf(request)) {
        expect((await page.goto(path))?.status(), path).toBe(200);
        for (const width of WIDTHS) {
          await page.setViewportSize({ width, height: 900 });
          faults.push(...(await cutOff(page)).map((what) => `${path} at ${width}: ${what}`));
        }
      }
      expect(faults).toEqual([]);
    });

    test("every linked number leads to rows that add up to it", async ({ page, request }) => {
      await page.goto("/clusters");
      const numbers = new LinkedNumbers(page);
      let followed = 0;
      for (const path of await pagesOf(request)) {
        for (const link of await numbers.on(path)) {
          followed++;
          const story = `${path}: ${link.text} → ${link.href}`;
          expect.soft(await numbers.addsUp(link), story).toBe(true);
        }
      }
      expect(followed).toBeGreaterThan(50);
      // The check can fail: no column of the list of nodes comes to this.
      expect(await numbers.addsUp({ text: "987,654 nodes", href: "/nodes" })).toBe(false);
    });

    test("every table sorts, and every link to help finds its section", async ({
      page,
      request,
    }) => {
      const [unsorted, topics] = [new Set<string>(), new Set<string>()];
      for (const path of await pagesOf(request)) {
        await page.goto(path);
        const found = await page.evaluate(() => ({
          // The steps of a funnel have an order of their own.
          tables: Array.from(document.querySelectorAll(".scroll:not([aria-label$=funnel])"))
            .filter((table) => table.querySelectorAll("tbody tr").length > 1)
            .filter((table) => !table.querySelector("thead a.sort"))
            .map((table) => table.getAttribute("aria-label")),
          topics: Array.from(document.querySelectorAll("a.help"), (link) =>
            String(link.getAttribute("href")),
          ),
        }));
        for (const table of found.tables) unsorted.add(`${path.split(/(?<=.)[/?]/)[0]}: ${table}`);
        for (const topic of found.topics) topics.add(topic);
      }
      expect.soft([...unsorted]).toEqual([]);
      for (const topic of topics) {
        const [path = "", section] = topic.split("#");
        const manual = await (await request.get(path)).text();
        expect.soft(manual.includes(section ? ` id="${section}"` : "<article"), topic).toBe(true);
      }
    });
  });
}
