import type { Page } from "@playwright/test";

import {
  expectAddress,
  heading,
  link,
  nav,
  open,
  reload,
  selectorBox,
} from "../support/console.ts";
import { expectTable, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

async function expectBranches(page: Page, names: string[]) {
  await expect(page.locator(".branch > a[title]")).toHaveText(names);
}

test("a partition's tree has each queue's figures, and where its limits come from", async ({
  page,
}) => {
  await open(page, "/queues");
  await nav(page, "Partition").getByRole("link", { name: /^gpu/ }).click();
  await expectAddress(page, "/queues", { partition: "gpu" });
  await expectTable(table(page, "Queue tree"), [
    ["Queue", "Used", "Guaranteed", "Max", "Headroom", "Pending"],
    ["root", "9 45% of partition", "20 45% of it used", "N/A", "11 free on nodes", "8"],
    ["research", "9 45% of partition", "8 112.5% of it used", "12 own", "3 own max", "8"],
    ["vision 2 waiting", "6 30% of partition", "none", "12 from research", "3 by research", "8"],
    ["speech", "3 15% of partition", "none", "4 own", "1 own max", "0"],
    ["legacy Closed", "0", "none", "Closed own, cluster-wide", "0 own max, cluster-wide", "0"],
  ]);
});

test("an unlimited queue reads N/A and has no stop; a closed one reads Closed", async ({
  page,
}) => {
  await open(page, "/queues?partition=default");
  const unlimited = row(table(page, "Queue tree"), "web");
  await expect(unlimited.getByRole("cell", { name: "N/A", exact: true })).toBeVisible();
  await expect(unlimited).not.toContainText("Closed");
  await expect(unlimited.getByRole("img").locator(".stop")).toHaveCount(0);

  const closed = row(table(page, "Queue tree"), "legacy");
  await expect(closed.locator(".closed")).toBeVisible();
  await expect(closed).not.toContainText("N/A");
  await expect(closed.getByRole("img").locator(".stop")).toHaveCount(1);
  await expect(closed.getByRole("img")).toHaveAccessibleName(/^Closed, with 4 CPU requested/);

  await link(unlimited, "web").click();
  await expect(page.locator(".callout")).toHaveText(/^Can get 52 CPU more.*No max applies/);
  await page.goBack();
  await link(closed, "legacy").click();
  await expect(page.locator(".callout")).toHaveText(/^Closed\..*it has a max of 0/);
});

test("a branch folds by mouse or keyboard, and the URL keeps that", async ({ page }) => {
  await open(page, "/queues");
  await link(page, "Collapse root.research").click();
  await expectBranches(page, ["root", "research", "web", "legacy"]);
  await reload(page);
  await expectBranches(page, ["root", "research", "web", "legacy"]);

  await expect(link(page, "Expand root.research")).toHaveAttribute("aria-expanded", "false");
  await link(page, "Expand root.research").press("Enter");
  await expectBranches(page, ["root", "research", "vision", "speech", "web", "legacy"]);
  await expect(link(page, "Collapse root.research")).toBeFocused();
});

test("queues with no access to the partition are shown on request", async ({ page }) => {
  await open(page, "/queues?partition=gpu");
  await link(page, "Show 1 queue with no access").click();
  await expect(row(table(page, "Queue tree"), "web")).toContainText("no access");
});

test("a selector counts usage on the matching nodes only", async ({ page }) => {
  await open(page, "/queues?partition=gpu");
  await selectorBox(page).fill("accelerator=t4");
  await expectTable(table(page, "Queue tree"), [
    ["Queue", "Used"],
    ["root", "3 75% of these nodes"],
    ["research", "3 75% of these nodes"],
    ["vision 2 waiting", "0"],
    ["speech", "3 75% of these nodes"],
    ["legacy Closed", "0"],
  ]);
});

test("the matrix has every queue on every partition, and leads to each", async ({ page }) => {
  await open(page, "/queues");
  await link(nav(page, "View"), "Matrix").click();
  const matrix = table(page, "Queues by partition");
  await expectTable(matrix, [
    ["Queue", "default 64 CPU", "gpu 20 GPU"],
    ["root", "On default: 12 used · max N/A headroom 52", "On gpu: 9 used · max N/A headroom 11"],
    ["research", "On default: 0 used · max N/A headroom 52", "On gpu: 9 used · max 12 headroom 3"],
    ["vision", "On default: 0 used · max N/A headroom 52", "On gpu: 6 used · max 12 headroom 3"],
    ["speech", "On default: 0 used · max N/A headroom 52", "On gpu: 3 used · max 4 headroom 1"],
    ["web", "On default: 8 used · max N/A headroom 52", "no access"],
    ["legacy", "On default: 4 used · Closed headroom 0", "On gpu: 0 used · Closed headroom 0"],
  ]);
  await row(matrix, "speech").getByRole("link", { name: "max 4" }).click();
  await expect(heading(page)).toHaveText("speech on gpu");
});
