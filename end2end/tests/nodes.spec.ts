import { text } from "node:stream/consumers";

import type { Page } from "@playwright/test";

import {
  expectAddress,
  expectTotals,
  link,
  nav,
  open,
  reload,
  selectorBox,
  tile,
} from "../support/console.ts";
import { cluster } from "../support/server.ts";
import { expectNodes, expectTable, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

async function downloadRows(page: Page): Promise<Record<string, string>[]> {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    link(page, "Download CSV").click(),
  ]);
  expect(download.suggestedFilename()).toBe("nodes.csv");
  // These clusters have no text that needs quoting.
  const lines = (await text(await download.createReadStream())).trim().split(/\r?\n/);
  const [heads = [], ...rows] = lines.map((line) => line.split(","));
  return rows.map((cells) => Object.fromEntries(heads.map((head, at) => [head, cells[at] ?? ""])));
}

test("each node has its state, partition and use, and unready ones are summed apart", async ({
  page,
}) => {
  await open(page, "/nodes?selector=zone%3Db");
  await expectTable(table(page, "Node list"), [
    ["Node", "State", "Partition", "CPU requested", "Tasks"],
    ["large", "ready", "default", "0 of 32 0%", "0"],
    ["spare", "cordoned", "default", "0 of 8 0%", "0"],
    ["t4", "ready tainted", "gpu", "6 of 16 37.5%", "3"],
  ]);
  await expectTotals(page, { CPU: "6 of 48", Memory: "24 GiB of 192 GiB" });
  await expect(tile(page, "Matching nodes")).toContainText("Not in these totals: 8 CPU, 32 GiB");
});

test("facets add to the selector, and count within the match", async ({ page }) => {
  await open(page, "/nodes");
  const facets = nav(page, "Narrow the nodes");
  await link(facets, "b 3").click();
  await expectNodes(page, ["large", "spare", "t4"]);
  await expect(selectorBox(page)).toHaveValue("zone=b");

  await link(facets, "default 2").click();
  await expectNodes(page, ["large", "spare"]);
  await link(facets, "not set 1").click();
  await expectNodes(page, ["spare"]);
  await expectAddress(page, "/nodes", {
    selector: "zone=b,!example.com/pool",
    partition: "default",
  });

  await link(page, "Remove filter partition: default").click();
  await expectNodes(page, ["spare", "t4"]);
});

test("a label's value in a row filters by it", async ({ page }) => {
  await open(page, "/nodes");
  await link(row(table(page, "Node list"), "a100-0"), "training").click();
  await expectNodes(page, ["a100-0", "a100-1"]);
  await expect(selectorBox(page)).toHaveValue("example.com/pool=training");
});

test("a column sorts both ways, with ties by name", async ({ page }) => {
  await open(page, "/nodes?selector=zone%3Da");
  const head = page.getByRole("columnheader", { name: "CPU requested" });
  await head.getByRole("link").click();
  await expect(head).toHaveAttribute("aria-sort", "descending");
  await expectNodes(page, ["small-0", "a100-0", "a100-1", "small-1"]);

  await head.getByRole("link").click();
  await expect(head).toHaveAttribute("aria-sort", "ascending");
  await expectNodes(page, ["a100-1", "small-1", "a100-0", "small-0"]);
  await expectAddress(page, "/nodes", { selector: "zone=a", sort: "used:cpu" });
});

test("label columns are chosen from a menu, and kept in the URL", async ({ page }) => {
  await open(page, "/nodes?partition=gpu");
  const menu = page.locator("details.menu");
  await menu.getByText("Label columns").click();
  await link(menu, "accelerator").click();
  await expect(page.getByRole("columnheader", { name: "accelerator" })).toBeVisible();
  await link(menu, "zone").click();
  await expect(page.getByRole("columnheader", { name: "zone" })).toBeHidden();

  await reload(page);
  await expect(page.getByRole("columnheader", { name: "zone" })).toBeHidden();
  await expectTable(table(page, "Node list"), [
    ["Node", "pool", "accelerator"],
    ["a100-0", "training", "a100"],
    ["a100-1", "training", "a100"],
    ["t4", "not set", "t4"],
  ]);
});

test("the download has the filter, the order and exact amounts", async ({ page }) => {
  await open(page, "/nodes?sort=-name");
  await selectorBox(page).fill("accelerator in (a100,t4)");
  await expectNodes(page, ["t4", "a100-1", "a100-0"]);
  await page.keyboard.press("Escape");
  expect(await downloadRows(page)).toMatchObject([
    { name: "t4", cpu_milli: "16000", used_gpu: "3", zone: "b" },
    { name: "a100-1", cpu_milli: "32000", used_gpu: "0", zone: "a" },
    { name: "a100-0", memory_bytes: String(256 * 2 ** 30), used_gpu: "6", zone: "a" },
  ]);
});

test.describe("with 120 nodes", () => {
  test.use({ source: cluster("three-pages") });

  test("the pages hold each node once, under totals for all", async ({ page }) => {
    await open(page, "/nodes");
    const names = table(page, "Node list").getByRole("rowheader");
    await expect(link(page, "Previous")).toBeDisabled();
    const seen = await names.allTextContents();
    for (const place of ["51–100 of 120", "101–120 of 120"]) {
      await link(page, "Next").click();
      await expect(page.getByText(place)).toBeVisible();
      await expectTotals(page, { "Matching nodes": "120 of 120", CPU: "0 of 260" });
      seen.push(...(await names.allTextContents()));
    }
    await expect(link(page, "Next")).toBeDisabled();
    expect([seen.length, new Set(seen).size]).toEqual([120, 120]);
  });

  test("a new selector starts again at the first row", async ({ page }) => {
    await open(page, "/nodes?offset=100");
    await selectorBox(page).fill("zone=west");
    await expectAddress(page, "/nodes", { selector: "zone=west" });
    await expect(table(page, "Node list").getByRole("rowheader")).toHaveCount(10);
  });

  test("the download is of the whole match, not of the page", async ({ page }) => {
    await open(page, "/nodes?selector=zone%3Deast&offset=50");
    expect(await downloadRows(page)).toHaveLength(110);
  });
});
