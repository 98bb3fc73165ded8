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
import { crowded } from "../support/generated.ts";
import { cluster, yarnCapture } from "../support/server.ts";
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
    ["Node", "State, taints", "Partition", "CPU", "Tasks"],
    ["large", "ready", "default", "0 / 32", "0"],
    ["spare", "cordoned", "default", "0 / 8", "0"],
    ["t4", "spot=true", "gpu", "6 / 16", "3"],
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
  const head = page.getByRole("columnheader", { name: "CPU" });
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
  const menu = page.locator("details.menu", { hasText: "Label columns" });
  await menu.getByText("Label columns").click();
  await link(menu, "zone").click();
  await expect(page.getByRole("columnheader", { name: "zone" })).toBeHidden();
  await link(menu, "zone").click();
  await expect(page.getByRole("columnheader", { name: "zone" })).toBeVisible();
  await link(menu, "zone").click();
  await expect(page.getByRole("columnheader", { name: "zone" })).toBeHidden();

  await reload(page);
  await expect(page.getByRole("columnheader", { name: "zone" })).toBeHidden();
  await expectTable(table(page, "Node list"), [
    ["Node", "pool", "accelerator"],
    ["a100-0", "training", "a100"],
    ["a100-1", "training", "a100"],
    ["t4", "", "t4"],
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

test("the amounts can be what is free, and stay so under another order", async ({ page }) => {
  await open(page, "/nodes?partition=gpu&sort=-free:nvidia.com/gpu");
  await expectTable(table(page, "Node list"), [
    ["Node", "GPU"],
    ["a100-1", "8 / 8"],
    ["a100-0", "2 / 8"],
    ["t4", "1 / 4"],
  ]);
  await link(table(page, "Node list"), "Node").click();
  await expectNodes(page, ["a100-0", "a100-1", "t4"]);
  await expect(row(table(page, "Node list"), "t4")).toContainText("1 / 4");
  await link(nav(page, "Amounts"), "Requested").click();
  await expect(row(table(page, "Node list"), "t4")).toContainText("3 / 4");
});

test("the queues on some nodes are those nodes' queues, whatever the filter", async ({ page }) => {
  const holders = page.locator(".holders a");
  await open(page, "/nodes?selector=zone%3Db");
  await expect(holders).toHaveText(["speech 6"]);
  await link(page, "Queues on these nodes").click();
  await expectAddress(page, "/queues", { selector: "zone=b" });

  await open(page, "/nodes?state=cordoned");
  await expect(link(page, "Queues on these nodes")).toBeHidden();
  await expect(holders).toHaveCount(0);
  await open(page, "/nodes?queue=web");
  await expect(link(page, "Queues on these nodes")).toBeHidden();
  await expect(page.locator(".holders .key")).toHaveText(["web 8", "legacy 4"]);
});

test.describe("on YARN", () => {
  test.use({ source: yarnCapture() });

  test("a name with a port is found, and no link offers its unknown queues", async ({ page }) => {
    await open(page, "/nodes");
    const name = await table(page, "Node list").getByRole("rowheader").last().innerText();
    expect(name).toContain(":");
    await selectorBox(page).fill(name);
    await expectNodes(page, [name]);
    await expect(link(page, "Queues on these nodes")).toBeHidden();
  });
});

test.describe("with two vendors' GPUs and keys that end alike", () => {
  test.use({ source: cluster("two-vendors") });

  test("each vendor's GPUs go by their own name", async ({ page }) => {
    await open(page, "/nodes?selector=model");
    await expectTotals(page, { "nvidia.com/gpu": "3 of 8", "amd.com/gpu": "5 of 8" });
    await expect(page.getByText("GPU", { exact: true })).toHaveCount(0);
    await expect(page.locator(".held-by")).toHaveText([
      /^nvidia.com\/gpu held by\s*cuda 3$/,
      /^amd.com\/gpu held by\s*rocm 5$/,
    ]);
    await open(page, "/labels/model?selector=model%3Dmi300");
    await expect(table(page, "Values")).toContainText("rocm 5");
    await open(page, "/labels/model");
    await expect(table(page, "Values")).toContainText("on a scale of 8 nvidia.com/gpu");
    await expect(link(nav(page, "Resource"), "amd.com/gpu")).toBeVisible();
  });

  test("no two columns have the same heading", async ({ page }) => {
    await open(page, "/nodes?column=a.example.com/rack&column=b.example.com/rack&column=state");
    await expect(page.getByRole("columnheader")).toHaveText([
      "Node",
      "State",
      "a.example.com/rack",
      "b.example.com/rack",
      "label state",
      "CPU",
      "Memory",
      "amd.com/gpu",
      "nvidia.com/gpu",
      "Tasks",
    ]);
  });
});

test.describe("with more of everything than fits", () => {
  test.use({ source: crowded() });

  test("the partitions that are left out are counted, and can be shown", async ({ page }) => {
    await open(page, "/nodes");
    const partitions = page.locator(".facet", { hasText: "Partition" });
    await expect(partitions.locator(".pick")).toHaveCount(12);
    await link(partitions, "3 more").click();
    await expect(partitions.locator(".pick")).toHaveCount(15);
  });

  test("columns past the twelfth are said to be left out", async ({ page }) => {
    const columns = Array.from({ length: 13 }, (_, key) => `column=k${key}`).join("&");
    await open(page, `/nodes?${columns}`);
    await expect(page.getByText("Only the first 12 of the chosen label columns")).toBeVisible();
    expect((await downloadRows(page)).find((node) => node.name === "shared")?.k12).toBe("v12");
  });

  test("a node's page lists all its queues", async ({ page }) => {
    await open(page, "/nodes/shared");
    await expect(table(page, "Queues on this node").getByRole("rowheader")).toHaveCount(25);
  });
});
