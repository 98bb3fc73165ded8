import type { Page } from "@playwright/test";

import {
  expectAddress,
  expectTotals,
  field,
  heading,
  link,
  nav,
  selectorBox,
  settled,
  signIn,
} from "../support/console.ts";
import { demo, scheduled } from "../support/server.ts";
import { expectNodes, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";
import { ADMIN_VIEWS, SCHEDULED_VIEWS, type View, VIEWS } from "../support/views.ts";

test.use({ javaScriptEnabled: false });

async function expectComplete(page: Page, views: readonly View[]) {
  for (const view of views) {
    await test.step(view.path, async () => {
      expect((await page.goto(view.path))?.status()).toBe(view.status);
      await expect(heading(page)).toHaveText(view.heading);
      await expect(page).toHaveTitle(/. · Allot$/);
      await expect(page.getByRole("main").getByText(view.shows).first()).toBeVisible();
    });
  }
}

test("every page is complete, with its status", async ({ page, problems }) => {
  for (const { status } of VIEWS) problems.allowStatus(status);
  await expectComplete(page, VIEWS);
});

test("the selector form filters, and keeps the other parameters", async ({ page }) => {
  await page.goto("/nodes?partition=default&sort=-name");
  await selectorBox(page).fill("zone in (a)");
  await page.getByRole("button", { name: "Filter" }).click();
  await expectAddress(page, "/nodes", {
    selector: "zone in (a)",
    partition: "default",
    sort: "-name",
  });
  await expectNodes(page, ["small-1", "small-0"]);
  await expectTotals(page, { "Matching nodes": "2 of 7", CPU: "12 of 32" });
});

test("the form points at a syntax error, and reads a pasted block", async ({ page, problems }) => {
  problems.allowStatus(400);
  await page.goto("/nodes");
  await selectorBox(page).fill("zone in (");
  await selectorBox(page).press("Enter");
  await expect(selectorBox(page)).toHaveAccessibleDescription(/expected/);
  await expect(selectorBox(page)).toHaveValue("zone in (");

  await selectorBox(page).fill("nodeSelector:\n  accelerator: t4");
  await selectorBox(page).press("Enter");
  await expectNodes(page, ["t4"]);
});

test("the search form narrows the applications", async ({ page }) => {
  await page.goto("/apps");
  await page.getByRole("textbox").fill("ana");
  await page.getByRole("button", { name: "Search" }).click();
  await expect(page.getByRole("rowheader")).toHaveText(["segmenter"]);
});

test("the tree switches partition, folds and drills down", async ({ page }) => {
  await page.goto("/queues");
  await nav(page, "Partition").getByRole("link", { name: /^gpu/ }).click();
  await link(page, "Collapse root.research").click();
  await expect(table(page, "Queue tree").getByRole("rowheader")).toHaveCount(3);
  await link(page, "research").click();
  await link(table(page, "Children"), "vision").click();
  await expect(heading(page)).toHaveText("vision on gpu");
});

test.describe("on a scheduled cluster", () => {
  test.use({ source: scheduled() });

  test("the scheduler's pages are complete", async ({ page }) => {
    await signIn(page);
    await settled(page);
    await expectComplete(page, [...SCHEDULED_VIEWS, ...ADMIN_VIEWS]);
  });

  test("the events' form filters, and keeps the kind", async ({ page }) => {
    await page.goto("/events?kind=placed");
    await field(page, "Application").fill("swarm");
    await page.getByRole("button", { name: "Filter" }).click();
    await expect(page.getByRole("heading", { name: "200 events" })).toBeVisible();
  });
});

test.describe("on a changing cluster", () => {
  test.use({ source: demo() });

  test("there is no Pause button that would do nothing", async ({ page }) => {
    await page.goto("/");
    await expectTotals(page, { Nodes: "200" });
    await expect(page.getByRole("button", { name: "Pause" })).toBeHidden();
  });
});
